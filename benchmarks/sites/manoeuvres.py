"""Scores over, past and around on the sites: `python benchmarks/sites/manoeuvres.py FOLDER tune|test`.

FOLDER holds the sites, as for `make_tasks.py`. The policy is told the same for every verb, so it flies each
approach once, and its proposals are replayed before each manoeuvre.
"""

import argparse
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from fly import SPLITS
from make_tasks import HERE, SITES

from xfly_core.camera import Camera
from xfly_core.geometry import CHUNK
from xfly_core.options import World
from xfly_core.task_files import read_tasks
from xfly_core.tasks import Task
from xfly_policy.language.planner import landmark_of
from xfly_policy.language.plans import VisualAction
from xfly_policy.mission.decider import Decider, Proposal
from xfly_policy.mission.learned_decider import LearnedDecider
from xfly_policy.mission.settings import PolicySettings
from xfly_sim_bridge.simulator import Simulator
from xfly_sim_bridge.worlds import open_simulator
from xfly_training.rollout.missions import OfflineMissions
from xfly_training.verbs import achieved

ACTIONS: tuple[VisualAction, ...] = ("go_to", "fly_over", "fly_past", "circle")


class Approach:
    """The policy's first flight, and from then on a replay of it."""

    reads = "steps"

    def __init__(self, policy: Decider) -> None:
        self._policy = policy
        self.proposals: list[Proposal] = []

    def begin(self, instruction: str, pose: np.ndarray) -> None:
        self._replay = iter(self.proposals) if self.proposals else None
        if not self._replay:
            self._policy.begin(instruction, pose)

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        if self._replay:
            return next(self._replay)
        self.proposals.append(self._policy.decide(rgb, camera))
        return self.proposals[-1]

    def advance(self, executed: np.ndarray) -> None:
        if not self._replay:
            self._policy.advance(executed)


def outcome(
    action: VisualAction, task: Task, approach: Approach, site: Simulator, size: tuple[int, int]
) -> str:
    told = replace(task, instruction=f"{action.replace('_', ' ')} the {landmark_of(task.instruction)}")
    flown = OfflineMissions(approach, Path(), site, (8, 8) if approach.proposals else size).fly(told)
    outline = (
        shapely.Polygon(task.outline) if len(task.outline) > 2 else shapely.Point(task.outline[0]).buffer(2)
    )
    return flown.reason.name or ("success" if achieved(action, flown.path, outline) else "false_stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("split", choices=SPLITS)
    parser.add_argument("--checkpoint", default="open")
    parser.add_argument("--every", type=int, default=1, help="fly one task in so many")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    learned = LearnedDecider(PolicySettings(options.checkpoint, threads=options.threads), CHUNK)

    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, (root, split, *_) in SITES.items():
        if split != SPLITS[options.split]:
            continue
        site = open_simulator(World(scene=str(options.folder / name / root)))
        for task in read_tasks(HERE / "tasks" / f"{name}.json")[:: options.every]:
            approach, size = Approach(learned), learned.policy.frame_size(task.camera)
            results = {action: outcome(action, task, approach, site, size) for action in ACTIONS}
            print(name, task.instruction, *results.values(), flush=True)
            for action, result in results.items():
                outcomes[action][result] += 1
    for action, counts in outcomes.items():
        print(f"{action}: SR {100 * counts['success'] / counts.total():.1f}%, {dict(counts.most_common())}")


if __name__ == "__main__":
    main()
