"""Draws views on all cores."""

import threading
from typing import Any

import numpy as np
from numba import prange
from numpy import float32 as f32

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.render.raycast import SPHERE
from xfly_sim_bridge.embedded.render.renderer import VISIBILITY, Arrays, look, paint
from xfly_sim_bridge.portable import FAST, portable

# Radians between the rays traced down a column. Nothing stands so flat that it could hide between two,
# short of the haze. Frames under about 600 pixels at 90 degrees have a ray for each pixel.
RAY_SPACING = 0.0065
STRIP = 16  # columns that one thread draws at a time


@portable
def _draw_column(arrays: Arrays, view: Any, column: int, rgb: Any, depth: Any, building: Any) -> None:
    """Between two traced rays that meet the same plane, the others do too, and 1 / depth is linear."""
    height, x = len(depth), f32(column)
    stride = int(min(max(RAY_SPACING / view.pixel, 1), 8)) if view.eye_z < VISIBILITY else 1
    top, above = -1, (f32(1), np.int32(0), np.int32(SPHERE))
    while top < height - 1:
        bottom = min(top + stride, height - 1) if top >= 0 else 0
        below = look(arrays, view, f32(bottom), x)
        flat = above[1] == below[1] and above[2] == below[2] and below[2] != SPHERE
        for row in range(top + 1, bottom + 1):
            if row == bottom:
                hit = below
            elif flat:
                share = f32(row - top) / f32(bottom - top)
                hit = above[0] * below[0] / (below[0] + (above[0] - below[0]) * share), below[1], below[2]
            else:
                hit = look(arrays, view, f32(row), x)
            red, green, blue, depth[row, column], building[row, column] = paint(
                arrays, view, f32(row), x, hit
            )
            rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2] = red, green, blue
        top, above = bottom, below


@cached_njit(parallel=True, nogil=True, **FAST)
def _draw(
    cells: Any, solids: Any, walls: Any, texels: Any, views: Any, rgb: Any, depth: Any, building: Any
) -> None:
    count, _, width = depth.shape
    lanes = min(-(-width // STRIP), 16)  # strips are dealt out in turn, so that threads finish together
    for job in prange(count * lanes):
        index, lane = divmod(np.int64(job), lanes)
        arrays, images = Arrays(cells, solids, walls, texels), (rgb[index], depth[index], building[index])
        for start in range(lane * STRIP, width, lanes * STRIP):
            for column in range(start, min(start + STRIP, width)):
                _draw_column(arrays, views[index], column, images[0], images[1], images[2])


_drawing = threading.Lock()  # Numba's own thread pool aborts the process if two callers enter it


class CpuRayCaster:
    def hold(self, arrays: Arrays) -> None:
        self.arrays = arrays

    def draw(self, views: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape = (len(views), height, width)
        images = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32), np.empty(shape, np.int32)
        with _drawing:
            _draw(*self.arrays, views, *images)
        return images
