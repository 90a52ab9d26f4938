"""Many polygons in one pair of arrays. They may be concave and have holes."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from xfly_core.compiled import cached_njit


class Outlines(NamedTuple):
    walls: np.ndarray  # (W, 4) float32: x0, y0, x1, y1, with the inside on the left
    first: np.ndarray  # (B + 1,): polygon b is walls[first[b] : first[b + 1]]

    @classmethod
    def of(cls, polygons: Iterable[np.ndarray]) -> "Outlines":
        """From each polygon's (walls, 4) array."""
        each = [np.empty((0, 4)), *polygons]
        # Snapped to 1/64 m, so that the last bit of a sine cannot make cities differ between machines.
        walls = np.round(np.concatenate(each) * 64) / 64
        return cls(walls.astype(np.float32), np.cumsum([len(polygon) for polygon in each]))

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The (B, 2) south-west and north-east corners."""
        corners, starts = self.walls[:, :2], self.first[:-1]
        return np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts)

    def deepest_points(self) -> tuple[np.ndarray, np.ndarray]:
        """For each polygon, a (B, 2) point far from its walls, and the (B,) distance to the nearest."""
        found = _deepest_points(self.walls, self.first, *self.bounds())
        return found[:, :2], found[:, 2]


def walls_of(*rings: np.ndarray) -> np.ndarray:
    """The (walls, 4) of (corners, 2) rings: anticlockwise around the outside, clockwise around holes."""
    return np.concatenate([np.hstack([ring, np.roll(ring, -1, axis=0)]) for ring in rings])


@cached_njit(inline="always")
def squared_gap(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> float:
    """The squared distance from a point to a segment."""
    x, y, dx, dy = x - x0, y - y0, x1 - x0, y1 - y0
    along = min(max((x * dx + y * dy) / (dx * dx + dy * dy + 1e-12), 0.0), 1.0)
    return (x - along * dx) ** 2 + (y - along * dy) ** 2


@cached_njit()
def signed_distance(walls: np.ndarray, x: float, y: float) -> float:
    """The distance from a point to the polygon with these (W, 4) walls; negative inside."""
    nearest, inside = math.inf, False
    for wall in range(len(walls)):
        x0, y0, x1, y1 = walls[wall, 0], walls[wall, 1], walls[wall, 2], walls[wall, 3]
        nearest = min(nearest, squared_gap(x, y, x0, y0, x1, y1))
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return -math.sqrt(nearest) if inside else math.sqrt(nearest)


@cached_njit()
def _deepest_points(walls: np.ndarray, first: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    found = np.empty((len(low), 3))
    for polygon in range(len(low)):
        own, best = walls[first[polygon] : first[polygon + 1]], -math.inf
        west, south = low[polygon, 0], low[polygon, 1]
        width, depth = high[polygon, 0] - west, high[polygon, 1] - south
        for samples in (9, 63):  # the fine pass is for thin shapes, which the coarse one can miss
            for i in range(samples):
                for j in range(samples):
                    u, v = (i + 0.5) / samples, (j + 0.5) / samples
                    x, y = west + u * width, south + v * depth
                    room = -signed_distance(own, x, y)
                    score = room - 0.5 * (abs(u - 0.5) + abs(v - 0.5))  # the middle wins a tie
                    if score > best:
                        best = score
                        found[polygon, 0], found[polygon, 1], found[polygon, 2] = x, y, room
            if found[polygon, 2] > 1:
                break
    return found
