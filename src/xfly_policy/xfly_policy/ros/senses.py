"""A mission driver's camera and pose: what has arrived, and what is wrong with it."""

import math
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from rclpy.node import Node

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import distance, wrap_angle
from xfly_core.images import read_camera, to_rgb
from xfly_core.message_values import read_pose, stamp_of
from xfly_core.missions import SECOND
from xfly_core.pose_history import PoseHistory
from xfly_core.ros import topics
from xfly_core.ros.inputs import ImageSubscription
from xfly_core.ros.nodes import now
from xfly_policy.mission.mission import View
from xfly_policy.mission.settings import DriverSettings

KEPT_IMAGES = 8  # an image waits here until the pose at its stamp has come
FROZEN_DISTANCE, FROZEN_TURN = 1.0, math.radians(10)  # motion that must change some pixel

Fault = tuple[str, str]  # its name, and what the topic does
SILENT = "silent", "is silent"


class Arrivals:
    """When a topic last spoke, and whether its stamps can be used."""

    def __init__(self) -> None:
        self.heard = 0  # on the node's clock
        self.stamp = 0
        self._repeated = False

    def note(self, stamp: int, time: int) -> None:
        self._repeated = stamp == self.stamp
        self.heard, self.stamp = time, stamp

    def silent(self, time: int, timeout: int) -> bool:
        return not self.heard or abs(time - self.heard) > timeout

    def fault(self, time: int, timeout: int) -> Fault | None:
        if self.silent(time, timeout):
            return SILENT
        if not self.stamp:
            return "stamp", "has zero stamps"
        if self.stamp - time > timeout:
            return "stamp", "is stamped in the future; check use_sim_time"
        if time - self.stamp <= timeout:
            return None
        if self._repeated:
            return "frozen", "repeats one stamp"
        if time - self.heard > self.heard - self.stamp:  # it was on time when it last spoke
            return SILENT
        return "late", f"has stamps that are over {timeout / SECOND:g} s old"


class Senses:
    def __init__(self, node: Node, settings: DriverSettings, on_input: Callable[[], None]) -> None:
        self.poses = PoseHistory()
        self.pose_frame = ""
        self.image_frame = ""
        self.camera: Camera | None = None
        self._node, self._on_input = node, on_input
        self._pitch, self._timeout = settings.camera_pitch, round(settings.input_timeout * SECOND)
        self._images: deque[Any] = deque(maxlen=KEPT_IMAGES)
        self._image_arrivals, self._pose_arrivals = Arrivals(), Arrivals()
        self._image_fault: Fault | None = None
        self._pose_fault: Fault | None = None
        self._first_image = 0  # when it came
        self._changed_at, self._pose_at_change = 0, np.zeros(4)  # when and where the pixels last changed
        self._lens_heard = False

        image = topics.COMPRESSED_IMAGE if settings.use_compressed else topics.IMAGE
        pose = topics.ODOMETRY if settings.use_odometry else topics.POSE
        self._image_subscription = ImageSubscription(node, image, self._on_image)
        self._pose_name = pose.subscribe(node, self._on_pose).topic_name
        topics.CAMERA_INFO.subscribe(node, self._on_camera_info)

    def faults(self, time: int) -> list[str]:
        """Why the camera or the pose cannot be flown by. The words stay the same while the cause does."""
        faults = []
        if self._image_arrivals.silent(time, self._timeout):
            faults.append(f"camera_silent: {self._image_subscription.silence()}")
        elif fault := self._image_arrivals.fault(time, self._timeout) or self._image_fault:
            faults.append(f"camera_{fault[0]}: {self._image_subscription.name} {fault[1]}")
        if fault := self._pose_arrivals.fault(time, self._timeout) or self._pose_fault:
            faults.append(f"pose_{fault[0]}: {self._pose_name} {fault[1]}")
        return faults

    def lens_settled(self, time: int) -> bool:
        """A `CameraInfo` has come, or images have come for so long that none is expected."""
        return self._lens_heard or bool(self._first_image and abs(time - self._first_image) > self._timeout)

    def view_since(self, stamp: int, time: int) -> View | None:
        """The first fresh image from a stamp on whose pose is known."""
        if not self.lens_settled(time):  # the crop depends on it
            return None
        oldest = max(stamp, time - self._timeout)
        return self._first_view([image for image in self._images if oldest <= stamp_of(image)])

    def newest_view(self, unless: int) -> View | None:
        """The newest image whose pose is known, unless it has that stamp."""
        posed = [image for image in self._images if stamp_of(image) <= self.poses.newest][-1:]
        return self._first_view([image for image in posed if stamp_of(image) != unless])

    def forget(self) -> None:
        """Drop what was stamped by a clock that has since jumped back."""
        self._images.clear()
        self.poses.clear()

    def _first_view(self, images: list[Any]) -> View | None:
        for image in images:
            pose = self.poses.at(stamp_of(image))
            if pose is not None and (rgb := self._decode(image)) is not None:
                return View(stamp_of(image), rgb, self.camera, pose, self.pose_frame)
        return None

    def _decode(self, image: Any) -> np.ndarray | None:
        try:
            return to_rgb(image)
        except InputError as error:
            self._image_fault = "invalid", f"is unreadable: {error}"
            return None

    def _on_image(self, image: Any) -> None:
        time, last = now(self._node), self._images[-1] if self._images else None
        self._first_image = self._first_image or time
        self._image_arrivals.note(stamp_of(image), time)
        self.image_frame = image.header.frame_id
        self._images.append(image)

        pose = self.poses.near(stamp_of(image)) if self.poses.newest else self._pose_at_change
        if last is None or image.data != last.data or not self._changed_at:
            self._changed_at, self._pose_at_change = time if self.poses.newest else 0, pose
        turn = abs(wrap_angle(pose[3] - self._pose_at_change[3]))
        moved = distance(pose, self._pose_at_change) > FROZEN_DISTANCE or turn > FROZEN_TURN
        if moved and time - self._changed_at > self._timeout:
            self._image_fault = "frozen", "repeats one picture while the vehicle moves"
        elif self._image_fault or last is None or _layout(image) != _layout(last):
            self._image_fault = None
            self._decode(image)  # other frames are decoded only when they are used
        self._on_input()

    def _on_pose(self, message: Any) -> None:
        self._pose_arrivals.note(stamp_of(message), now(self._node))
        if message.header.frame_id != self.pose_frame:
            self.pose_frame = message.header.frame_id
            self.poses.clear()
        awaited = self.poses.newest < self._image_arrivals.stamp
        try:
            self.poses.add(stamp_of(message), read_pose(message))
            self._pose_fault = None
        except InputError as error:
            self._pose_fault = "invalid", f"is unusable: {error}"
        if awaited:
            self._on_input()

    def _on_camera_info(self, info: Any) -> None:
        self._lens_heard = True
        try:
            self.camera = read_camera(info, self._pitch)
        except InputError:  # drivers publish zeros for a camera that was never calibrated
            self.camera = None


def _layout(image: Any) -> tuple:
    if hasattr(image, "format"):
        return (image.format,)
    return image.encoding, image.width, image.height, image.step, len(image.data)
