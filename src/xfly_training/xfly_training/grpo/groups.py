"""Flies each task several times with exploration, and keeps what the gradient pass would otherwise redo."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from xfly_core.geometry import CHUNK, CONTROL_BUDGET
from xfly_core.tasks import Task
from xfly_policy.backbones.base import SlowTokens
from xfly_policy.model.layers import KVCache
from xfly_policy.pilot import Sampler
from xfly_policy.policy import Policy
from xfly_policy.runtime.devices import to_device
from xfly_sim_bridge.simulator import Simulator
from xfly_training.engine import ranks
from xfly_training.engine.compiling import replayed_inference
from xfly_training.evaluation import flights_at_once
from xfly_training.grpo.settings import Grpo
from xfly_training.grpo.transitions import Transitions
from xfly_training.rollout.flight_batch import FlightBatch
from xfly_training.rollout.flying import Finished, fly

# From noise, memories and kicks to the chunk, and to the `states` and `invalid` of a `Reading`.
Solver = Callable[[Tensor, list[KVCache], Tensor], tuple[Tensor, Tensor, Tensor]]


@dataclass(frozen=True)
class Groups:
    """The B attempts of an update, task after task. Every rank has them all."""

    flights: FlightBatch
    goals: np.ndarray  # (B, 3)
    overrides: np.ndarray  # (B,) sampled STOPs to be flown past; 0 in a free attempt
    sampled_stop: np.ndarray  # (B, D) bool, overridden or not
    invalid: np.ndarray  # (B, D) bool: the chunk was not finite, and a hover took its place


@dataclass(frozen=True)
class Reading:
    """One pass of the slow path, and the N decisions that rested on it. Only their own rank has it."""

    slow: SlowTokens
    step: int  # at which it was made
    contexts: np.ndarray  # (N,) rows of `slow`
    attempts: np.ndarray  # (N,)
    depths: np.ndarray  # (N,)
    fast: Tensor  # (N, fast_tokens, fast_width)
    states: Tensor  # (N, S, 8, 4): the chunk before each stochastic step
    kicks: Tensor  # (N, S, 8, 4): the noise that the step added
    invalid: Tensor  # (N,) bool


def solver(policy: Policy, transitions: Transitions) -> Solver:
    """The flow with its stochastic steps. One that is kept replays them as CUDA graphs."""
    controller = policy.network.controller

    def solve(noise: Tensor, memories: list[KVCache], kicks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        times = torch.arange(controller.steps, device=noise.device)[:, None] / controller.steps
        chunk, states = noise, []
        for step, time in enumerate(times, start=-transitions.first):
            velocity = controller.velocity(chunk, time, memories)
            if step < 0:
                chunk = chunk + velocity / controller.steps
                continue
            states.append(chunk)
            with torch.autocast(noise.device.type, enabled=False):
                chunk = transitions.mean(chunk, velocity, step) + kicks[:, step]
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
    shape = len(tasks) * size, -(-CONTROL_BUDGET // settings.k)
    seeds = rng.integers(2**31, size=len(tasks))  # a group shares its light, and where each flow starts
    draws = torch.Generator(policy.device).manual_seed(int(rng.integers(2**62)))
    white = torch.randn(*shape, settings.exploration.steps, CHUNK, 4, generator=draws, device=policy.device)
    kicks = transitions.kicks(white)
    # A logit beats a logistic draw with the chance sigmoid(logit).
    stop_above = rng.logistic(scale=settings.temperature, size=shape)
    overriding = np.arange(shape[0]) % size >= size - settings.overriding
    overrides = overriding * rng.integers(1, settings.most_overrides + 1, shape[0])
    goals = np.repeat([task.goal for task in tasks], size, axis=0)

    def finished(first: int, flights: FlightBatch, rows: np.ndarray, depth: int) -> np.ndarray:
        sampled = flights.legal[rows] & (flights.stop_logit[rows] > stop_above[first + rows])
        return sampled.sum(axis=1) > overrides[first + rows]

    parts, readings = [], []
    for own in ranks.batches(len(tasks), max(flights_at_once(policy) // size, 1)):
        first = own.start * size
        recorder = _Recorder(policy, settings, solve, kicks, first)
        parts.append(recorder.fly(simulator, tasks[own], seeds[own], partial(finished, first)))
        readings += recorder.readings

    invalid = np.zeros(shape, bool)
    for reading in readings:
        invalid[reading.attempts, reading.depths] = reading.invalid.cpu().numpy()
    everyone = ranks.gather((parts, invalid))
    flights = FlightBatch.joined([part for some, _ in everyone for part in some])
    invalid = flights.made & np.any([marks for _, marks in everyone], axis=0)
    sampled_stop = flights.legal & (flights.stop_logit > stop_above)
    return Groups(flights, goals, overrides, sampled_stop, invalid), readings


class _Recorder:
    """Stands in for a rollout's backbone and sampler, and notes what passes through them."""

    def __init__(self, policy: Policy, settings: Grpo, solve: Solver, kicks: Tensor, first: int) -> None:
        self.settings, self.solve, self.kicks, self.first = settings, solve, kicks, first
        self.policy, self.backbone = policy, policy.backbone
        self.readings: list[Reading] = []
        self.decisions: list[tuple[np.ndarray, np.ndarray, np.ndarray, Tensor, Tensor, Tensor, Tensor]] = []

    def fly(
        self, simulator: Simulator, tasks: Sequence[Task], seeds: np.ndarray, finished: Finished
    ) -> FlightBatch:
        watched, settings = copy.copy(self.policy), self.settings
        watched.backbone = copy.copy(self.backbone)
        vars(watched.backbone).update(fast=self._fast, slow=self._slow)
        flights = fly(
            watched, simulator, tasks, seeds, settings.k, finished, None, self._sampler_for, settings.attempts
        )
        self._close_reading()
        return flights

    def _sampler_for(self, rows: np.ndarray, depth: int) -> Sampler:
        self.attempts, self.depth = self.first + rows, depth
        self.alike = self.settings.attempts if depth == 0 else 1  # a group's start is encoded once
        return self._sample

    def _close_reading(self) -> None:
        if self.decisions:
            contexts, attempts, depths, *tensors = zip(*self.decisions, strict=True)
            arrays = np.concatenate(contexts), np.concatenate(attempts), np.concatenate(depths)
            self.readings.append(Reading(self.slow, self.read_at, *arrays, *map(torch.cat, tensors)))
            self.decisions = []

    def _fast(self, images: Tensor) -> Tensor:
        self.fast = self._repeated(self.backbone.fast(images[:: self.alike].contiguous()))
        return self.fast

    def _slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        self._close_reading()
        some = slice(None, None, self.alike)
        self.slow = self.backbone.slow(
            tokens[some], None if keyframes is None else keyframes[some], counts[some]
        )
        self.readers, self.read_at = self.attempts[some], self.depth * self.settings.k
        return SlowTokens._make(None if part is None else self._repeated(part) for part in self.slow)

    def _repeated(self, values: Tensor) -> Tensor:
        return values if self.alike == 1 else values.repeat_interleave(self.alike, dim=0)

    def _sample(self, noise: Tensor, memories: list[KVCache]) -> Tensor:
        kicks = self.kicks[to_device(self.attempts, noise.device), self.depth]
        chunk, states, invalid = self.solve(noise, memories, kicks)
        contexts = np.searchsorted(self.readers, self.attempts, "right") - 1
        depths = np.full_like(contexts, self.depth)
        self.decisions.append((contexts, self.attempts, depths, self.fast, states, kicks, invalid))
        return chunk
