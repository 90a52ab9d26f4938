"""The missions that X-Fly flew, from a bag's xfly/status and xfly/progress."""

from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from xfly_core.missions import Progress, Status
from xfly_training.data.importers.bags.index import Series
from xfly_training.data.importers.stamps import between_restarts
from xfly_training.data.importers.timeline import LATE, Span


def mission_spans(
    status: Series, progress: Series | None, places: range, stamps: np.ndarray
) -> Iterator[Span]:
    """One span for each mission that left the state `waiting`, in a run of poses with these `stamps`."""
    completions = _completions(_reports(progress, places)) if progress else {}
    runs = [list(run) for _, run in groupby(_reports(status, places), key=lambda item: item[1].mission)]
    for run, following in pairwise([*runs, [(float(stamps[-1]), Status())]]):
        states = [report.state for _, report in run]
        opened = run[0][1]
        if not opened.mission or set(states) == {"waiting"}:
            continue
        end, closed = next((item for item in run if item[1].ended), (following[0][0], opened))
        seen = "flying" in states and states[0] in ("waiting", "flying")
        start = run[states.index("flying") if seen else 0][0]
        if len(run) == 1 and start < stamps[0] - LATE and not completions.get(opened.mission):
            seen, end = False, start  # an old word, with no sign that its mission went on
        yield Span(
            opened.mission,
            next((report.instruction for _, report in run if report.instruction.strip()), ""),
            start,
            end,
            stopped=closed.state == "stopped",
            source=opened.source,
            completions=tuple(completions.get(opened.mission, ())),
            flaw="" if seen else "it began before the recording, or never flew",
        )


def _reports(series: Series, places: range) -> list:
    """Stamps and values among some places. Stragglers from the clocks on either side are left out."""
    rows = np.arange(*np.searchsorted(series.places, [places.start, places.stop]))
    rows = max(between_restarts(np.asarray(series.stamps), [rows]), key=len)
    return [(series.stamps[row], series.values[row]) for row in rows]


def _completions(reports: list[tuple[float, Progress]]) -> dict[str, list[float]]:
    stamps: dict[str, list[float]] = {}
    for (_, before), (stamp, report) in pairwise([(0.0, Progress()), *reports]):
        same_chunk = (before.mission, before.chunk) == (report.mission, report.chunk)
        newly_completed = report.completed - (before.completed if same_chunk else 0)
        stamps.setdefault(report.mission, []).extend([stamp] * newly_completed)
    return stamps
