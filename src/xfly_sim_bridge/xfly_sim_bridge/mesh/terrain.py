"""A site's heights on a grid: the top of whatever stands in each cell, and the ground beneath."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np

from xfly_core.compiled import cached_njit
from xfly_core.maps import MapFrame
from xfly_sim_bridge.mesh.site import Site

CELL = 2.0  # metres, unless the site is so wide that it would take more than _MOST_CELLS a side
_MOST_CELLS = 1024
_WIDEST_ROOF = 80.0  # metres; anything wider counts as ground
_ELBOW_ROOM = 4.0  # metres to each side that `overhead` looks


@dataclass(frozen=True, eq=False)
class Terrain:
    frame: MapFrame
    peaks: np.ndarray  # (size, size, 3): the highest point in each cell; its z is -inf where there is none
    overhead: np.ndarray  # (size, size): the highest z in or near each cell; -inf far beyond the edge
    ground: np.ndarray  # (size, size): the z under buildings and trees; NaN beyond the site's edge

    def at(self, layer: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """`overhead` or `ground` at (..., 2 or more) positions."""
        cells = self.frame.pixels(positions).astype(int).clip(0, self.frame.size - 1)
        return layer[cells[..., 1], cells[..., 0]]


@functools.lru_cache(maxsize=8)
def terrain_of(site: Site) -> Terrain:
    across = np.ptp(site.bounds[:, :2], axis=0).max()
    cell = max(CELL, across / _MOST_CELLS)
    margin = 2 * cell + _ELBOW_ROOM  # so that the outermost cells are empty, and stand for all beyond
    frame = MapFrame.around(site.bounds, math.ceil((across + 2 * margin) / cell), margin)
    centres = frame.centres()
    surface = site.heights(centres).astype(np.float32)
    outside = np.isnan(surface)

    # A mast can stand between the cells' centres, but not between its own vertices.
    peaks = np.dstack([centres, np.where(outside, -np.inf, surface)])
    _raise_to_vertices(peaks, site.mesh.corners, frame.west, frame.north, frame.metres_per_pixel)
    overhead = cv2.dilate(peaks[..., 2].astype(np.float32), _square(2 * _ELBOW_ROOM, cell))

    # The least height nearby, and then the greatest of those, takes away what is narrow and keeps slopes.
    window = _square(_WIDEST_ROOF, cell)
    filled = np.where(outside, np.inf, np.maximum(surface, site.floor)).astype(np.float32)
    lowest = cv2.erode(cv2.medianBlur(filled, 5), window)  # the median drops pits of a few cells
    ground = cv2.dilate(np.where(np.isfinite(lowest), lowest, -np.inf).astype(np.float32), window)
    ground = np.where(np.isfinite(ground), np.minimum(ground, surface), surface)
    return Terrain(frame, peaks, overhead, ground)


def _square(metres: float, cell: float) -> np.ndarray:
    return np.ones((2 * math.ceil(metres / cell / 2) + 1,) * 2, np.uint8)


@cached_njit(nogil=True)
def _raise_to_vertices(
    peaks: np.ndarray, corners: np.ndarray, west: float, north: float, cell: float
) -> None:
    for group in range(corners.shape[0]):
        for first in range(0, 9, 3):
            for lane in range(corners.shape[2]):
                x, y, z = (
                    corners[group, first, lane],
                    corners[group, first + 1, lane],
                    corners[group, first + 2, lane],
                )
                row, column = int((north - y) / cell), int((x - west) / cell)
                if z > peaks[row, column, 2]:
                    peaks[row, column, 0], peaks[row, column, 1], peaks[row, column, 2] = x, y, z
