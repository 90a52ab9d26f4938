"""Advantages and the rank loss, on flights written by hand."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from training.grpo.toys import FORWARD, flown, goals_ahead
from xfly_core.errors import InputError
from xfly_training.grpo.credit import advantages, assign_credit, rank_loss, rank_pairs
from xfly_training.grpo.groups import Groups
from xfly_training.grpo.settings import Grpo
from xfly_training.rollout.flight_batch import FlightBatch

PAPER = Grpo()


def sampled(*attempts):
    """An attempt is the distance to its goal, and the depths of its STOPs: all but the last overridden."""
    flights = FlightBatch.joined([flown([FORWARD] * 8 * stops[-1]) for _, stops in attempts])
    stops = np.array([np.isin(np.arange(16), stops) for _, stops in attempts])
    goals = goals_ahead(*(goal for goal, _ in attempts))
    return Groups(flights, goals, stops.sum(axis=1) - 1, stops, np.zeros_like(stops))


def group(*overriding, goal=80):
    """Anchors are 80, 56, 32, 8, 16 and 40 m from the goal."""
    return [(goal, stops) for stops in ([1], [2], [3], [3], [4], [5], *overriding)]


def test_advantages_compare_one_task_at_one_depth():
    returns = np.array([[1, 1, 1, 1, 5, 5, 5, 5], [7, 7, 7, 7, 7.2, 7.2, 7.2, 7.2]]).reshape(16, 1)
    found = advantages(returns, np.ones((16, 1), bool), PAPER)[:, 0]
    np.testing.assert_allclose(found, np.repeat([-1, 1, -0.1 / 0.5, 0.1 / 0.5], 4))


def test_a_sparse_depth_pools_the_next_or_gets_nothing():
    active = np.arange(8)[:, None] < [4, 3, 2, 1]
    returns = np.arange(32.0).reshape(8, 4)
    found, pooled = advantages(returns, active, PAPER), np.array([1, 5, 9, 2, 6])
    np.testing.assert_allclose(found[:4, 0], (np.array([0, 4, 8, 12]) - 6) / 20**0.5)
    np.testing.assert_allclose(found[:3, 1], (pooled[:3] - pooled.mean()) / pooled.std())
    assert not found[:, 2:].any() and not found[~active].any()


def test_only_what_free_attempts_did_gets_a_policy_gradient():
    credit, results = assign_credit(sampled(*group([1, 3], [2, 5])), replace(PAPER, rank_weight=0))
    last = np.array([1, 2, 3, 3, 4, 5, -1, -1])[:, None]
    depth = np.arange(16)
    np.testing.assert_array_equal(credit.control != 0, depth < last)
    np.testing.assert_array_equal(
        credit.stop != 0, (depth > 0) & (depth <= last) & (depth < 5)
    )  # 2 at depth 5
    np.testing.assert_allclose(credit.kl, 0.01 / 24 * (depth <= last))
    np.testing.assert_array_equal(credit.executed, 8 * (depth < last))
    assert (
        credit.stop[1, 2] > 0 > credit.stop[2, 3]
    )  # the early STOP is discouraged, the timely one encouraged
    assert results.success.tolist() == [[0, 0, 1, 1, 1, 0]]


def test_overriding_attempts_enter_the_baseline():
    among_successes, _ = assign_credit(sampled(*group([1, 3], [2, 3])), PAPER)
    among_failures, _ = assign_credit(sampled(*group([1, 2], [2, 5])), PAPER)
    assert among_failures.control[2, 0] < among_successes.control[2, 0] < 0


def pairs(*attempts):
    groups = sampled(*attempts)
    return rank_pairs(groups, groups.flights.made, PAPER).tolist()


def test_a_pair_is_an_arrival_and_an_overridden_stop_that_was_too_early():
    near = group([1, 2], [1, 2], goal=50)  # inside at depth 2 only
    assert pairs(*near, *group([2, 3], [1, 2])) == [[6, 14, 2], [7, 14, 2]]
    assert pairs(*near, *group([1, 2], [1, 3])) == []  # one never arrives; the other stops wrongly at depth 1
    assert pairs(*near, *group([2, 3], [1, 2], goal=69.5)) == []  # 21.5 m is neither


def test_pairs_are_two_a_depth_within_six_tasks():
    near, far, idle = group([1, 2], [1, 2], goal=50), group([2, 3], [2, 3]), group([1, 2], [1, 2])
    assert len(pairs(*near, *idle * 4, *far)) == 2
    assert pairs(*near, *idle * 5, *far) == []


def test_the_rank_loss_and_its_slopes():
    expected = np.log1p(np.exp(1 - 2.5)) + (np.log1p(np.exp(-2)) + np.log1p(np.exp(-0.5))) / 2
    assert rank_loss(torch.tensor(2.0), torch.tensor(-0.5)) == pytest.approx(expected)
    credit, _ = assign_credit(sampled(*group([1, 2], [1, 2], goal=50), *group([2, 3], [1, 2])), PAPER)
    slope = 0.5 * (1 / (1 + np.exp(-1)) + 0.25) / 1.5  # at logits of 0
    np.testing.assert_allclose(credit.stop[[6, 7, 14, 15], 2], [-slope / 2, -slope / 2, slope, 0])
    assert not credit.control[[6, 7, 14, 15]].any()


def test_one_lost_frame_drops_its_group_and_nothing_else():
    alone, _ = assign_credit(sampled(*group([2, 3], [1, 2])), PAPER)
    groups = sampled(*group([1, 2], [1, 2], goal=50), *group([2, 3], [1, 2]))
    groups.flights.failed[3] = True
    credit, results = assign_credit(groups, PAPER)
    assert results.kept.tolist() == [False, True]
    assert not np.stack(credit)[:, :8].any()
    np.testing.assert_allclose(np.stack(credit)[:, 8:], alone)
    groups.flights.failed[8] = True
    with pytest.raises(InputError, match="simulator is down"):
        assign_credit(groups, PAPER)


def test_a_collision_is_a_failure_and_the_control_that_hit_counts_as_flown():
    groups = sampled(*group([1, 3], [2, 5]))
    groups.sampled_stop[2], groups.flights.collided[2] = False, True  # as it leaves the anchor 8 m away
    credit, results = assign_credit(groups, PAPER)
    assert results.collision[0].tolist() == [0, 0, 1, 0, 0, 0] and not results.success[0, 2]
    assert credit.executed[2, :5].tolist() == [8, 8, 8, 1, 0]
    assert (credit.control[2, :4] > 0).all() and (credit.control[3, :3] < 0).all()
