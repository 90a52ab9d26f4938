"""Plans one leg of a route, which ends in front of a building that can be seen and described.

A leg turns in place, may then climb or descend, and flies straight at the middle of what shows of its
landmark, to stop short of the facade.
"""

import math
from typing import Any, NamedTuple, get_args

import numpy as np
from numba import njit

from xfly_core.geometry import MAX_STEP
from xfly_core.tasks import Climb, Turn
from xfly_sim_bridge.embedded.city.clearance import blocked
from xfly_sim_bridge.embedded.city.outlines import signed_distance, squared_gap
from xfly_sim_bridge.embedded.city.solids import Geometry
from xfly_sim_bridge.embedded.render.raycast import first_hit
from xfly_sim_bridge.portable import UNCOUNTED
from xfly_sim_bridge.tasks.draws import uniform
from xfly_sim_bridge.tasks.planning.horizon import Skyline, survey
from xfly_sim_bridge.tasks.planning.landmarks import evident, unambiguous

TURNS: tuple[Turn, ...] = get_args(Turn)
CLIMBS: tuple[Climb, ...] = get_args(Climb)
_LEVEL, _UP, _DOWN = map(CLIMBS.index, ("level", "up", "down"))

# By turn, in degrees to the left: the bearings flown, which keep 3 clear of the borders at 15, 55 and 120,
# and the sector in which no other building may fit the description.
BEARINGS = np.array([(-12, 12), (18, 52), (58, 117), (-52, -18), (-117, -58)])
SECTORS = np.array([(-55, 55), (-15, 85), (25, 145), (-85, 15), (-145, -25)])
HALF_VIEW = 50  # degrees each side of a landmark that belong to its sector as well

CLEARANCE = 5.5  # metres from the route to anything
STANDOFF = 14.0  # metres from the end of a leg to the facade ahead
NEAREST_WALL = 9.0  # metres: an end nearer to its landmark would come of a glancing approach
ROOF_BELOW = 3.0  # metres by which a landmark's roof may lie under the flyer
LEG_GAP = 31.0  # metres from the end of a leg to the start and to every earlier leg
WIDTH = 8, 60  # degrees that a landmark fills
LEAST_HEIGHT = 0.15  # tangent up that shows of it, on average

LEG = np.dtype(
    [
        ("turn", "i4"),  # index into TURNS
        ("climb", "i4"),  # index into CLIMBS
        ("bearing", "f8"),  # radians turned
        ("rise", "i4"),  # steps up; negative down
        ("run", "i4"),  # steps ahead; 0 marks a leg that the route does not have
        ("building", "i4"),  # the landmark's index in the scene
        ("row", "i4"),  # and in the skyline
        ("evident", "i4"),  # see `landmarks`
        ("unambiguous", "i4"),
    ],
    align=True,
)


class Airspace(NamedTuple):
    skyline: Skyline
    geometry: Geometry
    extent: tuple[float, float]
    altitude: tuple[float, float]


@njit
def plan_leg(airspace: Airspace, key: int, widest: int, longest: int, corners: Any, legs: Any) -> bool:
    """Aim the last of `legs`, whose rise is set, at a random landmark in reach, and add the corner there."""
    number, leg = len(legs) - 1, legs[-1]
    x, y, yaw = corners[number, 0], corners[number, 1], corners[number, 3]
    z = corners[number, 2] + leg.rise * MAX_STEP
    if leg.rise and blocked(airspace.geometry, x, y, corners[number, 2], x, y, z, CLEARANCE):
        return False
    spread = widest + WIDTH[1] // 2 + 1  # a building that this cuts off is too wide or too far round
    sights = survey(airspace.skyline, x, y, z, yaw, spread, longest * MAX_STEP + STANDOFF)
    best = -1.0
    for sight in sights:
        building, bearing = airspace.skyline.buildings[sight.row], (sight.left + sight.right) / 2
        turn, draw = _turn_of(bearing), uniform(key, building.index)
        draw += number > 0 and abs(bearing) < BEARINGS[2, 0]  # rare, with the last landmark in the way
        usable = draw > best and turn >= 0 and abs(bearing) <= widest and _is_clear(sight)
        usable &= building.height >= z - ROOF_BELOW and (number == 0 or turn != 0 or leg.rise != 0)
        for earlier in legs[:-1]:
            usable &= earlier.building != building.index
        heading = yaw + math.radians(bearing)
        run = _run_to(airspace, building, x, y, z, heading, longest) if usable else 0
        end_x, end_y = x + run * MAX_STEP * math.cos(heading), y + run * MAX_STEP * math.sin(heading)
        for earlier in range(max(number, 1)):
            a, b = corners[earlier], corners[min(earlier + 1, number)]
            usable &= squared_gap(end_x, end_y, a[0], a[1], b[0], b[1]) > LEG_GAP**2
        if usable and run:
            best, end = draw, corners[number + 1]
            end[0], end[1], end[2], end[3] = end_x, end_y, z, heading
            leg.turn = turn
            leg.bearing = math.radians(bearing)
            leg.run = run
            leg.climb = _climb_of(leg.rise)
            leg.building, leg.row = building.index, sight.row
    return best >= 0


@njit(**UNCOUNTED)
def _turn_of(bearing: float) -> int:
    for turn in range(len(BEARINGS)):
        if BEARINGS[turn, 0] <= bearing <= BEARINGS[turn, 1]:
            return turn
    return -1


@njit(**UNCOUNTED)
def _climb_of(rise: int) -> int:
    if rise == 0:
        return _LEVEL
    return _UP if rise > 0 else _DOWN


@njit(**UNCOUNTED)
def _is_clear(sight: Any) -> bool:
    """Whether a building shows in one piece, and neither narrow, nor flat, nor filling the view."""
    whole = sight.slices == sight.left - sight.right + 1
    return whole and WIDTH[0] <= sight.slices <= WIDTH[1] and sight.area >= LEAST_HEIGHT * sight.slices


@njit(**UNCOUNTED)
def _run_to(airspace: Airspace, building: Any, x: float, y: float, z: float, yaw: float, longest: int) -> int:
    """The steps along a heading that end in front of a building; 0 if it cannot be flown."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    reach = (longest + 0.49) * MAX_STEP + STANDOFF
    met, distance = first_hit(airspace.geometry, x, y, min(z, building.height - 0.5), cos, sin, 0.0, reach)
    run = int((distance - STANDOFF) / MAX_STEP + 0.5)
    if met != building.index or run * MAX_STEP < LEG_GAP:
        return 0
    end_x, end_y = x + run * MAX_STEP * cos, y + run * MAX_STEP * sin
    if (
        signed_distance(airspace.skyline.walls[building.first_wall : building.end_wall], end_x, end_y)
        < NEAREST_WALL
    ):
        return 0
    return 0 if blocked(airspace.geometry, x, y, z, end_x, end_y, z, CLEARANCE) else run


@njit
def describe(airspace: Airspace, corner: Any, leg: Any) -> bool:
    """Record how a leg's landmark can be described, both before its climb and after; false if not at all."""
    x, y, z, yaw = corner[0], corner[1], corner[2], corner[3]
    skyline = airspace.skyline
    row = leg.row
    bearing = math.degrees(leg.bearing)
    right = min(SECTORS[leg.turn, 0], bearing - HALF_VIEW)
    left = max(SECTORS[leg.turn, 1], bearing + HALF_VIEW)
    middle = yaw + math.radians((left + right) / 2)
    spread = int((left - right) / 2 + 0.9)
    if leg.rise:
        shows = False
        for sight in survey(
            skyline, x, y, z, yaw + leg.bearing, WIDTH[1], (leg.run + 1) * MAX_STEP + STANDOFF
        ):
            shows |= sight.row == row and sight.slices >= WIDTH[0]
        if not shows:
            return False
    leg.evident = leg.unambiguous = -1
    for climbed in range(2 if leg.rise else 1):
        level = z + climbed * leg.rise * MAX_STEP
        leg.evident &= evident(airspace.geometry, skyline.buildings[row], x, y, level)
        leg.unambiguous &= unambiguous(skyline, row, x, y, level, middle, spread)
    return leg.unambiguous >> leg.evident & 1 == 1
