"""Flights that need no policy. A score means little without them beside it."""

from collections.abc import Sequence

import numpy as np

from xfly_core.geometry import CONTROL_BUDGET, MAX_STEP, SUCCESS_RADIUS, poses_after
from xfly_core.goals import Goals
from xfly_core.tasks import Task
from xfly_sim_bridge.simulator import Frames, Simulator, Views
from xfly_training.rollout.flight import Flight


class OpenAir:
    """In place of a simulator that checks no collisions, where no frames are needed."""

    def render(self, views: Views) -> Frames:
        raise NotImplementedError

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        return np.zeros((len(paths), paths.shape[1] - 1), bool)

    def close(self) -> None:
        """Nothing is held."""


def still(tasks: Sequence[Task]) -> list[Flight]:
    return [_stopping_at_end(task.poses[:1]) for task in tasks]


def expert(tasks: Sequence[Task], simulator: Simulator) -> list[Flight]:
    return [
        _flown(task.poses, simulator.collides([task.scene], task.poses[None, :, :3])[0]) for task in tasks
    ]


def straight(tasks: Sequence[Task], simulator: Simulator, radius: float = SUCCESS_RADIUS) -> list[Flight]:
    """Straight ahead, for the one distance that scores best on these very tasks."""
    starts = np.array([task.start for task in tasks])
    controls = np.tile([MAX_STEP, 0, 0, 0], (len(tasks), CONTROL_BUDGET, 1))
    tracks = np.concatenate([starts[:, None], poses_after(starts, controls)], axis=1)
    hits = simulator.collides([task.scene for task in tasks], tracks[..., :3])
    successes = (Goals.of(tasks).distance(tracks[:, 1:]) < radius) & (hits.cumsum(axis=1) == 0)
    steps = successes.sum(axis=0).argmax() + 1
    return [_flown(track[: steps + 1], hit[:steps]) for track, hit in zip(tracks, hits, strict=True)]


def checked(tasks: Sequence[Task], flights: Sequence[Flight], simulator: Simulator) -> list[Flight]:
    """Flights that were flown elsewhere, each cut short at its first collision here."""
    results = []
    for task, flight in zip(tasks, flights, strict=True):
        hits = simulator.collides([task.scene], flight.track[None, :, :3])[0]
        results.append(_flown(flight.track, hits) if hits.any() else flight)
    return results


def _flown(track: np.ndarray, hits: np.ndarray) -> Flight:
    if hits.any():
        return Flight(track[: hits.argmax() + 1], np.array([0]), np.array([0.0]), collided=True)
    return _stopping_at_end(track)


def _stopping_at_end(track: np.ndarray) -> Flight:
    return Flight(track, np.array([len(track) - 1]), np.array([1.0]))
