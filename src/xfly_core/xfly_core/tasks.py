"""A task: an instruction and the expert's route for it. `task_files` reads and writes them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from xfly_core.camera import Camera

Turn = Literal["straight", "slight_left", "left", "slight_right", "right"]
Climb = Literal["level", "up", "down"]
Split = Literal["train", "val", "seen", "unseen"]


@dataclass(frozen=True, slots=True)
class Leg:
    """One stretch of an embedded task. It labels training data and is never an input of the policy."""

    turn: Turn
    climb: Climb
    landmark: str  # such as "tall red building with vertical stripes"
    building: int = -1  # the landmark's index in its scene, or -1 if unknown


@dataclass(frozen=True, slots=True, eq=False)
class Task:
    name: str  # OpenFly's `image_path`: the scene, a slash, and the route's own name
    instruction: str
    poses: np.ndarray  # (controls + 1, 4): the expert's dense route from start to goal
    legs: tuple[Leg, ...] = ()
    camera: Camera = Camera()  # noqa: RUF009 (frozen)
    outline: np.ndarray | None = None  # (N, 2): the landmark from above, which is then the goal; see `goals`
    absent: bool = False  # the thing named is not there, so the right end is to give up

    @property
    def scene(self) -> str:
        return self.name.partition("/")[0]

    @property
    def start(self) -> np.ndarray:
        return self.poses[0]

    @property
    def goal(self) -> np.ndarray:
        return self.poses[-1, :3]
