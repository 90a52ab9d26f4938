"""A bag's chosen topics on one clock, and the spans of it that could be episodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import step_lengths
from xfly_core.missions import Progress, Status
from xfly_training.data.importers.bag_index import Series
from xfly_training.data.importers.resampling import ContinuousFlight

CLOCK_JUMP = 1.0  # seconds; stamps that go back by less are only out of order
HOLE = (0.5, 1.5)  # seconds without a pose that make a hole: three periods, kept within these bounds
SHORT_HOLE, AT_REST = 3.0, (0.1, 0.1, 0.1, 0.03)  # a hole of fewer seconds and less change hides no motion
JUMP, TOP_SPEED = 1.0, 50.0  # a pose that moves by more than these metres plus m/s was reset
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


class BagTimeline:
    """What a bag holds from one start of the clock to the next."""

    def __init__(self, pose: Series, camera: Series, places: range) -> None:
        self.places = places  # in the bag
        rows = self._rows(pose, distinct=True)
        self.stamps = np.asarray(pose.stamps)[rows]
        poses = np.asarray(pose.poses).reshape(-1, 5)[rows]
        self._poses = np.column_stack([poses[:, :3], np.unwrap(poses[:, 3])])
        require(len(rows) > 1, f"the header stamps on {pose.topic} never advance")

        rows = self._rows(camera, distinct=True)
        self.frame_stamps = np.asarray(camera.stamps)[rows]
        self.frame_places = np.asarray(camera.numbers)[rows]
        require(len(rows) > 1, f"{camera.topic} has fewer than two frames with different header stamps")
        require(
            self.frame_stamps[0] < self.stamps[-1] and self.stamps[0] < self.frame_stamps[-1],
            f"the header stamps of {camera.topic} ({_extent(self.frame_stamps)}) and of {pose.topic} "
            f"({_extent(self.stamps)}) never meet, so they come from different clocks",
        )

        times, gaps, moves = self.stamps - self.stamps[0], np.diff(self.stamps), step_lengths(self._poses)
        holes = gaps > np.clip(3 * np.median(gaps), *HOLE)
        self.holes = [f"{gaps[row]:.1f} s at {times[row]:.1f} s" for row in np.flatnonzero(holes)]
        at_rest = (np.abs(np.diff(self._poses, axis=0)) < AT_REST).all(axis=1) & (gaps < SHORT_HOLE)
        faults = {
            "a hole of {gap:.1f} s": holes & ~at_rest,
            "a pose jump of {move:.1f} m": moves > JUMP + TOP_SPEED * gaps,
            "a change of the pose's frame": np.diff(poses[:, 4]) != 0,
        }
        self._breaks = {  # by the last pose before each
            int(row): f"{fault.format(gap=gaps[row], move=moves[row])} at {times[row]:.1f} s"
            for fault, where in faults.items()
            for row in np.flatnonzero(where)
        }

    def flight(self, span: Span, step: float) -> tuple[ContinuousFlight, str]:
        """The unbroken flight from a span's start, and any break that ends it before the span does."""
        opening = int(np.searchsorted(self.stamps, span.start + LATE, side="right")) - 1
        require(opening >= 0, "it began before the recording")
        first = max((row + 1 for row in self._breaks if row < opening), default=0)
        last = min((row for row in self._breaks if row >= opening), default=len(self.stamps) - 1)
        stamps, fault = self.stamps[first : last + 1], self._breaks.get(last, "the end of the recording")
        require(last > first and span.start < stamps[-1], f"it begins after {fault}")
        frames = self.frame_stamps[(self.frame_stamps >= stamps[0]) & (self.frame_stamps <= stamps[-1])]
        require(len(frames), "it has no frames")
        flight = ContinuousFlight(stamps, self._poses[first : last + 1], frames, step)
        return flight, fault if span.end > stamps[-1] + LATE else ""

    def missions(self, status: Series, progress: Series | None) -> Iterator[Span]:
        """One span for each mission that left the state `waiting`."""
        completions = _completions(self._reports(progress)) if progress else {}
        runs = [list(run) for _, run in groupby(self._reports(status), key=lambda item: item[1].mission)]
        for run, following in pairwise([*runs, [(float(self.stamps[-1]), Status())]]):
            states = [report.state for _, report in run]
            opened = run[0][1]
            if not opened.mission or set(states) == {"waiting"}:
                continue
            end, closed = next((item for item in run if item[1].ended), (following[0][0], opened))
            seen = "flying" in states and states[0] in ("waiting", "flying")
            yield Span(
                opened.mission,
                next((report.instruction for _, report in run if report.instruction.strip()), ""),
                run[states.index("flying") if seen else 0][0],
                end,
                stopped=closed.state == "stopped",
                source=opened.source,
                completions=tuple(completions.get(opened.mission, ())),
                flaw="" if seen else "it began before the recording, or never flew",
            )

    def _reports(self, series: Series) -> list:
        return [(series.stamps[row], series.values[row]) for row in self._rows(series, distinct=False)]

    def _rows(self, series: Series, distinct: bool) -> np.ndarray:
        """A topic's rows on this clock, by stamp. Stragglers from the clocks on either side are left out."""
        stamps = np.asarray(series.stamps)
        rows = np.arange(*np.searchsorted(series.numbers, [self.places.start, self.places.stop]))
        rows = max(np.split(rows, _clock_starts(stamps[rows])), key=len)
        return rows[np.unique(stamps[rows], return_index=True)[1] if distinct else slice(None)]


def clock_runs(pose: Series) -> list[range]:
    """The places in a bag between which the clock never jumps back, as it does when a simulator restarts."""
    starts = np.asarray(pose.numbers)[_clock_starts(np.asarray(pose.stamps))].tolist()
    return [range(*bounds) for bounds in pairwise([0, *starts, 1 << 62])]


def _clock_starts(stamps: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(stamps) < -CLOCK_JUMP) + 1


def _completions(reports: list[tuple[float, Progress]]) -> dict[str, list[float]]:
    stamps: dict[str, list[float]] = {}
    for (_, before), (stamp, report) in pairwise([(0.0, Progress()), *reports]):
        same_chunk = (before.mission, before.chunk) == (report.mission, report.chunk)
        stamps.setdefault(report.mission, []).extend(
            [stamp] * (report.completed - same_chunk * before.completed)
        )
    return stamps


def _extent(stamps: np.ndarray) -> str:
    return f"{stamps[0]:.1f} to {stamps[-1]:.1f} s"
