"""The cylinder around a mission's start that the vehicle stays in."""

import math

import numpy as np

from xfly_policy.follower.faults import Fault
from xfly_policy.follower.settings import FollowerSettings

LEVEL_FLIGHT = 0.5  # metres that a mission which starts at or under `min_altitude` may still sink


class Fence:
    def __init__(self, start: np.ndarray, settings: FollowerSettings) -> None:
        self._centre, self._radius = start[:2].copy(), settings.fence_radius
        self._ceiling = start[2] + settings.max_climb
        self._floor = max(
            start[2] - settings.max_descent, min(settings.min_altitude, start[2] - LEVEL_FLIGHT)
        )

    def breach(self, pose: np.ndarray, what: str, margin: float = 0.0) -> Fault | None:
        """The fault, if `what`, at this pose, is more than `margin` metres outside."""
        if math.dist(pose[:2], self._centre) > self._radius + margin:
            return Fault("fence", f"{what} is over {self._radius:g} m from the start")
        if not self._floor - margin <= pose[2] <= self._ceiling + margin:
            return Fault("altitude", f"{what} leaves the band z = {self._floor:.1f} to {self._ceiling:.1f} m")
        return None
