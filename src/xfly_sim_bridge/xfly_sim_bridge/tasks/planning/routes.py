"""Plans routes of one to four legs, and lays them out as dense poses."""

import math
from typing import Any

import numpy as np
from numba import njit

from xfly_core.compiled import cached_njit
from xfly_core.geometry import MAX_STEP, MAX_TURN
from xfly_sim_bridge.embedded.city.clearance import blocked
from xfly_sim_bridge.portable import UNCOUNTED
from xfly_sim_bridge.tasks.draws import derive, uniform, weighted
from xfly_sim_bridge.tasks.planning.legs import CLEARANCE, LEG, Airspace, describe, plan_leg

MAX_LEGS = 4
# Each leg is set a widest turn beforehand; otherwise the many buildings abeam would crowd out those ahead.
WIDEST_TURNS = np.array([12, 52, 117])
WIDEST_TURN_SHARES = np.array([(0.2, 0.2, 0.6), (0.0, 0.2, 0.8), (0.0, 0.0, 1.0), (0.0, 0.0, 1.0)])  # by leg
CLIMB_CHANCE = 0.3  # of a leg, before the city has its say

CLIMB_STEPS = 3, 6
LEG_STEPS = 32
RESERVED_STEPS = 19  # of the path, for each leg still to come
PATH_STEPS = 83  # 249 m; turns add at most 16 controls

BORDER = 0.1  # of the map's extent, where no route starts
SQUARE = 48.0  # metres: one such square in four is kept back from training starts
ANY_SQUARE, TRAINING_SQUARES, KEPT_SQUARES = range(3)

ATTEMPTS = 6000  # at a route from random starts, before a map is given up
ATTEMPTS_AT_A_SHAPE = 150  # before another number of legs and other widest turns are drawn
ATTEMPTS_FROM_A_POSE = 3


@cached_njit(nogil=True)
def plan(airspace: Airspace, keys: Any, starts: Any, squares: int, leg_shares: Any) -> np.ndarray:
    """An (N, MAX_LEGS) array of LEG for N keys. Rows of (N, 4) `starts` that are NaN are drawn and filled in.

    A route that cannot be found has no legs; if its start was to be drawn, nor have those after it.
    """
    legs = np.zeros((len(keys), MAX_LEGS), LEG)
    for task in range(len(keys)):
        start = starts[task]
        drawn = math.isnan(starts[task, 0])
        found = 0
        for attempt in range(ATTEMPTS if drawn else ATTEMPTS_FROM_A_POSE):
            key = derive(keys[task], attempt)
            if drawn and not _draw_start(airspace, derive(key, -1), squares, start):
                continue
            shape = derive(keys[task], -1 - attempt // ATTEMPTS_AT_A_SHAPE)
            count = 1 + weighted(leg_shares, uniform(shape, -1))
            if _plan_route(airspace, key, shape, start, legs[task, :count]):
                found = count
                break
        for leg in legs[task, found:]:
            leg.run = 0
        if drawn and not found:
            break
    return legs


@cached_njit()
def is_kept_square(x: float, y: float) -> bool:
    return int(x // SQUARE) % 2 == 0 and int(y // SQUARE) % 2 == 0


@njit(**UNCOUNTED)
def _draw_start(airspace: Airspace, key: int, squares: int, start: Any) -> bool:
    for draw in range(2, 66, 2):
        for axis in range(2):
            start[axis] = airspace.extent[axis] * (BORDER + (1 - 2 * BORDER) * uniform(key, draw + axis))
        fits = squares == ANY_SQUARE or is_kept_square(start[0], start[1]) == (squares == KEPT_SQUARES)
        if fits:
            break
    low, high = airspace.altitude
    start[2] = low + (high - low) * uniform(key, 0)
    start[3] = math.pi * (2 * uniform(key, 1) - 1)
    x, y, z = start[0], start[1], start[2]
    return fits and not blocked(airspace.geometry, x, y, z, x, y, z, CLEARANCE)


@njit
def _plan_route(airspace: Airspace, key: int, shape: int, start: Any, legs: Any) -> bool:
    corners = np.empty((len(legs) + 1, 4))  # the pose at which each leg starts
    for axis in range(4):
        corners[0, axis] = start[axis]
    steps_left = PATH_STEPS
    for number in range(len(legs)):
        own, leg = derive(key, number), legs[number]
        widest = WIDEST_TURNS[weighted(WIDEST_TURN_SHARES[number], uniform(shape, number))]
        leg.rise = _draw_rise(airspace, derive(own, 0), corners[number, 2])
        longest = min(steps_left - abs(leg.rise) - (len(legs) - 1 - number) * RESERVED_STEPS, LEG_STEPS)
        if not plan_leg(airspace, derive(own, 1), widest, longest, corners, legs[: number + 1]):
            return False
        steps_left -= abs(leg.rise) + leg.run
    for number in range(len(legs)):  # noqa: SIM110 (Numba has no `all`)
        if not describe(airspace, corners[number], legs[number]):
            return False
    return True


@njit(**UNCOUNTED)
def _draw_rise(airspace: Airspace, key: int, z: float) -> int:
    if uniform(key, 0) >= CLIMB_CHANCE:
        return 0
    steps = CLIMB_STEPS[0] + derive(key, 1) % (CLIMB_STEPS[1] - CLIMB_STEPS[0] + 1)
    rise = steps if uniform(key, 2) < 0.5 else -steps
    low, high = airspace.altitude
    if low <= z + rise * MAX_STEP <= high:
        return rise
    return -rise if low <= z - rise * MAX_STEP <= high else 0


@cached_njit(nogil=True)
def poses_of(starts: np.ndarray, legs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dense (P, 4) poses of all routes, one after another, and the (N + 1,) rows that begin them."""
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


@njit(**UNCOUNTED)
def _put(poses: Any, row: int, x: float, y: float, z: float, yaw: float) -> int:
    poses[row, 0], poses[row, 1], poses[row, 2] = x, y, z
    poses[row, 3] = (yaw + math.pi) % (2 * math.pi) - math.pi
    return row + 1
