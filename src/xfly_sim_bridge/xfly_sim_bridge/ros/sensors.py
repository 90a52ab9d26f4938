"""The simulated vehicle's pose, camera and depth topics."""

import math
from collections import deque
from dataclasses import replace
from time import monotonic
from typing import Any

import cv2
import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.missions import SECOND
from xfly_core.ros import topics
from xfly_core.ros.messages import camera_info_message, image_message, pose_message
from xfly_sim_bridge.bridge.settings import SensorSettings
from xfly_sim_bridge.simulator import Frames, Simulator, Views

WORLD_FRAME, CAMERA_FRAME = "map", "camera"
MAX_OUTAGE = 30  # real seconds
DEPTH_SIDE = 64  # pixels on the shorter side
NOISE_AXES = np.array([1, 1, 1, math.radians(10)])


class Sensors:
    """A vehicle is given as its (4,) pose, and its pitch and roll in radians."""

    def __init__(
        self,
        node: Node,
        settings: SensorSettings,
        simulator: Simulator,
        lens: Camera,
        widen: bool,
        pose_topic: topics.Topic,
    ) -> None:
        """With `widen`, the field of view grows to fill the frame and pixels stay square."""
        self._node, self._settings, self._simulator = node, settings, simulator
        height = settings.camera_height
        width = settings.camera_width or round(height * lens.aspect)
        self._size, self._camera = (width, height), replace(lens, pitch=lens.pitch + settings.camera_pitch)
        if widen:
            half_width = max(lens.half_extent[0], lens.half_extent[1] * width / height)
            self._camera = Camera(width / height, math.degrees(2 * math.atan(half_width)), self._camera.pitch)
        self._random = np.random.default_rng(settings.seed)
        self._next_frame = 0
        self._failing_since = math.inf
        self._delayed: deque[tuple[int, Publisher, Any]] = deque()
        self._pose, self._info = pose_topic.publisher(node), topics.CAMERA_INFO.publisher(node)
        self._image = topics.IMAGE.publisher(node)
        self._depth = topics.DEPTH.publisher(node) if settings.publish_depth else None

    def render(self, scene: str, pose: np.ndarray, pitch: float = 0.0, roll: float = 0.0) -> Frames:
        views = Views.through(
            [self._camera], [scene], pose[None], np.array([self._settings.light]), self._size
        )
        tilted = replace(views, pitch=views.pitch - math.degrees(pitch), roll=views.roll + math.degrees(roll))
        return self._simulator.render(tilted)

    def publish_pose(self, pose: np.ndarray, pitch: float, roll: float, time: int) -> None:
        pose = pose + self._random.normal(size=4) * NOISE_AXES * self._settings.pose_noise
        self._pose.publish(pose_message(pose, time, WORLD_FRAME, pitch, roll))

    def publish_camera(self, scene: str, pose: np.ndarray, pitch: float, roll: float, time: int) -> None:
        """Take a frame if one is due and wanted, and send those whose delay is over."""
        wanted = self._image.get_subscription_count() or (
            self._depth and self._depth.get_subscription_count()
        )
        period = round(SECOND / self._settings.camera_rate)
        if time < self._next_frame - period:  # an autopilot's clock has started anew
            self._next_frame = 0
            self._delayed.clear()
        if wanted and time >= self._next_frame:
            self._next_frame = (time // period + 1) * period
            asked = monotonic()
            self._queue(self.render(scene, pose, pitch, roll), asked, time)
        while self._delayed and self._delayed[0][0] + self._settings.camera_delay * SECOND <= time:
            _, publisher, message = self._delayed.popleft()
            publisher.publish(message)

    def _queue(self, frames: Frames, asked: float, time: int) -> None:
        if frames.failed[0]:
            self._node.get_logger().warning("the simulator gave no frame", throttle_duration_sec=5)
            self._failing_since = min(self._failing_since, asked)
            require(
                monotonic() - self._failing_since < MAX_OUTAGE,
                f"the simulator has given no frame for {MAX_OUTAGE} s",
            )
            return
        self._failing_since = math.inf
        info = camera_info_message(self._camera, self._size, time, CAMERA_FRAME)
        self._delayed.append((time, self._info, info))
        self._delayed.append((time, self._image, image_message(frames.rgb[0], time, CAMERA_FRAME)))
        if self._depth and frames.depth is not None:
            size = [round(side * min(DEPTH_SIDE / min(self._size), 1)) for side in self._size]
            depth = cv2.resize(frames.depth[0], size, interpolation=cv2.INTER_NEAREST_EXACT)
            self._delayed.append((time, self._depth, image_message(depth, time, CAMERA_FRAME)))
