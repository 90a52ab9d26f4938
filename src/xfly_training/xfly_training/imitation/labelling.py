"""Flies the learner and labels where it went: by the paper's recovery rule, or by pursuit."""

from collections.abc import Callable, Sequence

import numpy as np

from xfly_core.geometry import CHUNK, SUCCESS_RADIUS, distance
from xfly_core.goals import Goals
from xfly_core.tasks import Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Simulator
from xfly_training.data.samples import Routes, Samples
from xfly_training.experts.pursuit import pursuit_label
from xfly_training.experts.recovery import recovery_label
from xfly_training.experts.route_following import EAST, NORTH
from xfly_training.rollout.flight_batch import FlightBatch
from xfly_training.rollout.flying import fly

STOP_RADIUS = 0.6 * SUCCESS_RADIUS  # so that a STOP which is a little off still succeeds
LOST = 30.0  # metres off the leg, from where no label can be told from the frame
BETWEEN_ANCHORS = 0.2  # of a chunk's steps, one is labelled with this chance: for k < 8, and after a hold
JITTER = np.array([0.25, 0.25, 0.15, 0.02])  # per pose, at most, as a standard deviation
GUST, GUST_CHANCE = np.array([2.5, 2.5, 1.0, 0.12]), 0.15  # over a chunk


def disturbance(flights: int, rng: np.random.Generator) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """A function that pushes some rows' (R, n, 4) poses about, as a real vehicle would be."""
    jitter = JITTER * rng.random((flights, 1, 1)) ** 2

    def disturb(rows: np.ndarray, poses: np.ndarray) -> np.ndarray:
        gust = GUST * rng.normal(size=(len(rows), 1, 4)) * (rng.random((len(rows), 1, 1)) < GUST_CHANCE)
        rising = np.arange(1, poses.shape[1] + 1)[:, None] / CHUNK
        return poses + jitter[rows] * rng.normal(size=poses.shape) + gust * rising

    return disturb


def recovery_samples(
    policy: Policy, simulator: Simulator, tasks: Sequence[Task], rng: np.random.Generator, k: int
) -> Samples:
    """The paper's: every anchor up to the first one inside the goal region, which is STOP."""
    routes = Routes(tasks)
    goals = Goals.of(tasks)

    def arrived(flights: FlightBatch, rows: np.ndarray, depth: int) -> np.ndarray:
        return goals[rows].distance(flights.tracks[rows, depth * k]) < SUCCESS_RADIUS

    flown = fly(policy, simulator, tasks, rng.integers(2**31, size=len(tasks)), k, arrived)
    flights, depths = np.nonzero(flown.made)
    steps = k * depths
    poses = flown.tracks[flights, steps]
    stop = goals[flights].distance(poses) < SUCCESS_RADIUS
    controls = recovery_label(routes.poses[flights], steps, poses) * ~stop[:, None, None]
    return Samples(routes, flown.tracks, flights, steps, controls, stop)


def pursuit_samples(
    policy: Policy, simulator: Simulator, tasks: Sequence[Task], rng: np.random.Generator, k: int
) -> Samples:
    """Ours: flights are pushed about like a real vehicle, until they are lost or linger at the goal."""
    routes = Routes(tasks)
    legs, counts = routes.legs
    disturb = disturbance(len(tasks), rng)
    at_goal = np.zeros(len(tasks), int)

    def should_stop(flights: np.ndarray, leg: np.ndarray, poses: np.ndarray) -> np.ndarray:
        return (leg == counts[flights] - 1) & (distance(poses, routes.poses[flights, -1]) < STOP_RADIUS)

    def finished(flights: FlightBatch, rows: np.ndarray, depth: int) -> np.ndarray:
        poses = flights.tracks[rows, depth * k]
        index = routes.progress(flights.tracks, rows, np.full(len(rows), depth * k)).leg
        leg = legs[rows, index]
        east, north = (poses[:, :2] - leg[:, :2]).T
        across, past = (
            east * leg[:, NORTH] - north * leg[:, EAST],
            east * leg[:, EAST] + north * leg[:, NORTH],
        )
        at_goal[rows] += k * should_stop(rows, index, poses)
        return (np.maximum(np.abs(across), past) > LOST) | (at_goal[rows] > CHUNK)

    flown = fly(policy, simulator, tasks, rng.integers(2**31, size=len(tasks)), k, finished, disturb)
    every = np.arange(flown.tracks.shape[1])
    anchors = (every % k == 0) & (every < k * flown.decisions[:, None])
    between = (every < flown.lengths[:, None]) & (rng.random(anchors.shape) < BETWEEN_ANCHORS / CHUNK)
    flights, steps = np.nonzero(anchors | between)
    poses, progress = flown.tracks[flights, steps], routes.progress(flown.tracks, flights, steps)
    scenes = routes.scenes[flights].tolist()
    controls = pursuit_label(
        legs[flights], counts[flights], progress, poses, lambda paths: simulator.collides(scenes, paths)
    )
    return Samples(routes, flown.tracks, flights, steps, controls, should_stop(flights, progress.leg, poses))
