"""How fast tasks are made, and what the benchmark's routes are like: `python benchmarks/tasks.py`."""

import os
import time

import numpy as np

from xfly_core.geometry import SUCCESS_RADIUS, distance, step_lengths
from xfly_core.tasks import Task
from xfly_sim_bridge.embedded.splits import CITIES, benchmark, make_tasks

TIMED = 20_000


def best_straight_flight(tasks: list[Task]) -> tuple[float, int]:
    """The success rate of flying straight ahead for the best fixed distance, collisions aside; and that."""
    starts, goals = np.array([task.start for task in tasks]), np.array([task.goal for task in tasks])
    ahead = np.stack([np.cos(starts[:, 3]), np.sin(starts[:, 3]), np.zeros(len(starts))], axis=1)
    return max(
        ((distance(starts[:, :3] + far * ahead, goals) < SUCCESS_RADIUS).mean(), far) for far in range(250)
    )


def main() -> None:
    make_tasks("train", len(CITIES["train"]), seed=1)  # builds the cities
    wall, cpu = time.perf_counter(), time.process_time()
    make_tasks("train", TIMED, seed=2)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{TIMED / wall:,.0f} tasks/s on {os.cpu_count()} cores; {1000 * cpu / TIMED:.2f} ms of CPU a task")

    for split in ("seen", "unseen"):
        tasks = benchmark(split)
        shares = np.bincount([len(task.legs) for task in tasks])[1:] / len(tasks)
        low, median, high = np.percentile([step_lengths(task.poses).sum() for task in tasks], [0, 50, 100])
        climbing = np.mean([any(leg.climb != "level" for leg in task.legs) for task in tasks])
        words = np.median([len(task.instruction.split()) for task in tasks])
        rate, far = best_straight_flight(tasks)
        print(
            f"{split}: 1 to 4 legs {' '.join(f'{share:.0%}' for share in shares)}; "
            f"path {low:.0f} to {high:.0f} m, median {median:.0f}; {climbing:.0%} climb or descend; "
            f"median {words:.0f} words; straight ahead succeeds in at most {rate:.1%}, at {far} m"
        )


if __name__ == "__main__":
    main()
