"""What a step knows while it is flown.

A step is a generator. It yields a chunk, and when it is resumed the cockpit tells how far that was flown.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field

import numpy as np

from xfly_core.camera import Camera
from xfly_policy.mission.decider import Proposal

Flying = Generator[Proposal, None, None]
Look = Callable[[], np.ndarray | None]  # the newest depth image as (N, 3) world points; None without one


@dataclass(eq=False)
class Cockpit:
    path: list[np.ndarray]  # the mission's start, then the pose after each control
    aim: np.ndarray  # where the last step was to end; the next starts from it, so that errors never add up
    look: Look
    clock: Callable[[], float]  # seconds
    rgb: np.ndarray = field(default_factory=lambda: np.empty((0, 0, 3), np.uint8))
    camera: Camera | None = None
    executed: np.ndarray = field(default_factory=lambda: np.empty((0, 4)))  # of the last chunk

    @property
    def pose(self) -> np.ndarray:
        return self.path[-1]
