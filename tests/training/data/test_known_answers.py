"""Our metrics on OpenFly's real routes, against figures that others have published or can recompute."""

import json
from pathlib import Path

import numpy as np
import pytest

from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_training.metrics import summarise
from xfly_training.rollout.baselines import still
from xfly_training.rollout.flight import Flight

OPENFLY = Path(__file__).parents[4] / "shared/data/openfly"
pytestmark = pytest.mark.skipif(not OPENFLY.exists(), reason="OpenFly's routes are not in ../shared")


def test_stopping_at_the_start():
    tasks = read_tasks(OPENFLY / "eval_test.json")
    scores = summarise(tasks, still(tasks))
    assert (scores["episodes"], round(scores["ne"], 2), round(scores["sr"], 2)) == (240, 74.24, 10.83)
    for scene, known in {"env_airsim_16": (90.2, 10.0), "env_airsim_26": (96.0, 3.3)}.items():
        assert tuple(round(scores["per_scene"][scene][name], 1) for name in ("ne", "sr")) == known


def test_the_flights_of_openflys_own_agent():
    tasks, flights = [], []
    for rollout in json.loads((OPENFLY / "agent_rollouts.json").read_text()):
        start, goal = [*rollout["start"], 0], [*rollout["goal"], 0]
        tasks.append(Task(rollout["image_path"], "", np.array([start, goal])))
        track = np.array([start, *rollout["poses"]])
        flights.append(Flight(track, np.array([len(track) - 1]), np.array([1.0])))
    scores = summarise(tasks, flights)
    assert round(scores["ne"], 4) == 76.4566
    assert [round(scores[name], 2) for name in ("sr", "osr", "spl")] == [16.67, 56.67, 13.22]
