"""Recent stamped poses, to tell where the vehicle was when an image was taken."""

from bisect import bisect_left
from collections import deque

import numpy as np

from xfly_core.geometry import wrap_angle
from xfly_core.missions import SECOND

SPAN = 10 * SECOND
MAX_GAP = SECOND // 2  # a pose is not guessed across a longer hole


class PoseHistory:
    def __init__(self) -> None:
        self._stamps: deque[int] = deque()
        self._poses: deque[np.ndarray] = deque()

    @property
    def newest(self) -> int:
        """The latest stamp, or zero."""
        return self._stamps[-1] if self._stamps else 0

    def clear(self) -> None:
        self._stamps.clear()
        self._poses.clear()

    def add(self, stamp: int, pose: np.ndarray) -> None:
        """A pose no newer than the last is ignored, unless it is so much older that the clock has changed."""
        if stamp < self.newest - MAX_GAP:
            self.clear()
        if stamp <= self.newest:
            return
        self._stamps.append(stamp)
        self._poses.append(pose)
        while self._stamps[0] < stamp - SPAN:
            self._stamps.popleft()
            self._poses.popleft()

    def at(self, stamp: int) -> np.ndarray | None:
        """The pose at a time, interpolated; None where no poses lie closely around it."""
        index = bisect_left(self._stamps, stamp)
        if index == len(self._stamps):
            return None
        after = self._stamps[index]
        if after == stamp:
            return self._poses[index]
        if index == 0 or after - (before := self._stamps[index - 1]) > MAX_GAP:
            return None
        change = self._poses[index] - self._poses[index - 1]
        change[3] = wrap_angle(change[3])
        pose = self._poses[index - 1] + change * (stamp - before) / (after - before)
        pose[3] = wrap_angle(pose[3])
        return pose

    def near(self, stamp: int) -> np.ndarray:
        """The pose at a time, or else the closest one known. There must be one."""
        pose = self.at(stamp)
        if pose is None:
            return self._poses[int(np.argmin(np.abs(np.array(self._stamps) - stamp)))]
        return pose
