"""Readers of what mapping tools write: 3D Tiles, glTF and OBJ."""
