"""Stage 2: DAgger. Fly the learner, label where it went, and train on that."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
import torch
from annotated_types import Le

from xfly_core.errors import require
from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.goals import Goals
from xfly_core.validation import Count
from xfly_policy.policy import Policy
from xfly_training.data.batches import Mixture, Source, predict
from xfly_training.data.mapped import MappedSource
from xfly_training.data.samples import POINTS, Routes, Samples, expert_samples
from xfly_training.data.simulated import SimulatedSource
from xfly_training.data.sources import DataSources
from xfly_training.engine import ranks
from xfly_training.engine.run_dir import RunDir
from xfly_training.imitation.labelling import pursuit_samples, recovery_samples
from xfly_training.imitation.losses import LossWeights
from xfly_training.imitation.searching import search_samples
from xfly_training.imitation.trainer import Fit, fit

LABELLERS = {"recovery": recovery_samples, "pursuit": pursuit_samples, "search": search_samples}


@dataclass(frozen=True)
class Dagger:
    """The defaults are the paper's."""

    labels: Literal["recovery", "pursuit", "search"] = "recovery"
    routes: Count = 8192  # flown in a round
    shard: Count | None = None  # routes flown at once; None: what the device holds with ease
    k: Annotated[Count, Le(CHUNK)] = CHUNK
    # With recovery labels, each round trains anew on all that was collected; the others run one `fit`.
    rounds: Count = 3
    epochs: Count = 3
    validation_windows: Count = 1024
    fit: Fit = Fit(rate=3e-5, warm_up=50, weights=LossWeights(action=0))  # noqa: RUF009 (frozen)

    def __post_init__(self) -> None:
        length = self.fit.steps or self.fit.minutes
        require(
            self.labels == "recovery" or length,
            f"{self.labels} labels need dagger.fit.steps or dagger.fit.minutes",
        )


def train_dagger(policy: Policy, settings: Dagger, data: DataSources, stage: RunDir, seed: int) -> None:
    require(
        (settings.labels == "search") == policy.backbone.searches,
        f"dagger.labels={settings.labels} does not suit this policy: `search` is for the `open` preset alone",
    )
    if settings.labels == "recovery":
        _train_in_rounds(policy, settings, data, stage, seed)
        return

    def newest_flights(number: int) -> Mixture:
        routes = draw_routes(data, settings, [seed, number])
        samples = _collect(policy, settings, data, routes, [seed, number])
        if policy.backbone.searches:
            return [(MappedSource(samples, data.simulator, policy, [seed, number]), 1.0)]
        return [(SimulatedSource(samples, data.simulator, policy), 1.0)]

    fit(policy, settings.fit, stage, "dagger", seed, newest_flights)


def _train_in_rounds(policy: Policy, settings: Dagger, data: DataSources, stage: RunDir, seed: int) -> None:
    """The paper's. On a rerun, a finished round only loads its flights and its best weights."""
    validation = SimulatedSource(
        expert_samples(data.held_out(settings.validation_windows)),
        data.simulator,
        policy,
        varied=False,
    )
    recovery: list[tuple[Source, float]] = []
    for number in range(settings.rounds):
        part, own_seed = f"round_{number + 1}", seed * settings.rounds + number
        routes = draw_routes(data, settings, [own_seed])
        if saved := stage.load(f"{part}_flights"):
            samples = Samples(routes, **{name: array.numpy() for name, array in saved[0]["samples"].items()})
        else:
            samples = _collect(policy, settings, data, routes, [own_seed])
            arrays = {name: torch.from_numpy(getattr(samples, name)) for name in ("tracks", *POINTS)}
            stage.save(f"{part}_flights", {"samples": arrays}, {})
        recovery.append((SimulatedSource(samples, data.simulator, policy), len(samples.steps)))

        windows = sum(count for _, count in recovery)
        expert = data.demonstrations(policy, settings.routes, [own_seed, 1])
        per_share = windows / sum(share for _, share in expert)  # so that the two are mixed 1:1
        mixture = [*recovery, *((source, share * per_share) for source, share in expert)]
        steps = settings.fit.steps or settings.epochs * max(round(2 * windows / settings.fit.batch), 1)
        fit(
            policy,
            replace(settings.fit, steps=steps, round_steps=max(steps // settings.epochs, 1)),
            stage,
            part,
            own_seed,
            lambda _, mixture=mixture: mixture,  # type: ignore[misc]
            lambda: speed_error(policy, validation, settings.validation_windows),
        )


def draw_routes(data: DataSources, settings: Dagger, seed: list[int]) -> Routes:
    drawn = data.tasks(settings.routes, [2, *seed])
    to_goal = Goals.of(drawn).distance(np.array([task.start for task in drawn]))
    tasks = [task for task, metres in zip(drawn, to_goal, strict=True) if metres >= SUCCESS_RADIUS]
    require(
        tasks, f"every route starts within {SUCCESS_RADIUS:g} m of its goal, so there is nothing to recover"
    )
    return Routes(tasks)


def _collect(policy: Policy, settings: Dagger, data: DataSources, routes: Routes, seed: list[int]) -> Samples:
    label = LABELLERS[settings.labels]
    size = settings.shard or min(policy.flights_at_once, math.ceil(len(routes.tasks) / ranks.world_size()))
    shards = [routes.tasks[first : first + size] for first in range(0, len(routes.tasks), size)]
    own = {}
    for index in ranks.own(len(shards)):
        flown = label(
            policy, data.simulator, shards[index], np.random.default_rng([*seed, index, 3]), settings.k
        )
        own[index] = replace(flown, routes=routes, flights=flown.flights + index * size)
    by_shard = {index: part for some in ranks.gather(own) for index, part in some.items()}
    parts = [by_shard[index] for index in sorted(by_shard)]
    arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("tracks", *POINTS))
    samples = Samples(routes, *arrays)
    require(len(samples.steps), "no flight of this round got a frame; is the simulator running?")
    return samples


def speed_error(policy: Policy, source: Source, windows: int) -> float:
    """The mean error in step length, in metres, on the same windows and noise each time."""
    size = min(policy.flights_at_once, windows, 256)
    errors = []
    for index in range(math.ceil(windows / size)):
        drawn = source.draw([index], size, 1)
        noise = np.random.default_rng(index).standard_normal(drawn.controls.shape)
        controls = predict(policy, drawn, noise)[0]
        steps = np.linalg.norm([controls[..., :3], drawn.controls[..., :3]], axis=-1)
        errors.append(np.abs(steps[0] - steps[1]).mean())
    return ranks.gather(float(np.mean(errors)))[0]
