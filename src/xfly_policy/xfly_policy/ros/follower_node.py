"""The follower on a ROS 2 graph. This is I/O only; the decisions are in `xfly_policy.follower`."""

import sys
from contextlib import suppress

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import SetBool, Trigger
from trajectory_msgs.msg import MultiDOFJointTrajectory
from transforms3d.euler import quat2euler

from xfly_core.errors import InputError
from xfly_core.images import read_camera, to_depth
from xfly_core.message_values import read_chunk, read_pose, read_status, stamp_of
from xfly_core.missions import SECOND, Progress
from xfly_core.ros import messages, topics
from xfly_core.ros.inputs import ImageSubscription
from xfly_core.ros.nodes import now, run, wall_timer
from xfly_core.ros.parameters import declare
from xfly_policy.follower.faults import Fault
from xfly_policy.follower.follower import RATE, Follower
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.follower.settings import FollowerSettings

PROGRESS_PERIOD = SECOND // 10
DIAGNOSTICS_PERIOD = SECOND // 2


class FollowerNode(Node):
    def __init__(self) -> None:
        super().__init__("follower")
        self._settings = settings = declare(self, FollowerSettings)
        pose = topics.ODOMETRY if settings.use_odometry else topics.POSE
        self._senses = FollowerSenses(settings, *map(self.resolve_topic_name, (pose.name, topics.DEPTH.name)))
        self._follower = Follower(settings, self._senses)
        self._progress, self._progress_stamp = Progress(), 0
        self._summary, self._summary_stamp = ("", "", False), 0

        self._setpoints = topics.SETPOINT.publisher(self)
        self._reports = topics.PROGRESS.publisher(self)
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        pose.subscribe(self, self._on_pose)
        topics.STATUS.subscribe(self, self._on_status)
        topics.CHUNK.subscribe(self, self._on_chunk)
        topics.HEARTBEAT.subscribe(self, lambda _: self._follower.add_heartbeat(), raw=True)
        if settings.depth_brake:
            ImageSubscription(self, topics.DEPTH, self._on_depth)
            topics.CAMERA_INFO.subscribe(self, self._on_camera_info)
        self.create_service(Trigger, topics.ABORT_SERVICE, self._on_abort)
        self.create_service(SetBool, topics.ENABLE_SERVICE, self._on_enable)
        if self.get_parameter("use_sim_time").value:
            self.create_timer(1 / RATE, self._tick)
        else:  # a timer on the system clock would pause for as long as that clock is set back
            wall_timer(self, 1 / RATE, self._tick)

    def _on_pose(self, message: PoseStamped | Odometry) -> None:
        try:
            pose = read_pose(message)
        except InputError as error:
            self._senses.refuse_pose(str(error))
            return
        turn = (message.pose.pose if isinstance(message, Odometry) else message.pose).orientation
        roll, pitch, _ = quat2euler((turn.w, turn.x, turn.y, turn.z))
        state = np.array([*pose.tolist(), pitch, roll])
        self._follower.add_pose(stamp_of(message), message.header.frame_id, state, now(self))

    def _on_status(self, message: DiagnosticArray) -> None:
        try:
            self._follower.add_status(read_status(message), stamp_of(message))
        except InputError as error:
            self.get_logger().warning(f"a status was ignored: {error}")

    def _on_chunk(self, message: MultiDOFJointTrajectory) -> None:
        try:
            self._follower.add_chunk(read_chunk(message))
        except InputError as error:
            self._follower.abort(Fault("bad_chunk", str(error)))

    def _on_depth(self, message: Image) -> None:
        try:
            self._senses.add_depth(stamp_of(message), to_depth(message), now(self))
        except InputError as error:
            self._senses.refuse_depth(str(error))

    def _on_camera_info(self, message: CameraInfo) -> None:
        with suppress(InputError):  # the policy reports an uncalibrated camera
            self._senses.camera = read_camera(message, self._settings.camera_pitch)

    def _on_abort(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        ended = self._follower.abort(Fault("abort", "xfly/abort was called"))
        response.success, response.message = True, "aborted" if ended else "no mission was running"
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
            self._setpoints.publish(messages.pose_message(setpoint, stamp, self._senses.vehicle.frame))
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
    return run(FollowerNode)


if __name__ == "__main__":
    sys.exit(main())
