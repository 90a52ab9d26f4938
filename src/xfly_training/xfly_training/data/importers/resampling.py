"""A continuous flight, cut into controls whose ends fall on the stamps of real frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from xfly_core.geometry import MAX_TURN, distance

# Sizes are in controls: 1 is a whole step or a whole turn.
STILL = 0.15  # less than this is no motion
NEAR = 0.3  # a frame taken this near the end of a control may stand for it
HALF = 0.5
UNMOVED = 0.005
ROUNDING = 1e-4  # a frame exactly one control on is taken, whichever way its size was rounded
MAX_FLOWN = 2.0  # a reported control that is longer has swallowed a lost report
PAUSE = 1.0  # seconds without motion that make a hover


@dataclass(frozen=True, eq=False)
class ContinuousFlight:
    """A stretch of poses with no hole in it, and the frames taken meanwhile. Stamps are in seconds."""

    stamps: np.ndarray  # (N,) rising
    poses: np.ndarray  # (N, 4), with yaw unwrapped
    frame_stamps: np.ndarray  # (M,) rising
    step: float  # metres in a whole control

    def at(self, stamps: ArrayLike) -> np.ndarray:
        """Interpolated poses."""
        stamps = np.asarray(stamps)
        after = np.searchsorted(self.stamps, stamps).clip(1, len(self.stamps) - 1)
        share = (stamps - self.stamps[after - 1]) / (self.stamps[after] - self.stamps[after - 1])
        return self.poses[after - 1] + share.clip(0, 1)[..., None] * (
            self.poses[after] - self.poses[after - 1]
        )

    def size(self, start: ArrayLike, end: ArrayLike) -> np.ndarray:
        """How many controls apart the poses at two stamps are."""
        a, b = self.at(start), self.at(end)
        return np.maximum(distance(a, b) / self.step, np.abs(b[..., 3] - a[..., 3]) / MAX_TURN)

    def snap(self, stamps: ArrayLike, within: float) -> np.ndarray:
        """Move each stamp to that of the nearest frame, if the vehicle was then about as it is."""
        stamps = np.asarray(stamps)
        middles = (self.frame_stamps[1:] + self.frame_stamps[:-1]) / 2
        nearest = self.frame_stamps[np.searchsorted(middles, stamps)]
        return np.where(self.size(stamps, nearest) <= within, nearest, stamps)

    def leaves(self, start: float, end: float, size: float) -> float | None:
        """When the vehicle first gets `size` controls away from its pose at `start`, if before `end`."""
        first = np.searchsorted(self.stamps, start, side="right")
        count = 128
        while True:
            stamps = np.append(start, self.stamps[first : first + count]).clip(max=end)
            sizes = self.size(start, stamps)
            if beyond := int(np.argmax(sizes > size)):
                return float(np.interp(size, sizes[beyond - 1 : beyond + 1], stamps[beyond - 1 : beyond + 1]))
            if stamps[-1] >= end or len(stamps) <= count:
                return None
            count *= 4


def by_motion(flight: ContinuousFlight, start: float, end: float) -> np.ndarray:
    """Stamps that cut a flight into controls of at most one step and one turn.

    Sizes are chords, so drift and noise in a hover add up to nothing. A hover on the way becomes one zero
    control, however long it lasts; one at either end becomes none.
    """
    start, end = flight.snap([start, end], within=1).tolist()
    start = _last_frame_at_rest(flight, start, end)
    cuts = np.array(_cut(flight, start, end))
    durations = np.diff(cuts)
    usual = np.percentile(durations, 50, method="lower") if len(durations) else 0.0
    pauses = [start]
    for middle in flight.snap((cuts[:-1] + durations / 2)[durations > max(3 * usual, usual + PAUSE)], NEAR):
        still = flight.size(middle - PAUSE / 2, middle + PAUSE / 2) < STILL
        if still and flight.leaves(pauses[-1], middle, HALF) and flight.leaves(middle, end, HALF):
            pauses.append(middle)
    if not pauses[1:]:
        return cuts
    stretches = [_cut(flight, *stretch) for stretch in pairwise([*pauses, end])]
    for before, after in pairwise(stretches):
        after[0] = before[-1]
    return np.concatenate(stretches)


def by_reports(
    flight: ContinuousFlight, start: float, end: float, completions: Sequence[float]
) -> np.ndarray | None:
    """Stamps that cut a flight where the follower completed each control; None if some went unreported."""
    cuts = flight.snap([start, *(stamp for stamp in completions if start <= stamp <= end)], within=NEAR)
    if len(cuts) == 1 or flight.size(cuts, np.append(cuts[1:], end)).max() > MAX_FLOWN:
        return None
    # The last chunk repeats its last point, and the vehicle settles there.
    while len(cuts) > 1 and flight.size(cuts[-2], cuts[-1]) < STILL:
        cuts = np.delete(cuts, -2)
    return cuts


def _last_frame_at_rest(flight: ContinuousFlight, start: float, end: float) -> float:
    """The view that the pilot set off from, rather than that of a camera which was just switched on."""
    departure = flight.leaves(start, end, UNMOVED) or start
    frames = flight.frame_stamps
    return float(frames[frames <= departure].max(initial=start))


def _cut(flight: ContinuousFlight, start: float, end: float) -> list[float]:
    cuts = [start]
    while (stamp := flight.leaves(cuts[-1], end, 1 - ROUNDING)) is not None:
        stamp = float(flight.snap(stamp, within=2 * ROUNDING))
        frame = flight.frame_stamps[np.searchsorted(flight.frame_stamps, stamp, side="right") - 1]
        cuts.append(frame if cuts[-1] < frame <= stamp and flight.size(cuts[-1], frame) >= HALF else stamp)
    # STOP is learned only where there is a frame, so even a tiny last control is worth ending on one.
    if flight.size(cuts[-1], end) >= STILL or (cuts[1:] and cuts[-1] not in flight.frame_stamps):
        cuts.append(end)
    return cuts
