"""Labelled points on flown tracks. They hold no frames: a simulator draws those anew each time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from xfly_core.geometry import CHUNK, controls_between
from xfly_core.tasks import Task
from xfly_training.experts.route_following import LegProgress, follow, split_legs
from xfly_training.experts.search import Searches

POINTS = ("flights", "steps", "controls", "stop")  # the fields of `Samples` with a row for each point


@dataclass(frozen=True)
class Routes:
    """F tasks, with their routes as arrays."""

    tasks: Sequence[Task]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(task.poses) - 1 for task in self.tasks])

    @cached_property
    def poses(self) -> np.ndarray:
        """(F, T, 4); the last pose repeats."""
        steps = np.minimum(np.arange(self.lengths.max() + 1), self.lengths[:, None])
        firsts = np.cumsum(self.lengths + 1) - self.lengths - 1
        return np.concatenate([task.poses for task in self.tasks]).astype(float)[firsts[:, None] + steps]

    @cached_property
    def scenes(self) -> np.ndarray:
        return np.array([task.scene for task in self.tasks], dtype=object)

    @cached_property
    def legs(self) -> tuple[np.ndarray, np.ndarray]:
        return split_legs(self.poses)

    @cached_property
    def buildings(self) -> np.ndarray:
        """(F, L): each leg's landmark, or -1."""
        buildings = np.full(self.legs[0].shape[:2], -1)
        for row, task in zip(buildings, self.tasks, strict=True):
            row[: len(task.legs)] = [leg.building for leg in task.legs[: len(row)]]
        return buildings

    @cached_property
    def searches(self) -> Searches:
        return Searches.of(self.tasks)

    def progress(self, tracks: np.ndarray, flights: np.ndarray, steps: np.ndarray) -> LegProgress:
        return follow(*self.legs, tracks, flights, steps)


@dataclass(frozen=True)
class Samples:
    """N points, in the order of flight and step."""

    routes: Routes
    tracks: np.ndarray  # (F, T, 4): what was flown
    flights: np.ndarray  # (N,)
    steps: np.ndarray  # (N,)
    controls: np.ndarray  # (N, 8, 4)
    stop: np.ndarray  # (N,) bool


def expert_chunks(routes: np.ndarray, flights: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The (N, 8, 4) controls after N points of (F, T, 4) routes. Past the end they hold the last pose."""
    controls = np.pad(controls_between(routes).astype(np.float32), [(0, 0), (0, CHUNK), (0, 0)])
    return controls[flights[:, None], steps[:, None] + np.arange(CHUNK)]


def expert_samples(tasks: Sequence[Task]) -> Samples:
    """Every step of the expert's own routes. STOP is positive only at the last."""
    routes = Routes(tasks)
    flights, steps = np.nonzero(np.arange(routes.poses.shape[1]) <= routes.lengths[:, None])
    controls = expert_chunks(routes.poses, flights, steps)
    return Samples(routes, routes.poses, flights, steps, controls, steps == routes.lengths[flights])
