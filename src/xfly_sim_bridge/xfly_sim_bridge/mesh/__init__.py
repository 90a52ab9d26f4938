"""A user's own site, from a textured mesh, as a world."""
