"""Cuts routes into straight legs, and tells which leg a flown track has reached. For labels only."""

import math
from typing import NamedTuple

import numpy as np

from xfly_core.compiled import cached_njit
from xfly_core.geometry import MAX_STEP

ARRIVED = MAX_STEP / 2  # metres short of a leg's end at which the next begins
EARLY = 15.0  # a flight that halts no more than this short of the end has begun the next leg too
X, Y, Z, EAST, NORTH, LENGTH = range(6)  # a leg: its end, its unit direction, its length


class LegProgress(NamedTuple):
    """Each (N,), at one point of a track."""

    leg: np.ndarray
    under_way: np.ndarray  # it has flown forward on this leg
    just_arrived: np.ndarray  # it flew into this leg, and has not halted to turn or climb yet


@cached_njit()
def split_legs(routes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(F, T, 4) routes to (F, L, 6) legs and (F,) counts. A leg is any turn or climb, then a straight run."""
    legs = np.zeros((routes.shape[0], routes.shape[1], 6))
    counts = np.zeros(len(routes), np.int64)
    for flight, route in enumerate(routes):
        running = False
        for step in range(1, len(route)):
            east, north = route[step, 0] - route[step - 1, 0], route[step, 1] - route[step - 1, 1]
            length = math.hypot(east, north)
            if length < 0.01:
                running = False
                continue
            leg = legs[flight, counts[flight] - 1]
            if not running or east * leg[EAST] + north * leg[NORTH] < 0.99 * length:
                leg = legs[flight, counts[flight]]
                leg[EAST], leg[NORTH] = east / length, north / length
                counts[flight] += 1
            leg[:3] = route[step, :3]
            leg[LENGTH] += length
            running = True
        if counts[flight] == 0 or abs(route[-1, 2] - legs[flight, counts[flight] - 1, Z]) > 0.01:  # a landing
            leg = legs[flight, counts[flight]]
            leg[:3] = route[-1, :3]
            leg[EAST] = math.cos(route[-1, 3])
            leg[NORTH] = math.sin(route[-1, 3])
            counts[flight] += 1
    return legs[:, : counts.max()].copy(), counts


@cached_njit()
def remaining(leg: np.ndarray, pose: np.ndarray) -> float:
    """Metres still to fly along a leg; negative past its end."""
    return (leg[X] - pose[0]) * leg[EAST] + (leg[Y] - pose[1]) * leg[NORTH]


@cached_njit()
def _follow(
    legs: np.ndarray, counts: np.ndarray, tracks: np.ndarray, flights: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    progress = np.zeros((3, len(flights)), np.int64)
    for row, flight in enumerate(flights):
        track, index, under_way, just_arrived = tracks[flight], 0, False, False
        for step in range(1, steps[row] + 1):
            cruising = (
                math.hypot(track[step, 0] - track[step - 1, 0], track[step, 1] - track[step - 1, 1]) > ARRIVED
            )
            just_arrived &= cruising
            under_way |= cruising and not just_arrived
            leg = legs[flight, index]
            slack = min(EARLY, leg[LENGTH] / 2) if under_way and not cruising else ARRIVED
            if index + 1 < counts[flight] and remaining(leg, track[step]) <= slack:
                index, under_way, just_arrived = index + 1, False, cruising
        progress[:, row] = index, int(under_way), int(just_arrived)
    return progress


def follow(
    legs: np.ndarray, counts: np.ndarray, tracks: np.ndarray, flights: np.ndarray, steps: np.ndarray
) -> LegProgress:
    """The progress of (F, T, 4) tracks at N points, each a flight and a step."""
    leg, under_way, just_arrived = _follow(legs, counts, tracks, flights, steps)
    return LegProgress(leg, under_way > 0, just_arrived > 0)
