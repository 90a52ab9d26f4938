"""The reward (Eq. 5), and each decision's return-to-go."""

from typing import NamedTuple

import numpy as np

from xfly_core.geometry import CONTROL_BUDGET, MAX_TURN, SUCCESS_RADIUS, controls_between, distance
from xfly_core.goals import Goals
from xfly_training.grpo.settings import Reward
from xfly_training.rollout.flight_batch import FlightBatch

SHORTEST_DIRECTED = 0.25  # metres: a shorter step has no direction
FREE_ANGLE, FULL_ANGLE = 60.0, 90.0  # degrees off the heading
# Metres a control: changes of velocity are relative to no less, or a hover's tremor would count.
SLOWEST = 1.0


class Rewards(NamedTuple):
    outcome: np.ndarray  # (B,): of how the flight ended, and of entering and leaving the region
    success: np.ndarray  # (B,)
    shaping: np.ndarray  # (B, D): of flying each decision's chunk
    discount: float  # from one decision to the next


def rewards_of(
    flights: FlightBatch, goals: Goals, stopped: np.ndarray, invalid: np.ndarray, settings: Reward
) -> Rewards:
    """Of the (B, D) decisions, a few `stopped` their flight, or had an `invalid` chunk."""
    to_goal = goals.distance(flights.tracks)
    entered = np.logical_or.accumulate(to_goal < SUCCESS_RADIUS, axis=1)
    left = (entered & (to_goal > SUCCESS_RADIUS + settings.margin)).any(axis=1)
    said_stop = stopped.any(axis=1)
    arrived = (to_goal[:, -1] < SUCCESS_RADIUS) & ~flights.collided & (said_stop | ~goals.outlined)
    rightly_gave_up = goals.absent & flights.gave_up
    success = arrived | rightly_gave_up
    penalty = settings.failure + np.where(said_stop, settings.false_stop, settings.unstopped)
    penalty += settings.collision * flights.collided
    ending = np.where(success, settings.success * (said_stop | rightly_gave_up), -penalty)
    outcome = ending + settings.entry * entered[:, -1] - settings.leaving * left

    flown = np.arange(CONTROL_BUDGET) < flights.lengths[:, None]

    def by_decision(by_waypoint: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_waypoint * flown, np.arange(0, CONTROL_BUDGET, flights.k), axis=1)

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
        - _capped(settings.invalid * (invalid & ~stopped), settings.invalid_per_episode)
    )
    return Rewards(outcome, success, shaping, settings.discount**flights.k)


def returns_to_go(rewards: Rewards) -> np.ndarray:
    """(B, D). Only shaping is discounted."""
    to_go = rewards.shaping.copy()
    for depth in reversed(range(to_go.shape[1] - 1)):
        to_go[:, depth] += rewards.discount * to_go[:, depth + 1]
    return rewards.outcome[:, None] + to_go


def _capped(terms: np.ndarray, per_episode: float, per_decision: float = np.inf) -> np.ndarray:
    """Capped both ways, and from the past alone."""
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
