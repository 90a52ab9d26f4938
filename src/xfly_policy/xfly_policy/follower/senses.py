"""What the follower knows of the vehicle and its surroundings, and whether that is fresh enough to fly on."""

import math

import numpy as np

from xfly_core.camera import Camera
from xfly_core.missions import SECOND
from xfly_policy.follower.depth import obstacles_in
from xfly_policy.follower.faults import Fault, hold_reason
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.track import Track


class Watchdog:
    """Names an input's trouble once it has given nothing usable for `timeout` seconds."""

    def __init__(self, timeout: float, silence: str, age: float = 0.0) -> None:
        self.timeout, self.silence = timeout, silence
        self.age = age  # seconds since the last usable message
        self._complaint, self._complained = "", 0.0

    def feed(self) -> None:
        self.age, self._complaint = 0.0, ""

    def complain(self, reason: str) -> None:
        """Note an unusable message. A fault keeps its first name, though a frozen stamp is soon late too."""
        if not self._is_complaining():
            self._complaint = reason
        self._complained = self.age

    @property
    def reason(self) -> str:
        if self.age <= self.timeout:
            return ""
        return self._complaint if self._is_complaining() else self.silence

    def _is_complaining(self) -> bool:
        return bool(self._complaint) and self.age - self._complained <= self.timeout


class FollowerSenses:
    def __init__(self, settings: FollowerSettings, pose_topic: str, depth_topic: str) -> None:
        self._settings = settings
        self.vehicle = Track(settings)
        self.camera: Camera | None = None
        timeout = settings.pose_timeout
        silence = hold_reason("pose_silent", f"{pose_topic} is silent")
        self.pose_watchdog = Watchdog(timeout, silence, age=math.nextafter(timeout, math.inf))
        silence = hold_reason("depth_silent", f"{depth_topic} is silent")
        self._depth_watchdog = Watchdog(settings.depth_timeout, silence)
        self._depth_heard = False
        self._depth: tuple[np.ndarray, int] | None = None  # an image and its stamp, not yet turned to points
        self._obstacles: np.ndarray | None = None
        stopping = settings.cruise_speed**2 / settings.acceleration
        self._reach = stopping + settings.cruise_speed * (settings.vehicle_lag + 1) + settings.standoff + 1

    @property
    def reason(self) -> str:
        return self.pose_watchdog.reason or self._depth_watchdog.reason

    def wait(self, dt: float) -> None:
        self.pose_watchdog.age += dt
        self._depth_watchdog.age += dt * self._depth_heard

    def forget(self) -> None:
        self.vehicle.clear()
        self._depth = self._obstacles = None

    def add_pose(self, stamp: int, frame: str, state: np.ndarray, now: int) -> Fault | None:
        if objection := self.vehicle.objection(stamp, now):
            self.pose_watchdog.complain(objection)
            return None
        self.pose_watchdog.feed()
        if fault := self.vehicle.add(stamp, frame, state):
            self._obstacles = None
        return fault

    def refuse_pose(self, detail: str) -> None:
        self.pose_watchdog.complain(hold_reason("pose_invalid", detail))

    def add_depth(self, stamp: int, depth: np.ndarray, now: int) -> None:
        timeout = self._settings.depth_timeout
        if abs(now - stamp) > timeout * SECOND:
            self.refuse_depth(f"depth is stamped over {timeout:g} s from now")
            return
        self._depth_heard, self._depth = True, (depth, stamp)
        self._depth_watchdog.feed()

    def refuse_depth(self, detail: str) -> None:
        self._depth_heard = True
        self._depth_watchdog.complain(hold_reason("depth_invalid", detail))

    def obstacles(self) -> np.ndarray | None:
        """(N, 3) world points of the latest depth image; the same array until there is a new one."""
        if self._depth:
            depth, stamp = self._depth
            # Poses may trail depth by more than a frame, so the pose at its very stamp is not waited for.
            if (state := self.vehicle.history.at(min(stamp, self.vehicle.stamp))) is not None:
                aspect = min(max(depth.shape[1] / depth.shape[0], 0.1), 10)
                camera = self.camera or Camera(aspect, pitch=self._settings.camera_pitch)
                self._obstacles, self._depth = obstacles_in(depth, camera, state, self._reach), None
        return self._obstacles
