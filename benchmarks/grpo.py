"""Times Flow-GRPO's updates under both recipes: python benchmarks/grpo.py [DEVICE [CHECKPOINT [UPDATES]]]

An update flies 48 tasks 8 times each, rendering included. The mean covers whole rounds, so it includes the
validation that ends each of the paper's.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from xfly_training.job import Job
from xfly_training.training import train


def measure(recipe: str, device: str, checkpoint: str, updates: int) -> None:
    ends = []

    def note(part: str, step: int, steps: int, figures: dict[str, float]) -> None:
        if part == "grpo":
            ends.append(time.perf_counter())

    changes = f"grpo.fit.steps={updates}", "grpo.mix.pool=2048", "grpo.calibration_routes=0"
    with tempfile.TemporaryDirectory() as out:
        train(
            "grpo", Job(out=Path(out), recipe=recipe, init=Path(checkpoint), set=changes, device=device), note
        )
    seconds = np.diff(ends)[-(updates // 2) :]  # the first half warms up
    print(f"{recipe}: median {np.median(seconds):.3f} s an update, mean {seconds.mean():.3f} s, on {device}")


if __name__ == "__main__":
    device, checkpoint, updates = [*sys.argv[1:], *["auto", "shipped", "80"][len(sys.argv) - 1 :]]
    for recipe in "ours", "paper":
        measure(recipe, device, checkpoint, int(updates))
