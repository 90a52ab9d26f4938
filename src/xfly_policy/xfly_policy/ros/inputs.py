"""The subscriptions that a mission's driver and the follower have in common."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rclpy.node import Node
from rclpy.subscription import Subscription

from xfly_core.errors import InputError
from xfly_core.frames import Axes, read_state
from xfly_core.message_values import read_request, stamp_of
from xfly_core.missions import SECOND
from xfly_core.ros import topics
from xfly_core.ros.nodes import now
from xfly_policy.sensing.optics import Optics
from xfly_policy.sensing.transform_tree import TransformTree
from xfly_policy.sensing.watchdog import Watchdog

TELLS_ARRIVAL = hasattr(Subscription, "CallbackType")  # since Iron
POSE_QUEUE = 5  # a starved node skips poses; with a long queue it would find them all late


def pose_topic(use_odometry: bool) -> topics.Topic:
    return topics.ODOMETRY if use_odometry else topics.POSE


class PoseInput:
    """Gives each pose as its stamp, its frame, the upright (6,) state and the time."""

    def __init__(
        self,
        node: Node,
        topic: topics.Topic,
        watchdog: Watchdog,
        optics: Optics,
        on_pose: Callable[[int, str, np.ndarray, int], None],
    ) -> None:
        self.frames = Axes()  # in which they come
        self._node, self._watchdog, self._optics, self._on_pose = node, watchdog, optics, on_pose
        replace(topic, depth=POSE_QUEUE).subscribe(node, self._on_message)

    def _on_message(self, message: Any) -> None:
        try:
            state, frames = read_state(message, self._watchdog.topic)
        except InputError as error:
            self._watchdog.complain("invalid", str(error))
            return
        self._optics.pose_is_optical = frames.body == "optical"
        self._on_pose(stamp_of(message), message.header.frame_id, state, now(self._node))
        if self._watchdog.age == 0:  # it was taken
            self.frames = frames


def subscribe_to_optics(node: Node, optics: Optics) -> None:
    def on_pitch(message: Any) -> None:
        if abs(message.data) <= 90:
            optics.mount_pitch = message.data

    topics.CAMERA_INFO.subscribe(node, lambda info: setattr(optics, "info", info))
    topics.CAMERA_PITCH.subscribe(node, on_pitch)
    if optics.body_frame:
        _subscribe_to_transforms(node, optics.transforms)


def _subscribe_to_transforms(node: Node, tree: TransformTree) -> None:
    try:
        from tf2_msgs.msg import TFMessage
    except ModuleNotFoundError:
        raise InputError("body_frame needs tf2_msgs, which comes with a ROS 2 distribution") from None

    def on_links(message: Any, static: bool) -> None:
        for link in message.transforms:
            tree.add(link, static)

    moving = topics.Topic("/tf", TFMessage, depth=100, best_effort=True)
    moving.subscribe(node, lambda message: on_links(message, static=False))
    fixed = topics.Topic("/tf_static", TFMessage, depth=100, latched=True)
    fixed.subscribe(node, lambda message: on_links(message, static=True))


def subscribe_to_instructions(node: Node, on_instruction: Callable[[str, int, str], None]) -> None:
    """Gives each text, when it was asked for on the wall clock, and its mission's id if it has one.

    The time is that of its arrival in the queue, since an abort may have come while it lay there.
    """

    def on_text(message: Any, info: dict) -> None:
        on_instruction(message.data, _arrival(info), "")

    def on_request(message: Any, info: dict) -> None:
        try:
            request = read_request(message)
        except InputError as error:
            node.get_logger().warning(f"a request was ignored: {error}")
            return
        age = request.age if 0 < request.age < math.inf else 0.0
        on_instruction(request.instruction, _arrival(info) - round(age * SECOND), request.mission)

    topics.REQUEST.subscribe(node, on_request if TELLS_ARRIVAL else lambda message: on_request(message, {}))
    topics.INSTRUCTION.subscribe(node, on_text if TELLS_ARRIVAL else lambda text: on_text(text, {}))


def _arrival(info: dict) -> int:
    return info.get("received_timestamp") or time.time_ns()
