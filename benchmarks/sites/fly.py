"""Scores a checkpoint on the site benchmark: `python benchmarks/sites/fly.py FOLDER tune|test`.

FOLDER holds the sites, as for `make_tasks.py`. Score `test` only for a checkpoint that you mean to ship.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from make_tasks import HERE, SITES

from xfly_core.files import write_json
from xfly_core.geometry import SUCCESS_RADIUS
from xfly_core.goals import outline_distance
from xfly_core.options import World
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.base_policy import load_policy
from xfly_sim_bridge.worlds import open_simulator
from xfly_training.evaluation import evaluate
from xfly_training.metrics import score, summarise
from xfly_training.rollout import baselines

SPLITS = {"tune": "val", "test": "unseen"}
SWAP_EVERY = 3  # of the starts, one in this many is also flown with another landmark's instruction


def told_another(tasks: list[Task]) -> list[Task]:
    """The same starts and goals, with the instruction of a landmark that no one place could share."""
    rng, swapped = np.random.default_rng(0), []
    for task in tasks[::SWAP_EVERY]:
        apart = [other for other in tasks if gap(task, other) > 2 * SUCCESS_RADIUS]
        if apart:
            swapped.append(replace(task, instruction=apart[rng.integers(len(apart))].instruction))
    return swapped


def gap(first: Task, second: Task) -> float:
    return min(outline_distance(a.outline, b.outline).min() for a, b in [(first, second), (second, first)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("split", choices=SPLITS)
    parser.add_argument("--checkpoint", default="open", help="`{site}` in it stands for each site's name")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--json", type=Path)
    options = parser.parse_args()

    tasks, flights, present, straight, stopped_at_first = [], [], [], [], []
    for name, (root, split, *_) in SITES.items():
        if split != SPLITS[options.split]:
            continue
        policy = load_policy(options.checkpoint.replace("{site}", name), options.device)
        simulator = open_simulator(World(scene=str(options.folder / name / root)), options.device)
        there, absent = (read_tasks(HERE / "tasks" / f"{name}{kind}.json") for kind in ("", "-absent"))
        tasks += there + absent
        flights += evaluate(policy, simulator, there + absent)
        present += there
        straight += baselines.straight(there, simulator)
        swapped = told_another(there)
        for task, flight in zip(swapped, evaluate(policy, simulator, swapped), strict=True):
            stopped_at_first.append(score(flight, task)["sr_deployed"])

    summary = summarise(tasks, flights)
    summary["straight"] = summarise(present, straight)["sr"]
    summary["told_another"] = {"episodes": len(stopped_at_first), "at_first": 100 * np.mean(stopped_at_first)}
    for scene, row in {**summary["per_scene"], "all": summary}.items():
        rates = (
            f"{name} {row[name]:.1f}"
            for name in ("sr_deployed", "false_arrival", "gave_up", "collision_rate")
        )
        print(f"{scene}: {row['episodes']} flights,", ", ".join(rates), "| absent:", row["absent"])
    print(f"straight {summary['straight']:.1f}; told another landmark: {summary['told_another']}")
    if options.json:
        write_json(options.json, summary)


if __name__ == "__main__":
    main()
