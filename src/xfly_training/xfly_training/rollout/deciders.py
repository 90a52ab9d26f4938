"""Flies a task with a user's own policy, teleporting from pose to pose."""

import numpy as np

from xfly_core.errors import require
from xfly_core.geometry import CHUNK, CONTROL_BUDGET
from xfly_core.tasks import Task
from xfly_policy.mission.decider import Decider
from xfly_sim_bridge.simulator import Simulator, Views
from xfly_training.rollout.flight import Flight
from xfly_training.rollout.flight_batch import FlightBatch

FRAME_HEIGHT = 448  # pixels, as the bridge publishes them


def fly_decider(decider: Decider, simulator: Simulator, task: Task, k: int, light: int) -> Flight:
    """It ends at the decider's own `stop`, so every metric is that of one plain flight."""
    flights = FlightBatch.at(task.start[None], k)
    row = np.array([0])
    size = round(FRAME_HEIGHT * task.camera.aspect), FRAME_HEIGHT
    decider.begin(task.instruction, task.start.copy())
    for step in range(0, CONTROL_BUDGET, k):
        here = flights.tracks[:, step]
        frames = simulator.render(Views.through([task.camera], [task.scene], here, np.array([light]), size))
        if frames.failed[0]:
            flights.failed[0] = True
            break
        proposal = decider.decide(frames.rgb[0], task.camera)
        poses = np.asarray(proposal.poses, float)
        require(poses.shape == (CHUNK, 4), f"the policy gave poses of shape {poses.shape}, not ({CHUNK}, 4)")
        if not np.isfinite(poses).all():
            flights.failed[0] = True
            break
        flights.decide(row, np.zeros(1), np.array([proposal.stop and not proposal.gave_up], float))
        flights.gave_up[0] = proposal.gave_up
        if proposal.stop or proposal.gave_up:
            break
        poses = poses[None, : min(k, CONTROL_BUDGET - step)]
        path = np.concatenate([here[:, None], poses], axis=1)[..., :3]
        flights.move(row, poses, simulator.collides([task.scene], path))
        if flights.collided[0]:
            break
        decider.advance(poses[0])
    return flights.flight(0)
