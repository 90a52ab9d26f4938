"""Plans routes of one to four legs, each of which ends in front of a building that can be described.

A leg turns in place, may then climb or descend, and flies straight at the middle of what shows of its
landmark, to stop short of the facade.
"""

import math
from typing import Any, NamedTuple, get_args

import numpy as np
from numba import njit

from xfly_core.geometry import MAX_STEP, MAX_TURN
from xfly_core.tasks import Climb, Turn
from xfly_sim_bridge.embedded.clearance import blocked
from xfly_sim_bridge.embedded.draws import derive, uniform, weighted
from xfly_sim_bridge.embedded.horizon import Skyline, survey
from xfly_sim_bridge.embedded.landmarks import evident, unambiguous
from xfly_sim_bridge.embedded.outlines import signed_distance, squared_gap
from xfly_sim_bridge.embedded.raycast import first_hit
from xfly_sim_bridge.embedded.solids import Geometry

TURNS: tuple[Turn, ...] = get_args(Turn)
CLIMBS: tuple[Climb, ...] = get_args(Climb)
MAX_LEGS = 4

# By turn, in degrees to the left: the bearings flown, which keep 3 clear of the borders at 15, 55 and 120,
# and the sector in which no other building may fit the description.
BEARINGS = np.array([(-12, 12), (18, 52), (58, 117), (-52, -18), (-117, -58)])
SECTORS = np.array([(-55, 55), (-15, 85), (25, 145), (-85, 15), (-145, -25)])
HALF_VIEW = 50  # degrees each side of a landmark that belong to its sector as well
TURN_SHARES = np.array([(6.0, 2.0, 1.0, 2.0, 1.0), (20.0, 20.0, 1.0, 20.0, 1.0)])  # first leg, later legs
CLIMB_CHANCE = 0.3  # of a leg, before the city has its say
CLIMB_STEPS = 3, 6

CLEARANCE = 5.5  # metres from the route to anything
STANDOFF = 14.0  # metres from the end of a leg to the facade ahead
NEAREST_WALL = 9.0  # metres: an end nearer to its landmark would come of a glancing approach
ROOF_BELOW = 3.0  # metres by which a landmark's roof may lie under the flyer
WIDTH = 8, 60  # degrees that a landmark fills
LEG_STEPS = 8, 32
PATH_STEPS = 83  # 249 m; turns add at most 16 controls
GOAL_GAP = 32.0  # metres from the goal to the start and to every earlier leg
BORDER = 0.1  # of the map's extent, where no route starts

SQUARE = 48.0  # metres: one such square in four is kept back from training starts
ANY_SQUARE, TRAINING_SQUARES, KEPT_SQUARES = range(3)
ATTEMPTS = 3000  # at a route from random starts, before a map is given up
ATTEMPTS_FROM_A_POSE = 3

LEG = np.dtype(
    [
        ("turn", "i4"),  # index into TURNS
        ("climb", "i4"),  # index into CLIMBS
        ("bearing", "f8"),  # radians turned
        ("rise", "i4"),  # steps up; negative down
        ("run", "i4"),  # steps ahead; 0 marks a leg that the route does not have
        ("building", "i4"),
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


@njit(cache=True, nogil=True)
def plan(airspace: Airspace, keys: Any, starts: Any, squares: int, leg_shares: Any) -> np.ndarray:
    """An (N, MAX_LEGS) array of LEG for N keys. Rows of (N, 4) `starts` that are NaN are drawn and filled in.

    A route that cannot be found has no legs; if its start was to be drawn, nor have those after it.
    """
    legs = np.zeros((len(keys), MAX_LEGS), LEG)
    for task in range(len(keys)):
        count = 1 + weighted(leg_shares, uniform(keys[task], -1))
        start, drawn, found = starts[task], math.isnan(starts[task, 0]), False
        for attempt in range(ATTEMPTS if drawn else ATTEMPTS_FROM_A_POSE):
            key = derive(keys[task], attempt)
            if drawn and not _draw_start(airspace, derive(key, -1), squares, start):
                continue
            found = _plan_route(airspace, key, start, legs[task, :count])
            if found:
                break
        if not found:
            for leg in legs[task]:
                leg.run = 0
            if drawn:
                break
    return legs


@njit(cache=True)
def is_kept_square(x: float, y: float) -> bool:
    return int(x // SQUARE) % 2 == 0 and int(y // SQUARE) % 2 == 0


@njit
def _draw_start(airspace: Airspace, key: int, squares: int, start: Any) -> bool:
    for axis in range(2):
        start[axis] = airspace.extent[axis] * (BORDER + (1 - 2 * BORDER) * uniform(key, axis))
    low, high = airspace.altitude
    start[2], start[3] = low + (high - low) * uniform(key, 2), math.pi * (2 * uniform(key, 3) - 1)
    x, y, z = start[0], start[1], start[2]
    if squares != ANY_SQUARE and is_kept_square(x, y) != (squares == KEPT_SQUARES):
        return False
    return not blocked(airspace.geometry, x, y, z, x, y, z, CLEARANCE)


@njit
def _plan_route(airspace: Airspace, key: int, start: Any, legs: Any) -> bool:
    corners = np.empty((len(legs) + 1, 3))
    x, y, z, yaw = start[0], start[1], start[2], start[3]
    steps_left = PATH_STEPS
    for number in range(len(legs)):
        corners[number, 0], corners[number, 1], corners[number, 2] = x, y, z
        leg, own = legs[number], derive(key, number)
        leg.rise = _draw_rise(airspace, derive(own, -1), z)
        longest = steps_left - abs(leg.rise) - (len(legs) - 1 - number) * (LEG_STEPS[0] + 4)
        if not _plan_leg(airspace, own, x, y, z, yaw, min(longest, LEG_STEPS[1]), legs[: number + 1]):
            return False
        steps_left -= abs(leg.rise) + leg.run
        yaw, z = yaw + leg.bearing, z + leg.rise * MAX_STEP
        x, y = x + leg.run * MAX_STEP * math.cos(yaw), y + leg.run * MAX_STEP * math.sin(yaw)
    for number in range(max(len(legs) - 1, 1)):
        after = corners[min(number + 1, len(legs) - 1)]
        if squared_gap(x, y, corners[number, 0], corners[number, 1], after[0], after[1]) < GOAL_GAP**2:
            return False
    return True


@njit
def _draw_rise(airspace: Airspace, key: int, z: float) -> int:
    if uniform(key, 0) >= CLIMB_CHANCE:
        return 0
    steps = CLIMB_STEPS[0] + derive(key, 1) % (CLIMB_STEPS[1] - CLIMB_STEPS[0] + 1)
    rise = steps if uniform(key, 2) < 0.5 else -steps
    low, high = airspace.altitude
    return rise if low <= z + rise * MAX_STEP <= high else -rise if low <= z - rise * MAX_STEP <= high else 0


@njit
def _plan_leg(
    airspace: Airspace, key: int, x: float, y: float, z: float, yaw: float, longest: int, legs: Any
) -> bool:
    """Fill in the last of `legs`, whose rise is set, with a random landmark that passes every test."""
    leg, skyline = legs[-1], airspace.skyline
    leg.climb = 0 if leg.rise == 0 else 1 if leg.rise > 0 else 2
    level = z + leg.rise * MAX_STEP
    if leg.rise and blocked(airspace.geometry, x, y, z, x, y, level, CLEARANCE):
        return False
    sights = survey(skyline, x, y, level, yaw, BEARINGS.max() + WIDTH[1], longest * MAX_STEP + STANDOFF)
    weights = np.zeros(len(sights))
    for index, sight in enumerate(sights):
        building, turn = skyline.buildings[sight.row], _turn_of(sight)
        usable = turn >= 0 and _is_clear(sight) and building.height >= level - ROOF_BELOW
        usable &= len(legs) == 1 or turn != 0 or leg.rise != 0
        for earlier in legs[:-1]:
            usable &= earlier.building != building.index
        weights[index] = TURN_SHARES[min(len(legs) - 1, 1), turn] if usable else 0.0

    for draw in range(len(sights)):
        index = weighted(weights, uniform(key, draw))
        if index < 0:
            break
        weights[index] = 0.0
        sight = sights[index]
        building = skyline.buildings[sight.row]
        leg.turn, leg.building = _turn_of(sight), building.index
        leg.bearing = math.radians((sight.left + sight.right) / 2)
        leg.run = _run_to(airspace, building, x, y, level, yaw + leg.bearing, longest)
        if leg.run and _describe(airspace, sight.row, x, y, z, yaw, leg):
            return True
    return False


@njit
def _turn_of(sight: Any) -> int:
    for turn in range(len(BEARINGS)):
        if BEARINGS[turn, 0] <= (sight.left + sight.right) / 2 <= BEARINGS[turn, 1]:
            return turn
    return -1


@njit
def _is_clear(sight: Any) -> bool:
    """Whether a building shows in one piece, and neither narrow, nor flat, nor filling the view."""
    whole = sight.slices == sight.left - sight.right + 1
    return whole and WIDTH[0] <= sight.slices <= WIDTH[1] and sight.area >= 0.15 * sight.slices


@njit
def _run_to(airspace: Airspace, building: Any, x: float, y: float, z: float, yaw: float, longest: int) -> int:
    """The steps along a heading that end in front of a building; 0 if it cannot be flown."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    reach = (longest + 0.49) * MAX_STEP + STANDOFF
    met, distance = first_hit(airspace.geometry, x, y, min(z, building.height - 0.5), cos, sin, 0.0, reach)
    run = int((distance - STANDOFF) / MAX_STEP + 0.5)
    if met != building.index or run < LEG_STEPS[0]:
        return 0
    end_x, end_y = x + run * MAX_STEP * cos, y + run * MAX_STEP * sin
    if (
        signed_distance(airspace.skyline.walls[building.first_wall : building.end_wall], end_x, end_y)
        < NEAREST_WALL
    ):
        return 0
    return 0 if blocked(airspace.geometry, x, y, z, end_x, end_y, z, CLEARANCE) else run


@njit
def _describe(airspace: Airspace, row: int, x: float, y: float, z: float, yaw: float, leg: Any) -> bool:
    """Record how a leg's landmark can be described, both before its climb and after; false if not at all."""
    skyline, bearing = airspace.skyline, math.degrees(leg.bearing)
    right = min(SECTORS[leg.turn, 0], bearing - HALF_VIEW)
    left = max(SECTORS[leg.turn, 1], bearing + HALF_VIEW)
    middle, spread = yaw + math.radians((left + right) / 2), int((left - right) / 2 + 0.9)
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


@njit(cache=True, nogil=True)
def poses_of(starts: np.ndarray, legs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dense (P, 4) poses of all routes, one after another, and the (N + 1,) index at which each begins."""
    poses = np.empty((len(legs) * (1 + PATH_STEPS + 4 * MAX_LEGS), 4))
    first = np.zeros(len(legs) + 1, np.int64)
    for task in range(len(legs)):
        x, y, z, yaw = starts[task, 0], starts[task, 1], starts[task, 2], starts[task, 3]
        row = _put(poses, first[task], x, y, z, yaw)
        for leg in legs[task]:
            if leg.run == 0:
                break
            for step in range(1, math.ceil(abs(leg.bearing) / MAX_TURN - 1e-9) + 1):
                turned = math.copysign(min(step * MAX_TURN, abs(leg.bearing)), leg.bearing)
                row = _put(poses, row, x, y, z, yaw + turned)
            yaw += leg.bearing
            for _ in range(abs(leg.rise)):
                z += math.copysign(MAX_STEP, leg.rise)
                row = _put(poses, row, x, y, z, yaw)
            east, north = MAX_STEP * math.cos(yaw), MAX_STEP * math.sin(yaw)
            for _ in range(leg.run):
                x, y = x + east, y + north
                row = _put(poses, row, x, y, z, yaw)
        first[task + 1] = row
    return poses[: first[-1]].copy(), first


@njit(_nrt=False)
def _put(poses: Any, row: int, x: float, y: float, z: float, yaw: float) -> int:
    poses[row, 0], poses[row, 1], poses[row, 2] = x, y, z
    poses[row, 3] = (yaw + math.pi) % (2 * math.pi) - math.pi
    return row + 1
