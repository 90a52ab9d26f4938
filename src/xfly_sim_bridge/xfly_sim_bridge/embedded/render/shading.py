"""The colour of what a ray met. Float32 throughout, like `raycast`.

`blur` is the size of a pixel on the surface, in metres. Patterns are filtered over it, so they fade
with distance and never shimmer.
"""

import math
from typing import Any

from numpy import float32 as f32
from numpy import uint32

from xfly_sim_bridge.embedded.city import appearance, ground
from xfly_sim_bridge.embedded.city.solids import FEATURE
from xfly_sim_bridge.embedded.render.raycast import ROOF, SPHERE
from xfly_sim_bridge.portable import HALF, ONE, ZERO, Vector, clamp, mix, portable, scaled


def _rgb(red: int, green: int, blue: int) -> Vector:
    return f32(red), f32(green), f32(blue)


PANE, PALE_PANE, TRIM = _rgb(24, 32, 46), _rgb(150, 168, 186), _rgb(236, 234, 226)
REFLECTION, ROOFING = _rgb(196, 222, 244), _rgb(120, 120, 122)
PAVING, KERB, ASPHALT = _rgb(158, 154, 146), _rgb(186, 183, 176), _rgb(66, 68, 74)
GRASS, WATER = _rgb(98, 134, 72), _rgb(56, 104, 142)
METRES_PER_STEP, TEXELS_PER_METRE = f32(ground.UNIT), f32(1 / ground.TEXEL_SIZE)


@portable
def _floor(value: f32) -> f32:
    """For values that are not negative."""
    return f32(uint32(value))


@portable
def _below(distance: f32, blur: f32) -> f32:
    """The share of a pixel where a signed distance is negative."""
    return clamp(HALF - distance / blur)


@portable
def _bars(position: f32, duty: f32, blur: f32) -> f32:
    """The share of a pixel on bars `duty` wide, in the middle of each unit of `position`."""
    blur = min(max(blur, f32(0.01)), ONE)
    from_middle = abs(position - _floor(position) - HALF)
    own = min(from_middle + HALF * blur, HALF * duty) - max(from_middle - HALF * blur, -HALF * duty)
    neighbour = from_middle + HALF * (blur + duty) - ONE
    return (max(own, ZERO) + max(neighbour, ZERO)) / blur


@portable
def _fitted(length: f32, period: f32) -> f32:
    """Repeats per metre, so that a whole number of them fills the length."""
    return max(_floor(length / period + HALF), ONE) / length


@portable
def _facade(solid: Any, u: f32, z: f32, length: f32, blur_u: f32, blur_z: f32) -> Vector:
    """The paint at `u` metres along a wall and `z` up."""
    paint, kind = (solid.red, solid.green, solid.blue), solid.surface
    arched = kind == appearance.ARCHED_WINDOWS
    per_u = _fitted(length, f32(10.5) if arched else f32(6.5))
    per_z = _fitted(solid.top, f32(14) if arched else f32(6.5))
    column, storey = u * per_u, z * per_z
    pane = PALE_PANE if paint[0] + paint[1] + paint[2] < f32(140) else PANE
    if kind == appearance.GLASS:
        sheen = _bars((u + f32(0.7) * z) * f32(1 / 34), f32(0.4), f32(0.22) + blur_u * f32(1 / 34))
        panes = _bars(column, f32(0.9), blur_u * per_u) * _bars(storey, f32(0.9), blur_z * per_z)
        glass = mix(scaled(paint, f32(0.94)), REFLECTION, f32(0.2) * sheen)
        mullion = PALE_PANE if paint[0] + paint[1] + paint[2] > f32(530) else TRIM
        return mix(mix(paint, mullion, f32(0.5)), glass, panes)
    if arched:
        across = (column - _floor(column) - HALF) / per_u
        up = (storey - _floor(storey) - f32(0.56)) / per_z
        radius, rise = min(f32(0.29) / per_u, f32(0.3) / per_z), max(up, ZERO)
        outside = max(f32(math.sqrt(across * across + rise * rise)) - radius, -up - f32(0.36) / per_z)
        blur = HALF * (blur_u + blur_z)
        sharp = clamp(f32(1.6) - f32(0.3) * blur)
        framed = mix(paint, TRIM, f32(0.5) * sharp * _below(outside - f32(0.6), blur))
        return mix(framed, pane, f32(0.82) * (f32(0.32) + sharp * (_below(outside, blur) - f32(0.32))))
    grid = kind == appearance.WINDOW_GRID
    duty = f32(0.54) if grid else f32(0.36)
    cover = ZERO if kind == appearance.PLAIN else f32(0.82)
    if grid or kind == appearance.VERTICAL_STRIPES:
        cover *= _bars(column, duty, blur_u * per_u)
    if grid or kind == appearance.HORIZONTAL_BANDS:
        cover *= _bars(storey, duty, blur_z * per_z)
    return mix(paint, pane, cover)


@portable
def solid_colour(
    view: Any, solid: Any, walls: Any, face: int, point: Vector, ray: Vector, blur: f32
) -> Vector:
    paint = solid.red, solid.green, solid.blue
    x, y, z = point
    if face == SPHERE:
        up = z - solid.top + solid.radius
        facing = (x - solid.x) * view.sun_x + (y - solid.y) * view.sun_y + up * view.sun_z
        return scaled(paint, f32(0.82) + f32(0.3) * facing / solid.radius)
    if face == ROOF:
        return scaled(mix(paint, ROOFING, f32(0.3)), f32(0.82) + f32(0.16) * view.sun_z)
    if face < 0:
        return scaled(paint, HALF)
    wall = walls[uint32(face)]
    along_x, along_y = wall.x1 - wall.x0, wall.y1 - wall.y0
    length = f32(math.sqrt(along_x * along_x + along_y * along_y))
    along_x, along_y = along_x / length, along_y / length
    # Walls stay bright enough in the shade for white never to pass for grey.
    light = f32(0.88) + f32(0.15) * (along_y * view.sun_x - along_x * view.sun_y)
    if solid.surface != FEATURE:
        u = min(max((x - wall.x0) * along_x + (y - wall.y0) * along_y, ZERO), length)
        head_on = max(abs(along_y * ray[0] - along_x * ray[1]), f32(0.02))
        paint = _facade(solid, u, max(z, ZERO), length, blur / head_on, blur)
        from_edge = min(min(u, length - u) * head_on, solid.top - z)
        light *= f32(0.8) + f32(0.2) * clamp(HALF + (from_edge - f32(0.25)) / blur)
        light *= f32(0.8) + f32(0.2) * clamp(z * f32(1 / 7))
    return scaled(paint, light)


@portable
def _between(a: f32, b: f32, c: f32, d: f32, east: f32, north: f32) -> f32:
    south = f32(a) + (f32(b) - f32(a)) * east
    return (south + (f32(c) + (f32(d) - f32(c)) * east - south) * north) * METRES_PER_STEP


@portable
def ground_colour(view: Any, texels: Any, x: f32, y: f32, blur: f32) -> Vector:
    light = f32(0.84) + f32(0.18) * view.sun_z
    x, y = x * TEXELS_PER_METRE, y * TEXELS_PER_METRE
    if not (
        (x >= ZERO) & (y >= ZERO) & (x < f32(view.texel_columns) - ONE) & (y < f32(view.texel_rows) - ONE)
    ):
        return scaled(GRASS, light)
    south = uint32(view.first_texel + uint32(y) * view.texel_columns + uint32(x))
    north = uint32(south + view.texel_columns)
    a, b, c, d = texels[south], texels[south + uint32(1)], texels[north], texels[north + uint32(1)]
    x, y = x - _floor(x), y - _floor(y)
    road = _between(a.road, b.road, c.road, d.road, x, y)
    colour = mix(PAVING, GRASS, _below(_between(a.grass, b.grass, c.grass, d.grass, x, y), blur))
    colour = mix(colour, WATER, _below(_between(a.water, b.water, c.water, d.water, x, y), blur))
    colour = mix(colour, KERB, _below(road - f32(2.5), blur))
    colour = mix(colour, ASPHALT, _below(road, blur))
    colour = mix(colour, TRIM, f32(0.6) * (_below(road + f32(1.6), blur) - _below(road + f32(1.9), blur)))
    grain = _between(a.grain, b.grain, c.grain, d.grain, x, y) * f32(0.005) * clamp(ONE - f32(0.25) * blur)
    return scaled(colour, light + grain)


@portable
def sky_colour(view: Any, ray: Vector) -> Vector:
    per_length = ONE / f32(math.sqrt(ray[0] * ray[0] + ray[1] * ray[1] + ray[2] * ray[2]))
    low = ONE - clamp(ray[2] * per_length)
    zenith = view.zenith_red, view.zenith_green, view.zenith_blue
    colour = mix(zenith, (view.haze_red, view.haze_green, view.haze_blue), low * low * low)
    glare = clamp((ray[0] * view.sun_x + ray[1] * view.sun_y + ray[2] * view.sun_z) * per_length)
    for _ in range(5):
        glare *= glare
    return mix(colour, (f32(255), f32(250), f32(236)), f32(0.7) * glare * clamp(f32(8) * (ONE - low)))
