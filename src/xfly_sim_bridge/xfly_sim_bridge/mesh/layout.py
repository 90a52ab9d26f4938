"""How a site lies in memory: the arrays that the renderer and the collision test read."""

from typing import Any, NamedTuple

import numpy as np

# Triangles are stored in groups of near neighbours, a coordinate at a time, so that a CPU takes many at once.
GROUP = 64
LEAF = 4  # triangles in a leaf of the tree, at most
DEPTH = 64  # of the tree, at most
MIP_LEVELS = 6  # sizes of each texture, each half the last

_BOX = [(f"{end}_{axis}", "f4") for end in ("low", "high") for axis in "xyz"]
# A box in the bounding volume hierarchy. A leaf holds `count` triangles from `first`.
# Any other has a count of 0, and its two children are the nodes `first` and `first + 1`.
NODE = np.dtype([*_BOX, ("first", "u4"), ("count", "u4")], align=True)

# How a triangle is painted: its corners' places in a texture, and that texture's first level.
_UV = [(f"{axis}{corner}", "f4") for corner in range(3) for axis in "uv"]
SKIN = np.dtype([*_UV, ("texels_per_metre", "f4"), ("level", "u4")], align=True)

# One size of one texture.
LEVEL = np.dtype([(name, "u4") for name in ("first_texel", "width", "height", "repeats")], align=True)


class Mesh(NamedTuple):
    nodes: Any  # NODE records; the root is first
    corners: Any  # (groups, 9, GROUP) float32: x, y and z of each of three corners
    spheres: Any  # (groups, 4) float32: the centre and radius of a sphere around each group
    skins: Any  # a SKIN record for each triangle
    levels: Any  # MIP_LEVELS LEVEL records for each texture
    texels: Any  # uint32: red in the lowest byte, then green and blue
