"""The grounding benchmark withholds what it claims to."""

import runpy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from training.evaluation.steady import steady_policy
from training.grpo.toys import Corridor, task_ahead
from xfly_training.evaluation import evaluate

grounding = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/grounding.py")))


def test_each_flight_is_shown_the_other_route_step_by_step_and_hits_its_own_walls():
    class Watched(Corridor):
        def render(self, views):
            shown.extend(zip(views.scenes, views.poses[:, 0].round().tolist(), strict=True))
            return super().render(views)

    shown, tasks = [], [task_ahead(300, "a"), task_ahead(60, "b", y=900.0)]
    world = grounding.OtherFrames(Watched(wall=-30), tasks, tasks[::-1])
    flights = evaluate(steady_policy([3, -1, 0, 0]), world, tasks)
    assert [flight.collided for flight in flights] == [True, False]
    assert [x for scene, x in shown if scene == "b"] == [0, 24, 48, 60]
    assert [x for scene, x in shown if scene == "a"] == np.minimum(24 * np.arange(16), 300).tolist()


def test_a_pair_counts_only_if_both_flights_say_stop_at_their_own_goal():
    near, far = task_ahead(24), replace(task_ahead(384), name="corridor/far")
    pairs = [(near, near), (near, far)]
    stopping = grounding.measure_pairs(steady_policy(stop_logit=30), Corridor(), pairs)
    assert stopping == {"count": 2, "both": 50, "each": 75}
    assert (
        grounding.measure_pairs(steady_policy(), Corridor(), [(far, far)])["each"] == 0
    )  # it only ends there
