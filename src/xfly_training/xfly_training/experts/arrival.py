"""The expert's part of a visual step. With `xfly_policy.steps`, it flies over, past and around."""

import numpy as np

from xfly_core.camera import Camera
from xfly_core.geometry import CHUNK, distance
from xfly_policy.mission.decider import Proposal


class ArrivalExpert:
    """Stands in for a checkpoint that reads steps: it flies a known route to the landmark, and stops."""

    reads = "steps"

    def __init__(self) -> None:
        self.route = np.empty((0, 4))  # set it before each mission

    def begin(self, instruction: str, pose: np.ndarray) -> None:
        self._flown = int(distance(self.route, pose).argmin())

    def decide(self, rgb: np.ndarray, camera: Camera | None) -> Proposal:
        last = len(self.route) - 1
        arrived = self._flown >= last
        return Proposal(
            self.route[np.minimum(self._flown + 1 + np.arange(CHUNK), last)], float(arrived), arrived
        )

    def advance(self, executed: np.ndarray) -> None:
        self._flown += len(executed)
