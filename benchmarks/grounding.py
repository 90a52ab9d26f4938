"""Shows whether a checkpoint's success rests on both the instruction and the camera.

The same routes are flown at k = 8 as they are, in held-out phrasing, with another task's instruction and
with another task's frames. Then pairs of instructions that differ only in the landmark are flown from one
start. On a CPU, give it `--count 32 --pairs 16`.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from xfly_core.geometry import CHUNK
from xfly_core.tasks import Split, Task
from xfly_policy.policy import Policy
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import BENCHMARK_ROUTES, landmark_pairs, make_tasks
from xfly_sim_bridge.simulator import Frames, Simulator, Views
from xfly_training.evaluation import evaluate
from xfly_training.metrics import first_stop, score, summarise
from xfly_training.rollout.flight import Flight, route_seeds

SEED = 0  # the benchmark's
PAIRS = 200


class OtherFrames:
    """Shows each flight what the expert of another task saw at the same step. Its collisions stay its own."""

    def __init__(self, simulator: Simulator, tasks: Sequence[Task], others: Sequence[Task]) -> None:
        self.simulator, self.collides = simulator, simulator.collides
        self.shown = dict(zip(route_seeds(tasks, SEED).tolist(), others, strict=True))
        self.steps: Counter[int] = Counter()

    def render(self, views: Views) -> Frames:
        seeds = views.light.tolist()  # a route's own, so it tells which flight a view is for
        others = [self.shown[seed] for seed in seeds]
        poses = [
            task.poses[min(self.steps[seed], len(task.poses) - 1)]
            for task, seed in zip(others, seeds, strict=True)
        ]
        self.steps.update(dict.fromkeys(seeds, CHUNK))
        scenes = [task.scene for task in others]
        return self.simulator.render(replace(views, scenes=scenes, poses=np.array(poses)))


def measure(
    policy: Policy,
    simulator: Simulator,
    split: Split = "unseen",
    count: int = BENCHMARK_ROUTES,
    scene: str | None = None,
    pairs: int = PAIRS,
) -> dict[str, Any]:
    """Each condition's metrics, and under `pairs` the pairs'; those are made in generated cities only."""
    tasks = make_tasks(split, count, SEED, scene)
    others = [*tasks[1:], tasks[0]]
    swapped = [
        replace(task, instruction=other.instruction) for task, other in zip(tasks, others, strict=True)
    ]
    conditions = {
        "as_is": (tasks, simulator),
        "held_out_phrasing": (make_tasks(split, count, SEED, scene, "held_out"), simulator),
        "other_instruction": (swapped, simulator),
        "other_frames": (tasks, OtherFrames(simulator, tasks, others)),
    }
    figures = {}
    for name, (flown, world) in conditions.items():
        figures[name] = summarise(flown, evaluate(policy, world, flown, seed=SEED))
        del figures[name]["per_scene"]
    if pairs and scene is None:
        figures["pairs"] = measure_pairs(policy, simulator, landmark_pairs(split, pairs, SEED))
    return figures


def measure_pairs(policy: Policy, simulator: Simulator, pairs: list[tuple[Task, Task]]) -> dict[str, float]:
    """In percent: the pairs whose flights both STOP at their own goal, and the single flights that do."""
    # One name gives one light and one noise, so the landmark's words are all that differs.
    tasks = [task for first, second in pairs for task in (first, replace(second, name=first.name))]
    flights = evaluate(policy, simulator, tasks, seed=SEED)
    right = np.reshape([stops_at_goal(*both) for both in zip(flights, tasks, strict=True)], (-1, 2))
    return {"count": len(pairs), "both": 100 * float(right.all(1).mean()), "each": 100 * float(right.mean())}


def stops_at_goal(flight: Flight, task: Task) -> bool:
    """By the deployed rule. To hover at the goal until the budget ends does not count."""
    return bool(first_stop(flight.stop_probability)[-1] <= 0.5 and score(flight, task)["sr_deployed"])


def table(figures: dict[str, Any]) -> str:
    columns = "sr", "sr_deployed", "osr", "spl", "ne", "collision_rate"
    lines = [f"{'':18}" + "".join(f"{name:>15}" for name in columns)]
    for name, row in figures.items():
        if name == "pairs":
            lines.append(
                f"Of {row['count']} pairs, both stop right in {row['both']:.1f}%; each, {row['each']:.1f}%"
            )
        else:
            lines.append(f"{name:18}" + "".join(f"{row[column]:15.1f}" for column in columns))
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--checkpoint", metavar="DIR", help="by default, the shipped one")
    parser.add_argument("--split", choices=get_args(Split), default="unseen")
    parser.add_argument("--count", type=int, default=BENCHMARK_ROUTES, help="routes")
    parser.add_argument("--scene", metavar="FILE", help="a map to fly in, in place of the split's cities")
    parser.add_argument("--pairs", type=int, default=PAIRS)
    parser.add_argument("--json", action="store_true", help="print every metric, in place of the table")
    options = parser.parse_args()
    policy = Policy.load(options.checkpoint, options.device)
    simulator = EmbeddedSimulator(options.scene, options.device)
    figures = measure(policy, simulator, options.split, options.count, options.scene, options.pairs)
    print(json.dumps(figures, indent=2) if options.json else table(figures))


if __name__ == "__main__":
    main()
