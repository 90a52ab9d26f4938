"""One pixel of one view, and the loop that draws them all on the CPU. `gpu` runs the same pixel on CUDA."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit, prange
from numpy import float32 as f32
from numpy import int32, uint8, uint32

from xfly_sim_bridge.embedded.raycast import HALF, ONE, SKY, portable, trace
from xfly_sim_bridge.embedded.shading import clamp, ground_colour, mix, sky_colour, solid_colour
from xfly_sim_bridge.embedded.solids import Geometry

VISIBILITY = f32(900)  # metres along the ground at which everything has faded into the haze
FADE = f32(400)  # metres over which it does


class Arrays(NamedTuple):
    """Any number of scenes, end to end."""

    cells: Any
    solids: Any
    walls: Any
    texels: Any


@portable
def _byte(value: f32) -> uint8:
    return uint8(int32(min(value + HALF, f32(255))))


@portable
def pixel(arrays: Arrays, view: Any, row: f32, column: f32) -> tuple[uint8, uint8, uint8, f32, int32]:
    """Red, green, blue, depth and building."""
    eye = view.eye_x, view.eye_y, view.eye_z
    ray = (
        view.corner_x + column * view.right_x + row * view.down_x,
        view.corner_y + column * view.right_y + row * view.down_y,
        view.corner_z + column * view.right_z + row * view.down_z,
    )
    flat_length = f32(math.sqrt(ray[0] * ray[0] + ray[1] * ray[1] + f32(1e-12)))
    cells = arrays.cells[view.first_cell :]
    geometry = Geometry(
        cells, arrays.solids, arrays.walls, int32(view.columns), int32(view.rows), f32(view.ceiling)
    )
    depth, found, face = trace(geometry, eye, ray, VISIBILITY / flat_length)

    building = int32(-1)
    if found == SKY:
        colour, depth = sky_colour(view, ray), f32(math.inf)
    else:
        point = eye[0] + depth * ray[0], eye[1] + depth * ray[1], eye[2] + depth * ray[2]
        blur = max(depth * view.pixel, f32(1e-3))
        if found >= 0:
            solid = arrays.solids[uint32(found)]
            colour = solid_colour(view, solid, arrays.walls, face, point, ray, blur)
            building = solid.building
        else:
            grazing = f32(math.sqrt(max(abs(ray[2]), f32(1e-3))))
            colour = ground_colour(view, arrays.texels, point[0], point[1], blur / min(grazing, ONE))
        away = depth * flat_length
        clear = (ONE - away * view.haze_per_metre) * clamp((VISIBILITY - away) / FADE)
        colour = mix((view.haze_red, view.haze_green, view.haze_blue), colour, clear)
    red, green, blue = colour[0] * view.tint_red, colour[1] * view.tint_green, colour[2] * view.tint_blue
    return _byte(red), _byte(green), _byte(blue), depth, building


@njit(cache=True, parallel=True, nogil=True, fastmath={"contract", "arcp", "nsz", "afn"}, error_model="numpy")
def draw(
    cells: np.ndarray,
    solids: np.ndarray,
    walls: np.ndarray,
    texels: np.ndarray,
    views: np.ndarray,
    rgb: np.ndarray,
    depth: np.ndarray,
    building: np.ndarray,
) -> None:
    count, height, width = depth.shape
    stripes = min(height, 32)  # rows are dealt out in turn, because the sky is quicker than the streets
    for job in prange(count * stripes):
        index, first = divmod(np.int64(job), stripes)
        arrays, view = Arrays(cells, solids, walls, texels), views[index]
        for row in range(first, height, stripes):
            colours, depths, buildings = rgb[index, row], depth[index, row], building[index, row]
            for column in range(width):
                red, green, blue, depths[column], buildings[column] = pixel(
                    arrays, view, f32(row), f32(column)
                )
                colours[column, 0], colours[column, 1], colours[column, 2] = red, green, blue
