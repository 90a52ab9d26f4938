"""Flights that search for a named thing, by the expert or by the learner, labelled at every anchor."""

from collections.abc import Sequence

import numpy as np

from xfly_core.geometry import CHUNK, CONTROL_BUDGET, poses_after
from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Simulator
from xfly_training.data.samples import Routes, Samples
from xfly_training.experts.search import looked_round, search_label
from xfly_training.imitation.labelling import disturbance
from xfly_training.rollout.flight_batch import FlightBatch
from xfly_training.rollout.flying import fly

LINGER = 2 * CHUNK  # controls: a flight that has stayed in one place for so long is ended
STAYED = 6.0  # metres


def search_demonstrations(simulator: Simulator, tasks: Sequence[Task], rng: np.random.Generator) -> Samples:
    """The expert's own flights, pushed about like a real vehicle. Each ends at its STOP, or on giving up."""
    routes, disturb = Routes(tasks), disturbance(len(tasks), rng)
    flights = FlightBatch.at(np.array([task.start for task in tasks]), CHUNK)
    rows = np.arange(len(tasks))
    for step in range(0, CONTROL_BUDGET, CHUNK):
        flights.decisions[rows] += 1
        controls, stop = _label(routes, simulator, flights.tracks, rows, np.full(len(rows), step))
        moving = ~stop & controls.any(axis=(1, 2))
        rows, controls = rows[moving], controls[moving]
        if not len(rows):
            break
        here = flights.tracks[rows, step]
        poses = disturb(rows, poses_after(here, controls))
        paths = np.concatenate([here[:, None], poses], axis=1)[..., :3]
        flights.move(rows, poses, simulator.collides(routes.scenes[rows].tolist(), paths))
        rows = rows[~flights.collided[rows]]
    return _samples(routes, simulator, flights)


def search_samples(
    policy: Policy, simulator: Simulator, tasks: Sequence[Task], rng: np.random.Generator, k: int
) -> Samples:
    """The learner's flights, which neither STOP nor giving up ends, so that it learns when to do each."""
    routes = Routes(tasks)

    def lingering(flights: FlightBatch, rows: np.ndarray, depth: int) -> np.ndarray:
        tracks, earlier = flights.tracks[rows, : depth * k + 1], max(depth * k - LINGER, 0)
        moved = np.ptp(tracks[:, earlier:, :3], axis=1).max(axis=1)
        return looked_round(routes.searches.rows(rows), tracks)[:, earlier] & (moved < STAYED)

    seeds, disturb = rng.integers(2**31, size=len(tasks)), disturbance(len(tasks), rng)
    flights = fly(policy, simulator, tasks, seeds, k, lingering, disturb, may_give_up=False)
    return _samples(routes, simulator, flights)


def _samples(routes: Routes, simulator: Simulator, flown: FlightBatch) -> Samples:
    flights, depths = np.nonzero(flown.made)
    steps = flown.k * depths
    return Samples(
        routes, flown.tracks, flights, steps, *_label(routes, simulator, flown.tracks, flights, steps)
    )


def _label(
    routes: Routes, simulator: Simulator, tracks: np.ndarray, flights: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    def collides(rows: np.ndarray, paths: np.ndarray) -> np.ndarray:
        return simulator.collides(routes.scenes[flights[rows]].tolist(), paths)

    looked = looked_round(routes.searches, tracks[:, : steps.max() + 1])[flights, steps]
    return search_label(routes.searches.rows(flights), tracks[flights, steps], looked, collides)
