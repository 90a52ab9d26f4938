"""Flies a batch of tasks in a simulator, teleporting from pose to pose, with STOP disabled."""

import zlib
from collections.abc import Callable, Sequence

import numpy as np

from xfly_core.geometry import CHUNK, CONTROL_BUDGET
from xfly_core.tasks import Task
from xfly_policy.pilot import Pilot, Sampler
from xfly_policy.policy import Policy
from xfly_sim_bridge.simulator import Simulator, Views
from xfly_training.rollout.flight_batch import FlightBatch

GPU_GRANULE = 64  # big batches shrink in steps of this, because a GPU plans its kernels anew for each size

# After a decision, given the rows that made it and its depth: which of them need not fly the chunk.
Finished = Callable[[FlightBatch, np.ndarray, int], np.ndarray]


def route_seeds(tasks: Sequence[Task], seed: int) -> np.ndarray:
    """Each route's own seed for light and flow noise, whatever batch it is flown in."""
    return np.array([zlib.crc32(f"{seed}/{task.name}".encode()) >> 1 for task in tasks])


def fly(
    policy: Policy,
    simulator: Simulator,
    tasks: Sequence[Task],
    seeds: np.ndarray,
    k: int = CHUNK,
    finished: Finished | None = None,
    disturb: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None,
    sampler_for: Callable[[np.ndarray, int], Sampler] | None = None,
    attempts: int = 1,
) -> FlightBatch:
    """Fly until the budget, a collision, a failure or `finished`. `disturb(rows, poses)` moves a chunk.

    `sampler_for(rows, depth)` replaces the flow's solver. A task's `attempts` are neighbouring rows.
    """
    starts = np.array([task.start for task in tasks])
    pilot = Pilot(policy, [task.instruction for task in tasks], starts, seeds.tolist(), k)
    each = np.arange(len(tasks)).repeat(attempts)
    pilot.keep(each)
    tasks, seeds, flights = (
        [tasks[row] for row in each.tolist()],
        seeds[each],
        FlightBatch.at(starts[each], k),
    )
    scenes = np.array([task.scene for task in tasks], dtype=object)
    lens = tasks[0].camera
    granule = GPU_GRANULE if policy.device.type == "cuda" and len(tasks) > 2 * GPU_GRANULE else 1
    rows, alive = np.arange(len(tasks)), np.ones(len(tasks), bool)  # of the pilot's batch

    for depth, step in enumerate(range(0, CONTROL_BUDGET, k)):
        here = flights.tracks[rows, step]
        alike = attempts if depth == 0 else 1  # a task's start is drawn once
        drawn = rows[::alike]
        cameras = [tasks[row].camera for row in drawn]
        frames = simulator.render(
            Views.through(
                cameras, scenes[drawn].tolist(), here[::alike], seeds[drawn], policy.frame_size(lens)
            )
        )
        images = policy.prepare(frames.rgb, lens)
        images = images.repeat_interleave(alike, dim=0) if alike > 1 else images
        decision = pilot.decide(images, sampler_for(rows, depth) if sampler_for else None)
        broken = ~np.isfinite(decision.poses).all(axis=(1, 2)) | ~np.isfinite(decision.stop_logit)
        broken |= frames.failed.repeat(alike)
        flights.failed[rows[alive & broken]] = True
        alive &= ~broken
        flights.decide(rows[alive], decision.stop_logit[alive], decision.stop_probability[alive])
        if finished:
            alive[alive] = ~finished(flights, rows[alive], depth)
        if not alive.any():
            break

        moving = rows[alive]
        chunk = decision.poses[alive, : min(k, CONTROL_BUDGET - step)]
        chunk = disturb(moving, chunk) if disturb else chunk
        paths = np.concatenate([here[alive, None], chunk], axis=1)[..., :3]
        flights.move(moving, chunk, simulator.collides(scenes[moving].tolist(), paths))
        pilot.advance(flights.tracks[rows, step + 1 : step + 1 + k])
        alive &= ~flights.collided[rows]
        if not alive.any():
            break
        kept = np.sort(np.argsort(~alive, kind="stable")[: -(-alive.sum() // granule) * granule])
        if len(kept) < len(rows):
            pilot.keep(kept)
            rows, alive = rows[kept], alive[kept]
    return flights
