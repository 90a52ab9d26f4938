"""Tasks in a site: "Fly to the <phrase>.", from seeded starts around each landmark."""

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np
from numpy.random import RandomState

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.tasks import Split, Task
from xfly_sim_bridge.mesh.landmarks import Landmark
from xfly_sim_bridge.mesh.routes import route_to, turn_on_the_spot
from xfly_sim_bridge.mesh.site import Site
from xfly_sim_bridge.mesh.starts import Facing, draw_start, target_of
from xfly_sim_bridge.tasks.requests import require_request

DISTANCES = (60.0, 150.0)  # metres from the outline to a start
CLOSER = (25.0, 60.0)  # where a site is too small for those, or hides the landmark from them
CAMERAS = (Camera(), Camera(pitch=-30.0))
# Tasks take these in turn. Flying straight on can succeed only in the first, which is one in six.
FACINGS: tuple[Facing, ...] = ("ahead", "aside", "unseen", "aside", "aside", "unseen")
_TRIES = 400  # places, before a landmark's starts are made easier to find
_PRESENT, _ABSENT = 0, 1  # branches of a seed


def site_tasks(site: Site, landmarks: Sequence[Landmark], count: int, seed: int, split: Split) -> list[Task]:
    """Tasks that share the landmarks evenly. Each split has other starts; a longer list begins the same."""
    require_request(split, count, seed)
    random = _random(seed, split, _PRESENT)
    present = _present(landmarks)
    tasks: list[Task] = []
    while len(tasks) < count:
        for index in random.permutation(len(present))[: count - len(tasks)]:
            landmark, (facing, camera) = present[index], _view(len(tasks))
            poses = _route(site, landmark, facing, camera, random)
            name = f"{site.name}/{split}-{seed}-{len(tasks)}"
            tasks.append(Task(name, landmark.instruction, poses, camera=camera, outline=landmark.outline))
    return tasks


def absent_tasks(
    site: Site, landmarks: Sequence[Landmark], count: int, seed: int, split: Split
) -> list[Task]:
    """Tasks that name what is not there, from starts like any others. The expert looks round once."""
    require_request(split, count, seed)
    random = _random(seed, split, _ABSENT)
    present = _present(landmarks)
    absent = [landmark for landmark in landmarks if landmark.outline is None]
    require(absent, "the landmarks file lists nothing with `absent: true`")
    tasks = []
    for number in range(count):
        facing, camera = _view(number)
        start = _route(site, present[random.randint(len(present))], facing, camera, random)[0]
        name = f"{site.name}/{split}-{seed}-absent-{number}"
        poses = _rounded(turn_on_the_spot(start, 2 * math.pi))
        tasks.append(Task(name, absent[number % len(absent)].instruction, poses, camera=camera, absent=True))
    return tasks


def _present(landmarks: Sequence[Landmark]) -> list[Landmark]:
    present = [landmark for landmark in landmarks if landmark.outline is not None]
    require(present, "the landmarks file has no landmark with an outline")
    return present


def _random(seed: int, split: Split, branch: int) -> RandomState:
    """NumPy never changes RandomState's stream, so a seed is the same tasks everywhere."""
    return RandomState([*divmod(seed, 2**32), get_args(Split).index(split), branch])


def _view(number: int) -> tuple[Facing, Camera]:
    """The cameras alternate, and swap after each round of facings, so that every pairing comes up."""
    rounds, turn = divmod(number, len(FACINGS))
    return FACINGS[turn], CAMERAS[(rounds + turn) % len(CAMERAS)]


def _route(site: Site, landmark: Landmark, facing: Facing, camera: Camera, random: RandomState) -> np.ndarray:
    for distances in (DISTANCES, CLOSER):
        target = target_of(site, landmark, distances)
        for way in dict.fromkeys([facing, "ahead"]):  # a landmark may be too wide to miss
            for _ in range(_TRIES):
                start = draw_start(site, target, way, camera, random)
                poses = None if start is None else route_to(site, target, start)
                if poses is not None:
                    return _rounded(poses)
    raise InputError(
        f"no start was found for the {landmark.phrase}: it must be in sight from over the site, "
        f"{CLOSER[0]:.0f} to {DISTANCES[1]:.0f} m from its outline"
    )


def _rounded(poses: np.ndarray) -> np.ndarray:
    """To millimetres, which keeps task files short."""
    return np.column_stack([poses[:, :3].round(3), poses[:, 3].round(4)])
