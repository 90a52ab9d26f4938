"""What every autopilot link shows to the graph: a pose and a state out, the follower's setpoints in."""

import traceback
from abc import ABC, abstractmethod

from rclpy.node import Node
from trajectory_msgs.msg import MultiDOFJointTrajectory

from xfly_core.errors import InputError
from xfly_core.message_values import read_reference, stamp_of
from xfly_core.missions import AutopilotState
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now, wall_timer
from xfly_policy.autopilot.feed_forward import FeedForward, Smoother
from xfly_policy.autopilot.frames import Estimate, Target
from xfly_policy.autopilot.relay import Relay

FRAME = "map"
STATE_PERIOD, RELAY_PERIOD = 0.1, 0.05  # seconds


class LinkNode(Node, ABC):
    def __init__(self) -> None:
        super().__init__("link")
        self._relay, self._feed_forward = Relay(), FeedForward()
        self._smoother = Smoother()
        self._reported = AutopilotState()
        self._poses, self._states = topics.POSE.publisher(self), topics.AUTOPILOT.publisher(self)
        topics.REFERENCE.subscribe(self, self._on_reference)
        wall_timer(self, STATE_PERIOD, lambda: self._publish_state(self.state()))
        wall_timer(self, RELAY_PERIOD, self._close_stream)

    @abstractmethod
    def state(self) -> AutopilotState: ...

    @abstractmethod
    def send(self, target: Target) -> None: ...

    @abstractmethod
    def is_px4(self) -> bool: ...

    def time(self) -> int:
        return now(self)

    def report(self, estimate: Estimate | None = None) -> None:
        """The state goes first, so that the follower knows of a reset before it sees the jump."""
        if (state := self.state()) != self._reported:
            self._publish_state(state)
        if estimate is None:
            return
        self._poses.publish(
            messages.pose_message(estimate.pose, estimate.stamp, FRAME, estimate.pitch, estimate.roll)
        )
        if state.reason:
            self._feed_forward.interrupt()
        elif self.is_px4():
            self._feed_forward.learn(estimate)

    def recover(self, error: Exception) -> None:
        """The vehicle needs its setpoints whatever has gone wrong."""
        self.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)

    def destroy_node(self) -> None:
        while stop := self._relay.stop():
            self.send(stop)
        super().destroy_node()

    def _publish_state(self, state: AutopilotState) -> None:
        if state.reason != self._reported.reason:
            self.get_logger().info(state.reason or f"the autopilot obeys setpoints in {state.mode}")
        if state.resets != self._reported.resets:
            self._relay.note_reset()
            self._feed_forward.interrupt()
        self._reported = state
        self._states.publish(messages.autopilot_message(state, self.time()))

    def _on_reference(self, message: MultiDOFJointTrajectory) -> None:
        try:
            reference = read_reference(message)
        except InputError as error:
            self.get_logger().warning(f"a setpoint was ignored: {error}", throttle_duration_sec=5)
            return
        if self.is_px4():
            reference = self._feed_forward.shape(reference, stamp_of(message))
        elif reference.mission:
            reference = self._smoother.shape(reference, stamp_of(message))
        else:
            return  # ArduPilot holds by itself, and may have other orders
        if target := self._relay.forward(reference, stamp_of(message), self.time()):
            self.send(target)

    def _close_stream(self) -> None:
        if self._relay.overdue(self.time()) and (stop := self._relay.stop()):
            self.send(stop)
