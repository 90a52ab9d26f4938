"""Times Flow-GRPO's updates: python benchmarks/grpo.py [DEVICE [CHECKPOINT [UPDATES]]]

An update flies 48 tasks 8 times each, rendering included. The mean is of the second half, and includes the
validation that ends each of the paper's rounds.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from xfly_training.job import Job
from xfly_training.training import train


def measure(device: str, checkpoint: str, updates: int) -> None:
    ends = []

    def note(part: str, step: int, steps: int, figures: dict[str, float]) -> None:
        if part == "grpo":
            ends.append(time.perf_counter())

    changes = f"grpo.fit.steps={updates}", "grpo.mix.pool=2048"
    with tempfile.TemporaryDirectory() as out:
        job = Job(out=Path(out), recipe="paper", init=Path(checkpoint), set=changes, device=device)
        train("grpo", job, note)
    seconds = np.diff(ends)
    median, mean = np.median(seconds), seconds[len(seconds) // 2 :].mean()
    print(f"median {median:.3f} s an update, mean {mean:.3f} s, on {device}")


if __name__ == "__main__":
    device, checkpoint, updates = [*sys.argv[1:], *["auto", "shipped", "80"][len(sys.argv) - 1 :]]
    measure(device, checkpoint, int(updates))
