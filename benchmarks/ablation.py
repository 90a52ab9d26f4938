"""Shows what each part of Flow-GRPO adds to a checkpoint: python benchmarks/ablation.py CHECKPOINT [ROUTES]

Each variant takes 100 updates and keeps its last weights. It then flies `val` routes, and STOP is calibrated
on each half of them for the score of the other. It needs a GPU.
"""

import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from xfly_core.geometry import SUCCESS_RADIUS, distance
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_training.acceleration import accelerate
from xfly_training.course import copied_weights
from xfly_training.evaluation import flights_at_once
from xfly_training.flights import Flights
from xfly_training.grpo.calibration import best_calibration
from xfly_training.grpo.loop import Trainer
from xfly_training.job import Job
from xfly_training.material import Material
from xfly_training.metrics import first_stop
from xfly_training.presets import overridden, plan_for
from xfly_training.rollout import fly, route_seeds

UPDATES = 100
VARIANTS = {
    "the paper's": ("paper", "grpo.mix.pool=8192"),
    "exact STOP alone, at 1e-5": ("ours", "grpo.fit.rate=1e-5", "grpo.control_weight=0"),
    "ours at 1e-5": ("ours", "grpo.fit.rate=1e-5"),
    "ours": ("ours",),
}


def update(policy: Policy, material: Material, recipe: str, *changes: str) -> None:
    settings = overridden(plan_for("lite", recipe), changes).grpo
    trainer = Trainer(policy, settings, material, seed=2)
    for number in range(UPDATES):
        trainer.update(number, settings.fit.share_of_rate(number, UPDATES))


def success(policy: Policy, material: Material, routes: int) -> str:
    tasks, size = make_tasks("val", routes, seed=1), flights_at_once(policy)
    batches = [tasks[first : first + size] for first in range(0, routes, size)]
    flights = Flights.joined(
        [fly(policy, material.simulator, some, route_seeds(some, 0)) for some in batches]
    )
    goals = np.array([task.goal for task in tasks])
    inside = distance(flights.anchors, goals[:, None]) < SUCCESS_RADIUS
    ends_inside = (distance(flights.tracks[:, -1], goals) < SUCCESS_RADIUS) & ~flights.collided

    def scored(logits: np.ndarray) -> float:
        ending = first_stop(flights.legal * (1 + np.tanh(logits / 2)) / 2)
        return 100 * (ending * np.column_stack([inside, ends_inside])).sum(axis=1).mean()

    logits, first_half = flights.stop_logit.copy(), np.arange(routes) < routes // 2
    for half in first_half, ~first_half:
        fitted = best_calibration(flights.stop_logit[half], flights.legal[half], inside[half])
        logits[~half] = fitted.scale * logits[~half] + fitted.bias
    return f"SR {scored(logits):.2f}; uncalibrated {scored(flights.stop_logit):.2f}"


def main(checkpoint: str, routes: str = "4096") -> None:
    policy = Policy.load(checkpoint, "cuda")
    accelerate(policy)
    initial = copied_weights(policy.network)
    with closing(Material(Job(out=Path()), "cuda")) as material:
        print("no update:", success(policy, material, int(routes)))
        for name, variant in VARIANTS.items():
            policy.network.load_state_dict(initial)
            update(policy, material, *variant)
            print(f"{name}:", success(policy, material, int(routes)))


if __name__ == "__main__":
    main(*sys.argv[1:])
