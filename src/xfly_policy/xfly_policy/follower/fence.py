"""The cylinder around a mission's start that the vehicle stays in."""

import math

import numpy as np

from xfly_core.missions import Progress
from xfly_core.reasons import Fault
from xfly_policy.follower.settings import FollowerSettings

DIP = 0.5  # metres under `min_altitude` within which a pose is lifted, since level flight is never exact


class Fence:
    def __init__(self, start: np.ndarray, limits: FollowerSettings | Progress) -> None:
        """A driver learns the limits from progress. A start under `min_altitude` is its own floor."""
        self._centre, self._radius = start[:2].copy(), limits.fence_radius
        self._ceiling = start[2] + limits.max_climb
        self._lowest = min(limits.min_altitude, start[2])
        self._floor = max(start[2] - limits.max_descent, self._lowest)

    def lifted(self, poses: np.ndarray) -> np.ndarray:
        """(N, 4) poses, with those that dip just under the lowest altitude brought up to it."""
        poses = poses.copy()
        dipping = (self._lowest - DIP <= poses[:, 2]) & (poses[:, 2] < self._lowest)
        poses[dipping, 2] = self._lowest
        return poses

    def admit(self, poses: np.ndarray, what: str) -> np.ndarray:
        """The (N, 4) poses as they may be flown. Raises a `Fault` if any is outside."""
        poses = self.lifted(poses)
        for pose in poses:
            if fault := self.breach(pose, what):
                raise fault
        return poses

    def breach(self, pose: np.ndarray, what: str, margin: float = 0.0) -> Fault | None:
        """The fault, if `what`, at this pose, is more than `margin` metres outside."""
        if math.dist(pose[:2], self._centre) > self._radius + margin:
            return Fault("fence", f"{what} is over {self._radius:g} m from the start")
        if not self._floor - margin <= pose[2] <= self._ceiling + margin:
            return Fault("altitude", f"{what} leaves the band z = {self._floor:.1f} to {self._ceiling:.1f} m")
        return None
