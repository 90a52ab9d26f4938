"""From the outcomes of an update's attempts to the part that each decision has in its loss.

An update takes one step, so the STOP logits of the rollout are those of the gradient pass. Their losses are
therefore differentiated here, over whole flights, and the gradient pass may take decisions in any batches.
"""

from collections.abc import Callable
from itertools import islice, product
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.errors import require
from xfly_core.geometry import SUCCESS_RADIUS, distance
from xfly_training.grpo.groups import SETTLED, Groups
from xfly_training.grpo.rewards import Rewards, returns_to_go, rewards_of
from xfly_training.grpo.settings import Grpo
from xfly_training.metrics import first_stop

# With exact STOP, less than these is not worth a gradient pass.
SLIGHT_ADVANTAGE, SLIGHT_SLOPE = 0.2, 0.01


class Credit(NamedTuple):
    """Each (B, D)."""

    control: np.ndarray  # the loss's derivative by the log-density of the decision's flow steps
    stop: np.ndarray  # and by its STOP logit
    kl: np.ndarray  # the weight of its divergences from the initial policy
    executed: np.ndarray  # waypoints of its chunk that were flown, with one that collided


class Results(NamedTuple):
    """Each (tasks, free attempts), and an expectation where STOP is exact."""

    reward: np.ndarray
    success: np.ndarray
    collision: np.ndarray
    kept: np.ndarray  # (tasks,) bool: no attempt lost a frame or a finite pose


def assign_credit(groups: Groups, settings: Grpo) -> tuple[Credit, Results]:
    flights = groups.flights
    kept = flights.failed.reshape(-1, settings.attempts).sum(axis=1) == 0
    require(
        kept.any(), "no task of an update could be flown: the simulator is down, or the policy has diverged"
    )
    made = flights.made & kept.repeat(settings.attempts)[:, None]
    free = groups.overrides == 0
    acted = made & free[:, None]
    steps = flights.k * np.arange(made.shape[1])
    executed = ((flights.lengths + flights.collided)[:, None] - steps).clip(0, flights.k)
    rewards = rewards_of(flights, groups.goals, groups.invalid, settings.reward)

    rule = _exact if settings.stop == "exact" else _sampled
    stop, advantage, stop_slope = rule(groups, made, rewards, settings)
    sound = acted & ~groups.invalid
    credit = Credit(
        -settings.control_weight * advantage * (sound & (executed > 0)) / acted.sum(),
        stop_slope,
        settings.kl * acted / acted.sum(),
        executed * sound,
    )
    ending = first_stop(stop)
    figures = (
        returns_to_go(rewards, stop).deciding[:, 0],
        (ending * rewards.success).sum(axis=1),
        ending[:, -1] * flights.collided,
    )
    reward, success, collision = (figure[free].reshape(len(kept), -1) for figure in figures)
    return credit, Results(reward, success, collision, kept)


def advantages(returns: np.ndarray, active: np.ndarray, settings: Grpo) -> np.ndarray:
    """Eq. 3, for (B, D) returns: among the attempts of one task at one depth, or else at it and the next."""
    values, mask = (array.reshape(-1, settings.attempts, array.shape[1]) for array in (returns, active))
    sums = np.stack([mask, mask * values, mask * values**2]).sum(axis=2, keepdims=True)
    sums[..., :-1] += (sums[0, ..., :-1] < settings.fewest_compared) * sums[..., 1:]
    mean, square = sums[1:] / np.maximum(sums[0], 1)
    spread = np.sqrt(np.maximum(square - mean**2, settings.spread_floor**2))
    return (mask * (sums[0] >= settings.fewest_compared) * (values - mean) / spread).reshape(returns.shape)


def rank_pairs(groups: Groups, made: np.ndarray, settings: Grpo) -> np.ndarray:
    """(P, 3): the attempt that was right to stop, the one that was wrong to, and the depth of both."""
    to_goal = distance(groups.flights.anchors, groups.goals[:, None])
    right = made & groups.flights.legal & (groups.overrides[:, None] > 0) & (to_goal < SUCCESS_RADIUS)
    arrives = np.logical_or.accumulate(right[:, ::-1], axis=1)[:, ::-1]  # so a STOP before was overridden
    wrong = groups.sampled_stop & arrives & (to_goal > SUCCESS_RADIUS + settings.reward.margin)
    pairs, size = [], settings.pairing_tasks * settings.attempts
    for first, depth in product(range(0, len(made), size), range(made.shape[1])):
        sides = (first + np.flatnonzero(side[first : first + size, depth]) for side in (right, wrong))
        pairs += [(*pair, depth) for pair in islice(product(*sides), settings.pairs)]
    return np.array(pairs, int).reshape(-1, 3)


def rank_loss(right: Tensor, wrong: Tensor) -> Tensor:
    """Eq. 7, for each pair of tempered logits."""
    return F.softplus(1 - (right - wrong)) + (F.softplus(-right) + F.softplus(wrong)) / 2


def log_success(logits: Tensor, legal: Tensor, inside: Tensor) -> Tensor:
    """(B,) log chances that the first STOP of (B, D) decisions is inside, which it can be in each row."""
    flying_on = F.logsigmoid(-logits) * legal
    first_here = flying_on.cumsum(dim=1) - flying_on + F.logsigmoid(logits)
    return first_here.masked_fill(~(legal & inside), -torch.inf).logsumexp(dim=1)


def _sampled(groups: Groups, made: np.ndarray, rewards: Rewards, settings: Grpo) -> tuple[np.ndarray, ...]:
    """The paper's (Eq. 4 and 7). Returns where each attempt stopped, advantages, and STOP's slopes."""
    stopped = groups.sampled_stop & (groups.sampled_stop.cumsum(axis=1) > groups.overrides[:, None])
    advantage = advantages(returns_to_go(rewards, stopped).deciding, made, settings)
    acted = made & (groups.overrides[:, None] == 0)
    weights = torch.from_numpy(
        settings.stop_weight * advantage * (acted & groups.flights.legal) / acted.sum()
    )
    right, wrong, depth = torch.from_numpy(rank_pairs(groups, made, settings)).T

    def loss(logits: Tensor) -> Tensor:
        tempered = logits / settings.temperature
        actor = -(weights * F.logsigmoid(torch.where(torch.from_numpy(stopped), tempered, -tempered))).sum()
        rank = rank_loss(tempered[right, depth], tempered[wrong, depth]).sum() / max(len(depth), 1)
        return actor + settings.rank_weight * rank

    return stopped.astype(float), advantage, _slopes(loss, groups.flights.stop_logit * made)


def _exact(groups: Groups, made: np.ndarray, rewards: Rewards, settings: Grpo) -> tuple[np.ndarray, ...]:
    """Ours. A chunk counts by the chance that no STOP came before it, and STOP maximises log success."""
    stop, legal = groups.flights.stop_probability, made & groups.flights.legal
    flown = np.cumprod(1 - stop, axis=1)
    advantage = flown * advantages(returns_to_go(rewards, stop).flying_on, made & (flown > SETTLED), settings)
    inside = rewards.success[:, :-1]
    arrived = (legal & inside).any(axis=1)

    def loss(logits: Tensor) -> Tensor:
        return -log_success(*(torch.as_tensor(part)[arrived] for part in (logits, legal, inside))).sum()

    slopes = _slopes(loss, groups.flights.stop_logit * made)
    advantage[np.abs(advantage) < SLIGHT_ADVANTAGE], slopes[np.abs(slopes) < SLIGHT_SLOPE] = 0, 0
    return stop, advantage, settings.stop_weight * slopes / made[:, 0].sum()


def _slopes(loss: Callable[[Tensor], Tensor], logits: np.ndarray) -> np.ndarray:
    leaf = torch.from_numpy(logits).requires_grad_()
    return torch.autograd.grad(loss(leaf), leaf)[0].numpy()
