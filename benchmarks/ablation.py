"""Shows what Flow-GRPO's updates and STOP's calibration each add: python benchmarks/ablation.py DIR [ROUTES]

The checkpoint flies `val` routes before and after our recipe's updates. STOP is calibrated on each half of
the routes for the score of the other. It needs a GPU.
"""

import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.data.sources import DataSources
from xfly_training.engine.compiling import accelerate
from xfly_training.grpo.calibration import best_calibration, fly_to_the_end, stop_chances
from xfly_training.grpo.loop import Trainer
from xfly_training.job import Job
from xfly_training.metrics import summarise
from xfly_training.presets import plan_for


def success(policy: Policy, data: DataSources, routes: int) -> str:
    tasks = make_tasks("val", routes, seed=1)
    flights, inside = fly_to_the_end(policy, data.simulator, tasks)

    def scored(logits: np.ndarray) -> float:
        stopping = replace(flights, stop_probability=stop_chances(logits, flights.legal))
        return summarise(tasks, [stopping.flight(row) for row in range(routes)])["sr"]

    logits, first_half = flights.stop_logit.copy(), np.arange(routes) < routes // 2
    for half in first_half, ~first_half:
        fitted = best_calibration(flights.stop_logit[half], flights.legal[half], inside[half])
        logits[~half] = fitted.scale * logits[~half] + fitted.bias
    return f"SR {scored(logits):.2f}; uncalibrated {scored(flights.stop_logit):.2f}"


def main(checkpoint: str, routes: str = "4096") -> None:
    policy = Policy.load(checkpoint, "cuda")
    accelerate(policy)
    settings = plan_for("lite", "ours").grpo
    with closing(DataSources(Job(out=Path()), "cuda")) as data:
        print("no update:", success(policy, data, int(routes)))
        trainer = Trainer(policy, settings, data, seed=2)
        for number in range(settings.fit.steps):
            trainer.update(number, share_of_rate=1.0)
        print(f"{settings.fit.steps} updates:", success(policy, data, int(routes)))


if __name__ == "__main__":
    main(*sys.argv[1:])
