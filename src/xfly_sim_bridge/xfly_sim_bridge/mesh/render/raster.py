"""Finds the triangle that each pixel shows, by drawing the triangles. On a CPU that beats a ray a pixel.

A corner is projected to (column * depth, row * depth, depth). Nothing is then divided by a depth that may
be zero, so triangles that reach behind the camera need no clipping.
"""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32, uint32

from xfly_sim_bridge.mesh.layout import GROUP, Mesh
from xfly_sim_bridge.portable import NEVER, ONE, ZERO, Vector, cross, dot, minus, mix, plus, portable, scaled

_NEAR = f32(0.01)  # metres; nothing closer is sure to be drawn
_SLACK = f32(1e-3)  # pixels by which bounds are widened against rounding
SCRATCH = 14 * GROUP  # floats: a group's nine projected coordinates, four bounds and least depth
_LEFT, _RIGHT, _TOP, _BOTTOM, _CLOSEST = range(9 * GROUP, SCRATCH, GROUP)

Projection = tuple[Vector, Vector, Vector]  # rows of the matrix that projects an offset from the eye
Window = tuple[f32, f32]  # the last column and the last row to draw


@portable
def rasterise(mesh: Mesh, view: Any, first_column: int, nearness: Any, found: Any, scratch: Any) -> None:
    """Draw a strip of a view into (height, columns) `nearness`, which is 1 / depth, and `found`."""
    eye, projection = (view.eye_x, view.eye_y, view.eye_z), _projection(view, f32(first_column))
    window = f32(found.shape[1] - 1), f32(found.shape[0] - 1)
    to_column, to_row, to_depth = projection
    sides = (
        _unit(plus(to_column, to_depth)),
        _unit(minus(scaled(to_depth, window[0] + ONE), to_column)),
        _unit(plus(to_row, to_depth)),
        _unit(minus(scaled(to_depth, window[1] + ONE), to_row)),
    )
    for group in range(len(mesh.spheres)):
        centre = minus((mesh.spheres[group, 0], mesh.spheres[group, 1], mesh.spheres[group, 2]), eye)
        inside = min(
            dot(centre, sides[0]), dot(centre, sides[1]), dot(centre, sides[2]), dot(centre, sides[3])
        )
        if inside > -mesh.spheres[group, 3]:
            _project_group(mesh.corners[group], eye, projection, scratch)
            _bound_group(scratch, window)
            for lane in range(GROUP):
                if scratch[_CLOSEST + lane] < NEVER:
                    _draw(scratch, lane, window, int32(group * GROUP + lane), nearness, found)


@portable
def _unit(vector: Vector) -> Vector:
    return scaled(vector, ONE / f32(math.sqrt(dot(vector, vector))))


@portable
def _projection(view: Any, first_column: f32) -> Projection:
    right, down = (view.right_x, view.right_y, view.right_z), (view.down_x, view.down_y, view.down_z)
    corner = plus((view.corner_x, view.corner_y, view.corner_z), scaled(right, first_column))
    per_volume = ONE / dot(right, cross(down, corner))
    return (
        scaled(cross(down, corner), per_volume),
        scaled(cross(corner, right), per_volume),
        scaled(cross(right, down), per_volume),
    )


@portable
def _project_group(corners: Any, eye: Vector, projection: Projection, scratch: Any) -> None:
    for row in range(0, 9, 3):
        for lane in range(GROUP):
            offset = minus((corners[row, lane], corners[row + 1, lane], corners[row + 2, lane]), eye)
            for axis in range(3):
                scratch[uint32((row + axis) * GROUP + lane)] = dot(projection[axis], offset)


@portable
def _projected(scratch: Any, lane: int, corner: int) -> Vector:
    first = np.uint64(3 * corner * GROUP) + np.uint64(lane)
    return scratch[first], scratch[first + np.uint64(GROUP)], scratch[first + np.uint64(2 * GROUP)]


@portable
def _bound_group(scratch: Any, window: Window) -> None:
    """Note the pixels around each triangle. Most lie between pixels, and are dropped."""
    for lane in range(GROUP):
        a, b, c = _projected(scratch, lane, 0), _projected(scratch, lane, 1), _projected(scratch, lane, 2)
        per_a, per_b, per_c = ONE / a[2], ONE / b[2], ONE / c[2]
        left, right = _span(a[0] * per_a, b[0] * per_b, c[0] * per_c, window[0])
        top, bottom = _span(a[1] * per_a, b[1] * per_b, c[1] * per_c, window[1])
        closest, farthest = min(a[2], min(b[2], c[2])), max(a[2], max(b[2], c[2]))
        shows = (farthest > _NEAR) & ((closest < _NEAR) | ((left <= right) & (top <= bottom)))
        scratch[_LEFT + lane], scratch[_RIGHT + lane] = left, right
        scratch[_TOP + lane], scratch[_BOTTOM + lane] = top, bottom
        scratch[_CLOSEST + lane] = closest if shows else NEVER


@portable
def _span(a: f32, b: f32, c: f32, last: f32) -> tuple[f32, f32]:
    """The first and last whole numbers from 0 to `last` that lie among three places."""
    return max(np.ceil(min(a, min(b, c)) - _SLACK), ZERO), min(np.floor(max(a, max(b, c)) + _SLACK), last)


@portable
def _bounds_in_front(a: Vector, b: Vector, c: Vector, window: Window) -> tuple[f32, f32, f32, f32]:
    """Left, right, top and bottom of the part of a triangle that is in front of the camera."""
    left, right, top, bottom = NEVER, -NEVER, NEVER, -NEVER
    for start, end in ((a, b), (b, c), (c, a), (b, a), (c, b), (a, c)):
        if max(start[2], end[2]) > _NEAR:
            point = start if start[2] > _NEAR else mix(start, end, (_NEAR - start[2]) / (end[2] - start[2]))
            column, row = point[0] / max(point[2], _NEAR), point[1] / max(point[2], _NEAR)
            left, right, top, bottom = min(left, column), max(right, column), min(top, row), max(bottom, row)
    left, right = _span(left, right, right, window[0])
    top, bottom = _span(top, bottom, bottom, window[1])
    return min(left, window[0] + ONE), max(right, -ONE), min(top, window[1] + ONE), max(bottom, -ONE)


@portable
def _draw(scratch: Any, lane: int, window: Window, index: int32, nearness: Any, found: Any) -> None:
    a, b, c = _projected(scratch, lane, 0), _projected(scratch, lane, 1), _projected(scratch, lane, 2)
    left, right = scratch[_LEFT + lane], scratch[_RIGHT + lane]
    top, bottom = scratch[_TOP + lane], scratch[_BOTTOM + lane]
    if scratch[_CLOSEST + lane] < _NEAR:
        left, right, top, bottom = _bounds_in_front(a, b, c, window)

    # A corner's weight over the depth is linear across the image, and is negative outside the triangle.
    # The products nearly cancel for a small triangle, so they are taken in float64.
    wide_a, wide_b, wide_c = _widened(a), _widened(b), _widened(c)
    for_a, for_b, for_c = cross(wide_b, wide_c), cross(wide_c, wide_a), cross(wide_a, wide_b)
    per_volume = 1.0 / dot(wide_a, for_a)
    for_a, for_b, for_c = scaled(for_a, per_volume), scaled(for_b, per_volume), scaled(for_c, per_volume)
    for row in range(int32(top), int32(bottom) + 1):
        for column in range(int32(left), int32(right) + 1):
            pixel, y, x = (float(column), float(row), 1.0), uint32(row), uint32(column)
            first, second, third = dot(for_a, pixel), dot(for_b, pixel), dot(for_c, pixel)
            near, before = f32(first + second + third), nearness[y, x]
            shows = (first >= 0) & (second >= 0) & (third >= 0) & (near > before) & (near < NEVER)
            nearness[y, x] = near if shows else before
            found[y, x] = index if shows else found[y, x]


@portable
def _widened(vector: Vector) -> Vector:
    return np.float64(vector[0]), np.float64(vector[1]), np.float64(vector[2])
