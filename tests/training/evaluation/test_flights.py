"""Rollouts, the baselines, and an evaluation's journal."""

from dataclasses import asdict, replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from training.evaluation.steady import AHEAD, RIGHT, route, steady_policy
from training.grpo.toys import Corridor, task_ahead, toy_policy
from xfly_core.camera import Camera
from xfly_core.tasks import Leg, Task
from xfly_sim_bridge.simulator import Frames
from xfly_training.evaluation import evaluate
from xfly_training.metrics import summarise
from xfly_training.rollout import baselines
from xfly_training.rollout.flight import route_seeds
from xfly_training.rollout.flying import fly

TASKS = [task_ahead(metres, y=float(metres % 7)) for metres in (48, 66, 81, 99, 120)]


def assert_same(flights, others):
    for flight, other in zip(flights, others, strict=True):
        for name, value in asdict(flight).items():
            assert_allclose(value, getattr(other, name), atol=1e-3, err_msg=name)


@pytest.mark.parametrize("k", [1, 3, 8])
def test_a_rollout_ignores_stop_and_flies_exactly_the_budget(k):
    flight = fly(steady_policy(stop_logit=np.log(3)), Corridor(), TASKS[:1], np.array([0]), k).flight(0)
    assert_allclose(flight.track, route([AHEAD] * 128, TASKS[0].start), atol=1e-3)
    assert flight.anchors.tolist() == list(range(0, 128, k))
    assert flight.stop_probability == pytest.approx([0] + [0.75] * (len(flight.anchors) - 1))


def test_a_collision_or_a_failed_frame_ends_only_its_own_flight():
    world = Corridor(wall=-10.5, blind=lambda views: (views.poses[:, 0] > 40) & (views.poses[:, 1] > 400))
    tasks = [task_ahead(900, y=y) for y in (0.0, 500.0, 200.0)]
    flights = evaluate(steady_policy([3, -1, 0, 0]), world, tasks)
    ends = [
        (len(flight.track) - 1, len(flight.anchors), flight.collided, flight.failed) for flight in flights
    ]
    assert ends == [(10, 2, True, False), (16, 2, False, True), (128, 16, False, False)]


@pytest.mark.parametrize("broken", [{"control": [np.inf, 0, 0, 0]}, {"stop_logit": np.nan}])
def test_output_that_is_not_finite_fails_the_flight_and_spoils_no_metric(broken):
    summary = summarise(TASKS[:1], evaluate(steady_policy(**broken), Corridor(), TASKS[:1]))
    assert [summary[name] for name in ("failed", "sr", "ne")] == [1, 0, 48]


def test_the_policy_is_told_nothing_of_the_route_its_legs_or_the_map():
    class Telling(Corridor):
        def render(self, views):
            frames = super().render(views)
            return Frames(frames.rgb, frames.failed, depth=object(), building=object())

    policy, seeds = toy_policy(keyframes=True), np.arange(len(TASKS))
    leg = Leg("left", "up", "red tower", 3)
    others = [
        Task("else/where", task.instruction, route([RIGHT, AHEAD], task.start), (leg,)) for task in TASKS
    ]
    one, other = fly(policy, Corridor(), TASKS, seeds), fly(policy, Telling(), others, seeds)
    assert np.array_equal(one.tracks, other.tracks)
    assert np.array_equal(one.stop_logit, other.stop_logit)


def test_a_routes_flight_depends_on_the_seed_and_not_on_its_batch():
    policy = toy_policy()
    tasks = [*TASKS, replace(task_ahead(75), camera=Camera(fov=70))]
    flights = evaluate(policy, Corridor(), tasks)
    assert_same(evaluate(policy, Corridor(), tasks[::-1], batch=2)[::-1], flights)
    assert np.abs(evaluate(policy, Corridor(), tasks[:1], seed=1)[0].track - flights[0].track).max() > 0.1


def test_ending_settled_flights_early_changes_no_score():
    policy, tasks = steady_policy(stop_logit=2.0), [*TASKS, task_ahead(48, y=40.0), task_ahead(300)]
    short, whole = evaluate(policy, Corridor(), tasks), fly(policy, Corridor(), tasks, route_seeds(tasks, 0))
    assert len(short[0].anchors) < 16
    scores, exact = (
        summarise(tasks, short),
        summarise(tasks, [whole.flight(row) for row in range(len(tasks))]),
    )
    for name in "sr", "osr", "spl", "ne", "sr_deployed", "anchor_reach", "dense_reach", "outcomes":
        assert scores[name] == pytest.approx(exact[name], abs=0.01)


@pytest.mark.parametrize(("cut", "kept"), [(0, 4), (1, 3), (500, 3)])
def test_an_interrupted_evaluation_goes_on_from_its_journal(tmp_path, cut, kept):
    def interrupt(done):
        if done == 4:
            raise KeyboardInterrupt

    policy, journal, heard = toy_policy(), tmp_path / "journal.jsonl", []
    with pytest.raises(KeyboardInterrupt):
        evaluate(policy, Corridor(), TASKS, batch=2, journal=journal, report=interrupt)
    journal.write_bytes(journal.read_bytes()[: -cut or None])
    resumed = evaluate(policy, Corridor(), TASKS, batch=2, journal=journal, report=heard.append)
    assert heard == [kept, 5]
    assert_same(resumed, evaluate(policy, Corridor(), TASKS))
    assert_same(evaluate(policy, None, TASKS, journal=journal), resumed)


def test_a_rerun_flies_only_the_flights_that_failed(tmp_path):
    policy, journal, world = steady_policy(), tmp_path / "journal.jsonl", Corridor()
    flaky = Corridor(blind=lambda views: views.poses[:, 1] == TASKS[1].start[1])
    assert summarise(TASKS, evaluate(policy, flaky, TASKS, journal=journal))["failed"] == 1
    assert summarise(TASKS, evaluate(policy, world, TASKS, journal=journal))["failed"] == 0
    assert world.frames == 16


def test_still_stops_where_it_starts():
    tasks = [task_ahead(18), task_ahead(60)]
    summary = summarise(tasks, baselines.still(tasks))
    assert [summary[name] for name in ("sr", "spl", "sr_deployed", "ne")] == [50, 50, 50, 39]


def test_the_expert_is_held_to_collisions_too():
    tasks = [task_ahead(60), Task("corridor/turn", "Fly", route([RIGHT] * 3 + [AHEAD] * 10))]
    summary = summarise(tasks, baselines.expert(tasks, Corridor(wall=-28)))
    assert [summary[name] for name in ("sr", "osr", "collision_rate", "ne")] == pytest.approx(
        [50, 100, 50, 1.5]
    )


def test_straight_flies_the_one_distance_that_scores_best():
    tasks = [task_ahead(metres) for metres in (30, 150, 165, 186, 300)]
    flights = baselines.straight(tasks, Corridor())
    assert [flight.track[-1, 0] for flight in flights] == [168] * 5
    assert summarise(tasks, flights)["sr"] == 60
