"""From the outcomes of an update's attempts to the part that each decision has in its loss.

An update takes one step, so the STOP logits of the rollout are those of the gradient pass. Their losses are
therefore differentiated here, over whole flights, and the gradient pass may take decisions in any batches.
"""

from itertools import islice, product
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.errors import require
from xfly_core.geometry import SUCCESS_RADIUS
from xfly_training.grpo.groups import Groups
from xfly_training.grpo.rewards import returns_to_go, rewards_of
from xfly_training.grpo.settings import Grpo


class Credit(NamedTuple):
    """Each (B, D)."""

    control: np.ndarray  # the loss's derivative by the log-density of the decision's flow steps
    stop: np.ndarray  # and by its STOP logit
    kl: np.ndarray  # the weight of its divergences from the initial policy
    executed: np.ndarray  # waypoints of its chunk that were flown, with one that collided


class Results(NamedTuple):
    """Each (tasks, free attempts)."""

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
    stopped = groups.sampled_stop & (groups.sampled_stop.cumsum(axis=1) > groups.overrides[:, None])
    rewards = rewards_of(flights, groups.goals, stopped, groups.invalid, settings.reward)
    returns = returns_to_go(rewards)

    weight = advantages(returns, made, settings) * acted / acted.sum()
    credit = Credit(
        -weight * (~groups.invalid & (executed > 0)),
        _stop_slopes(groups, made, stopped, weight * flights.legal, settings),
        settings.kl * acted / acted.sum(),
        executed * (acted & ~groups.invalid),
    )
    reward, success, collision = (
        values[free].reshape(len(kept), -1) for values in (returns[:, 0], rewards.success, flights.collided)
    )
    return credit, Results(reward, success, collision, kept)


def advantages(returns: np.ndarray, active: np.ndarray, settings: Grpo) -> np.ndarray:
    """Eq. 3, for (B, D) returns: among the attempts of one task at one depth, or else at it and the next."""
    values, mask = (array.reshape(-1, settings.attempts, array.shape[1]) for array in (returns, active))
    sums = np.stack([mask, mask * values, mask * values**2]).sum(axis=2, keepdims=True)
    too_few = sums[0, ..., :-1] < settings.fewest_compared
    sums[..., :-1] += too_few * sums[..., 1:]
    count = sums[0]
    mean, mean_square = sums[1:] / np.maximum(count, 1)
    spread = np.sqrt(np.maximum(mean_square - mean**2, settings.spread_floor**2))
    compared = mask & (count >= settings.fewest_compared)
    return (compared * (values - mean) / spread).reshape(returns.shape)


def rank_pairs(groups: Groups, made: np.ndarray, settings: Grpo) -> np.ndarray:
    """(P, 3): the attempt that was right to stop, the one that was wrong to, and the depth of both."""
    to_goal = groups.goals.distance(groups.flights.anchors)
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


def _stop_slopes(
    groups: Groups, made: np.ndarray, stopped: np.ndarray, weight: np.ndarray, settings: Grpo
) -> np.ndarray:
    """The (B, D) derivatives of Eq. 4's actor term and of the rank loss, by the STOP logits."""
    logits = torch.from_numpy(groups.flights.stop_logit * made).requires_grad_()
    tempered = logits / settings.temperature
    chosen = F.logsigmoid(torch.where(torch.from_numpy(stopped), tempered, -tempered))
    right, wrong, depth = torch.from_numpy(rank_pairs(groups, made, settings)).T
    rank = rank_loss(tempered[right, depth], tempered[wrong, depth]).sum() / max(len(depth), 1)
    loss = settings.rank_weight * rank - (torch.from_numpy(weight) * chosen).sum()
    return torch.autograd.grad(loss, logits)[0].numpy()
