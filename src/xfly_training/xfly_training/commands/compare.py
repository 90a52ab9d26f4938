"""`xfly compare`"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tyro

from xfly_core.errors import require
from xfly_core.options import parse
from xfly_training.metrics import Z_95
from xfly_training.reports.records import read_records


@dataclass(frozen=True)
class CompareOptions:
    """Compare two runs flight by flight, on the same tasks."""

    first: tyro.conf.Positional[Path]
    """A file that `xfly eval --flights` wrote."""
    second: tyro.conf.Positional[Path]
    """Another."""


def main(arguments: list[str]) -> int:
    options = parse(CompareOptions, "compare", arguments)
    runs = read_records(options.first), read_records(options.second)
    unpaired = sorted(runs[0].keys() ^ runs[1].keys())
    require(
        not unpaired, f"{len(unpaired)} tasks are in only one of the files, such as {''.join(unpaired[:1])}"
    )
    scored = runs[0] and all(
        isinstance(record.get("success"), bool) for run in runs for record in run.values()
    )
    require(scored, "each flight needs its `success`; `xfly eval --flights` writes that")
    first, second = (np.array([run[name]["success"] for name in runs[0]]) for run in runs)
    won = int((second & ~first).sum())
    lost = int((first & ~second).sum())
    low, high = paired_interval(won, lost, len(first))
    print(f"Success in {len(first)} flights: {100 * first.mean():.1f}% and {100 * second.mean():.1f}%.")
    print(f"The second wins {won} and loses {lost}:", end=" ")
    print(
        f"{100 * (won - lost) / len(first):+.1f} points (95% interval {100 * low:+.1f} to {100 * high:+.1f})."
    )
    return 0


def paired_interval(won: int, lost: int, pairs: int) -> tuple[float, float]:
    """Of the difference of two rates. One more win and loss keep it honest where few pairs differ."""
    wins, losses = (won + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    half = Z_95 * np.sqrt((wins + losses - (wins - losses) ** 2) / (pairs + 2))
    return max(wins - losses - half, -1), min(wins - losses + half, 1)
