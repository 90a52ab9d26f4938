"""The first thing that a ray meets. Numba compiles this for the CPU and for CUDA."""

import math
from typing import Any

from numpy import float32 as f32
from numpy import int32, uint32

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.city.solids import CELL_SIZE, Geometry
from xfly_sim_bridge.portable import NEVER, ONE, UNCOUNTED, ZERO, Vector, nonzero, portable

Hit = tuple[f32, int32, int32]  # how far along the ray; the solid, or GROUND or SKY; the wall

SKY, GROUND = -2, -1  # in place of a solid
ROOF, UNDERSIDE, SPHERE = -1, -2, -3  # in place of a wall
CELL = f32(CELL_SIZE)


@portable
def _meet_sphere(solid: Any, origin: Vector, ray: Vector) -> f32:
    x, y, z = solid.x - origin[0], solid.y - origin[1], solid.top - solid.radius - origin[2]
    length2 = ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2]
    closest = (x * ray[0] + y * ray[1] + z * ray[2]) / length2
    x, y, z = x - closest * ray[0], y - closest * ray[1], z - closest * ray[2]
    spare = solid.radius * solid.radius - (x * x + y * y + z * z)
    if spare <= ZERO:
        return NEVER
    t = closest - f32(math.sqrt(spare / length2))
    return t if t > ZERO else NEVER


@portable
def _meet_prism(solid: Any, walls: Any, origin: Vector, ray: Vector) -> tuple[f32, int32]:
    """One pass over the walls finds the nearest that is hit, and whether the roof or underside is."""
    x, y, z = origin
    dx, dy, dz = ray
    to_cap = ((solid.top if dz < ZERO else solid.base) - z) / dz
    nearest, face, over_cap = NEVER, int32(ROOF), False
    index = solid.first_wall
    while index < solid.end_wall:
        wall = walls[index]
        x0, y0, x1, y1 = wall.x0 - x, wall.y0 - y, wall.x1 - x, wall.y1 - y
        side0, side1 = dx * y0 - dy * x0, dx * y1 - dy * x1
        if (side0 > ZERO) != (side1 > ZERO):
            t = (x0 * (y1 - y0) - y0 * (x1 - x0)) / (side1 - side0)
            over_cap ^= t > to_cap
            height = z + t * dz
            if (side0 > ZERO) & (t > ZERO) & (t < nearest) & (height <= solid.top) & (height >= solid.base):
                nearest, face = t, int32(index)
        index = uint32(index + uint32(1))
    if over_cap & (to_cap > ZERO) & (to_cap < nearest):
        return to_cap, int32(ROOF if dz < ZERO else UNDERSIDE)
    return nearest, face


@portable
def trace(geometry: Geometry, origin: Vector, ray: Vector, reach: f32) -> Hit:
    """Follow origin + t * ray up to t = reach."""
    x, y, z = origin
    dx, dy, dz = ray = nonzero(ray[0]), nonzero(ray[1]), nonzero(ray[2])
    per_x, per_y, per_z = ONE / dx, ONE / dy, ONE / dz
    nearest, found, face = reach, int32(SKY), int32(ROOF)
    if dz < ZERO and ZERO <= -z * per_z < reach:
        nearest, found = -z * per_z, int32(GROUND)

    # Clip the ray to the box around all solids.
    columns, rows = f32(geometry.columns), f32(geometry.rows)
    west, east = -x * per_x, (columns * CELL - x) * per_x
    south, north = -y * per_y, (rows * CELL - y) * per_y
    floor, ceiling = -z * per_z, (geometry.ceiling - z) * per_z
    t = max(max(min(west, east), min(south, north)), max(min(floor, ceiling), ZERO))
    end = min(min(max(west, east), max(south, north)), min(max(floor, ceiling), nearest))
    if not t < end:
        return nearest, found, face

    column = int32(min(max((x + t * dx) / CELL, ZERO), columns - ONE))
    row = int32(min(max((y + t * dy) / CELL, ZERO), rows - ONE))
    next_x = ((f32(column) + (ONE if dx > ZERO else ZERO)) * CELL - x) * per_x
    next_y = ((f32(row) + (ONE if dy > ZERO else ZERO)) * CELL - y) * per_y
    step_x, step_y = (
        int32(1 if dx > ZERO else -1),
        int32(geometry.columns if dy > ZERO else -geometry.columns),
    )
    at, cell_count = uint32(row * geometry.columns + column), uint32(geometry.rows * geometry.columns)
    flat_length = f32(math.sqrt(dx * dx + dy * dy))

    while t < end and at < cell_count:
        leave = min(next_x, next_y)
        lowest = z + dz * (leave if dz < ZERO else t)
        cell = geometry.cells[at]
        if lowest < cell.top:
            index = cell.first_solid
            while index < cell.end_solid:
                solid = geometry.solids[index]
                if solid.top < lowest:
                    break
                if abs(dx * (solid.y - y) - dy * (solid.x - x)) < solid.radius * flat_length:
                    if solid.first_wall == solid.end_wall:
                        met, wall = _meet_sphere(solid, origin, ray), int32(SPHERE)
                    else:
                        met, wall = _meet_prism(solid, geometry.walls, origin, ray)
                    if met < nearest:
                        nearest, found, face, end = met, int32(index), wall, min(end, met)
                index = uint32(index + uint32(1))
        t, eastward = leave, next_x < next_y
        at = uint32(int32(at) + (step_x if eastward else step_y))
        next_x += abs(CELL * per_x) if eastward else ZERO
        next_y += ZERO if eastward else abs(CELL * per_y)
    return nearest, found, face


@cached_njit(**UNCOUNTED)
def first_hit(
    geometry: Geometry, x: float, y: float, z: float, dx: float, dy: float, dz: float, reach: float
) -> tuple[int, float]:
    """The building that a ray of unit length meets first, and how far away.

    The building is -1 for the ground or a tree, and also, at distance `reach`, for nothing.
    """
    t, solid, _ = trace(geometry, (f32(x), f32(y), f32(z)), (f32(dx), f32(dy), f32(dz)), f32(reach))
    return (geometry.solids[solid].building if solid >= 0 else -1), float(t)
