"""Flies a batch of tasks in a simulator, teleporting from pose to pose, with STOP disabled."""

from collections.abc import Callable, Sequence

import numpy as np

from xfly_core.geometry import CHUNK, CONTROL_BUDGET
from xfly_core.tasks import Task
from xfly_policy.base_policy import BasePolicy, Sampler
from xfly_policy.pilot import Pilot
from xfly_sim_bridge.simulator import Simulator, Views
from xfly_training.rollout.flight_batch import FlightBatch

GPU_GRANULE = 64  # big batches shrink in steps of this, because a GPU plans its kernels anew for each size

# After a decision, given the rows that made it and its depth: which of them need not fly the chunk.
Finished = Callable[[FlightBatch, np.ndarray, int], np.ndarray]


def fly(
    policy: BasePolicy,
    simulator: Simulator,
    tasks: Sequence[Task],
    seeds: np.ndarray,
    k: int = CHUNK,
    finished: Finished | None = None,
    disturb: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    sampler_for: Callable[[Pilot, np.ndarray, int], Sampler] | None = None,
    attempts: int = 1,
    may_give_up: bool = True,
) -> FlightBatch:
    """Fly until the budget, a collision, a failure, giving up or `finished`.

    `disturb(rows, poses)` moves a chunk. `sampler_for(pilot, rows, depth)` replaces the flow's solver.
    A task's `attempts` are neighbouring rows.
    """
    starts = np.array([task.start for task in tasks])
    pilot = Pilot(policy, [task.instruction for task in tasks], starts, seeds.tolist(), k)
    scenes = np.array([task.scene for task in tasks], dtype=object)
    task_of = np.arange(len(tasks)).repeat(attempts)  # each flight's
    flights = FlightBatch.at(starts[task_of], k)
    rows, alive = np.arange(len(task_of)), np.ones(len(task_of), bool)  # of the pilot's batch
    granule = GPU_GRANULE if policy.batches_on_gpu and len(rows) > 2 * GPU_GRANULE else 1

    def show(shown: np.ndarray) -> np.ndarray:
        """Show the pilot its frames, given the task of each of its rows. Returns those that failed."""
        cameras = [tasks[index].camera for index in shown]
        size = policy.frame_size(tasks[0].camera)
        views = Views.through(cameras, scenes[shown].tolist(), pilot.tracks[:, -1], seeds[shown], size)
        frames = simulator.render(views)
        pilot.see(policy.prepare(frames.rgb, cameras))
        return frames.failed

    unseen = show(np.arange(len(tasks)))[task_of]  # a task's start is drawn and encoded once
    pilot.keep(task_of)
    for depth, step in enumerate(range(0, CONTROL_BUDGET, k)):
        if depth:
            unseen = show(task_of[rows])
        decision = pilot.act(sampler_for(pilot, rows, depth) if sampler_for else None)
        broken = unseen | ~np.isfinite(decision.poses).all(axis=(1, 2)) | ~np.isfinite(decision.stop_logit)
        flights.failed[rows[alive & broken]] = True
        alive &= ~broken
        gave_up = decision.gave_up & may_give_up
        flights.decide(rows[alive], decision.stop_logit[alive], (decision.stop_probability * ~gave_up)[alive])
        flights.gave_up[rows[alive & gave_up]] = True
        alive &= ~gave_up
        if finished and alive.any():
            alive[alive] = ~finished(flights, rows[alive], depth)
        if not alive.any():
            break

        moving = rows[alive]
        chunk = decision.poses[alive, : min(k, CONTROL_BUDGET - step)]
        chunk = disturb(moving, chunk) if disturb else chunk
        paths = np.concatenate([flights.tracks[moving, step, None], chunk], axis=1)[..., :3]
        flights.move(moving, chunk, simulator.collides(scenes[task_of[moving]].tolist(), paths))
        pilot.advance(flights.tracks[rows, step + 1 : step + 1 + k])
        alive &= ~flights.collided[rows]
        if not alive.any():
            break
        kept = _rows_to_keep(alive, granule)
        if len(kept) < len(rows):
            pilot.keep(kept)
            rows, alive = rows[kept], alive[kept]
    return flights


def _rows_to_keep(alive: np.ndarray, granule: int) -> np.ndarray:
    """All that are alive, and as many others as make up a whole number of granules."""
    spare = -alive.sum() % granule
    return np.sort(np.concatenate([np.flatnonzero(alive), np.flatnonzero(~alive)[:spare]]))
