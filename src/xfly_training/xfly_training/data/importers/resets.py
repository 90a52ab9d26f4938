"""Where a pose estimator was reset: a step between two poses that the motion around it does not explain."""

from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from xfly_core.geometry import wrap_angle

# Each pair is for the position in metres, and for the heading in radians.
SMALLEST = np.array([0.5, np.radians(8)])  # a lesser step is left in, as noise
SMALLEST_DECLARED = np.array([0.1, np.radians(2)])  # where the estimator counts a reset itself
ACCELERATION = np.array([10.0, np.radians(180)])  # a second squared: what a vehicle may add between poses
TOP_SPEED = np.array([50.0, np.radians(720)])  # a second: faster is a reset, whatever goes on around it
TOP_STEP = np.array([1.0, np.radians(30)])  # and so much more, for poses that come in bursts
JITTER = 0.05  # seconds by which a pose's stamp may be off
NEIGHBOURS = 5  # steps on either side that tell the motion
SURROUNDINGS = 2.5  # seconds on either side in which like steps are the sensor's habit
STANDS_OUT = 3.0  # how many times larger than those a reset is
SPIKE = 3  # poses; an estimate that is back after so few was never reset


def find_resets(stamps: np.ndarray, poses: np.ndarray, declared: np.ndarray) -> np.ndarray:
    """(N - 1, 2): whether position and heading were reset after each of (N, 4) poses, with yaw unwrapped."""
    gaps, steps = np.diff(stamps)[:, None], np.diff(poses, axis=0)
    rates = np.pad(steps / gaps, [(NEIGHBOURS, NEIGHBOURS), (0, 0)], mode="reflect")
    usual = np.median(sliding_window_view(rates, NEIGHBOURS, axis=0), axis=-1)
    before, after = usual[: len(gaps)], usual[NEIGHBOURS + 1 :]
    explained = steps.clip(np.minimum(before, after) * gaps, np.maximum(before, after) * gaps)
    surprise = _sizes(steps - explained)

    smallest = np.where(declared[:, None], SMALLEST_DECLARED, SMALLEST + JITTER * _sizes(before))
    resets = surprise > smallest + ACCELERATION * gaps**2 / 2
    for row, part in np.argwhere(resets & ~declared[:, None]):
        middle = min(max(stamps[row], stamps[0] + SURROUNDINGS), stamps[-1] - SURROUNDINGS)
        first, last = np.searchsorted(stamps, [middle - SURROUNDINGS, middle + SURROUNDINGS])
        alike = STANDS_OUT * surprise[first:last, part] > surprise[row, part]
        resets[row, part] = alike.sum() <= SPIKE + 1
    return resets | (_sizes(steps) > TOP_STEP + TOP_SPEED * gaps)


def find_spikes(stamps: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(N,): the poses between a reset and another that undoes it at once."""
    spikes = np.zeros(len(poses), bool)
    rows = np.flatnonzero(find_resets(stamps, poses, np.zeros(len(poses) - 1, bool)).any(axis=1))
    for away, back in pairwise(rows):
        leap = poses[away + 1] - poses[away]
        left = leap + poses[back + 1] - poses[back]
        left[3] = wrap_angle(left[3])
        if back - away <= SPIKE and (_sizes(left) / SMALLEST).max() < (_sizes(leap) / SMALLEST).max():
            spikes[away + 1 : back + 1] = True
    return spikes


def _sizes(changes: np.ndarray) -> np.ndarray:
    return np.stack([np.linalg.norm(changes[..., :3], axis=-1), abs(changes[..., 3])], axis=-1)
