"""Our recovery label: what a careful pilot would fly next, from wherever the learner is.

It keeps to the expert's step sizes however far the learner lags, steers at the landmark rather than at a
line that no camera shows, and after turning toward something unseen it waits for the next frame.
"""

import math
from collections.abc import Callable

import numpy as np

from xfly_core.compiled import cached_njit
from xfly_core.geometry import CHUNK, MAX_STEP, MAX_TURN, controls_between
from xfly_training.experts.route_following import ARRIVED, EAST, NORTH, LegProgress, X, Y, Z, remaining

STANDOFF = 14.0  # metres from a leg's end on to its landmark
LOOKAHEADS = (1e6, 30.0, 12.0)  # metres along the leg to aim at: the first whose line is clear is used
MARGIN = 2.5  # metres to each side of that line, and below it, that must be clear too
IN_VIEW = math.radians(40)  # a landmark further off the nose is not seen
ALIGNED = math.radians(10)  # a smaller error is turned away on the move
EXACT = 1e-6  # radians or metres
CLIMB = 5.0  # metres: a smaller error is not worth a halt
LEVEL = 2.5  # metres: a smaller error is not corrected, since nothing in the frame tells it


def pursuit_label(
    legs: np.ndarray,
    counts: np.ndarray,
    progress: LegProgress,
    poses: np.ndarray,
    collides: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """(N, 8, 4) controls from (N, 4) poses, each with its (L, 6) legs. `collides` checks (N, M, 3) paths."""
    leg = legs[np.arange(len(legs)), progress.leg]
    lookahead = np.full(len(legs), LOOKAHEADS[-1])
    for reach in LOOKAHEADS[-2::-1]:
        lookahead[~collides(_corridor(leg, poses, reach)).any(axis=1)] = reach
    return controls_between(_pursue(legs, counts, *progress, poses, lookahead))


def _corridor(leg: np.ndarray, poses: np.ndarray, lookahead: float) -> np.ndarray:
    """(N, 4, 3): out along one side of the line to the aim, and back along the other."""
    direction = leg[:, [EAST, NORTH]]
    left = ((leg[:, :2] - poses[:, :2]) * direction).sum(axis=1, keepdims=True).clip(0)
    aim = leg[:, :2] + np.minimum(lookahead - left, STANDOFF) * direction
    end = poses[:, :2] + (aim - poses[:, :2]) * np.minimum(left / np.minimum(lookahead, left + STANDOFF), 1)
    side = MARGIN * direction[:, ::-1] * [-1, 1]
    corners = np.stack([poses[:, :2] + side, end + side, end - side, poses[:, :2] - side], axis=1)
    heights = np.stack([poses[:, 2], leg[:, Z], leg[:, Z], poses[:, 2]], axis=1) - MARGIN
    return np.concatenate([corners, heights[..., None]], axis=-1)


@cached_njit()
def _clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@cached_njit()
def _pursue(
    legs: np.ndarray,
    counts: np.ndarray,
    indices: np.ndarray,
    under_ways: np.ndarray,
    just_arrived: np.ndarray,
    starts: np.ndarray,
    lookaheads: np.ndarray,
) -> np.ndarray:
    paths = np.empty((len(starts), CHUNK + 1, 4))
    for row, path in enumerate(paths):
        path[0] = starts[row]
        index = indices[row]  # of the leg
        under_way = under_ways[row]
        blind = just_arrived[row]  # the frame does not show this leg's landmark, so it may not fly on
        lookahead = lookaheads[row]
        turning = climbing = False
        for step in range(1, CHUNK + 1):
            path[step] = path[step - 1]
            pose = path[step]
            if not blind and index + 1 < counts[row] and remaining(legs[row, index], pose) <= ARRIVED:
                index += 1
                under_way, blind = False, True
                lookahead = LOOKAHEADS[0]
            leg = legs[row, index]
            left = remaining(leg, pose)
            beyond = max(min(lookahead - left, STANDOFF), STANDOFF / 2 - left)
            bearing = math.atan2(
                leg[Y] + beyond * leg[NORTH] - pose[1], leg[X] + beyond * leg[EAST] - pose[0]
            )
            turn = (bearing - pose[3] + math.pi) % (2 * math.pi) - math.pi
            rise = leg[Z] - pose[2]
            blind |= abs(turn) > IN_VIEW
            if turning or blind:  # a turn on the spot is finished, once begun
                turning = abs(turn) > EXACT
            elif not under_way:
                turning = abs(turn) > ALIGNED
            if under_way:
                climbing = False
            elif climbing:  # and so is a climb
                climbing = abs(rise) > EXACT
            else:
                climbing = abs(rise) > CLIMB

            if turning:
                pose[3] += _clip(turn, MAX_TURN)
            elif climbing:
                pose[2] += _clip(rise, MAX_STEP)
            elif not blind:
                under_way = True
                forward = _clip(left, MAX_STEP) if abs(left) > ARRIVED else 0.0
                pose[0] += forward * math.cos(bearing)
                pose[1] += forward * math.sin(bearing)
                pose[2] += _clip(rise - _clip(rise, LEVEL), 1.0)
                pose[3] += _clip(turn, MAX_TURN / 2)
    return paths
