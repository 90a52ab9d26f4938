"""Flies every task once. With a journal, an interrupted evaluation goes on where it stopped."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from xfly_core.geometry import CHUNK, SUCCESS_RADIUS
from xfly_core.goals import Goals
from xfly_core.tasks import Task
from xfly_policy.base_policy import BasePolicy
from xfly_sim_bridge.simulator import Simulator
from xfly_training.rollout.flight import Flight, route_seeds
from xfly_training.rollout.flight_batch import FlightBatch
from xfly_training.rollout.flying import fly
from xfly_training.rollout.journal import append_flights, read_flights

NEGLIGIBLE = 1e-4  # a flight that has arrived, and would still be flying with less chance than this, is ended


def evaluate(
    policy: BasePolicy,
    simulator: Simulator,
    tasks: Sequence[Task],
    k: int = CHUNK,
    seed: int = 0,
    radius: float = SUCCESS_RADIUS,
    batch: int | None = None,
    journal: Path | None = None,
    report: Callable[[int], None] = lambda done: None,
) -> list[Flight]:
    """The policy's flight of each task, for `metrics.summarise`. `report` hears how many are done."""
    flown = read_flights(journal) if journal and journal.exists() else {}
    report(len(flown))
    by_lens = defaultdict(list)
    for index, task in enumerate(tasks):
        if index not in flown:
            cropped_as = () if policy.searches else (task.camera.aspect, task.camera.fov)
            by_lens[cropped_as].append(index)
    batch = batch or policy.flights_at_once
    for indices in by_lens.values():
        for first in range(0, len(indices), batch):
            part = indices[first : first + batch]
            flights = _fly_until_settled(policy, simulator, [tasks[index] for index in part], k, seed, radius)
            new = {index: flights.flight(row) for row, index in enumerate(part)}
            if journal:
                append_flights(journal, {index: flight for index, flight in new.items() if not flight.failed})
            flown |= new
            report(len(flown))
    return [flown[index] for index in range(len(tasks))]


def _fly_until_settled(
    policy: BasePolicy, simulator: Simulator, tasks: list[Task], k: int, seed: int, radius: float
) -> FlightBatch:
    goals = Goals.of(tasks)
    # Past an early STOP, a route is flown on to tell whether it would have arrived. A search would hover.
    arrived = np.full(len(tasks), policy.searches)

    def settled(flights: FlightBatch, rows: np.ndarray, depth: int) -> np.ndarray:
        arrived[rows] |= goals[rows].distance(flights.tracks[rows, depth * k]) < radius
        return arrived[rows] & (np.prod(1 - flights.stop_probability[rows], axis=1) < NEGLIGIBLE)

    return fly(policy, simulator, tasks, route_seeds(tasks, seed), k, settled)
