"""Episodes worked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest

from training.grpo.toys import FORWARD, flown, goals_ahead
from xfly_training.grpo.rewards import returns_to_go, rewards_of
from xfly_training.grpo.settings import Reward

HOVER = (0, 0, 0, 0)
NOTHING = Reward(progress=0, direction=0, velocity_change=0, yaw_rate_change=0)


def rewards(controls, goal, settings=None, collided=False, invalid=(), stop=False):
    """With `stop`, the flight ends by one, at the anchor after these controls."""
    stopped, marks = np.arange(16) == (len(controls) // 8 if stop else -1), np.isin(np.arange(16), invalid)
    flights = flown(controls, collided=collided)
    return rewards_of(flights, goals_ahead(goal), stopped[None], marks[None], settings or Reward())


def test_stopping_early_on_time_and_late():
    # Anchors are 24 m apart, so they are 60, 36, 12, 12 and 36 m from this goal.
    outcomes = [rewards([FORWARD] * 8 * depth, 60, stop=True).outcome[0] for depth in range(1, 5)]
    np.testing.assert_allclose(outcomes, [-4.51, 20 + 2, 20 + 2, -4.51 + 2 - 1.5])
    assert rewards([FORWARD] * 128, 60).outcome[0] == pytest.approx(-10 - 4.51 + 2 - 1.5)


def test_a_flight_has_left_only_beyond_22_metres():
    assert rewards([FORWARD] * 16, 26.5, stop=True).outcome[0] == pytest.approx(-4.51 + 2)
    assert rewards([FORWARD] * 16, 25.5, stop=True).outcome[0] == pytest.approx(-4.51 + 2 - 1.5)


def test_entry_and_leaving_count_once():
    there_and_back = [FORWARD] * 8 + [(-3, 0, 0, 0)] * 8
    assert rewards(there_and_back * 2 + [FORWARD] * 8, 30, stop=True).outcome[0] == pytest.approx(
        20 + 2 - 1.5
    )


def test_ending_inside_without_stop_is_a_bare_success_unless_it_is_a_collision():
    lingering = rewards([FORWARD] * 20 + [HOVER] * 108, 60)
    assert (lingering.outcome[0], lingering.success[0]) == (2, True)
    crashed = rewards([FORWARD] * 20, 60, collided=True)
    assert crashed.outcome[0] == pytest.approx(2 - 10 - 4.51) and not crashed.success[0]


def test_progress_and_its_caps():
    only = replace(NOTHING, progress=0.03)
    # 8 m a chunk, of which the last chunk flies 3 m outside the region.
    np.testing.assert_allclose(rewards([(1, 0, 0, 0)] * 24, 39, only).shaping[0, :4], [0.24, 0.24, 0.09, 0])
    np.testing.assert_allclose(
        rewards([FORWARD] * 128, 900, only).shaping[0, :8], [0.4] * 6 + [0.1, 0], atol=1e-9
    )
    np.testing.assert_allclose(
        rewards([FORWARD] * 128, -900, only).shaping[0, 5:8], [-0.4, -0.1, 0], atol=1e-9
    )


@pytest.mark.parametrize(
    ("degrees", "metres", "cost"), [(59, 1, 0), (75, 2, 0.08), (-90, 1, 0.08), (180, 1, 0.32), (180, 0.24, 0)]
)
def test_direction(degrees, metres, cost):
    step = metres * math.cos(math.radians(degrees)), metres * math.sin(math.radians(degrees)), 1, 0
    assert rewards([step], 900, replace(NOTHING, direction=0.08)).shaping[0, 0] == pytest.approx(-cost)


def test_direction_is_capped_over_the_episode():
    shaping = rewards([(0, 2, 0, 0)] * 24, 900, replace(NOTHING, direction=0.08)).shaping[0]
    np.testing.assert_allclose(shaping[:3], [-1.28, -0.72, 0])


def test_smoothness_and_its_caps():
    only = replace(NOTHING, velocity_change=0.06, yaw_rate_change=0.02)
    slowing = [FORWARD] * 8 + [(1.5, 0, 0, 0)] * 2 + [(1.5, 0, 0, math.radians(15))] * 2
    np.testing.assert_allclose(rewards(slowing, 900, only).shaping[0, :3], [0, -0.03 - 0.01, 0], atol=1e-9)
    jerking = rewards([FORWARD, HOVER] * 64, 900, only).shaping[0]
    np.testing.assert_allclose(jerking[:13], [-0.35] * 11 + [-0.15, 0], atol=1e-9)


def test_chunks_that_are_not_finite():
    shaping = rewards([HOVER] * 40, 900, NOTHING, invalid=[0, 2, 3, 4]).shaping[0]
    np.testing.assert_allclose(shaping[:5], [-0.8, 0, -0.8, -0.4, 0], atol=1e-9)


def test_the_chunk_of_a_stop_is_never_flown_and_costs_nothing():
    assert not rewards([HOVER] * 8, 900, NOTHING, invalid=[1], stop=True).shaping.any()


def test_only_shaping_is_discounted():
    returns = returns_to_go(rewards([FORWARD] * 16, 60, stop=True))[0]
    np.testing.assert_allclose(returns[:3], [22 + 0.4 + 0.99**8 * 0.4, 22 + 0.4, 22])


@pytest.mark.parametrize("seed", range(5))
def test_no_failure_has_a_positive_return(seed):
    rng = np.random.default_rng(seed)
    controls, goal = FORWARD + rng.normal(0, 0.02 * seed, (128, 4)) * [1, 1, 1, 0.05], rng.uniform(30, 370)
    endings = [rewards(controls[: 8 * depth], goal, stop=True) for depth in range(1, 17)]
    assert max(ending.outcome[0] + ending.shaping.sum() for ending in endings if not ending.success[0]) < 0


@pytest.mark.parametrize(
    ("absent", "gave_up", "stop", "outcome"),
    [
        (True, True, False, 20),
        (True, False, True, -14.51),
        (False, True, False, -4.51),
        (False, False, True, -14.51),
    ],
)
def test_a_search_pays_for_a_false_stop_and_earns_by_giving_up_rightly(absent, gave_up, stop, outcome):
    flights, goals = flown([FORWARD] * 8), replace(goals_ahead(200), absent=np.array([absent]))
    flights.gave_up[0] = gave_up
    stopped, settings = stop & (np.arange(16)[None] == 1), Reward(unstopped=0, false_stop=10)
    assert rewards_of(flights, goals, stopped, np.zeros_like(stopped), settings).outcome == pytest.approx(
        [outcome]
    )
