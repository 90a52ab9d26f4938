"""The link to PX4 on its own ROS 2 topics. PX4 stamps them by its agent's clock, so stamps pass as is."""

import sys
from time import monotonic
from typing import Any

from xfly_core.errors import InputError
from xfly_core.missions import AutopilotState
from xfly_core.reasons import Reason
from xfly_core.ros.nodes import run
from xfly_core.ros.topics import Topic
from xfly_policy.autopilot.frames import Estimate, Target
from xfly_policy.autopilot.modes import why_not_obeying
from xfly_policy.ros.link import LinkNode

SILENCE = 2.5  # seconds; PX4 sends its status on each change and at 2 Hz
MODE_PREFIX = "NAVIGATION_STATE_"


def px4_topic(name: str, kind: Any) -> Topic:
    """From PX4 1.16 on, a topic's name ends in its message's version, unless that is 0."""
    version = getattr(kind, "MESSAGE_VERSION", 0)
    return Topic(f"{name}_v{version}" if version else name, kind, depth=5, best_effort=True)


class Px4Node(LinkNode):
    def __init__(self) -> None:
        try:
            from px4_msgs import msg
        except ModuleNotFoundError:
            raise InputError(
                "autopilot:=px4 needs px4_msgs: build the release that matches your PX4, and source it. "
                "autopilot:=mavlink needs nothing more"
            ) from None
        super().__init__()
        self._msg = msg
        constants = [name for name in dir(type(msg.VehicleStatus)) if name.startswith(MODE_PREFIX)]
        self._modes = {getattr(msg.VehicleStatus, name): name.removeprefix(MODE_PREFIX) for name in constants}
        self._status: Any = None
        self._status_time = 0.0
        self._resets = 0
        self._control_modes = px4_topic("fmu/in/offboard_control_mode", msg.OffboardControlMode).publisher(
            self
        )
        self._setpoints = px4_topic("fmu/in/trajectory_setpoint", msg.TrajectorySetpoint).publisher(self)
        px4_topic("fmu/out/vehicle_odometry", msg.VehicleOdometry).subscribe(self, self._on_odometry)
        statuses = px4_topic("fmu/out/vehicle_status", msg.VehicleStatus).subscribe(self, self._on_status)
        self._status_topic = statuses.topic_name

    def state(self) -> AutopilotState:
        status = self._status
        if status is None or monotonic() - self._status_time > SILENCE:
            hint = "is the agent running, and is px4_msgs of this PX4's release?"
            return AutopilotState(
                "", Reason("link_silent", f"{self._status_topic} is silent; {hint}"), self._resets
            )
        mode = self._modes.get(status.nav_state, f"mode {status.nav_state}")
        armed = status.arming_state == status.ARMING_STATE_ARMED
        reason = why_not_obeying(mode, "OFFBOARD", armed, airborne=status.takeoff_time > 0)
        if status.vehicle_type != status.VEHICLE_TYPE_ROTARY_WING:
            reason = Reason("link_refused", "the vehicle is not flying as a multirotor or a helicopter")
        return AutopilotState(mode, reason, self._resets)

    def is_px4(self) -> bool:
        return True

    def send(self, target: Target) -> None:
        state, stamp = self.state(), self.time() // 1000
        if state.reason.name in ("link_silent", "link_refused"):
            return  # so that PX4 refuses its offboard mode, or leaves it
        self._control_modes.publish(self._msg.OffboardControlMode(timestamp=stamp, position=True))
        # PX4's position controller reads this topic in every mode, so it would fight the pilot's setpoints.
        if state.mode == "OFFBOARD":
            setpoint = self._msg.TrajectorySetpoint(
                timestamp=stamp,
                position=target.position,
                velocity=target.velocity,
                acceleration=target.acceleration,
                yaw=target.yaw,
                yawspeed=target.yaw_rate,
            )
            self._setpoints.publish(setpoint)

    def _on_status(self, status: Any) -> None:
        self._status, self._status_time = status, monotonic()
        self.report()

    def _on_odometry(self, odometry: Any) -> None:
        self._resets = odometry.reset_counter
        stamp = odometry.timestamp_sample * 1000
        self.report(Estimate.from_ned(stamp, odometry.position, odometry.q.tolist(), odometry.velocity))


def main() -> int:
    return run(Px4Node, Px4Node.recover)


if __name__ == "__main__":
    sys.exit(main())
