"""The follower on a ROS 2 graph. This is I/O only; the decisions are in `xfly_policy.follower`."""

import sys
import traceback

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import MultiDOFJointTrajectory

from xfly_core.errors import InputError
from xfly_core.images import to_depth
from xfly_core.message_values import read_autopilot, read_chunk, read_status, stamp_of
from xfly_core.missions import SECOND, Progress
from xfly_core.reasons import Reason
from xfly_core.ros import messages, topics
from xfly_core.ros.inputs import ImageSubscription
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_policy.follower.follower import RATE, Follower
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.ros.inputs import PoseInput, pose_topic, subscribe_to_instructions, subscribe_to_optics

PROGRESS_PERIOD = SECOND // 10
DIAGNOSTICS_PERIOD = SECOND // 2


class FollowerNode(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        settings = declare(self, FollowerSettings)
        pose = pose_topic(settings.use_odometry)
        self._senses = senses = FollowerSenses(
            settings, *map(self.resolve_topic_name, (pose.name, topics.DEPTH.name))
        )
        self._follower = Follower(settings, self._senses)
        self._progress, self._progress_stamp = Progress(), 0
        self._summary, self._summary_stamp = ("", "", False), 0

        self._setpoints = topics.SETPOINT.publisher(self)
        self._references = topics.REFERENCE.publisher(self)
        self._reports = topics.PROGRESS.publisher(self)
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        topics.AUTOPILOT.subscribe(
            self, lambda message: self._follower.add_autopilot(read_autopilot(message))
        )
        self._poses = PoseInput(self, pose, senses.pose_watchdog, senses.optics, self._follower.add_pose)
        subscribe_to_instructions(self, self._follower.add_instruction)
        topics.STATUS.subscribe(self, self._on_status)
        topics.CHUNK.subscribe(self, self._on_chunk)
        topics.HEARTBEAT.subscribe(self, lambda _: self._follower.add_heartbeat(), raw=True)
        if settings.depth_brake:
            ImageSubscription(self, topics.DEPTH, self._on_depth)
            subscribe_to_optics(self, senses.optics)
        self.create_service(Trigger, topics.ABORT_SERVICE, self._on_abort)
        self.create_service(SetBool, topics.ENABLE_SERVICE, self._on_enable)
        if self.get_parameter("use_sim_time").value:
            self.create_timer(1 / RATE, self._tick)
        else:  # a timer on the system clock would pause for as long as that clock is set back
            wall_timer(self, 1 / RATE, self._tick)

    def recover(self, error: Exception) -> None:
        """The vehicle needs its setpoints whatever has gone wrong, so an error only ends the mission."""
        self.get_logger().error(traceback.format_exc(), throttle_duration_sec=5)
        self._follower.abort(Reason("follower_failed", f"{type(error).__name__}: {error}"))

    def _on_status(self, message: DiagnosticArray) -> None:
        try:
            self._follower.add_status(read_status(message), stamp_of(message))
        except InputError as error:
            self.get_logger().warning(f"a status was ignored: {error}")

    def _on_chunk(self, message: MultiDOFJointTrajectory) -> None:
        try:
            self._follower.add_chunk(read_chunk(message))
        except InputError as error:
            self._follower.abort(Reason("bad_chunk", str(error)))

    def _on_depth(self, message: Image) -> None:
        try:
            self._senses.add_depth(stamp_of(message), to_depth(message), now(self), message.header.frame_id)
        except InputError as error:
            self._senses.refuse_depth(str(error))

    def _on_abort(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        ended = self._follower.cancel(Reason("abort", "xfly/abort was called"))
        response.success = True
        response.message = (
            "aborted" if ended else "nothing was flying; any instruction that waits is cancelled"
        )
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._follower.enable(request.data)
        response.success, response.message = True, "enabled" if request.data else "disabled"
        return response

    def _tick(self) -> None:
        if not (stamp := now(self)):
            return
        setpoint = self._follower.tick(stamp)
        progress = self._follower.progress
        if progress != self._progress or abs(stamp - self._progress_stamp) >= PROGRESS_PERIOD:
            self._progress, self._progress_stamp = progress, stamp
            self._reports.publish(messages.progress_message(progress, stamp))
        if setpoint is not None:
            frame = self._senses.vehicle.frame
            self._setpoints.publish(messages.setpoint_message(setpoint, stamp, frame, self._poses.frames))
            if self._references.get_subscription_count():
                self._references.publish(messages.reference_message(self._follower.reference, stamp, frame))
        self._diagnose(stamp, streaming=setpoint is not None)

    def _diagnose(self, stamp: int, streaming: bool) -> None:
        state, reason = self._follower.state, self._follower.reason
        summary = (state, reason, streaming)
        if summary == self._summary and abs(stamp - self._summary_stamp) < DIAGNOSTICS_PERIOD:
            return
        if reason and reason != self._summary[1]:
            self.get_logger().warning(f"{state}: {reason}")
        self._summary, self._summary_stamp = summary, stamp
        values = {
            "state": state,
            "reason": reason,
            "mission": self._progress.mission,
            "streaming": streaming,
            "pose_age_ms": round(self._senses.pose_watchdog.age * 1000),
        }
        level = messages.ERROR if state == "aborted" else messages.WARN if reason else messages.OK
        name = self.get_fully_qualified_name()
        self._diagnostics.publish(messages.diagnostics_message(name, level, reason or state, values, stamp))


def main() -> int:
    return run(FollowerNode, FollowerNode.recover)


if __name__ == "__main__":
    sys.exit(main())
