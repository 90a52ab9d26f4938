"""A mission's camera and pose: what has arrived, and what is wrong with it.

Images are messages, or anything with their fields. Times are integer nanoseconds on the graph's clock.
"""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.geometry import distance, wrap_angle
from xfly_core.images import is_depth, to_depth, to_rgb
from xfly_core.message_values import stamp_of
from xfly_core.missions import SECOND
from xfly_core.pose_history import PoseHistory
from xfly_core.reasons import NO_REASON, Reason
from xfly_policy.mission.settings import DriverSettings
from xfly_policy.sensing.depth import obstacles_in
from xfly_policy.sensing.optics import Optics
from xfly_policy.sensing.watchdog import Watchdog

KEPT_IMAGES = 8  # an image waits here until the pose at its stamp has come
FROZEN_DISTANCE, FROZEN_TURN = 1.0, math.radians(10)  # motion that must change some pixel
DEPTH_REACH = 150.0  # metres


@dataclass(frozen=True, eq=False)
class View:
    """An image, and the pose at its stamp."""

    stamp: int
    rgb: np.ndarray
    camera: Camera | None  # its pitch is above the horizon, with the body's tilt
    pose: np.ndarray
    frame: str  # of the pose


class MissionSenses:
    def __init__(self, settings: DriverSettings, pose_topic: str, image_topic: str, depth_topic: str) -> None:
        self.states = PoseHistory()  # x, y, z, yaw, pitch and roll
        self.pose_frame = self.image_frame = ""
        self.optics = Optics(settings.camera_pitch, settings.camera_fov, settings.body_frame)
        self.camera: Camera | None = None  # of the latest image, as mounted
        self.pose_watchdog = Watchdog("pose", pose_topic, settings.input_timeout)
        self.camera_watchdog = Watchdog("camera", image_topic, settings.input_timeout)
        self._timeout = round(settings.input_timeout * SECOND)
        self._images: deque[Any] = deque(maxlen=KEPT_IMAGES)
        self._image_fault = NO_REASON
        self._size = (1, 1)  # of the images, in pixels
        self._first_image = 0  # when it came
        self._changed: tuple[int, np.ndarray] | None = None  # when and where the pixels last did
        self._depth_topic = depth_topic
        self._depth: Any = None
        self._posed_depth: tuple[Any, np.ndarray] | None = None  # as of the last view, for `look`

    @property
    def faults(self) -> list[Reason]:
        """Why the camera or the pose cannot be flown by."""
        faults = [self.camera_watchdog.reason or self._image_fault, self.pose_watchdog.reason]
        return [fault for fault in faults if fault]

    @property
    def awaits_pose(self) -> bool:
        return bool(self._images) and self.states.newest < stamp_of(self._images[-1])

    def wait(self, seconds: float) -> None:
        self.pose_watchdog.wait(seconds)
        self.camera_watchdog.wait(seconds)

    def forget(self) -> None:
        """Drop what was stamped by a clock that has since jumped back."""
        self._images.clear()
        self.states.clear()
        self.pose_watchdog.forget()
        self.camera_watchdog.forget()
        self._changed = None

    def add_pose(self, stamp: int, frame: str, state: np.ndarray, now: int) -> None:
        if not self.pose_watchdog.admit(stamp, now):
            return
        self.pose_watchdog.feed()
        if frame != self.pose_frame:
            self.pose_frame = frame
            self.states.clear()
        self.states.add(stamp, state)

    def add_image(self, image: Any, now: int) -> None:
        if not self.camera_watchdog.admit(stamp_of(image), now):
            return
        self.camera_watchdog.feed()
        last = self._images[-1] if self._images else None
        self._images.append(image)
        self._first_image = self._first_image or now
        self.image_frame = image.header.frame_id
        topic = self.camera_watchdog.topic
        if self._is_frozen(image, last, now):
            self._image_fault = Reason(
                "camera_frozen", f"{topic} repeats one picture while the vehicle moves"
            )
            return
        try:
            # Other frames are decoded only when they are used.
            if self._image_fault or last is None or _layout(image) != _layout(last):
                require(not is_depth(image, topic), "it is depth, not a picture")
                self._size = to_rgb(image).shape[1::-1]
            if self.optics.body_frame and self.states.newest:
                self._aim(image)
            lens = self.optics.lens(self._size, topic)
            self.camera, self._image_fault = lens.camera if lens else None, NO_REASON
        except InputError as error:
            self._refuse_image(error)

    def add_depth(self, depth: Any) -> None:
        self._depth = depth

    def lens_settled(self, now: int) -> bool:
        """Images come, and a `CameraInfo` has come too or is no longer expected."""
        return bool(self._first_image) and (self.optics.known or abs(now - self._first_image) > self._timeout)

    def view_since(self, stamp: int, now: int) -> View | None:
        """The first fresh image from a stamp on whose pose is known."""
        if not self.lens_settled(now):  # the crop depends on it
            return None
        oldest = max(stamp, now - self._timeout)
        view = self._first_view([image for image in self._images if oldest <= stamp_of(image)])
        if view:
            self._posed_depth = None
            if self._depth is not None and abs(now - stamp_of(self._depth)) <= self._timeout:
                with suppress(InputError):  # the follower reports it
                    self._posed_depth = self._depth, self._aim(self._depth)
        return view

    def newest_view(self, unless: int) -> View | None:
        """The newest image whose pose is known, unless it has that stamp."""
        posed = [image for image in self._images if stamp_of(image) <= self.states.newest][-1:]
        return self._first_view([image for image in posed if stamp_of(image) != unless])

    def look(self) -> np.ndarray | None:
        """The (N, 3) world points that depth showed at the last decision. A decider's thread may call it."""
        if posed := self._posed_depth:
            message, state = posed
            with suppress(InputError):  # the follower reports it
                depth = to_depth(message)
                camera = self.optics.depth_camera(depth.shape[::-1], self._depth_topic)
                return obstacles_in(depth, camera, state, DEPTH_REACH)
        return None

    def _first_view(self, images: list[Any]) -> View | None:
        for image in images:
            state = self.states.at(stamp_of(image))
            if state is None:
                continue
            try:
                return self._view(image, state)
            except InputError as error:
                self._refuse_image(error)
        return None

    def _view(self, image: Any, state: np.ndarray) -> View:
        rgb, camera = to_rgb(image), None
        if lens := self.optics.lens(rgb.shape[1::-1], self.camera_watchdog.topic):
            nose_down = math.degrees(self._aim(image)[4])
            camera = replace(lens.camera, pitch=float(np.clip(lens.camera.pitch - nose_down, -90, 90)))
            rgb = lens.straighten(rgb)
        return View(stamp_of(image), rgb, camera, state[:4], self.pose_frame)

    def _aim(self, image: Any) -> np.ndarray:
        return self.optics.aim(self.states.near(stamp_of(image)), image.header.frame_id, stamp_of(image))

    def _refuse_image(self, error: InputError) -> None:
        self._image_fault = Reason("camera_invalid", f"{self.camera_watchdog.topic} is unreadable: {error}")

    def _is_frozen(self, image: Any, last: Any, now: int) -> bool:
        if not self.states.newest:
            return False
        pose = self.states.near(stamp_of(image))
        if self._changed is None or last is None or image.data != last.data:
            self._changed = now, pose
        time, place = self._changed
        moved = distance(pose, place) > FROZEN_DISTANCE or abs(wrap_angle(pose[3] - place[3])) > FROZEN_TURN
        return bool(moved and now - time > self._timeout)


def _layout(image: Any) -> tuple:
    if hasattr(image, "format"):
        return (image.format,)
    return image.encoding, image.width, image.height, image.step, len(image.data)
