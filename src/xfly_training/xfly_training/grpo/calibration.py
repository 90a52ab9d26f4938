"""Fits two numbers, a scale and a bias of the STOP logit, to the expected success of held-out flights."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import nn

from xfly_core.errors import require
from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.goals import Goals
from xfly_core.stopping import first_stop
from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Simulator
from xfly_training.engine import ranks
from xfly_training.engine.train_state import Weights, copied_weights
from xfly_training.rollout.flight import route_seeds
from xfly_training.rollout.flight_batch import FlightBatch
from xfly_training.rollout.flying import fly

SCALES = 2 ** np.arange(0, 3.5, 0.5)
THRESHOLDS = np.arange(-6, 6.25, 0.25)  # the logit that becomes an even chance
# What a doubling of the scale, or a shift of the threshold by 2, must gain: a share of all flights, and
# some flights more. Without a price, the best scale is infinite and one lucky flight can move the threshold.
PRICE_SHARE, PRICE_FLIGHTS = 3e-4, 0.5
# In successes, where the policy has the choice of giving up instead. Else a STOP is always worth the try.
FALSE_STOP_COST = 0.5

_log = logging.getLogger(__name__)


class Calibration(NamedTuple):
    scale: float
    bias: float
    before: float  # percent of flights expected to STOP inside the goal region, less the cost of false STOPs
    after: float


def fly_to_the_end(
    policy: Policy, simulator: Simulator, tasks: Sequence[Task], seed: int = 0, k: int = CHUNK
) -> tuple[FlightBatch, np.ndarray]:
    """Whole flights, which show what any STOP rule would do, and their (B, D) anchors inside the region."""
    seeds = route_seeds(tasks, seed)
    batches = ranks.batches(len(tasks), policy.flights_at_once)
    flights = FlightBatch.joined(
        ranks.chained([fly(policy, simulator, tasks[own], seeds[own], k) for own in batches])
    )
    return flights, Goals.of(tasks).distance(flights.anchors) < SUCCESS_RADIUS


def calibrate_stop(
    policy: Policy, simulator: Simulator, tasks: Sequence[Task], seed: int = 0, k: int = CHUNK
) -> Calibration:
    """Fly tasks that were not trained on, and fold the best scale and bias into the STOP head."""
    flights, inside = fly_to_the_end(policy, simulator, tasks, seed, k)
    whole = ~flights.failed
    require(whole.any(), "every flight to calibrate STOP on failed; is the simulator running?")
    best = best_calibration(
        flights.stop_logit[whole],
        flights.legal[whole],
        inside[whole],
        FALSE_STOP_COST * policy.backbone.searches,
    )
    last = cast(nn.Linear, policy.network.stop_head[-1])
    with torch.no_grad():
        last.weight.mul_(best.scale)
        last.bias.mul_(best.scale).add_(best.bias)
    return best


def calibrate_or_undo(
    policy: Policy, simulator: Simulator, tasks: Sequence[Task], k: int, initial: Weights
) -> dict[str, Any]:
    """Calibrate, and go back to any `initial` weights that do better once calibrated. Returns the record."""
    updated = calibrate_stop(policy, simulator, tasks, k=k)
    if not initial:
        return {"calibration": updated._asdict()}
    weights = copied_weights(policy.network)
    policy.network.load_state_dict(initial)
    untouched = calibrate_stop(policy, simulator, tasks, k=k)
    undone = untouched.after > updated.after
    if undone:
        _log.warning(
            f"grpo: the updates are undone, and only STOP is calibrated: on {len(tasks)} held-out routes "
            f"they changed success from {untouched.after:.2f}% to {updated.after:.2f}%"
        )
    else:
        policy.network.load_state_dict(weights)
    return {
        "calibration": (untouched if undone else updated)._asdict(),
        "held_out": {"initial": untouched.after, "updated": updated.after, "undone": undone},
    }


def stop_chances(logits: np.ndarray, legal: np.ndarray) -> np.ndarray:
    """The sigmoid, in a form that cannot overflow, and 0 where STOP is not legal."""
    return legal * (1 + np.tanh(logits / 2)) / 2


def best_calibration(
    logits: np.ndarray, legal: np.ndarray, inside: np.ndarray, false_stop_cost: float = 0.0
) -> Calibration:
    """From (B, D) decisions. Only a STOP counts: a policy that hovers at its goal must still say so."""

    def success(scale: float, threshold: float) -> float:
        probability = stop_chances(scale * (logits - threshold), legal)
        return float(
            (first_stop(probability)[:, :-1] * np.where(inside, 1, -false_stop_cost)).sum(axis=1).mean()
        )

    table = np.array([[success(scale, threshold) for threshold in THRESHOLDS] for scale in SCALES])
    change = np.log2(SCALES)[:, None] + np.abs(THRESHOLDS) / 2
    worth = table - change * (PRICE_SHARE + PRICE_FLIGHTS / len(logits))
    row, column = np.unravel_index(worth.argmax(), worth.shape)
    scale = float(SCALES[row])
    threshold = float(THRESHOLDS[column])
    return Calibration(scale, -scale * threshold, 100 * success(1, 0), 100 * float(table[row, column]))
