"""A recording's poses and frames on one clock, and where its flight is broken."""

from dataclasses import dataclass

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import step_lengths
from xfly_training.data.importers.poses import FrameTrack, PoseTrack
from xfly_training.data.importers.resampling import HALF, ContinuousFlight
from xfly_training.data.importers.resets import find_resets, find_spikes

HOLE = (0.5, 1.5)  # seconds without a pose that make a hole: three periods, kept within these bounds
SHORT_HOLE, AT_REST = 3.0, (0.1, 0.1, 0.1, 0.03)  # a hole of fewer seconds and less change hides no motion
LATE = 0.25  # seconds by which a mission may open before the first recorded pose


@dataclass(frozen=True)
class Span:
    """A stretch of time that is meant to be an episode."""

    name: str
    instruction: str
    start: float
    end: float
    stopped: bool
    source: str = "pilot"
    completions: tuple[float, ...] = ()  # when the follower completed each control
    flaw: str = ""  # why it can be no episode


class Timeline:
    """What a recording holds from one start of its clock to the next."""

    def __init__(self, track: PoseTrack, frames: FrameTrack) -> None:
        require(len(track.stamps) > 1, f"{track.name} has fewer than two poses at different times")
        kept = ~find_spikes(track.stamps, _unwrapped(track.poses))
        self.frames, self.stamps = frames, track.stamps[kept]
        self._poses = _unwrapped(track.poses[kept])

        times = self.stamps - self.stamps[0]
        gaps = np.diff(self.stamps)
        changes = abs(np.diff(self._poses, axis=0))
        moves = step_lengths(self._poses)
        holes = gaps > np.clip(3 * np.median(gaps), *HOLE)
        self._lost = holes & ~((changes < AT_REST).all(axis=1) & (gaps < SHORT_HOLE))
        resets = find_resets(self.stamps, self._poses, _changes(track.resets, kept))
        faults = {
            "a heading jump of {turn:.0f} degrees": resets[:, 1],
            "a hole of {gap:.1f} s": self._lost,
            "a pose jump of {move:.1f} m": resets[:, 0],
            "a change of the pose's frame": _changes(track.frames, kept),
        }
        self._breaks: dict[int, str] = {}  # by the last pose before each
        for fault, where in faults.items():
            for row in np.flatnonzero(where).tolist():
                sizes = {"gap": gaps[row], "move": moves[row], "turn": np.degrees(changes[row, 3])}
                self._breaks[row] = f"{fault.format(**sizes)} at {times[row]:.1f} s"

        self.losses = []
        if listed := [f"{gaps[row]:.1f} s at {times[row]:.1f} s" for row in np.flatnonzero(holes)]:
            more = f" and {len(listed) - 3} more" if listed[3:] else ""
            self.losses.append(f"{track.name} has holes: {', '.join(listed[:3])}{more}")
        if not kept.all():
            self.losses.append(f"{(~kept).sum()} poses of {track.name} leap away and back, and are left out")

    def flight(self, span: Span, step: float) -> tuple[ContinuousFlight, str]:
        """The unbroken flight from a span's start, and any break that ends it before the span does."""
        opening = int(np.searchsorted(self.stamps, span.start + LATE, side="right")) - 1
        require(opening >= 0, "it began before the recording")
        first = max((row + 1 for row in self._breaks if row < opening), default=0)
        for last in [*sorted(row for row in self._breaks if row >= opening), len(self.stamps) - 1]:
            flight = self._stretch(first, last, step)
            if last not in self._breaks or self._lost[last] or flight.stamps[-1] + LATE >= span.end:
                break
            if last > first and flight.leaves(max(span.start, flight.stamps[0]), flight.stamps[-1], HALF):
                break
            first = last + 1  # estimators align before take-off, and then nothing is lost
        fault = self._breaks.get(last, "the end of the recording")
        require(last > first and span.start < flight.stamps[-1], f"it begins after {fault}")
        require(len(flight.frame_stamps), "it has no frames")
        return flight, fault if span.end > flight.stamps[-1] + LATE else ""

    def travel(self, start: float, end: float) -> float:
        """The most metres by which the vehicle left its place at `start`, up to `end`."""
        positions = self._poses[slice(*np.searchsorted(self.stamps, [start, end])), :3]
        return float(np.linalg.norm(positions - positions[:1], axis=1).max(initial=0))

    def _stretch(self, first: int, last: int, step: float) -> ContinuousFlight:
        stamps, frames = self.stamps[first : last + 1], self.frames.stamps
        frames = frames[(frames >= stamps[0]) & (frames <= stamps[-1])]
        return ContinuousFlight(stamps, self._poses[first : last + 1], frames, step)


def _unwrapped(poses: np.ndarray) -> np.ndarray:
    return np.column_stack([poses[:, :3], np.unwrap(poses[:, 3])])


def _changes(values: np.ndarray | None, kept: np.ndarray) -> np.ndarray:
    return np.zeros(kept.sum() - 1, bool) if values is None else np.diff(values[kept]) != 0
