"""What the follower knows of the vehicle and its surroundings, and whether that is fresh enough to fly on."""

import numpy as np

from xfly_core.errors import InputError
from xfly_core.reasons import NO_REASON, Fault, Reason
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.surroundings import Surroundings
from xfly_policy.follower.track import Track
from xfly_policy.sensing.depth import DepthView
from xfly_policy.sensing.optics import Optics
from xfly_policy.sensing.watchdog import Watchdog

POSE_GRACE = 1.0  # seconds for which a hold is sent without a pose
LEAST_REACH = 50.0  # metres within which obstacles are noted


class FollowerSenses:
    def __init__(self, settings: FollowerSettings, pose_topic: str, depth_topic: str) -> None:
        self.vehicle = Track(settings)
        self.optics = Optics(settings.camera_pitch, settings.camera_fov, settings.body_frame)
        self.pose_watchdog = Watchdog("pose", pose_topic, settings.pose_timeout)
        self._depth_watchdog = Watchdog("depth", depth_topic, settings.depth_timeout)
        self._depth_heard = False

        speed = settings.cruise_speed
        blind_flight = speed * (settings.depth_timeout + settings.vehicle_lag)
        stopping = speed**2 / settings.acceleration + settings.standoff + settings.vehicle_radius
        self._surroundings = Surroundings(reach=max(blind_flight + stopping, LEAST_REACH))

    @property
    def reason(self) -> Reason:
        return self.pose_watchdog.reason or (self._depth_watchdog.reason if self._depth_heard else NO_REASON)

    @property
    def pose_lost(self) -> bool:
        return self.pose_watchdog.age > self.pose_watchdog.timeout + POSE_GRACE

    def wait(self, dt: float) -> None:
        self.pose_watchdog.wait(dt)
        self._depth_watchdog.wait(dt)

    def forget_place(self) -> None:
        self.vehicle.clear()
        self._surroundings.forget()

    def forget_stamps(self) -> None:
        self.pose_watchdog.forget()
        self._depth_watchdog.forget()

    def add_pose(self, stamp: int, frame: str, state: np.ndarray, now: int) -> Fault | None:
        if not self.pose_watchdog.admit(stamp, now):
            return None
        self.pose_watchdog.feed()
        if fault := self.vehicle.add(stamp, frame, state):
            self._surroundings.forget()
        return fault

    def refuse_pose(self, detail: str) -> None:
        self.pose_watchdog.complain("invalid", detail)

    def add_depth(self, stamp: int, depth: np.ndarray, now: int, frame: str = "") -> None:
        self._depth_heard = True
        if not self._depth_watchdog.admit(stamp, now):
            return
        if self.vehicle:
            # Poses may trail depth by more than a frame, so the pose at its very stamp is not waited for.
            state = self.vehicle.history.near(stamp)
            try:
                camera = self.optics.depth_camera(depth.shape[::-1], self._depth_watchdog.topic)
                self._surroundings.add(DepthView(depth, camera, self.optics.aim(state, frame, stamp)))
            except InputError as error:
                self.refuse_depth(str(error))
                return
        self._depth_watchdog.feed()

    def refuse_depth(self, detail: str) -> None:
        self._depth_heard = True
        self._depth_watchdog.complain("invalid", detail)

    def obstacles(self) -> np.ndarray:
        """(N, 3) world points; the same array until there is a new depth image."""
        return self._surroundings.points()
