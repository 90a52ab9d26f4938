"""One cell of one view's maps. Numba compiles this for the CPU and for CUDA, so it is all float32."""

import math
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import int32, uint32

from xfly_sim_bridge.portable import HALF, ONE, ZERO, Vector, clamp, dot, mix, plus, portable, scaled
from xfly_sim_bridge.sketch.boxes import meet
from xfly_sim_bridge.sketch.likeness import LOOKALIKES

SIDE = 28  # cells
CHANNELS = 5  # red, green, blue, match and sky, each from 0 to 1
RAYS = 3  # along each side of a cell
# The axes are scaled so that the frame's edges are one `right` or `down` from the middle.
VIEW = np.dtype(
    [*((name, "f4", (3,)) for name in ("eye", "ahead", "right", "down")), ("scene", "u4"), ("key", "u4")]
)
HORIZON = f32(1500)  # metres; ground beyond is lost in the haze
NEAR, FAR = f32(30), f32(130)  # metres, between which a thing's likeness changes
LARGE = f32(40)  # cells: a thing that fills so many shows all its likeness
GROUND, SKY = -1, -2
SKY_COLOUR = f32(0.65), f32(0.75), f32(0.85)


@portable
def _noise(key: Any, first: Any, second: Any) -> f32:
    """About normal, and fixed by three whole numbers."""
    bits = uint32(uint32(key) ^ uint32(uint32(first) * uint32(0x9E3779B1)))
    bits = uint32(uint32(bits ^ (bits >> uint32(15))) * uint32(0x85EBCA6B))
    bits = uint32(bits ^ uint32(uint32(second) * uint32(0x27D4EB2F)))
    bits = uint32(uint32(bits ^ (bits >> uint32(13))) * uint32(0xC2B2AE35))
    bits = uint32(uint32(bits ^ (bits >> uint32(16))) * uint32(0x85EBCA6B))
    chance = (f32(bits >> uint32(12)) + HALF) / f32(2**20)
    return f32(0.55) * math.log(chance / (ONE - chance))


@portable
def _blotch(key: Any, x: f32, y: f32, size: f32) -> f32:
    """Noise that varies smoothly over about this size."""
    x, y = x / size + f32(4096), y / size + f32(4096)
    column, row = int32(x), int32(y)
    across, up = x - f32(column), y - f32(row)
    below = (ONE - across) * _noise(key, column, row) + across * _noise(key, column + 1, row)
    above = (ONE - across) * _noise(key, column, row + 1) + across * _noise(key, column + 1, row + 1)
    return f32(1.4) * ((ONE - up) * below + up * above)


@portable
def _sigmoid(logit: f32) -> f32:
    return ONE / (ONE + math.exp(-logit))


@portable
def _vector(axis: Any) -> Vector:
    return axis[0], axis[1], axis[2]


@portable
def _ray(view: Any, x: f32, y: f32) -> Vector:
    """Through a place in the frame, in cells from its top left corner."""
    right, down = x / f32(SIDE / 2) - ONE, y / f32(SIDE / 2) - ONE
    return (
        view.ahead[0] + right * view.right[0] + down * view.down[0],
        view.ahead[1] + right * view.right[1] + down * view.down[1],
        view.ahead[2] + right * view.right[2] + down * view.down[2],
    )


@portable
def _first_met(scene: Any, view: Any, ray: Vector) -> tuple[Any, Any]:
    """The depth of what a ray meets, and that thing's index, GROUND or SKY."""
    eye = _vector(view.eye)
    depth, met = HORIZON, SKY
    if eye[2] < -ray[2] * HORIZON:
        depth, met = eye[2] / -ray[2], GROUND
    for index in range(len(scene.things)):
        reach = meet(scene.things[index], eye, ray, ZERO)
        if reach < depth:
            depth, met = reach, index
    return depth, met


@portable
def _cell_size(view: Any, depth: f32) -> f32:
    """Metres."""
    return depth * math.hypot(view.right[0], view.right[1]) / f32(SIDE / 2)


@portable
def _lead(scene: Any, view: Any, index: Any, depth: f32) -> f32:
    """By how much a thing's likeness exceeds the background's in this frame."""
    thing, style = scene.things[index], scene.style
    nearness = clamp((FAR - depth) / (FAR - NEAR))
    lead = thing.likeness + nearness * (thing.likeness_when_near - thing.likeness) - style.background
    seen_height = thing.top + thing.half_width * min(f32(2) * view.eye[2] / depth, ONE)
    cells = f32(2) * thing.half_length * seen_height / _cell_size(view, depth) ** 2
    lead *= ONE - style.smallness * clamp(ONE - math.log(cells) / math.log(LARGE))
    return lead + style.flicker * clamp(lead / f32(3)) * _noise(view.key, index, 0)


@portable
def _halo(scene: Any, view: Any, column: f32, row: f32) -> f32:
    """The lead of a cell that shows near a lookalike. The model's closer looks take in its surroundings."""
    ahead, right, down = _vector(view.ahead), _vector(view.right), _vector(view.down)
    halo = ZERO
    for index in range(LOOKALIKES):
        thing = scene.things[index]
        towards = thing.x - view.eye[0], thing.y - view.eye[1], HALF * thing.top - view.eye[2]
        depth = dot(towards, ahead) / dot(ahead, ahead)
        if depth > ONE:
            across = f32(SIDE / 2) * (ONE + dot(towards, right) / (depth * dot(right, right))) - column
            below = f32(SIDE / 2) * (ONE + dot(towards, down) / (depth * dot(down, down))) - row
            across, below = across + _noise(view.key, index, 2), below + _noise(view.key, index, 3)
            reach = min(f32(1.5) + thing.half_length / _cell_size(view, depth), f32(7))
            share = scene.style.halo * (ONE + HALF * _noise(view.key, index, 4))
            inside = clamp(ONE + HALF * (reach - max(abs(across), abs(below))))
            halo = max(halo, inside * min(share, f32(0.8)) * _lead(scene, view, index, depth))
    return halo


@portable
def _likeness(scene: Any, view: Any, met: Any, depth: f32, x: f32, y: f32, halo: f32) -> f32:
    style = scene.style
    blotch = _blotch(scene.key, x, y, f32(18))
    lead = halo
    if met >= 0:
        own = _lead(scene, view, met, depth)
        missed = _blotch(scene.key + 3, x, y, f32(30)) + HALF * _blotch(view.key + 3, x, y, f32(40))
        own *= ONE - clamp(style.patchiness * missed)
        lead = max(own, halo) if halo > ZERO else own
    return style.background + lead + style.blotches * blotch


@portable
def _colour(scene: Any, met: Any, depth: f32, x: f32, y: f32) -> Vector:
    if met == SKY:
        return SKY_COLOUR
    red, green, blue = f32(0.4), f32(0.42), f32(0.36)
    if met != GROUND:
        red, green, blue = scene.things[met].red, scene.things[met].green, scene.things[met].blue
    grain = _blotch(scene.key + 1, x, y, f32(5)) + _blotch(scene.key + 2, x, y, f32(17))
    if met != GROUND:
        grain *= scene.things[met].grain
    elif _blotch(scene.key + 4, x, y, f32(150)) > ONE:  # a field, or water
        grain *= f32(0.1)
    shade = max(ONE + scene.style.contrast * f32(0.7) * grain, f32(0.1))
    return mix(scaled((red, green, blue), shade), SKY_COLOUR, depth / HORIZON)


@portable
def draw_cell(scene: Any, view: Any, row: Any, column: Any, out: Any) -> None:
    """Fill `out` with the CHANNELS values of a cell."""
    style = scene.style
    speckle = style.speckle * _blotch(view.key + 1, f32(column), f32(row), f32(1.5))
    speckle += f32(0.3) * _noise(view.key, 1, 1)  # of the whole frame
    halo = _halo(scene, view, f32(column) + HALF, f32(row) + HALF)
    colour, match, sky = (ZERO, ZERO, ZERO), ZERO, ZERO
    for index in range(RAYS * RAYS):
        across = (f32(index % RAYS) + HALF) / f32(RAYS) - HALF
        down = (f32(index // RAYS) + HALF) / f32(RAYS) - HALF
        ray = _ray(view, f32(column) + HALF + style.spread * across, f32(row) + HALF + style.spread * down)
        depth, met = _first_met(scene, view, ray)
        height = view.eye[2] + depth * ray[2]  # shifts the pattern, so that walls have one too
        x, y = view.eye[0] + depth * ray[0] + height, view.eye[1] + depth * ray[1] - height
        colour = plus(colour, _colour(scene, met, depth, x, y))
        chance = _sigmoid(_likeness(scene, view, met, depth, x, y, halo) + speckle)
        match += chance
        sky += ONE if met == SKY else _sigmoid(f32(6) * (depth / style.haze - ONE))
    rays, gain = f32(RAYS * RAYS), ONE + f32(0.03) * _noise(view.key, 0, 1)
    colour = scaled(colour, gain / rays)
    out[0], out[1], out[2] = clamp(colour[0]), clamp(colour[1]), clamp(colour[2])
    cloud = style.sky_noise * _blotch(view.key + 2, f32(column), f32(row), f32(3))
    out[4] = _sigmoid(f32(11) * (sky / rays - f32(0.55)) + cloud)
    out[3] = match / rays * (ONE - out[4])
