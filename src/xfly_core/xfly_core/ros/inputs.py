"""Subscriptions that work with whatever publishes the vehicle's images."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription

from xfly_core.ros.nodes import wall_timer
from xfly_core.ros.topics import Topic


class ImageSubscription:
    """Subscribes with the publisher's reliability, once there is a publisher.

    A reliable subscriber never matches a best-effort camera, and a best-effort one loses most large frames.
    """

    def __init__(self, node: Node, topic: Topic, callback: Callable[[Any], None], raw: bool = False) -> None:
        self.name = node.resolve_topic_name(topic.name)
        self._node, self._topic, self._callback, self._raw = node, topic, callback, raw
        self._subscription: Subscription | None = None
        self._published = False
        wall_timer(node, 0.25, self._match)

    def silence(self) -> str:
        """What to tell the user when no frames arrive."""
        if not self._published:
            return f"{self.name} is silent: it has no publisher"
        hint = "; large best-effort frames need the Fast DDS profile" if self._topic.best_effort else ""
        return f"{self.name} is silent: it has a publisher, but no frames arrive{hint}"

    def _match(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self._topic.name)
        self._published = bool(publishers)
        best_effort = any(info.qos_profile.reliability != ReliabilityPolicy.RELIABLE for info in publishers)
        if not publishers or (self._subscription and best_effort == self._topic.best_effort):
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._topic = replace(self._topic, best_effort=best_effort)
        self._subscription = self._topic.subscribe(self._node, self._callback, self._raw)
