"""Chooses the weights to keep, on held-out routes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xfly_core.errors import require
from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Simulator
from xfly_training.engine import ranks
from xfly_training.evaluation import evaluate
from xfly_training.grpo.settings import Selection
from xfly_training.metrics import summarise

Score = dict[str, float]  # sr and osr in percent, ne in metres


def panel_score(policy: Policy, simulator: Simulator, tasks: Sequence[Task], k: int) -> Score:
    """One flight a route with sampled STOP, on the same seeds each time. Failed flights are left out."""
    own = [evaluate(policy, simulator, tasks[some], k) for some in ranks.batches(len(tasks), len(tasks))]
    whole, sampled = [], []
    for index, flight in enumerate(flight for some in ranks.chained(own) for flight in some):
        if not flight.failed:
            draws = np.random.default_rng(index).random(len(flight.anchors))
            whole.append(tasks[index])
            sampled.append(replace(flight, stop_probability=1.0 * (draws < flight.stop_probability)))
    require(whole, "no held-out route could be flown: the simulator is down, or the policy has diverged")
    summary = summarise(whole, sampled)
    return {name: summary[name] for name in ("sr", "osr", "ne")}


def best_evaluation(scores: Sequence[Score], settings: Selection) -> int:
    """An index into scores that begin with the initial policy's, which wins only if no other is eligible."""
    merits = {}
    for index in range(1, len(scores)):
        window = scores[max(index + 1 - settings.window, 0) : index + 1]
        sr, osr, ne = (round(np.mean([score[name] for score in window]), 9) for name in ("sr", "osr", "ne"))
        if osr >= scores[0]["osr"] - settings.osr_loss:
            merits[index] = sr, sr - osr, -ne
    return max(merits, key=merits.__getitem__, default=0)
