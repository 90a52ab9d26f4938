"""Scenes laid end to end in one set of arrays, so that one launch can draw any mix of them."""

import math
from collections.abc import Sequence

import numpy as np

from xfly_sim_bridge.embedded.city.scene import Scene
from xfly_sim_bridge.embedded.render.renderer import Arrays


def atlas_of(scenes: Sequence[Scene]) -> tuple[Arrays, np.ndarray]:
    """The joined arrays, and each scene's row of `views.PLACE` in them."""
    parts, places = [], []
    first_cell = first_solid = first_wall = first_texel = 0
    for scene in scenes:
        cells, solids, walls, columns, rows, ceiling = scene.geometry
        cells, solids = cells.copy(), solids.copy()
        cells["first_solid"] += first_solid
        cells["end_solid"] += first_solid
        solids["first_wall"] += first_wall
        solids["end_wall"] += first_wall
        parts.append((cells, solids, walls, scene.ground.ravel()))
        places.append((first_cell, columns, rows, first_texel, *scene.ground.shape[::-1], math.ceil(ceiling)))
        first_cell += len(cells)
        first_solid += len(solids)
        first_wall += len(walls)
        first_texel += scene.ground.size
    joined = (np.concatenate(each, dtype=each[0].dtype) for each in zip(*parts, strict=True))
    return Arrays(*joined), np.array(places, np.uint32)
