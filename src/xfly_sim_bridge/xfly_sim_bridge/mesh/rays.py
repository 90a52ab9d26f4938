"""What a ray meets in a mesh, and whether a moving sphere touches it. `trace` also compiles for CUDA."""

from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32, uint32

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.mesh.layout import DEPTH, GROUP, Mesh
from xfly_sim_bridge.portable import (
    FAST,
    NEVER,
    ONE,
    ZERO,
    Vector,
    cross,
    dot,
    minus,
    nonzero,
    plus,
    portable,
    scaled,
)

Triangle = tuple[Vector, Vector, Vector]
NOTHING = -1  # in place of a triangle
_OVERLAP = f32(1e-4)  # share by which triangles are widened, so that no ray slips between two
_PADDING = f32(1e-3)  # metres by which boxes are, for the same reason


@portable
def triangle_at(mesh: Mesh, index: Any) -> Triangle:
    corners, group, lane = mesh.corners, uint32(index) // uint32(GROUP), uint32(index) % uint32(GROUP)
    return (
        (corners[group, 0, lane], corners[group, 1, lane], corners[group, 2, lane]),
        (corners[group, 3, lane], corners[group, 4, lane], corners[group, 5, lane]),
        (corners[group, 6, lane], corners[group, 7, lane], corners[group, 8, lane]),
    )


@portable
def meet_plane(triangle: Triangle, origin: Vector, ray: Vector) -> tuple[f32, f32, f32]:
    """How far along a ray a triangle's plane is, and the second and third corners' weights there."""
    a, b, c = triangle
    first_side, second_side, offset = minus(b, a), minus(c, a), minus(origin, a)
    across, along = cross(ray, second_side), cross(offset, first_side)
    per_volume = ONE / dot(first_side, across)
    return (
        dot(second_side, along) * per_volume,
        dot(offset, across) * per_volume,
        dot(ray, along) * per_volume,
    )


@portable
def _meet(triangle: Triangle, origin: Vector, ray: Vector) -> f32:
    t, second, third = meet_plane(triangle, origin, ray)
    inside = (second >= -_OVERLAP) & (third >= -_OVERLAP) & (second + third <= ONE + _OVERLAP)
    return t if inside & (t > ZERO) else NEVER


@portable
def _enter(node: Any, origin: Vector, per_ray: Vector, reach: f32, margin: f32) -> f32:
    """How far along a ray it enters a node's box, widened by a margin; NEVER if not within `reach`."""
    west, east = (
        (node.low_x - (origin[0] + margin)) * per_ray[0],
        (node.high_x - (origin[0] - margin)) * per_ray[0],
    )
    south, north = (
        (node.low_y - (origin[1] + margin)) * per_ray[1],
        (node.high_y - (origin[1] - margin)) * per_ray[1],
    )
    bottom, top = (
        (node.low_z - (origin[2] + margin)) * per_ray[2],
        (node.high_z - (origin[2] - margin)) * per_ray[2],
    )
    enter = max(max(min(west, east), min(south, north)), max(min(bottom, top), ZERO))
    leave = min(min(max(west, east), max(south, north)), min(max(bottom, top), reach))
    return enter if enter <= leave else NEVER


@portable
def _inverse(ray: Vector) -> Vector:
    return ONE / nonzero(ray[0]), ONE / nonzero(ray[1]), ONE / nonzero(ray[2])


@portable
def trace(mesh: Mesh, origin: Vector, ray: Vector, stack: Any) -> tuple[f32, int32]:
    """The least t at which origin + t * ray meets a triangle, and that triangle. `stack` is DEPTH uint32."""
    per_ray = _inverse(ray)
    nearest, found = NEVER, int32(NOTHING)
    at, waiting = uint32(0), uint32(0)
    while True:
        first, count = mesh.nodes[at].first, mesh.nodes[at].count
        if count == 0:
            second = uint32(first + uint32(1))
            to_first = _enter(mesh.nodes[first], origin, per_ray, nearest, _PADDING)
            to_second = _enter(mesh.nodes[second], origin, per_ray, nearest, _PADDING)
            if max(to_first, to_second) < NEVER:
                stack[waiting] = second if to_first <= to_second else first
                waiting = uint32(waiting + uint32(1))
            if min(to_first, to_second) < NEVER:
                at = first if to_first <= to_second else second
                continue
        index, end = first, uint32(first + count)
        while index < end:
            t = _meet(triangle_at(mesh, index), origin, ray)
            if t < nearest:
                nearest, found = t, int32(index)
            index = uint32(index + uint32(1))
        if waiting == 0:
            return nearest, found
        waiting = uint32(waiting - uint32(1))
        at = stack[waiting]


@cached_njit(nogil=True, **FAST)
def cast(mesh: Mesh, origins: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """For (N, 3) float32 rays, how far each goes, in its own lengths; inf if it meets nothing."""
    distances, stack = np.empty(len(rays)), np.empty(DEPTH, np.uint32)
    for row in range(len(rays)):
        t, found = trace(mesh, _vector(origins[row]), _vector(rays[row]), stack)
        distances[row] = np.inf if found == NOTHING else t
    return distances


@cached_njit(nogil=True, **FAST)
def sweep(mesh: Mesh, paths: np.ndarray, radius: float) -> np.ndarray:
    """For finite (B, N + 1, 3) paths, the (B, N) segments that come within `radius` of a triangle."""
    hits, stack = np.empty((len(paths), paths.shape[1] - 1), np.bool_), np.empty(DEPTH + 1, np.uint32)
    for row in range(hits.shape[0]):
        for step in range(hits.shape[1]):
            start, end = _vector(paths[row, step]), _vector(paths[row, step + 1])
            hits[row, step] = _touches(mesh, start, minus(end, start), f32(radius), stack)
    return hits


@portable
def _vector(numbers: Any) -> Vector:
    return f32(numbers[0]), f32(numbers[1]), f32(numbers[2])


@portable
def _touches(mesh: Mesh, start: Vector, move: Vector, radius: f32, stack: Any) -> bool:
    per_move = _inverse(move)
    stack[0], waiting = 0, 1
    while waiting:
        waiting -= 1
        node = mesh.nodes[stack[waiting]]
        if _enter(node, start, per_move, ONE, radius) == NEVER:
            continue
        if node.count == 0:
            stack[waiting], stack[waiting + 1] = node.first, node.first + 1
            waiting += 2
        for index in range(node.first, node.first + node.count):
            if _is_near(triangle_at(mesh, index), start, move, radius):
                return True
    return False


@portable
def _is_near(triangle: Triangle, start: Vector, move: Vector, radius: f32) -> bool:
    """A segment is nearest to a triangle where it goes through it, at one of its ends, or at an edge."""
    if _meet(triangle, start, move) <= ONE:
        return True
    a, b, c = triangle
    normal = cross(minus(b, a), minus(c, a))
    for point in (start, plus(start, move)):
        t, second, third = meet_plane(triangle, point, normal)
        if (
            second >= 0
            and third >= 0
            and second + third <= 1
            and t * t * dot(normal, normal) < radius * radius
        ):
            return True
    for corner, next_corner in ((a, b), (b, c), (c, a)):
        if _squared_gap(minus(start, corner), move, minus(next_corner, corner)) < radius * radius:
            return True
    return False


@portable
def _squared_gap(offset: Vector, first: Vector, second: Vector) -> f32:
    """Between the segment from `offset` along `first`, and the one from the origin along `second`."""
    first_squared, second_squared = dot(first, first) + f32(1e-12), dot(second, second) + f32(1e-12)
    shared, on_first, on_second = dot(first, second), dot(first, offset), dot(second, offset)
    skew = first_squared * second_squared - shared * shared
    s = (shared * on_second - on_first * second_squared) / skew if skew > ZERO else ZERO
    t = min(max((shared * min(max(s, ZERO), ONE) + on_second) / second_squared, ZERO), ONE)
    s = min(max((shared * t - on_first) / first_squared, ZERO), ONE)
    gap = minus(plus(offset, scaled(first, s)), scaled(second, t))
    return dot(gap, gap)
