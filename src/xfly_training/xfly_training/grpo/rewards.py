"""The reward (Eq. 5), for every decision at which a flight could have stopped."""

from typing import NamedTuple

import numpy as np

from xfly_core.geometry import CONTROL_BUDGET, MAX_TURN, SUCCESS_RADIUS, controls_between, distance
from xfly_training.flights import Flights
from xfly_training.grpo.settings import Reward

SHORTEST_DIRECTED = 0.25  # metres: a shorter step has no direction
FREE_ANGLE, FULL_ANGLE = 60.0, 90.0  # degrees off the heading
# Metres a control: changes of velocity are relative to no less, or a hover's tremor would count.
SLOWEST = 1.0


class Rewards(NamedTuple):
    outcome: np.ndarray  # (B, D + 1): of stopping at each decision, or last, of never stopping
    success: np.ndarray  # (B, D + 1), likewise
    shaping: np.ndarray  # (B, D): of flying each decision's chunk
    discount: float  # from one decision to the next


class Returns(NamedTuple):
    """Each (B, D), and an expectation over the STOPs to come."""

    deciding: np.ndarray  # from a decision on
    flying_on: np.ndarray  # given that it is no STOP


def rewards_of(flights: Flights, goals: np.ndarray, invalid: np.ndarray, settings: Reward) -> Rewards:
    """For (B, 3) goals. `invalid` marks the (B, D) decisions whose chunk was not finite."""
    to_goal = distance(flights.tracks, goals[:, None])
    entered = np.logical_or.accumulate(to_goal < SUCCESS_RADIUS, axis=1)
    left = np.logical_or.accumulate(entered & (to_goal > SUCCESS_RADIUS + settings.margin), axis=1)
    ends = np.append(np.arange(0, CONTROL_BUDGET, flights.k), CONTROL_BUDGET)
    success = to_goal[:, ends] < SUCCESS_RADIUS
    success[:, -1] &= ~flights.collided
    task = np.where(success, settings.success, -settings.failure)
    task[:, -1] = np.where(success[:, -1], 0, -settings.failure - settings.unstopped)
    outcome = task + settings.entry * entered[:, ends] - settings.leaving * left[:, ends]

    flown = np.arange(CONTROL_BUDGET) < flights.lengths[:, None]

    def by_decision(by_waypoint: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_waypoint * flown, ends[:-1], axis=1)

    controls = controls_between(flights.tracks)
    progress = -settings.progress * np.diff(np.maximum(to_goal - SUCCESS_RADIUS, 0))
    shaping = (
        _capped(by_decision(progress), settings.progress_per_episode, settings.progress_per_decision)
        - _capped(by_decision(settings.direction * _misdirection(controls)), settings.direction_per_episode)
        - _capped(
            by_decision(_roughness(controls, settings)),
            settings.smoothness_per_episode,
            settings.smoothness_per_decision,
        )
        - _capped(settings.invalid * invalid, settings.invalid_per_episode)
    )
    return Rewards(outcome, success, shaping, settings.discount**flights.k)


def returns_to_go(rewards: Rewards, stop: np.ndarray) -> Returns:
    """For (B, D) chances of STOP; a sampled one is a chance of 0 or 1. Only shaping is discounted."""
    deciding, flying_on = np.empty((2, *stop.shape))
    outcome, shaping = rewards.outcome[:, -1], np.zeros(len(stop))
    for depth in reversed(range(stop.shape[1])):
        shaping = rewards.shaping[:, depth] + rewards.discount * shaping
        flying_on[:, depth] = outcome + shaping
        outcome = outcome + stop[:, depth] * (rewards.outcome[:, depth] - outcome)
        shaping = (1 - stop[:, depth]) * shaping
        deciding[:, depth] = outcome + shaping
    return Returns(deciding, flying_on)


def _capped(terms: np.ndarray, per_episode: float, per_decision: float = np.inf) -> np.ndarray:
    """Capped both ways, and from the past alone: a flight's prefix has the rewards of a shorter flight."""
    total = terms.clip(-per_decision, per_decision).cumsum(axis=1)
    return np.diff(total.clip(-per_episode, per_episode), prepend=0)


def _misdirection(controls: np.ndarray) -> np.ndarray:
    length = np.hypot(controls[..., 0], controls[..., 1])
    angle = np.degrees(np.abs(np.arctan2(controls[..., 1], controls[..., 0])))
    return (
        length * (length >= SHORTEST_DIRECTED) * np.maximum(angle - FREE_ANGLE, 0) / (FULL_ANGLE - FREE_ANGLE)
    )


def _roughness(controls: np.ndarray, settings: Reward) -> np.ndarray:
    before = np.concatenate([controls[:, :1], controls[:, :-1]], axis=1)
    speeds = np.maximum(distance(controls, np.zeros(3)), distance(before, np.zeros(3)))
    velocity_change = distance(controls, before) / np.maximum(speeds, SLOWEST)
    yaw_rate_change = np.abs(controls[..., 3] - before[..., 3]) / MAX_TURN
    return settings.velocity_change * velocity_change + settings.yaw_rate_change * yaw_rate_change
