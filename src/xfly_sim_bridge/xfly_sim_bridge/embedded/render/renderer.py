"""One pixel of one view: what it shows, and in what colour. `cpu` and `gpu` run this over whole frames."""

import math
from typing import Any, NamedTuple

from numpy import float32 as f32
from numpy import int32, uint8, uint32

from xfly_sim_bridge.embedded.city.solids import Geometry
from xfly_sim_bridge.embedded.render.raycast import SKY, Hit, trace
from xfly_sim_bridge.embedded.render.shading import ground_colour, sky_colour, solid_colour
from xfly_sim_bridge.portable import ONE, Vector, byte, clamp, mix, portable

VISIBILITY = f32(900)  # metres along the ground at which everything has faded into the haze
FADE = f32(400)  # metres over which it does


class Arrays(NamedTuple):
    """Any number of scenes, end to end."""

    cells: Any
    solids: Any
    walls: Any
    texels: Any


@portable
def pixel_ray(view: Any, row: f32, column: f32) -> tuple[Vector, f32]:
    """The pixel's ray, and its length along the ground."""
    x = view.corner_x + column * view.right_x + row * view.down_x
    y = view.corner_y + column * view.right_y + row * view.down_y
    z = view.corner_z + column * view.right_z + row * view.down_z
    return (x, y, z), f32(math.sqrt(x * x + y * y + f32(1e-12)))


@portable
def look(arrays: Arrays, view: Any, row: f32, column: f32) -> Hit:
    ray, flat_length = pixel_ray(view, row, column)
    cells = arrays.cells[view.first_cell :]
    geometry = Geometry(
        cells, arrays.solids, arrays.walls, int32(view.columns), int32(view.rows), f32(view.ceiling)
    )
    return trace(geometry, (view.eye_x, view.eye_y, view.eye_z), ray, VISIBILITY / flat_length)


@portable
def paint(
    arrays: Arrays, view: Any, row: f32, column: f32, hit: Hit
) -> tuple[uint8, uint8, uint8, f32, int32]:
    """Red, green, blue, depth and building."""
    ray, flat_length = pixel_ray(view, row, column)
    depth, found, face = hit
    building = int32(-1)
    if found == SKY:
        colour, depth = sky_colour(view, ray), f32(math.inf)
    else:
        point = view.eye_x + depth * ray[0], view.eye_y + depth * ray[1], view.eye_z + depth * ray[2]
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
    return byte(red), byte(green), byte(blue), depth, building
