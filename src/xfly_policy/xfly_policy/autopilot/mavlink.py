"""A conversation with PX4 or ArduCopter in MAVLink 2: poses and state in, setpoints out.

`now` is the graph's time in nanoseconds. `wall` is steady seconds, which pass even while a simulation stands.
"""

import math
from typing import Any

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from xfly_core.missions import SECOND, AutopilotState
from xfly_core.reasons import NO_REASON, Reason
from xfly_policy.autopilot.clock import BootClock
from xfly_policy.autopilot.frames import Estimate, Target
from xfly_policy.autopilot.modes import px4_mode, why_not_obeying
from xfly_policy.autopilot.ports import Connection
from xfly_policy.autopilot.settings import LinkSettings

# Seconds:
POLL_PERIOD = 0.1  # PX4's own heartbeat, which tells of a takeover, is fixed at 1 Hz
GREETING_PERIOD = 1.0
SILENCE = 2.5

STATE_RATE = 5  # messages a second
ATTITUDE_AGE = 100  # milliseconds by which ArduPilot's attitude may be apart from its position
USE_EVERY_FIELD = 0  # a setpoint's type mask
ROTORCRAFT = {
    mavlink.MAV_TYPE_QUADROTOR,
    mavlink.MAV_TYPE_COAXIAL,
    mavlink.MAV_TYPE_HELICOPTER,
    mavlink.MAV_TYPE_HEXAROTOR,
    mavlink.MAV_TYPE_OCTOROTOR,
    mavlink.MAV_TYPE_TRICOPTER,
    mavlink.MAV_TYPE_DODECAROTOR,
    mavlink.MAV_TYPE_DECAROTOR,
}
PX4, ARDUPILOT = mavlink.MAV_AUTOPILOT_PX4, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA
OBEYING_MODES = {PX4: "OFFBOARD", ARDUPILOT: "GUIDED"}
POSE_MESSAGES = {
    PX4: [mavlink.MAVLINK_MSG_ID_ODOMETRY],
    ARDUPILOT: [mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION, mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED],
}
# A simulator's ground truth, which no real vehicle has.
TRUTH_MESSAGES = {
    PX4: mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION,
    ARDUPILOT: mavlink.MAVLINK_MSG_ID_SIMSTATE,
}


def mode_of(heartbeat: Any) -> str:
    if heartbeat.autopilot == PX4:
        return px4_mode(heartbeat.custom_mode)
    known = mavlink.enums["COPTER_MODE"].get(heartbeat.custom_mode)
    return known.name.removeprefix("COPTER_MODE_") if known else f"mode {heartbeat.custom_mode}"


class MavlinkLink:
    def __init__(self, settings: LinkSettings, connection: Connection) -> None:
        self._settings, self._connection = settings, connection
        self._mav = mavlink.MAVLink(connection, settings.system_id or 1, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER)
        self._mav.robust_parsing = True
        self._clock = BootClock()
        self._questions: list[int] = []  # when each unanswered TIMESYNC was sent
        self._heard: dict[int, float] = {}  # when each autopilot's last heartbeat came, by its system
        self._vehicle = (0, 0)  # the system and the component that are flown
        self._latest: dict[int, Any] = {}  # its last message of each kind
        self._counts: dict[int, int] = {}  # and how many have come since the last greeting
        self._resets = 0
        self._wall = 0.0
        self._polled = self._greeted = -math.inf

    @property
    def state(self) -> AutopilotState:
        heartbeat = self._heartbeat
        mode = mode_of(heartbeat) if heartbeat else ""
        if objection := self._objection():
            return AutopilotState(mode, objection, self._resets)
        armed = bool(heartbeat.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        extended = self._latest.get(mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE)
        airborne = extended is not None and extended.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
        reason = why_not_obeying(mode, OBEYING_MODES[heartbeat.autopilot], armed, airborne)
        return AutopilotState(mode, reason, self._resets)

    @property
    def is_px4(self) -> bool:
        return bool(self._heartbeat) and self._heartbeat.autopilot == PX4

    def exchange(self, now: int, wall: float) -> Estimate | None:
        """Read what has come and ask for what is due. Returns the newest pose, if there is a new one."""
        self._wall, estimate = wall, None
        for message in self._mav.parse_buffer(self._connection.read()) or []:
            estimate = self._receive(message, now) or estimate
        if wall - self._greeted >= GREETING_PERIOD:
            self._greet()
        if self._heartbeat and wall - self._polled >= POLL_PERIOD:
            self._poll(now)
        return estimate

    def send(self, target: Target) -> None:
        """PX4 enters its mode only while setpoints flow. On ArduPilot they would cancel a take-off."""
        if self._objection() or (self.state.reason and not self.is_px4):
            return
        self._mav.set_position_target_local_ned_send(
            0,  # a time, which neither autopilot reads
            *self._vehicle,
            mavlink.MAV_FRAME_LOCAL_NED,
            USE_EVERY_FIELD,
            *target.position,
            *target.velocity,
            *target.acceleration,
            target.yaw,
            target.yaw_rate,
        )

    @property
    def _heartbeat(self) -> Any:
        return self._latest.get(mavlink.MAVLINK_MSG_ID_HEARTBEAT)

    def _objection(self) -> Reason:
        """Why this link must carry no setpoints at all."""
        present = sorted(system for system, wall in self._heard.items() if self._wall - wall < SILENCE)
        if len(present) > 1:
            return Reason("link_refused", f"the systems {present} share this link; choose one with system_id")
        if self._vehicle[0] not in present:
            which = f"system {self._vehicle[0]}" if self._heartbeat else "PX4 or ArduPilot"
            return Reason("link_silent", f"no heartbeat of {which} comes on {self._connection.name}")
        if self._heartbeat.type not in ROTORCRAFT:
            return Reason(
                "link_refused", f"MAV_TYPE {self._heartbeat.type} is not a multirotor or a helicopter"
            )
        if self._settings.sitl and TRUTH_MESSAGES[self._heartbeat.autopilot] not in self._latest:
            return Reason("link_refused", "sitl is set, but the autopilot has not shown that it is simulated")
        return NO_REASON

    def _receive(self, message: Any, now: int) -> Estimate | None:
        kind, sender = message.get_msgId(), (message.get_srcSystem(), message.get_srcComponent())
        if kind == mavlink.MAVLINK_MSG_ID_HEARTBEAT and message.autopilot in OBEYING_MODES:
            self._meet(sender)
        if not self._heard or sender != self._vehicle:
            return None
        previous, self._latest[kind] = self._latest.get(kind), message
        self._counts[kind] = self._counts.get(kind, 0) + 1
        if kind == mavlink.MAVLINK_MSG_ID_TIMESYNC and message.tc1 and message.ts1 in self._questions:
            self._clock.add_trip(message.ts1, message.tc1, now)
        if kind not in POSE_MESSAGES[self._heartbeat.autopilot]:
            return None
        if kind == mavlink.MAVLINK_MSG_ID_ODOMETRY:
            if previous and message.reset_counter != previous.reset_counter:
                self._resets += 1
            return self._estimate(message.time_usec * 1000, message, message.q)
        attitude = self._latest.get(mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION)
        if attitude in (None, message) or abs(attitude.time_boot_ms - message.time_boot_ms) > ATTITUDE_AGE:
            return None
        quaternion = (attitude.q1, attitude.q2, attitude.q3, attitude.q4)
        return self._estimate(message.time_boot_ms * SECOND // 1000, message, quaternion)

    def _meet(self, sender: tuple[int, int]) -> None:
        """The first autopilot that is heard stays the one that is flown."""
        system = sender[0]
        if self._settings.system_id not in (0, system):
            return
        if not self._heard:
            self._vehicle, self._mav.srcSystem = sender, system
        if system == self._vehicle[0] and self._wall - self._heard.get(system, -math.inf) >= SILENCE:
            self._latest.clear()  # it may have restarted, or be another vehicle
            self._greeted = -math.inf
        self._heard[system] = self._wall

    def _estimate(self, boot_time: int, local: Any, quaternion: Any) -> Estimate | None:
        if self._settings.publish_clock:
            stamp = boot_time
        elif self._clock:
            stamp = self._clock.stamp(boot_time)
        else:
            return None
        return Estimate.from_ned(
            stamp, (local.x, local.y, local.z), quaternion, (local.vx, local.vy, local.vz)
        )

    def _greet(self) -> None:
        """Send a heartbeat, and ask again for each stream that is slow: a reboot forgets what was asked."""
        self._greeted = self._wall
        self._connection.reopen_if_lost()
        self._mav.heartbeat_send(
            mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
        )
        if not self._heartbeat:
            return
        firmware = self._heartbeat.autopilot
        rates = dict.fromkeys(POSE_MESSAGES[firmware], self._settings.pose_rate)
        rates[mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE] = STATE_RATE
        if self._settings.sitl:
            rates[TRUTH_MESSAGES[firmware]] = STATE_RATE
        for kind, rate in rates.items():
            if self._counts.get(kind, 0) < 0.75 * rate * GREETING_PERIOD:
                self._command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, kind, 1e6 / rate)
        self._counts.clear()

    def _poll(self, now: int) -> None:
        self._polled = self._wall
        self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, mavlink.MAVLINK_MSG_ID_HEARTBEAT)
        if not self._settings.publish_clock:
            self._questions = [*self._questions[-50:], now]
            self._mav.timesync_send(0, now)

    def _command(self, command: int, first: float, second: float = 0.0) -> None:
        self._mav.command_long_send(*self._vehicle, command, 0, first, second, 0, 0, 0, 0, 0)
