"""First-stop metrics, on flights along the x axis toward a goal at 100 m."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from xfly_core.stopping import first_stop
from xfly_core.tasks import Task
from xfly_training.metrics import OUTCOMES, score, summarise
from xfly_training.rollout.flight import Flight


def task_to(goal):
    return Task("line/0", "Fly.", np.array([[0, 0, 0, 0], [*goal, 0]], float))


GOAL = task_to([100, 0, 0])


def along(xs, stops, anchors=None, **end):
    """A decision at each of the first poses, unless `anchors` says at which."""
    track = np.array(xs, float)[:, None] * [1, 0, 0, 0]
    return Flight(track, np.array(anchors or range(len(stops)), int), np.array(stops, float), **end)


def expect(flight, **known):
    scores = score(flight, GOAL)
    known = dict.fromkeys(OUTCOMES, 0) | known
    assert {name: scores[name] for name in known} == pytest.approx(known)


def test_the_chance_of_first_stopping():
    assert first_stop(np.array([0, 0.2, 0.5, 0.25])) == pytest.approx([0, 0.2, 0.4, 0.1, 0.3])
    assert first_stop(np.array([[0, 1, 0.5], [0, 0, 0]])).tolist() == [[0, 1, 0, 0], [0, 0, 0, 1]]


def test_a_flight_through_the_region_and_out_again():
    # It ends at 50, 90, 110, 140 or 200 m, with the chances 0.2, 0.4, 0.1, 0.15 and 0.15.
    expect(
        along([0, 50, 90, 110, 140, 200], [0, 0.2, 0.5, 0.25, 0.5]),
        sr=0.5,
        osr=0.8,
        spl=0.4 + 0.1 * 100 / 110,
        ne=0.2 * 50 + 0.4 * 10 + 0.1 * 10 + 0.15 * 40 + 0.15 * 100,
        sr_deployed=1,
        anchor_reach=1,
        dense_reach=1,
        success_stop=0.5,
        early=0.2,
        late=0.15,
        no_stop=0.15,
    )


def test_ending_inside_without_stop_is_a_success():
    expect(along([0, 50, 95], [0, 0.25]), sr=0.75, success_no_stop=0.75, navigation=0.25, sr_deployed=1)


def test_a_flight_that_never_arrives_fails_by_navigation_whenever_it_stops():
    expect(along([0, 30, 60], [0, 0.5]), sr=0, osr=0, spl=0, ne=55, dense_reach=0, navigation=1)


def test_a_waypoint_inside_counts_for_osr_and_dense_reach_but_is_no_anchor():
    flight = along([0, 70, 100, 130, 160], [0, 0.25, 1], anchors=[0, 1, 3])
    expect(flight, sr=0, osr=0.75, dense_reach=1, anchor_reach=0, navigation=1)


def test_a_stop_between_two_visits_is_late():
    expect(along([0, 90, 150, 100, 100], [0, 0, 0.5, 1]), sr=0.5, spl=0.25, success_stop=0.5, late=0.5)


def test_a_collision_fails_even_inside_but_a_stop_before_it_keeps_its_score():
    flight = along([0, 90, 95], [0, 0.25], collided=True)
    expect(flight, sr=0.25, osr=1, collision_rate=0.75, sr_deployed=0, success_stop=0.25, no_stop=0.75)


def test_a_failed_render_fails_likewise_and_is_no_collision():
    expect(along([0, 90, 95], [0, 0.25], failed=True), collision_rate=0, success_stop=0.25, no_stop=0.75)


def test_a_route_that_fails_before_any_decision_scores_zero_even_inside():
    expect(along([90], [], failed=True), sr=0, osr=0, spl=0, ne=10, sr_deployed=0, navigation=1)


@pytest.mark.parametrize(("early", "deployed"), [(0.29, 1), (0.3, 0)])
def test_the_deployed_rule_stops_once_the_chances_add_up_to_a_half(early, deployed):
    flight = along([0, 30, 60, 90, 120], [0, early, early, 1])  # 1 - 0.71^2 is 0.496, and 1 - 0.7^2 is 0.51
    assert score(flight, GOAL)["sr_deployed"] == deployed


@pytest.mark.parametrize(
    ("goal", "radius", "sr"), [([100, 0, 17], 20, 1), ([100, 0, 18], 20, 0), ([100, 0, 0], 9, 0)]
)
def test_the_region_is_a_ball(goal, radius, sr):
    assert score(along([0, 90], [0, 1]), task_to(goal), radius)["sr"] == sr


def test_spl_never_exceeds_success_and_is_defined_at_the_goal_itself():
    expect(along([0, 85], [0, 1]), spl=1, success_stop=1)
    expect(along([100], [1]), spl=1, ne=0, success_stop=1)


@pytest.mark.parametrize("seed", range(20))
def test_the_expectations_equal_a_sum_over_every_way_that_the_coins_can_fall(seed):
    rng = np.random.default_rng(seed)
    xs, stops, collided = [0, *rng.uniform(50, 150, 10)], [0, *rng.random(4)], seed % 3 == 0
    totals = np.zeros(4)
    for coins in itertools.product([False, True], repeat=5):
        chance = np.prod([p if coin else 1 - p for p, coin in zip(stops, coins, strict=True)])
        flown = xs[: 2 * coins.index(True) + 1] if any(coins) else xs
        success = abs(flown[-1] - 100) < 20 and (any(coins) or not collided)
        spl = success * 100 / max(100, sum(abs(b - a) for a, b in itertools.pairwise(flown)))
        totals += chance * np.array(
            [success, any(abs(x - 100) < 20 for x in flown), spl, abs(flown[-1] - 100)]
        )
    scores = score(along(xs, stops, [0, 2, 4, 6, 8], collided=collided), GOAL)
    assert [scores[name] for name in ("sr", "osr", "spl", "ne")] == pytest.approx(totals)
    assert sum(scores[name] for name in OUTCOMES) == pytest.approx(1)


def test_the_summary_is_in_percent_over_episodes_with_failures_kept():
    route = np.array([[0, 0, 0, 0], [*GOAL.goal, 0]])
    tasks = [Task(name, "Fly", route) for name in ("b/1", "a/1", "b/2", "b/3")]
    arrives = along([0, 100], [0, 1])
    summary = summarise(tasks, [arrives, along([0, 40], [0, 1]), along([0], [], failed=True), arrives])
    assert [summary[name] for name in ("episodes", "failed", "sr", "ne")] == [4, 1, 50, 40]
    assert summary["outcomes"] == dict.fromkeys(OUTCOMES, 0) | {"success_stop": 50, "navigation": 50}
    scenes = {scene: (row["episodes"], round(row["sr"], 1)) for scene, row in summary["per_scene"].items()}
    assert scenes == {"a": (1, 0), "b": (3, 66.7)}


SHED = replace(GOAL, outline=np.array([[90.0, -5], [150, -5], [150, 5], [90, 5]]))
NOTHING = replace(GOAL, absent=True)


def test_over_a_landmark_only_a_stop_succeeds_however_high():
    stopped = along([0, 160], [0, 1])
    stopped.track[:, 2] = 60
    assert score(stopped, SHED)["sr"] == 1
    assert score(along([0, 100], [0, 0]), SHED)["sr"] == 0


def test_absent_things_are_counted_apart_and_giving_up_is_no_arrival():
    flights = [
        (SHED, along([0, 100], [0, 1])),
        (SHED, along([0, 50], [0, 1])),
        (SHED, along([0, 100], [0, 0], gave_up=True)),
        (SHED, along([0, 50, 60], [0, 0.9, 0], gave_up=True)),  # the STOP came first
        (NOTHING, along([0, 100], [0, 1])),
        (NOTHING, along([0, 90], [0, 0], gave_up=True)),
        (NOTHING, along([0, 110], [0, 0], gave_up=True)),
        (NOTHING, along([0, 110], [0, 0])),
    ]
    summary = summarise(*zip(*flights, strict=True))
    assert [summary[name] for name in ("episodes", "sr_deployed", "false_arrival", "gave_up")] == [
        4,
        25,
        50,
        25,
    ]
    assert summary["absent"] == {
        "episodes": 4,
        "false_arrival": 25,
        "gave_up": 50,
        "gave_up_soon": 25,
        "collision_rate": 0,
    }
