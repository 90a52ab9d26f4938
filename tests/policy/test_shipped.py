"""The checkpoint in the package, with its real encoders, in cities that it was not trained on."""

from dataclasses import replace

import numpy as np
import pytest

from xfly_policy.checkpoint import BUNDLED
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import landmark_pairs, make_tasks
from xfly_training.metrics import score
from xfly_training.rollout.flying import fly


@pytest.fixture(scope="module")
def arrivals():
    policy, city = Policy.load(), EmbeddedSimulator()

    def stopped(flights, rows, depth):
        return np.prod(1 - flights.stop_probability[rows], axis=1) <= 0.5

    def count(tasks):
        flights = fly(policy, city, tasks, np.zeros(len(tasks), int), finished=stopped)
        return sum(score(flights.flight(row), task)["sr_deployed"] for row, task in enumerate(tasks))

    return count


def test_it_fits_in_12_mib():
    assert sum(path.stat().st_size for path in BUNDLED["shipped"].iterdir()) <= 12 * 2**20


def test_it_stops_at_the_goal_but_not_with_another_tasks_instruction(arrivals):
    tasks = make_tasks("val", 5, 3)
    swapped = [replace(task, instruction=tasks[row - 1].instruction) for row, task in enumerate(tasks)]
    assert arrivals(tasks) >= 4
    assert arrivals(swapped) <= 1


def test_the_landmarks_words_alone_choose_between_two_buildings(arrivals):
    assert arrivals([task for pair in landmark_pairs("val", 3, 3) for task in pair]) >= 5  # a guess gets 3
