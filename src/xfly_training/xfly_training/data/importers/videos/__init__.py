"""A video with the log of its flight."""
