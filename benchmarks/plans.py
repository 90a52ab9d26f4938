"""Scores a checkpoint through the plan, in the embedded city and without ROS.

    python benchmarks/plans.py routes reworded paused --split unseen --count 1000
    python benchmarks/plans.py fly_over fly_past circle --checkpoint expert

Each trial prints the share of missions that ended in STOP and passed its test, and how the others ended.
"""

import argparse
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from xfly_core.geometry import CHUNK, SUCCESS_RADIUS, distance, wrap_angle
from xfly_core.tasks import Split, Task
from xfly_policy.checkpoint import folder_of
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.mission.learned_decider import LearnedDecider
from xfly_policy.mission.settings import PolicySettings
from xfly_policy.steps.manoeuvres import CLEARANCE
from xfly_sim_bridge.embedded.city.appearance import FACADES
from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.embedded.splits import make_tasks
from xfly_sim_bridge.simulator import Views
from xfly_sim_bridge.tasks.language.instructions import plain_phrase
from xfly_training.experts.arrival import ArrivalExpert
from xfly_training.rollout.flight import route_seeds
from xfly_training.rollout.missions import FlownMission, OfflineMissions
from xfly_training.verbs import achieved

VERBS = {"go_to": "Fly to", "fly_over": "Fly over", "fly_past": "Fly past", "circle": "Circle"}
SIDES = {"straight": "", "left": " on your left", "right": " on your right"}
SIDES |= {"slight_left": " slightly to your left", "slight_right": " slightly to your right"}
TRIALS = {
    "routes": "the split's routes",
    "reworded": "the same, in held-out phrasing",
    "paused": "the same, with one zero control in the middle of the first leg",
    "unstated": "one level leg, begun 60 to 180 degrees off its landmark, with no turn stated",
    "absent": "a building of a colour and facade that none in sight has; success is `not_found`",
    **dict.fromkeys(VERBS, "one level leg, with this verb"),
}


def tasks_of(trial: str, split: Split, count: int, city: EmbeddedSimulator) -> list[Task]:
    if trial in ("routes", "reworded", "paused"):
        return make_tasks(split, count, seed=0, phrasing="held_out" if trial == "reworded" else "train")
    if trial == "absent":
        drawn = make_tasks(split, count, seed=0)
        return [told for index, task in enumerate(drawn) if (told := misled(task, index, city))]
    drawn = make_tasks(split, 12 * count, seed=0)
    tasks = [task for task in drawn if len(task.legs) == 1 and task.legs[0].climb == "level"][:count]
    if trial == "unstated":
        return [turned_away(task, np.random.default_rng(index)) for index, task in enumerate(tasks)]
    texts = [f"{VERBS[trial]} the {task.legs[0].landmark}{SIDES[task.legs[0].turn]}." for task in tasks]
    return [replace(task, instruction=text) for task, text in zip(tasks, texts, strict=True)]


def turned_away(task: Task, random: np.random.Generator) -> Task:
    poses = task.poses.copy()
    poses[0, 3] = wrap_angle(poses[-1, 3] + np.radians(random.uniform(60, 300)))
    return replace(task, poses=poses, instruction=f"Fly to the {task.legs[0].landmark}.")


def misled(task: Task, seed: int, city: EmbeddedSimulator) -> Task | None:
    """None where every look of the scene is in sight."""
    poses = task.start + np.outer(np.arange(4), [0, 0, 0, np.pi / 2])
    views = Views.through([task.camera] * 4, [task.scene] * 4, poses, np.zeros(4, int), (176, 176))
    scene, shown = city.scene(task.scene), np.setdiff1d(city.render(views).building, [-1])
    looks = scene.colour * len(FACADES) + scene.facade
    if not len(others := np.flatnonzero(~np.isin(looks, looks[shown]))):
        return None
    other = np.random.default_rng(seed).choice(others)
    phrase = plain_phrase(
        *(int(each[other]) for each in (scene.size, scene.colour, scene.facade, scene.roof))
    )
    return replace(task, instruction=f"Fly to the {phrase}.")


def one_pause() -> Callable[[np.ndarray], np.ndarray]:
    """The second chunk of forward flight repeats its fourth pose."""
    cruises = 0

    def disturb(poses: np.ndarray) -> np.ndarray:
        nonlocal cruises
        cruising = distance(poses[2], poses[5]) > 6 and abs(poses[2, 2] - poses[5, 2]) < 1
        cruises += cruising
        return np.insert(poses, 4, poses[3], axis=0)[:CHUNK] if cruising and cruises == 2 else poses

    return disturb


def outcome(trial: str, task: Task, flown: FlownMission, city: EmbeddedSimulator) -> str:
    if trial == "absent":
        return {"not_found": "success", "": "false_stop"}.get(flown.reason.name, flown.reason.name)
    if flown.reason.name == "altitude" and trial == "fly_over":
        rise = city.scene(task.scene).height[task.legs[0].building] + CLEARANCE - task.start[2]
        return "roof_above_fence" if rise > FollowerSettings().max_climb else "altitude"
    if flown.reason:
        return flown.reason.name
    if trial not in VERBS:
        return "success" if distance(flown.path[-1], task.goal) < SUCCESS_RADIUS else "false_stop"
    outline = city.scene(task.scene).footprint(task.legs[0].building)
    return "success" if achieved(trial, flown.path, outline) else "false_stop"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("trials", nargs="+", choices=TRIALS, help="\n".join(map(": ".join, TRIALS.items())))
    parser.add_argument("--checkpoint", default="shipped", help="`expert` knows the way to a verb's landmark")
    parser.add_argument("--split", default="val", choices=get_args(Split))
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--size", type=int, default=176, help="of the frames, in pixels")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    city, expert, size = EmbeddedSimulator(), ArrivalExpert(), (options.size, options.size)
    if options.checkpoint == "expert":
        missions = OfflineMissions(expert, Path(), city, (8, 8))
    else:
        learned = LearnedDecider(PolicySettings(options.checkpoint, threads=options.threads), CHUNK)
        missions = OfflineMissions(learned, folder_of(options.checkpoint), city, size)
    for trial in options.trials:
        tasks, outcomes = tasks_of(trial, options.split, options.count, city), Counter[str]()
        for task, light in zip(tasks, route_seeds(tasks, 0), strict=True):
            expert.route = task.poses
            flown = missions.fly(task, light, disturb=one_pause() if trial == "paused" else np.asarray)
            outcomes[outcome(trial, task, flown, city)] += 1
        print(
            f"{trial}: SR {100 * outcomes['success'] / len(tasks):.1f}%, {dict(outcomes.most_common())}",
            flush=True,
        )


if __name__ == "__main__":
    main()
