"""Flies each task several times with exploration, and keeps what the gradient pass would otherwise redo."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from xfly_core.geometry import CHUNK, CONTROL_BUDGET
from xfly_core.goals import Goals
from xfly_core.tasks import Task
from xfly_policy.backbones.base import SlowTokens
from xfly_policy.base_policy import Sampler
from xfly_policy.model.layers import KVCache
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import to_device
from xfly_sim_bridge.simulator import Simulator
from xfly_training.engine import ranks
from xfly_training.engine.compiling import replayed_inference
from xfly_training.grpo.settings import Grpo
from xfly_training.grpo.transitions import Transitions
from xfly_training.rollout.flight_batch import FlightBatch
from xfly_training.rollout.flying import fly

# From noise, memories and exploration noise to the chunk, and to the `states` and `invalid` of a `Reading`.
Solver = Callable[[Tensor, list[KVCache], Tensor], tuple[Tensor, Tensor, Tensor]]


@dataclass(frozen=True)
class Groups:
    """The B attempts of an update, task after task. Every rank has them all."""

    flights: FlightBatch
    goals: Goals  # (B,)
    overrides: np.ndarray  # (B,) sampled STOPs to be flown past; 0 in a free attempt
    sampled_stop: np.ndarray  # (B, D) bool, overridden or not
    invalid: np.ndarray  # (B, D) bool: the chunk was not finite, and a hover took its place


@dataclass(frozen=True)
class Reading:
    """One pass of the slow path, and the N decisions that rested on it. Only their own rank has it."""

    slow: SlowTokens
    keyframe_steps: list[int]  # the pilot's slots
    contexts: np.ndarray  # (N,) rows of `slow`
    attempts: np.ndarray  # (N,)
    depths: np.ndarray  # (N,)
    frames: Tensor  # (N, fast_tokens, fast_width)
    states: Tensor  # (N, S, 8, 4): the chunk before each stochastic step
    exploration: Tensor  # (N, S, 8, 4): the noise that the step added
    invalid: Tensor  # (N,) bool


def solver(policy: Policy, transitions: Transitions) -> Solver:
    """The flow with its stochastic steps. One that is kept replays them as CUDA graphs."""
    controller = policy.network.controller

    def solve(noise: Tensor, memories: list[KVCache], exploration: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states = []

        def step(number: int, chunk: Tensor, velocity: Tensor) -> Tensor:
            stochastic = number - transitions.first
            if stochastic < 0:
                return chunk + velocity / controller.steps
            states.append(chunk)
            with torch.autocast(noise.device.type, enabled=False):
                return transitions.mean(chunk, velocity, stochastic) + exploration[:, stochastic]

        chunk = controller.sample(noise, memories, step)
        invalid = ~chunk.isfinite().flatten(1).all(dim=1)
        return chunk.masked_fill(invalid[:, None, None], 0), torch.stack(states, dim=1), invalid

    return replayed_inference(policy, solve)


def fly_groups(
    policy: Policy,
    simulator: Simulator,
    tasks: Sequence[Task],
    settings: Grpo,
    transitions: Transitions,
    rng: np.random.Generator,
    solve: Solver,
) -> tuple[Groups, list[Reading]]:
    """Every rank draws all the noise, so an attempt is the same whichever of them flies it."""
    size = settings.attempts
    shape = len(tasks) * size, math.ceil(CONTROL_BUDGET / settings.k)
    seeds = rng.integers(2**31, size=len(tasks))  # a group shares its light, and where each flow starts
    draws = torch.Generator(policy.device).manual_seed(int(rng.integers(2**62)))
    white = torch.randn(*shape, settings.exploration.steps, CHUNK, 4, generator=draws, device=policy.device)
    exploration = transitions.exploration_noise(white)
    # A logit beats a logistic draw with the chance sigmoid(logit).
    stop_above = rng.logistic(scale=settings.temperature, size=shape)
    overriding = np.arange(shape[0]) % size >= size - settings.overriding
    overrides = overriding * rng.integers(1, settings.most_overrides + 1, shape[0])
    goals = Goals.of(tasks)[np.arange(len(tasks)).repeat(size)]

    def finished(first: int, flights: FlightBatch, rows: np.ndarray, depth: int) -> np.ndarray:
        sampled = flights.legal[rows] & (flights.stop_logit[rows] > stop_above[first + rows])
        return sampled.sum(axis=1) > overrides[first + rows]

    parts, readings = [], []
    for own in ranks.batches(len(tasks), max(policy.flights_at_once // size, 1)):
        first = own.start * size
        recorder = _Recorder(solve, exploration, first)
        ends = partial(finished, first)
        parts.append(
            fly(policy, simulator, tasks[own], seeds[own], settings.k, ends, None, recorder.sampler, size)
        )
        readings += recorder.readings()

    invalid = np.zeros(shape, bool)
    for reading in readings:
        invalid[reading.attempts, reading.depths] = reading.invalid.cpu().numpy()
    everyone = ranks.gather((parts, invalid))
    flights = FlightBatch.joined([part for some, _ in everyone for part in some])
    invalid = flights.made & np.any([marks for _, marks in everyone], axis=0)
    sampled_stop = flights.legal & (flights.stop_logit > stop_above)
    return Groups(flights, goals, overrides, sampled_stop, invalid), readings


class _Recorder:
    """A rollout's sampler. It notes what the pilot saw at each decision, and each stochastic step."""

    def __init__(self, solve: Solver, exploration: Tensor, first: int) -> None:
        self.solve, self.exploration, self.first = solve, exploration, first
        self.decisions: list[Reading] = []  # one for each depth

    def sampler(self, pilot: Pilot, rows: np.ndarray, depth: int) -> Sampler:
        def sample(noise: Tensor, memories: list[KVCache]) -> Tensor:
            assert pilot.slow is not None
            attempts, depths = self.first + rows, np.full_like(rows, depth)
            exploration = self.exploration[to_device(attempts, noise.device), depth]
            chunk, states, invalid = self.solve(noise, memories, exploration)
            read = pilot.slow, pilot.keyframe_slots, pilot.slow_rows
            self.decisions.append(Reading(*read, attempts, depths, pilot.frame, states, exploration, invalid))
            return chunk

        return sample

    def readings(self) -> list[Reading]:
        by_pass = groupby(self.decisions, key=lambda decision: decision.keyframe_steps)
        return [_joined(list(decisions)) for _, decisions in by_pass]


def _joined(parts: list[Reading]) -> Reading:
    """Decisions that rested on the same pass."""
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("contexts", "attempts", "depths")
    }
    tensors: dict[str, Any] = {
        name: torch.cat([getattr(part, name) for part in parts])
        for name in ("frames", "states", "exploration", "invalid")
    }
    return Reading(parts[0].slow, parts[0].keyframe_steps, **arrays, **tensors)
