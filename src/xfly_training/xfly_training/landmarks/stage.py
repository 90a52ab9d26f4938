"""Looks at every landmark from many places, and teaches the finder to tell it from the rest of the site."""

from collections import defaultdict
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import require
from xfly_core.tasks import Task
from xfly_core.validation import Count, Positive
from xfly_policy.backbones.maps import LandmarkMaps
from xfly_policy.backbones.siglip.finder import FRAME, LandmarkFinder
from xfly_policy.backbones.siglip.phrases import Query, name_of
from xfly_policy.language.planner import landmark_of
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Simulator, Views
from xfly_training.data.augmentation import with_sensor_noise
from xfly_training.data.sources import DataSources
from xfly_training.engine.run_dir import RunDir
from xfly_training.landmarks.regression import Cells, fit_corrections
from xfly_training.landmarks.sightings import truth_of, views_of

MOST_LANDMARKS = 100
MOST_CELLS = 150_000  # that are fitted, which bounds the memory
SHOWN_PRIORITY = 3.0  # how much likelier a cell is to be among them, if it shows a landmark
SHOWN, FAINTLY_SHOWN = 0.25, 0.1  # the share of a cell that a landmark must cover, and a small one
SMALL = 10.0  # cells: a landmark that covers fewer counts as if it covered so many


@dataclass(frozen=True)
class Landmarks:
    routes: Count = 10  # to each landmark; each gives seven views
    decay: Positive = 40.0  # holds the corrections near zero


def train_landmarks(policy: Policy, settings: Landmarks, data: DataSources, stage: RunDir, seed: int) -> None:
    backbone = cast(LandmarkMaps, policy.backbone)
    routes = _routes_by_name(data, settings.routes, seed)
    tasks = [task for own in routes.values() for task in own]
    outlines = [cast(np.ndarray, own[0].outline) for own in routes.values()]
    for name in routes:  # what was learned before gives way
        backbone.known_landmarks.pop(name, None)
    queries = [backbone.finder.queries([name]) for name in routes]
    labeller = _Labeller(backbone.finder, data.simulator, queries, outlines)

    parts, random = [], np.random.default_rng(seed)
    for number, task in enumerate(tasks, start=1):
        parts.append(_some_of(labeller.along(task, random), MOST_CELLS // len(tasks)))
        stage.report("landmarks", number, len(tasks), {})
    corrections, loss = fit_corrections(_joined(parts), settings.decay)
    stage.report("landmarks", len(tasks), len(tasks), {"loss": loss})
    backbone.known_landmarks.update(zip(routes, corrections.cpu().numpy(), strict=True))


def _routes_by_name(data: DataSources, count: int, seed: int) -> dict[str, list[Task]]:
    """Up to `count` for each landmark that has an outline."""
    routes: dict[str, list[Task]] = defaultdict(list)
    for task in data.tasks(2 * count * MOST_LANDMARKS, [seed], again=False):
        if task.outline is None:
            continue
        name = name_of(landmark_of(task.instruction))
        routes[name].append(task)
        require(
            np.array_equal(task.outline, cast(np.ndarray, routes[name][0].outline)),
            f"two landmarks are both read as {name!r}; give each a phrase of its own",
        )
    require(routes, "these tasks have no outlines to learn from: make them with --landmarks")
    require(
        len(routes) <= MOST_LANDMARKS,
        f"the tasks name {len(routes)} landmarks, and a run learns {MOST_LANDMARKS} at most; "
        "teach the rest in further runs, each with --init",
    )
    return {name: own[:count] for name, own in routes.items()}


@dataclass(frozen=True)
class _Labeller:
    finder: LandmarkFinder
    simulator: Simulator
    queries: list[Query]  # one for each landmark
    outlines: list[np.ndarray]

    @torch.no_grad()
    def along(self, task: Task, random: np.random.Generator) -> Cells:
        """Every cell of a route's views, but for those of the sky."""
        parts = []
        for pose, camera in views_of(task, random):
            light = random.integers(2**31, size=1)
            drawn = self.simulator.render(Views.through([camera], [task.scene], pose[None], light, FRAME[:2]))
            seen = self.finder.survey(with_sensor_noise(torch.as_tensor(drawn.rgb)))
            ranks = torch.cat([self.finder.rank(seen, query) for query in self.queries])
            truth = truth_of(torch.as_tensor(drawn.depth)[0].cpu().numpy(), pose, camera, self.outlines)
            coverage = torch.from_numpy(truth.coverage).to(ranks.device).flatten(1).T
            cells = Cells(seen.cells[0].float(), ranks.T.float(), *_labels(coverage))
            parts.append(_rows(cells, seen.sky[0] < 0.5))
        return _joined(parts)


def _labels(coverage: Tensor) -> tuple[Tensor, Tensor]:
    """From one frame's (cells, K) shares: which cells show each landmark, and how much each label counts.

    A landmark is chosen from afar, where it is small. Its edge counts too, or the policy would stop short.
    """
    area = coverage.sum(dim=0)
    shown = coverage >= torch.where(area < SMALL / 2, FAINTLY_SHOWN, SHOWN)
    return shown, torch.where(shown, (SMALL / area).clamp(1, SMALL), (coverage == 0).float())


def _some_of(cells: Cells, count: int) -> Cells:
    """About so many, each counting also for those like it that are left out."""
    priority = (SHOWN_PRIORITY * cells.shown * cells.importance).amax(dim=1).clamp(min=1)
    chance = (count * priority / priority.sum()).clamp(max=1)
    weighted = cells._replace(importance=cells.importance / chance[:, None])
    return _rows(weighted, torch.rand_like(chance) < chance)


def _rows(cells: Cells, rows: Tensor) -> Cells:
    return Cells(*(field[rows] for field in cells))


def _joined(parts: list[Cells]) -> Cells:
    return Cells(*map(torch.cat, zip(*parts, strict=True)))
