"""Which of a sensor's stamps can be believed. Times are in seconds, in the order of recording."""

from itertools import pairwise

import numpy as np

SLACK = 0.25  # stamps that go back by less are only out of order
BRIEF = 3.0  # a clock that is heard for less is a glitch
RESTART = 1.0  # stamps that go back by more, and stay there, are from a clock that began anew
LAG_STEP = 0.5  # a sensor whose least lag changes by more has had its clock set
RECALLED = 8  # how many other clocks the stamps may return to


def advance(times: np.ndarray) -> bool:
    """Whether some times tell messages apart at all: few are zero, and they do not stand still."""
    if len(times) < 2 or (times > 0).mean() < 0.5:
        return False
    return len(np.unique(times)) > max(len(times) / 10, 1)


def pace(stamps: np.ndarray, arrivals: np.ndarray) -> float:
    """Stamped seconds in a second of arrival: over 1 in a fast simulation."""
    stride = max(len(stamps) // 20, 1)
    stamped, arrived = np.diff(stamps[::stride]), np.diff(arrivals[::stride])
    usable = (stamped > 0) & (arrived > 0)
    return float(np.median(stamped[usable] / arrived[usable])) if usable.any() else 1.0


def steady_clocks(
    stamps: np.ndarray, arrivals: np.ndarray, lags: np.ndarray | None = None
) -> list[np.ndarray]:
    """The rows of each clock that the stamps follow in turn. Rows whose stamps stray are in none.

    Stamps stray when they leave a clock and come back to it, or follow another only briefly. Where their
    `lags` behind a trusted clock are known, they also stray on a clock that lags more than the best one.
    """
    rows = np.flatnonzero(stamps > 0)
    steps = np.diff(stamps[rows])
    period = float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0
    scaled = arrivals[rows] * pace(stamps[rows], arrivals[rows])
    clocks = sorted((rows[clock] for clock in _clocks(stamps[rows], scaled, period)), key=len, reverse=True)
    clocks = [clock for clock in clocks if len(clock) * period >= BRIEF] or clocks[:1]
    if lags is not None:
        least = [abs(lags[clock].min()) for clock in clocks]  # a slow disk delays many rows, but not all
        clocks = [clock for clock, lag in zip(clocks, least, strict=True) if lag < min(least) + LAG_STEP]
    kept: list[np.ndarray] = []
    for clock in clocks:
        if not any(_contradict(stamps, clock, other) for other in kept):
            kept.append(clock)
    return sorted(kept, key=np.min)


def between_restarts(stamps: np.ndarray, clocks: list[np.ndarray]) -> list[np.ndarray]:
    """Join the clocks that follow one another forwards, where what lies between them is only a hole."""
    rows = np.sort(np.concatenate(clocks))
    return np.split(rows, np.flatnonzero(np.diff(stamps[rows]) < -RESTART) + 1)


def _contradict(stamps: np.ndarray, clock: np.ndarray, other: np.ndarray) -> bool:
    """Whether two clocks take turns, and disagree. Those that agree were only parted by holes."""
    take_turns = clock[0] < other[-1] and other[0] < clock[-1]
    return bool(take_turns and np.diff(stamps[np.union1d(clock, other)]).min() < -SLACK)


def _clocks(stamps: np.ndarray, arrivals: np.ndarray, period: float) -> list[np.ndarray]:
    """Cut the rows wherever the stamps jump, and join each run to an earlier one that it carries on."""
    steps = np.diff(stamps)
    cuts = np.flatnonzero((steps < -SLACK) | (steps > 1.5 * period + SLACK)) + 1
    clocks: list[list[range]] = []
    for start, stop in pairwise([0, *cuts.tolist(), len(stamps)]):
        longest = sorted(clocks[-4 * RECALLED :], key=lambda runs: sum(map(len, runs)), reverse=True)
        for runs in longest[:RECALLED]:
            last = runs[-1][-1]
            passed = (arrivals[start] - arrivals[last], (start - last) * period)  # by two witnesses
            if any(abs(stamps[start] - stamps[last] - time) < SLACK + time / 10 for time in passed):
                clocks.remove(runs)
                break
        else:
            runs = []
        clocks.append([*runs, range(start, stop)])
    return [np.concatenate(runs) for runs in clocks]
