"""Episodes worked by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest

from grpo.toys import FORWARD, flown
from xfly_training.grpo.rewards import returns_to_go, rewards_of
from xfly_training.grpo.settings import Reward
from xfly_training.metrics import first_stop

HOVER = (0, 0, 0, 0)
NOTHING = Reward(progress=0, direction=0, velocity_change=0, yaw_rate_change=0)


def rewards(controls, goal, settings=None, collided=False, invalid=()):
    marks = np.isin(np.arange(16), invalid)[None]
    return rewards_of(
        flown(controls, collided=collided), np.array([[goal, 0, 0]]), marks, settings or Reward()
    )


def test_stopping_early_on_time_and_late():
    # Anchors are 24 m apart, so they are 60, 36, 12, 12 and 36 m from this goal.
    outcome = rewards([FORWARD] * 128, 60).outcome[0]
    np.testing.assert_allclose(outcome[1:5], [-4.51, 20 + 2, 20 + 2, -4.51 + 2 - 1.5])
    assert outcome[-1] == pytest.approx(-10 - 4.51 + 2 - 1.5)


def test_a_flight_has_left_only_beyond_22_metres():
    assert rewards([FORWARD] * 16, 26.5).outcome[0, 2] == pytest.approx(-4.51 + 2)
    assert rewards([FORWARD] * 16, 25.5).outcome[0, 2] == pytest.approx(-4.51 + 2 - 1.5)


def test_entry_and_leaving_count_once():
    there_and_back = [FORWARD] * 8 + [(-3, 0, 0, 0)] * 8
    assert rewards(there_and_back * 2 + [FORWARD] * 8, 30).outcome[0, 5] == pytest.approx(20 + 2 - 1.5)


def test_ending_inside_without_stop_is_a_bare_success_unless_it_is_a_collision():
    lingering = rewards([FORWARD] * 20 + [HOVER] * 108, 60)
    assert (lingering.outcome[0, -1], lingering.success[0, -1]) == (2, True)
    crashed = rewards([FORWARD] * 20, 60, collided=True)
    assert crashed.outcome[0, -1] == pytest.approx(2 - 10 - 4.51)
    assert crashed.success[0, 2] and not crashed.success[0, -1]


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


def test_only_shaping_is_discounted():
    stop = np.eye(16)[None, 2]
    returns = returns_to_go(rewards([FORWARD] * 16, 60), stop).deciding[0]
    np.testing.assert_allclose(returns[:3], [22 + 0.4 + 0.99**8 * 0.4, 22 + 0.4, 22])


@pytest.mark.parametrize("seed", range(5))
def test_no_failure_has_a_positive_return(seed):
    rng = np.random.default_rng(seed)
    scored = rewards(FORWARD + rng.normal(0, 0.02 * seed, (128, 4)) * [1, 1, 1, 0.05], rng.uniform(30, 370))
    totals = scored.outcome[0] + np.append(0, scored.shaping[0].cumsum())
    assert totals[~scored.success[0]].max() < 0


def test_the_exact_return_is_the_mean_of_the_sampled_ones():
    rng = np.random.default_rng(0)
    scored, stop = rewards(FORWARD + rng.normal(0, 0.02, (128, 4)), 130), rng.random((1, 16)) / 2
    sampled = np.array([returns_to_go(scored, ending[None]).deciding[0] for ending in np.eye(17, 16)])
    exact = returns_to_go(scored, stop)
    for depth in range(16):
        from_now, later = np.arange(16) >= depth, np.arange(16) > depth
        assert exact.deciding[0, depth] == pytest.approx(first_stop(stop[0] * from_now) @ sampled[:, depth])
        assert exact.flying_on[0, depth] == pytest.approx(first_stop(stop[0] * later) @ sampled[:, depth])
