"""An evaluation as one HTML page that needs no other file."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

import numpy as np

from xfly_core.files import atomic
from xfly_core.tasks import Task
from xfly_sim_bridge.world import WorldSource
from xfly_training.metrics import SOON, Z_95, score
from xfly_training.reports.failures import Rerun, failures_section
from xfly_training.reports.outcomes import OUTCOMES
from xfly_training.rollout.flight import Flight

METRICS = {
    "sr": "SR %",
    "osr": "OSR %",
    "spl": "SPL %",
    "ne": "NE m",
    "sr_deployed": "Deployed SR %",
    "collision_rate": "Collided %",
    "false_arrival": "False arrival %",
    "gave_up": "Gave up %",
    "anchor_reach": "Anchor reach %",
    "dense_reach": "Dense reach %",
}
ABSENT_METRICS = {
    "false_arrival": "Claimed arrival %",
    "gave_up": "Gave up %",
    "gave_up_soon": f"Within {SOON:.0f} m %",
    "collision_rate": "Collided %",
}
STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430 }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: .2rem } h1, p, figcaption { overflow-wrap: anywhere } h2, details { margin-top: 2rem }
p, small { color: #566273 } small { display: block; font-weight: normal }
.wide { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
td, th { padding: .35rem .6rem; text-align: right; border-bottom: 1px solid #dde3ea }
td { white-space: nowrap }
th:first-child { text-align: left } .bar { display: flex; height: 1.5rem; width: 100%; min-width: 16rem }
.key { display: inline-block; width: .75em; height: .75em; margin-right: .3em }
.maps { display: grid; grid-template-columns: repeat(auto-fill, minmax(18rem, 1fr)); gap: 1.4rem }
figure { margin: 0 } svg { width: 100%; background: #e9edf1 } code { font-size: .8em; user-select: all }
.frames { display: grid; grid-template-columns: repeat(4, 1fr); gap: 2px } .frames img { width: 100% }
"""

Scores = Sequence[dict[str, float]]  # one for each task


def write_report(
    path: Path,
    tasks: Sequence[Task],
    flights: Mapping[str, Sequence[Flight]],
    radius: float,
    about: str,
    world: WorldSource | None,
    rerun: Rerun | None = None,
) -> None:
    """The first of the named `flights` is the subject, and the rest are baselines. `world` draws the maps."""
    scores = {
        name: [score(flight, task, radius) for task, flight in zip(tasks, flown, strict=True)]
        for name, flown in flights.items()
    }
    subject = next(iter(flights))
    own = scores[subject]
    failures = failures_section(tasks, flights[subject], own, radius, world, rerun)
    failed = round(sum(scored["failed"] for scored in own))
    warning = f"<b>{failed} of the flights broke off, which counts against the score.</b>" if failed else ""
    page = f"""<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>X-Fly: {escape(subject)}</title><style>{STYLE}</style>
<h1>X-Fly: {escape(subject)}</h1>
<p>{escape(about)} {warning}</p>
{_arrivals_section(tasks, scores)}{_absent_section(scores)}{failures}</html>
"""
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _arrivals_section(tasks: Sequence[Task], all_scores: Mapping[str, Scores]) -> str:
    """Of the tasks that have a goal."""
    scores = {name: [scored for scored in own if not scored["absent"]] for name, own in all_scores.items()}
    by_scene: dict[str, list[dict[str, float]]] = {}
    for task, scored in zip(tasks, next(iter(all_scores.values())), strict=True):
        if not task.absent:
            by_scene.setdefault(task.scene, []).append(scored)
    if not by_scene:
        return ""
    meanings = "; ".join(f"<b>{title}</b> {meaning}" for title, meaning, _ in OUTCOMES.values())
    return f"""<h2>Metrics</h2>
<p>Expectations over where each flight would first have stopped, with 95% intervals over the routes.</p>
{_metrics_table(scores, METRICS)}
<h2>Outcomes</h2>
<p>Percent of flights; blue is success. {meanings}.</p>
{_outcomes_table(scores)}
<details><summary>By scene</summary>{_metrics_table(dict(sorted(by_scene.items())), METRICS)}</details>
"""


def _absent_section(all_scores: Mapping[str, Scores]) -> str:
    scores = {name: [scored for scored in own if scored["absent"]] for name, own in all_scores.items()}
    if not any(scores.values()):
        return ""
    scores.pop("expert", None)  # it flies its route, and decides nothing
    return f"<h2>Told to fly to what is not there</h2>\n{_metrics_table(scores, ABSENT_METRICS)}\n"


def interval(values: np.ndarray, rate: bool) -> tuple[float, float, float]:
    """A mean and its bounds. A rate gets Wilson's, which stay wide at 0 and 1 and cover expectations too."""
    count, mean = len(values), float(values.mean())
    if not rate:
        half = Z_95 * values.std(ddof=1) / math.sqrt(count) if count > 1 else math.inf
        return mean, max(mean - half, 0), mean + half
    centre = (count * mean + Z_95**2 / 2) / (count + Z_95**2)
    half = Z_95 * math.sqrt(count * mean * (1 - mean) + Z_95**2 / 4) / (count + Z_95**2)
    return 100 * mean, 100 * max(centre - half, 0), 100 * (centre + half)


def _table(titles: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    head = "".join(f"<th>{title}</th>" for title in ["", *titles])
    body = "".join(
        f"<tr><th>{escape(name)}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n"
        for name, cells in rows.items()
    )
    return f'<div class="wide"><table><tr>{head}</tr>\n{body}</table></div>'


def _metrics_table(rows: Mapping[str, Scores], metrics: Mapping[str, str]) -> str:
    def cell(scores: Scores, metric: str) -> str:
        mean, low, high = interval(np.array([scored[metric] for scored in scores]), rate=metric != "ne")
        return f"{mean:.1f}<small>{low:.1f} to {high:.1f}</small>"

    cells = {name: [str(len(own)), *(cell(own, metric) for metric in metrics)] for name, own in rows.items()}
    return _table(["Routes", *metrics.values()], cells)


def _outcomes_table(rows: Mapping[str, Scores]) -> str:
    def cells(scores: Scores) -> list[str]:
        shares = [100 * np.mean([scored[outcome] for scored in scores]) for outcome in OUTCOMES]
        parts = (
            f'<span title="{title}" style="width:{share:.2f}%;background:{colour}"></span>'
            for share, (title, _, colour) in zip(shares, OUTCOMES.values(), strict=True)
        )
        return [f'<div class="bar">{"".join(parts)}</div>', *(f"{share:.1f}" for share in shares)]

    keys = [
        f'<span class="key" style="background:{colour}"></span>{title}'
        for title, _, colour in OUTCOMES.values()
    ]
    return _table(["", *keys], {name: cells(scores) for name, scores in rows.items()})
