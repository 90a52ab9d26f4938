"""The gradient pass: runs the network again on the frozen features that the rollout kept."""

import copy
import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.base import SlowTokens
from xfly_policy.model.network import Heads, Network, Observation, observe_motion
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import to_device
from xfly_training.engine.compiling import WORTH_COMPILING, accelerate, replayed_training
from xfly_training.grpo.credit import Credit
from xfly_training.grpo.groups import Reading
from xfly_training.grpo.settings import Grpo
from xfly_training.grpo.transitions import Transitions
from xfly_training.imitation.trainer import easy_shard
from xfly_training.rollout.flight_batch import FlightBatch

LONGEST_RUN = 4  # decisions that share one pass over their slow tokens
GIVE_UP_KL = 10.0  # times the weight of the other divergences


class Replay:
    def __init__(self, policy: Policy, settings: Grpo, transitions: Transitions) -> None:
        """The policy's weights at this moment become the reference of the KL terms."""
        self.policy, self.settings, self.transitions = policy, settings, transitions
        self.reference = _frozen_copy(policy) if settings.kl else None
        backbone = policy.config.backbone
        self.run = LONGEST_RUN
        if backbone.keyframes:  # no more than rest on one keyframe
            self.run = min(math.ceil(backbone.keyframe_period / settings.k), LONGEST_RUN)
        self.runs_at_once = max((settings.fit.shard or easy_shard(policy)) // self.run, 1)
        whole = policy.backbone.launch_bound and self.runs_at_once % WORTH_COMPILING == 0
        self.granule = WORTH_COMPILING if whole else 1
        self.learn = replayed_training(self._learn) if policy.backbone.launch_bound else self._learn

    def backward(self, flights: FlightBatch, readings: list[Reading], credit: Credit) -> Tensor:
        """Add the gradient of this rank's decisions. Returns their part of the KL terms."""
        total = torch.zeros((), device=self.policy.device)
        for reading in readings:
            own = np.stack(credit)[:, reading.attempts, reading.depths]
            needed = np.flatnonzero(own[:3].any(axis=0))
            chosen, real = self._in_runs(needed, reading.contexts[needed])
            for first in range(0, len(chosen), self.runs_at_once):
                some = slice(first, first + self.runs_at_once)
                weights = own[:, chosen[some].ravel()] * real[some].ravel()
                inputs = self._inputs(flights, reading, chosen[some])
                total += self.learn(*inputs, to_device(weights, total.device))
        return total

    def _in_runs(self, decisions: np.ndarray, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(G, W) decisions, each row of one context, and which of them are not there just to fill it."""
        order = np.argsort(contexts, kind="stable")
        decisions, contexts = decisions[order], contexts[order]
        column = (np.arange(len(contexts)) - np.searchsorted(contexts, contexts)) % self.run
        row = np.cumsum(column == 0) - 1
        leaders = decisions[column == 0]
        leaders = np.resize(leaders, math.ceil(len(leaders) / self.granule) * self.granule)
        chosen = np.repeat(leaders[:, None], self.run, axis=1)
        real = np.zeros(chosen.shape, bool)
        chosen[row, column], real[row, column] = decisions, True
        return chosen, real

    def _inputs(
        self, flights: FlightBatch, reading: Reading, chosen: np.ndarray
    ) -> tuple[Observation, Tensor, Tensor, Tensor]:
        policy, rows = self.policy, chosen.ravel()
        index = to_device(rows, policy.device)
        contexts = to_device(reading.contexts[chosen[:, 0]], policy.device)
        slow = SlowTokens._make(None if part is None else part[contexts] for part in reading.slow)
        frames, exploration = reading.frames[index], reading.exploration[index]
        states = reading.states[index].masked_fill(reading.invalid[index, None, None, None], 0)
        steps = flights.k * reading.depths[rows]
        tracks = flights.tracks[reading.attempts[rows], : steps.max() + 1]
        taken = np.tile(reading.keyframe_steps, (len(steps), 1))
        motion = observe_motion(tracks, steps, taken, policy.config, policy.device)
        return Observation(frames, slow, motion), states, exploration, to_device(steps > 0, policy.device)

    def _learn(
        self, observation: Observation, states: Tensor, exploration: Tensor, legal: Tensor, credit: Tensor
    ) -> Tensor:
        policy, transitions = self.policy, self.transitions
        control_weight, stop_weight, kl_weight, executed = credit

        def decide(network: Network) -> tuple[Tensor, Heads]:
            with policy.autocast():
                fused = network(observation)
                memories = network.controller.key_values(fused.tokens)
                times = transitions.times.repeat(len(states))
                velocity = network.controller.velocity(states.flatten(0, 1), times, memories)
                heads = network.heads(fused)
            return transitions.mean(states, velocity.view_as(states)), heads

        mean, heads = decide(policy.network)
        logit = heads.stop_logit
        # The step reached its mean plus its noise. Taking that mean from this pass, not from the rollout,
        # keeps their bf16 rounding, which is as large as the fast modes' noise, out of the gradient.
        loss = (
            control_weight @ transitions.log_density(mean.detach() + exploration, mean) + stop_weight @ logit
        )
        divergence = loss.new_zeros(())
        if self.reference:
            with torch.no_grad():
                first_mean, first = decide(self.reference)
            temperature = self.settings.temperature
            stop = stop_divergence(logit / temperature, first.stop_logit / temperature) * legal
            if heads.give_up_logit is not None and first.give_up_logit is not None:
                # No reward reaches this head, so only the divergence keeps it as it was.
                stop = stop + GIVE_UP_KL * stop_divergence(heads.give_up_logit, first.give_up_logit)
            divergence = kl_weight @ (transitions.divergence(mean, first_mean, executed.long()) + stop)
        (loss + divergence).backward()
        return divergence.detach()


def stop_divergence(logit: Tensor, reference: Tensor) -> Tensor:
    """The KL divergence between two Bernoulli distributions."""
    return logit.sigmoid() * (logit - reference) - F.softplus(logit) + F.softplus(reference)


def _frozen_copy(policy: Policy) -> Network:
    """Built anew, because a deep copy's compiled blocks would still run the original's weights."""
    twin = Policy(policy.config, str(policy.device), copy.copy(policy.backbone))
    twin.network.load_state_dict(policy.network.state_dict())
    accelerate(twin)
    return twin.network
