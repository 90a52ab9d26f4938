"""Whether a vehicle can move along a straight segment without touching anything."""

import math
from typing import Any

import numpy as np
from numba import njit

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.city.outlines import squared_gap
from xfly_sim_bridge.embedded.city.solids import Geometry, cell_span
from xfly_sim_bridge.portable import UNCOUNTED
from xfly_sim_bridge.simulator import VEHICLE_RADIUS


@cached_njit(**UNCOUNTED)
def blocked(
    geometry: Geometry, x0: float, y0: float, z0: float, x1: float, y1: float, z1: float, radius: float
) -> bool:
    """Whether a segment comes within `radius` of a solid or the ground. One that is not finite does."""
    lowest = min(z0, z1) - radius
    if lowest < 0 or not math.isfinite(x0 + y0 + z0 + x1 + y1 + z1):
        return True
    for row in cell_span(min(y0, y1) - radius, max(y0, y1) + radius, geometry.rows):
        for column in cell_span(min(x0, x1) - radius, max(x0, x1) + radius, geometry.columns):
            cell = geometry.cells[row * geometry.columns + column]
            if cell.top < lowest:
                continue
            for index in range(cell.first_solid, cell.end_solid):
                solid = geometry.solids[index]
                if solid.top < lowest:
                    break
                if squared_gap(solid.x, solid.y, x0, y0, x1, y1) > (solid.radius + radius) ** 2:
                    continue
                if solid.first_wall == solid.end_wall:
                    if _near_sphere(solid, x0, y0, z0, x1 - x0, y1 - y0, z1 - z0, radius):
                        return True
                elif _near_prism(solid, geometry.walls, x0, y0, z0, x1 - x0, y1 - y0, z1 - z0, radius):
                    return True
    return False


@cached_njit(**UNCOUNTED)
def mark_blocked(geometry: Geometry, paths: np.ndarray, rows: np.ndarray, hits: np.ndarray) -> None:
    """For some rows of (B, N + 1, 3) paths, set in (B, N) `hits` the segments that the vehicle cannot fly."""
    for row in rows:
        for step in range(hits.shape[1]):
            a, b = paths[row, step], paths[row, step + 1]
            hits[row, step] = blocked(geometry, a[0], a[1], a[2], b[0], b[1], b[2], VEHICLE_RADIUS)


@njit(**UNCOUNTED)
def _near_sphere(
    solid: Any, x: float, y: float, z: float, dx: float, dy: float, dz: float, radius: float
) -> bool:
    x, y, z = solid.x - x, solid.y - y, solid.top - solid.radius - z
    t = min(max((x * dx + y * dy + z * dz) / (dx * dx + dy * dy + dz * dz + 1e-12), 0.0), 1.0)
    return (x - t * dx) ** 2 + (y - t * dy) ** 2 + (z - t * dz) ** 2 < (solid.radius + radius) ** 2


@njit(**UNCOUNTED)
def _near_prism(
    solid: Any, walls: Any, x: float, y: float, z: float, dx: float, dy: float, dz: float, radius: float
) -> bool:
    # Keep the stretch that is level with the prism; the rest of the question is flat.
    dz = dz if dz != 0 else 1e-12
    at_base, at_top = (solid.base - radius - z) / dz, (solid.top + radius - z) / dz
    start, end = max(min(at_base, at_top), 0.0), min(max(at_base, at_top), 1.0)
    if start >= end:
        return False
    ax, ay, bx, by = x + start * dx, y + start * dy, x + end * dx, y + end * dy
    inside = False
    for index in range(solid.first_wall, solid.end_wall):
        x0, y0, x1, y1 = walls[index].x0, walls[index].y0, walls[index].x1, walls[index].y1
        to_ends = min(squared_gap(ax, ay, x0, y0, x1, y1), squared_gap(bx, by, x0, y0, x1, y1))
        if min(to_ends, squared_gap(x0, y0, ax, ay, bx, by)) < radius * radius:
            return True
        side_a, side_b = _side(ax, ay, x0, y0, x1, y1), _side(bx, by, x0, y0, x1, y1)
        if side_a != side_b and _side(x0, y0, ax, ay, bx, by) != _side(x1, y1, ax, ay, bx, by):
            return True
        inside ^= (y0 > ay) != (y1 > ay) and side_a == (y1 > y0)
    return inside


@njit(inline="always")
def _side(x: float, y: float, x0: float, y0: float, x1: float, y1: float) -> bool:
    """Whether a point is left of a line."""
    return (x1 - x0) * (y - y0) > (y1 - y0) * (x - x0)
