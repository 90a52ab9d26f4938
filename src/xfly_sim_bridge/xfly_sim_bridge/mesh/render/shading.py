"""The colour of one pixel: of the mesh, of the plain around it, or of the sky. For the CPU and for CUDA."""

import math
from typing import Any

from numpy import float32 as f32
from numpy import int32, uint8, uint32

from xfly_sim_bridge.embedded.render.renderer import pixel_ray
from xfly_sim_bridge.embedded.render.shading import sky_colour
from xfly_sim_bridge.mesh.layout import MIP_LEVELS, Mesh
from xfly_sim_bridge.mesh.rays import NOTHING, meet_plane, trace, triangle_at
from xfly_sim_bridge.mesh.render.views import NOISE_SIDE
from xfly_sim_bridge.portable import (
    HALF,
    ONE,
    ZERO,
    Vector,
    byte,
    clamp,
    cross,
    dot,
    floor,
    minus,
    mix,
    portable,
    scaled,
)

HORIZON = f32(2500)  # metres at which the plain has faded into the haze
_GRASS, _EARTH = (f32(78), f32(98), f32(62)), (f32(142), f32(132), f32(112))
_WHITE = (f32(248), f32(248), f32(250))


@portable
def traced_pixel(
    mesh: Mesh, noise: Any, view: Any, row: f32, column: f32, stack: Any
) -> tuple[uint8, uint8, uint8, f32]:
    """As `paint`, having followed the pixel's ray to find what it meets."""
    depth, found = trace(mesh, (view.eye_x, view.eye_y, view.eye_z), pixel_ray(view, row, column)[0], stack)
    return paint(mesh, noise, view, row, column, depth, found)


@portable
def paint(
    mesh: Mesh, noise: Any, view: Any, row: f32, column: f32, depth: f32, found: int32
) -> tuple[uint8, uint8, uint8, f32]:
    """Red, green, blue and depth of a pixel whose ray meets the triangle `found` at `depth`, or NOTHING."""
    ray, flat_length = pixel_ray(view, row, column)
    haze = view.haze_red, view.haze_green, view.haze_blue
    if found != NOTHING:
        colour = surface_colour(mesh, found, (view.eye_x, view.eye_y, view.eye_z), ray, depth * view.pixel)
        colour = mix(haze, colour, ONE / (ONE + depth * flat_length * view.haze_per_metre))
    elif ray[2] < ZERO and view.eye_z > view.floor:
        depth = (view.floor - view.eye_z) / ray[2]
        away = min(depth * flat_length, HORIZON)
        reach = away / flat_length
        colour = _plain_colour(noise, view, view.eye_x + reach * ray[0], view.eye_y + reach * ray[1], away)
        colour = mix(haze, colour, (ONE - away / HORIZON) / (ONE + away * view.haze_per_metre))
        depth = depth if away < HORIZON else f32(math.inf)
    else:
        colour, depth = _clouded(noise, view, ray, flat_length), f32(math.inf)
    red, green, blue = colour[0] * view.tint_red, colour[1] * view.tint_green, colour[2] * view.tint_blue
    return byte(red), byte(green), byte(blue), depth


@portable
def surface_colour(mesh: Mesh, index: int32, origin: Vector, ray: Vector, pixel_size: f32) -> Vector:
    """Where a ray meets a triangle, its texture, filtered over a pixel that is `pixel_size` metres wide."""
    triangle, skin = triangle_at(mesh, index), mesh.skins[uint32(index)]
    _, second, third = meet_plane(triangle, origin, ray)
    second = min(second, ONE) if second > ZERO else ZERO  # these forms also turn NaN into zero
    third = min(third, ONE) if third > ZERO else ZERO
    u = skin.u0 + second * (skin.u1 - skin.u0) + third * (skin.u2 - skin.u0)
    v = skin.v0 + second * (skin.v1 - skin.v0) + third * (skin.v2 - skin.v0)

    # A slanting surface puts more texels into a pixel. Each level has a quarter as many as the last.
    normal = cross(minus(triangle[1], triangle[0]), minus(triangle[2], triangle[0]))
    slant = f32(math.sqrt(dot(normal, normal))) / (abs(dot(normal, ray)) + f32(1e-12))
    across = pixel_size * skin.texels_per_metre
    covered = across * across * min(slant, f32(8))
    level, last = skin.level, uint32(skin.level + uint32(MIP_LEVELS - 1))
    while covered > f32(2.5) and level < last:
        covered, level = covered * f32(0.25), uint32(level + uint32(1))
    return _sample(mesh.texels, mesh.levels[level], u, v)


@portable
def _sample(texels: Any, level: Any, u: f32, v: f32) -> Vector:
    """Between the four nearest texels."""
    if level.repeats:
        u, v = u - floor(u), v - floor(v)
    left, right, rightward = _neighbours(u, level.width)
    top, bottom, downward = _neighbours(v, level.height)
    upper, lower = (
        uint32(level.first_texel + top * level.width),
        uint32(level.first_texel + bottom * level.width),
    )
    above = mix(_unpacked(texels[upper + left]), _unpacked(texels[upper + right]), rightward)
    below = mix(_unpacked(texels[lower + left]), _unpacked(texels[lower + right]), rightward)
    return mix(above, below, downward)


@portable
def _neighbours(share: f32, count: uint32) -> tuple[uint32, uint32, f32]:
    """The texels on either side of a place along one axis, and how far it is towards the second."""
    last = f32(count) - ONE
    place = min(max(share * f32(count) - HALF, ZERO), last)
    before = int32(place)
    return uint32(before), uint32(int32(min(place + ONE, last))), place - f32(before)


@portable
def _unpacked(texel: uint32) -> Vector:
    return f32(uint8(texel)), f32(uint8(texel >> uint32(8))), f32(uint8(texel >> uint32(16)))


@portable
def _noise_at(noise: Any, x: f32, y: f32) -> f32:
    west, south, wrap = floor(x), floor(y), uint32(NOISE_SIDE - 1)
    left, right = uint32(int32(west)) & wrap, uint32(int32(west + ONE)) & wrap
    near, far = uint32(int32(south)) & wrap, uint32(int32(south + ONE)) & wrap
    first = noise[near, left] + (noise[near, right] - noise[near, left]) * (x - west)
    second = noise[far, left] + (noise[far, right] - noise[far, left]) * (x - west)
    return first + (second - first) * (y - south)


@portable
def _plain_colour(noise: Any, view: Any, x: f32, y: f32, away: f32) -> Vector:
    """Open country in the site's own tones, with nothing in it that could be named."""
    patches = _noise_at(noise, x * f32(0.12), y * f32(0.12))
    grain = (_noise_at(noise, y * f32(2.3), x * f32(2.3)) - HALF) * clamp(ONE - away * f32(1 / 600))
    colour = mix(mix(_GRASS, _EARTH, patches), (view.plain_red, view.plain_green, view.plain_blue), f32(0.4))
    return scaled(colour, ONE + f32(0.2) * grain)


@portable
def _clouded(noise: Any, view: Any, ray: Vector, flat_length: f32) -> Vector:
    """The sky, with a layer of cloud that thins into the haze."""
    rise = max(ray[2], ZERO)
    to_layer = view.cloud_scale / (rise + f32(0.15) * flat_length)
    x, y = view.cloud_x + ray[0] * to_layer, view.cloud_y + ray[1] * to_layer
    billows = _noise_at(noise, y * f32(3.7), x * f32(3.7)) - HALF
    thickness = _noise_at(noise, x, y) + f32(0.2) * billows - (ONE - view.cloud_cover)
    cloud = scaled(_WHITE, ONE - view.cloud_shade * clamp(f32(2) * thickness))
    share = clamp(f32(3.5) * thickness) * clamp(f32(7) * rise / flat_length)
    return mix(sky_colour(view, ray), cloud, share)
