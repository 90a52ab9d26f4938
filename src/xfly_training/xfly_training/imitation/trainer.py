"""The supervised loop that BC and DAgger share. Each step depends only on the seed and its number."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import require
from xfly_core.validation import Count, Positive, Size, Whole
from xfly_policy.model.network import Observation
from xfly_policy.policy import Policy
from xfly_training.data.batches import Batch, Mixture, Source, observe
from xfly_training.data.recorded import RecordedSource
from xfly_training.data.threads import map_in_threads
from xfly_training.engine import ranks
from xfly_training.engine.compiling import network_is_the_cost, replayed_training
from xfly_training.engine.optimiser import Optimiser
from xfly_training.engine.resuming import Resumable
from xfly_training.engine.run_dir import RunDir
from xfly_training.engine.train_state import TrainState, finite_metrics
from xfly_training.imitation.losses import LossWeights, Targets, supervised_losses, targets_of

REPORT_PERIOD = 4.0  # seconds; reading a metric waits for the GPU


@dataclass(frozen=True)
class Fit:
    """The defaults are the paper's, for BC."""

    steps: Count | None = None  # None: as many as the stage's epochs take
    minutes: Positive | None = None  # train for this long instead, which no rerun repeats exactly
    round_steps: Count = 100  # between fresh samples, and between chances to save
    batch: Count = 128  # windows
    run: Count = 4  # windows that share an instruction and keyframes, which the slow path then reads once
    shard: Count | None = None  # windows in one backward pass; None: what the device holds with ease
    rate: Positive = 1e-4
    muon: bool = False
    warm_up: Whole = 500
    decay: Size = 1.0  # the last share of the steps, over which the rate falls to zero along a cosine
    weight_decay: Size = 0.01
    clip: Positive = 1.0
    history_dropout: Size = 0.15
    text_noise: Size = 0.0  # on the frozen text features, relative to their size, at most
    every_flow_step: bool = False
    weights: LossWeights = LossWeights()  # noqa: RUF009 (frozen)

    def __post_init__(self) -> None:
        require(self.batch % self.run == 0, f"batch {self.batch} is no multiple of run {self.run}")

    def share_of_rate(self, step: int, steps: int) -> float:
        warm_up = max(min(self.warm_up, steps // 4), 1)
        risen = min((step + 1) / warm_up, 1)
        fallen = max(step / steps - (1 - self.decay), 0) / max(self.decay, 1e-9)
        return risen * (1 + math.cos(math.pi * fallen)) / 2


def fit(
    policy: Policy,
    settings: Fit,
    stage: RunDir,
    part: str,
    seed: int,
    mixture_for: Callable[[int], Mixture],
    error: Callable[[], float] | None = None,
) -> None:
    """Train in rounds, each on its own mixture. Given an `error`, keep the round where it was least."""
    network = policy.network
    optimiser = Optimiser(network, {"": settings.rate}, settings.weight_decay, settings.muon)
    learner = Learner(policy, settings)
    progress = Resumable(stage, part, network, optimiser, TrainState.of(settings.steps, settings.minutes))
    state = progress.state

    while not state.ended:
        began = reported = time.monotonic()
        first = reported_step = state.done
        last = min(first + settings.round_steps, state.steps)
        mixture = mixture_for(first // settings.round_steps)
        network.train()
        seeds = ([seed, step] for step in range(first, last))
        for step, terms in enumerate(learner.gradients(mixture, seeds), start=first):
            terms["gradient"] = optimiser.step(settings.share_of_rate(step, state.steps), settings.clip)
            state.done += 1
            if time.monotonic() - reported > REPORT_PERIOD or state.done == last:
                metrics = finite_metrics(terms, part, state.done)
                pace = (state.done - reported_step) * settings.batch / (time.monotonic() - reported)
                stage.report(part, state.done, state.steps, metrics | {"windows_per_second": pace})
                reported, reported_step = time.monotonic(), state.done
        network.eval()

        if error:
            progress.scores.append(error())
            if np.argmin(progress.scores) == len(progress.scores) - 1:
                progress.keep_as_best()
        state.clock(last - first, time.monotonic() - began)
        progress.save_if_due()
    progress.return_to_best()


@dataclass(frozen=True)
class Shard:
    """The windows of one backward pass."""

    source: Source
    seed: list[int]
    contexts: int
    windows: int  # of each context

    @property
    def torch_seed(self) -> int:
        return int(np.random.default_rng([*self.seed, 1]).integers(2**62))

    def load(self) -> Callable[[], Batch]:
        """Do the part of the draw that needs no device, and return the rest."""
        request = [*self.seed, 2], self.contexts, self.windows
        if isinstance(self.source, RecordedSource):
            return partial(self.source.batch, self.source.load(*request))
        return partial(self.source.draw, *request)


class Learner:
    """The gradient of the supervised loss."""

    def __init__(self, policy: Policy, settings: Fit) -> None:
        self.policy, self.settings = policy, settings
        self.backward = replayed_training(self._backward) if network_is_the_cost(policy) else self._backward

    def gradients(self, mixture: Mixture, seeds: Iterable[list[int]]) -> Iterator[dict[str, Tensor]]:
        """For each seed, add the gradient of this rank's shards of a batch, and yield the last's terms."""
        batches = [self._own_shards(mixture, seed) for seed in seeds]
        # One thread decodes the next shards' recorded frames, while this one learns.
        with closing(map_in_threads(Shard.load, chain(*batches), threads=1)) as loaded:
            for shards in batches:
                terms: dict[str, Tensor] = {}
                for shard, finish in zip(shards, loaded, strict=False):
                    torch.manual_seed(shard.torch_seed)
                    batch = finish()
                    terms = self.backward(observe(self.policy, batch), targets_of(self.policy, batch))
                yield terms

    def add_gradient(self, mixture: Mixture, seed: list[int]) -> dict[str, Tensor]:
        (terms,) = self.gradients(mixture, [seed])
        return terms

    def _own_shards(self, mixture: Mixture, seed: list[int]) -> list[Shard]:
        batch, run = self.settings.batch, self.settings.run
        windows = self.settings.shard or min(easy_shard(self.policy), batch // ranks.world_size())
        most = max(windows // run, 1)  # contexts in a shard
        # Each source gets its share of the contexts; a random offset rounds them fairly.
        shares = np.cumsum([0, *(share for _, share in mixture)])
        borders = np.floor(shares / shares[-1] * (batch // run) + np.random.default_rng(seed).random())
        shards: list[Shard] = []
        for (source, _), contexts in zip(mixture, np.diff(borders).astype(int).tolist(), strict=True):
            for first in range(0, contexts, most):
                shards.append(Shard(source, [*seed, len(shards)], min(most, contexts - first), run))
        return [shards[index] for index in ranks.own(len(shards))]

    def _backward(self, observation: Observation, targets: Targets) -> dict[str, Tensor]:
        settings, network = self.settings, self.policy.network
        frame, slow, motion = observation
        if settings.text_noise:  # so that a word near a known one is read like it
            text = slow.text
            size = settings.text_noise * text.std(dim=-1, keepdim=True) * torch.rand_like(text[:, :1, :1])
            slow = slow._replace(text=text + size * torch.randn_like(text))
        kept = torch.rand_like(motion.history[..., :1]) >= settings.history_dropout
        with self.policy.autocast():
            fused = network(Observation(frame, slow, motion._replace(history=motion.history * kept)))
            terms = supervised_losses(network, fused, targets, settings.weights, settings.every_flow_step)
        (terms["loss"] * len(frame) / settings.batch).backward()
        return {name: term.detach() for name, term in terms.items()}


def easy_shard(policy: Policy) -> int:
    """Windows that the device holds with ease in one backward pass."""
    if policy.device.type == "cpu":
        return policy.backbone.flights_at_once["cpu"]
    gigabytes = torch.cuda.get_device_properties(policy.device).total_memory >> 30
    return 2 ** int(math.log2(gigabytes * policy.backbone.windows_per_gigabyte))
