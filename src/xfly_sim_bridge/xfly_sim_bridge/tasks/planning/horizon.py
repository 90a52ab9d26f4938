"""Which buildings show from a point, and how much of each: a fan of upright slices, one degree apart."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.embedded.city.scene import Scene
from xfly_sim_bridge.portable import UNCOUNTED

# x, y and radius give a circle around the footprint.
BUILDING = np.dtype(
    [(name, "f8") for name in ("x", "y", "radius", "height")]
    + [(name, "i4") for name in ("index", "first_wall", "end_wall", "size", "colour", "facade", "roof")],
    align=True,
)
SIGHT = np.dtype(
    [
        ("row", "i4"),  # in Skyline.buildings
        ("area", "f8"),  # degrees across x tangent up; 1.0 is about 220 pixels of a 224 x 224 frame
        ("slices", "i4"),  # how many show a good part of it
        ("right", "i4"),  # the bearings, in degrees left of the heading, of the outermost of those
        ("left", "i4"),
    ],
    align=True,
)
GOOD_PART = 0.07  # tangent up: 4 degrees
FRAME_EDGE = 1.0  # tangent of the highest and lowest sight line: a level camera of 90 degrees
LAYERS = 12  # buildings that can show one above another in a slice


class Skyline(NamedTuple):
    buildings: np.ndarray  # of BUILDING, from west to east
    eastings: np.ndarray  # their x
    walls: np.ndarray  # (W, 4), with the inside on the left
    widest: float  # the largest radius


def skyline_of(scene: Scene) -> Skyline:
    walls, first = scene.footprints
    buildings = np.zeros(len(scene.height), BUILDING)
    buildings["x"], buildings["y"] = scene.centre.T
    reach = np.square(walls[:, :2] - np.repeat(scene.centre, np.diff(first), axis=0)).sum(axis=1)
    buildings["radius"] = np.sqrt(np.maximum.reduceat(reach, first[:-1]))
    buildings["index"] = np.arange(len(buildings))
    buildings["first_wall"], buildings["end_wall"] = first[:-1], first[1:]
    for field in ("height", "size", "colour", "facade", "roof"):
        buildings[field] = getattr(scene, field)
    buildings = buildings[np.argsort(buildings["x"], kind="stable")]
    return Skyline(buildings, buildings["x"].copy(), walls, float(buildings["radius"].max()))


_COSINES = np.array([math.cos(math.radians(degrees)) for degrees in range(-180, 181)])
_SINES = np.array([math.sin(math.radians(degrees)) for degrees in range(-180, 181)])


@cached_njit(error_model="numpy")
def survey(
    skyline: Skyline, x: float, y: float, z: float, yaw: float, spread: int, reach: float
) -> np.ndarray:
    """A SIGHT for each building, hidden or not, within `reach` metres and `spread` degrees of a heading."""
    first = np.searchsorted(skyline.eastings, x - reach - skyline.widest)
    end = np.searchsorted(skyline.eastings, x + reach + skyline.widest)
    sights = np.empty(end - first, SIGHT)
    layers = np.empty((2 * spread + 1, LAYERS + 1, 3))  # distance, tangent of the roof line, sight
    depth = np.zeros(2 * spread + 1, np.int64)
    cos, sin, count = math.cos(yaw), math.sin(yaw), 0
    for row in range(first, end):
        building = skyline.buildings[row]
        east, north = building.x - x, building.y - y
        if east * east + north * north > (reach + building.radius) ** 2:
            continue
        ahead = cos * east + sin * north
        aside = abs(cos * north - sin * east)
        if aside * _COSINES[180 + spread] - ahead * _SINES[180 + spread] > building.radius:
            continue
        sight = sights[count]
        sight.row, sight.area, sight.slices, sight.right, sight.left = row, 0.0, 0, 180, -180
        for wall in range(building.first_wall, building.end_wall):
            x0, y0 = skyline.walls[wall, 0] - x, skyline.walls[wall, 1] - y
            x1, y1 = skyline.walls[wall, 2] - x, skyline.walls[wall, 3] - y
            cross = x0 * y1 - y0 * x1
            if cross > -1e-6:  # it faces away
                continue
            x0, y0, x1, y1 = (
                cos * x0 + sin * y0,
                cos * y0 - sin * x0,
                cos * x1 + sin * y1,
                cos * y1 - sin * x1,
            )
            right, left = _bearing(x1, y1), _bearing(x0, y0)
            if left < right - 180:
                left += 360
            for unwrapped in range(math.ceil(right), math.floor(left) + 1):
                bearing = unwrapped - 360 if unwrapped > 180 else unwrapped
                if abs(bearing) <= spread:
                    distance = cross / (
                        _COSINES[180 + bearing] * (y1 - y0) - _SINES[180 + bearing] * (x1 - x0)
                    )
                    if distance > 0:
                        top = min((building.height - z) / distance, FRAME_EDGE)
                        _stack(layers, depth, bearing + spread, distance, top, count)
        count += 1

    for column in range(len(depth)):
        below = -FRAME_EDGE
        for layer in range(depth[column]):
            distance, top = layers[column, layer, 0], layers[column, layer, 1]
            sight = sights[int(layers[column, layer, 2])]
            shown = max(top - max(below, -z / distance), 0.0)
            below = max(below, top)
            sight.area += shown
            if shown >= GOOD_PART and sight.left != column - spread:
                sight.slices += 1
                sight.right = min(sight.right, column - spread)
                sight.left = column - spread
    return sights[:count]


@njit(error_model="numpy", **UNCOUNTED)
def _bearing(x: float, y: float) -> float:
    """atan2 in degrees, good to 0.005: faster than the library's, and the same on every machine."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y))
    square = ratio * ratio
    angle = ratio * (57.2507 + square * (-18.4019 + square * (8.3803 - square * 2.2337)))
    angle = 90 - angle if abs(y) > abs(x) else angle
    return math.copysign(180 - angle if x < 0 else angle, y)


@njit(**UNCOUNTED)
def _stack(layers: Any, depth: Any, column: int, distance: float, top: float, sight: int) -> None:
    """Put a wall into a slice, whose layers stay ordered near to far, each showing above the last."""
    count, place = depth[column], 0
    while place < count and layers[column, place, 0] <= distance:
        if layers[column, place, 1] >= top:
            return
        place += 1
    kept = place
    while kept < count and layers[column, kept, 1] <= top:
        kept += 1
    shift = place + 1 - kept  # of the layers that still show behind it; at most 1
    for step in range(count - kept):
        layer = count - 1 - step if shift > 0 else kept + step
        for field in range(3):
            layers[column, layer + shift, field] = layers[column, layer, field]
    layers[column, place, 0], layers[column, place, 1], layers[column, place, 2] = distance, top, sight
    depth[column] = min(count + shift, LAYERS)
