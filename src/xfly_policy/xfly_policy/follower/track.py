"""The vehicle's recent poses, and the checks that each must pass."""

import math

import numpy as np

from xfly_core.missions import SECOND
from xfly_core.pose_history import PoseHistory
from xfly_core.reasons import Fault
from xfly_policy.follower.settings import FollowerSettings

VELOCITY_WINDOW = 4 * SECOND // 10  # long enough to average out noise
SURPRISE_SPEED = 5.0  # m/s by which the true velocity may differ from the estimate
YAW_JUMP, FASTEST_YAW = math.radians(25), math.radians(240)  # radians; radians a second


def turn_between(start: float, end: float) -> float:
    """The shortest turn, for single angles: `wrap_angle` costs ten times as much on them."""
    return math.remainder(end - start, math.tau)


class Track:
    """Holds (6,) states: x, y, z, yaw, pitch, roll."""

    def __init__(self, settings: FollowerSettings) -> None:
        self._settings = settings
        self.history = PoseHistory()
        self.frame = ""
        self.stamp = 0
        self.pose = np.zeros(4)
        self.velocity = np.zeros(3)
        self.repeating = False  # the last two poses were equal to the bit

    def __bool__(self) -> bool:
        return self.stamp > 0

    def clear(self) -> None:
        self.history.clear()
        self.stamp, self.velocity, self.repeating = 0, np.zeros(3), False

    def add(self, stamp: int, frame: str, state: np.ndarray) -> Fault | None:
        """Record a state. If it does not continue the track, start a new one and return why."""
        fault = self._discontinuity(stamp, frame, state) if self else None
        if fault:
            self.clear()
        self.repeating = bool(self) and state[:4].tolist() == self.pose.tolist()
        self.stamp, self.frame, self.pose = stamp, frame, state[:4]
        self.history.add(stamp, state)
        if (before := self.history.at(stamp - VELOCITY_WINDOW)) is not None:
            self.velocity = (state[:3] - before[:3]) * (SECOND / VELOCITY_WINDOW)
        return fault

    def _discontinuity(self, stamp: int, frame: str, state: np.ndarray) -> Fault | None:
        if frame != self.frame:
            return Fault("pose_frame", f"the pose's frame changed from {self.frame!r} to {frame!r}")
        elapsed = (stamp - self.stamp) / SECOND
        surprise = math.dist(state[:3], self.pose[:3] + self.velocity * elapsed)
        if surprise > self._settings.pose_jump + SURPRISE_SPEED * elapsed:
            return Fault("pose_jump", f"the position jumped by {surprise:.1f} m")
        turn = abs(turn_between(self.pose[3], state[3]))
        if turn > YAW_JUMP + FASTEST_YAW * elapsed:
            return Fault("pose_jump", f"the heading jumped by {math.degrees(turn):.0f} degrees")
        return None
