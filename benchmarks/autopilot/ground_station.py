"""Does what X-Fly never does: it arms, takes off and changes mode. It talks to simulated vehicles only."""

import math
import struct
import time
from collections.abc import Callable

from pymavlink.dialects.v20 import ardupilotmega as mavlink

from xfly_core.errors import require
from xfly_policy.autopilot.frames import ZERO, Estimate, Target, swap_yaw
from xfly_policy.autopilot.mavlink import ARDUPILOT, PX4, MavlinkLink
from xfly_policy.autopilot.ports import Connection
from xfly_policy.autopilot.settings import LinkSettings

# The numbers that MAV_CMD_DO_SET_MODE takes.
OBEY = {PX4: (6, 0), ARDUPILOT: (4, 0)}  # OFFBOARD; GUIDED
HOLD = {PX4: (4, 3), ARDUPILOT: (17, 0)}  # AUTO_LOITER; BRAKE
PATIENCE = 240  # real seconds


class GroundStation(MavlinkLink):
    def __init__(self, address: str) -> None:
        settings = LinkSettings(link=address, pose_rate=20, sitl=True, publish_clock=True)
        super().__init__(settings, Connection(address))
        self._mav.srcComponent = mavlink.MAV_COMP_ID_MISSIONPLANNER
        self.estimate: Estimate | None = None
        self.idle: Callable[[], None] = lambda: time.sleep(0.02)  # what to do while waiting
        deadline = time.monotonic() + 60
        while self._objection() or not self.estimate:
            require(time.monotonic() < deadline, self._objection() or "the autopilot sends no pose")
            self.listen()
            self.idle()
        self.firmware = self._heartbeat.autopilot

    @property
    def speed(self) -> float:
        return math.hypot(*self.estimate.velocity)

    @property
    def true_speed(self) -> float:
        """PX4's estimate is off by up to 0.5 m/s. ArduPilot's ground truth has no velocity."""
        truth = self._latest.get(mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION)
        return math.hypot(truth.vx, truth.vy, truth.vz) / 100 if truth else self.speed

    def listen(self) -> None:
        self.estimate = self.exchange(0, time.monotonic()) or self.estimate

    def set_parameter(self, name: str, value: int | float) -> None:
        """PX4 takes an integer's bytes in the place of a float's."""
        kind = mavlink.MAV_PARAM_TYPE_REAL32
        if self.firmware == PX4 and isinstance(value, int):
            kind, value = mavlink.MAV_PARAM_TYPE_INT32, struct.unpack("f", struct.pack("i", value))[0]

        def confirmed() -> bool:
            answer = self._latest.get(mavlink.MAVLINK_MSG_ID_PARAM_VALUE)
            return answer is not None and answer.param_id == name

        self._insist(lambda: self._mav.param_set_send(*self._vehicle, name.encode(), value, kind), confirmed)

    def climb_to(self, height: float) -> None:
        """From the ground or from a hover."""
        where = mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT
        self._insist(
            lambda: self._command(mavlink.MAV_CMD_REQUEST_MESSAGE, where), lambda: where in self._latest
        )
        on_ground = self.state.reason.startswith("disarmed")
        if self.firmware == ARDUPILOT:
            self.hand_over(until=lambda: self.state.mode == "GUIDED")
        self._insist(
            lambda: self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1),
            lambda: not self.state.reason.startswith("disarmed"),
        )
        self._insist(
            lambda: self._ask_for_height(height, on_ground), lambda: self.estimate.pose[2] > height - 1
        )

    def hand_over(self, until: Callable[[], bool] | None = None) -> None:
        self._insist(lambda: self._set_mode(OBEY), until or (lambda: not self.state.reason))

    def take_over(self) -> None:
        self._insist(lambda: self._set_mode(HOLD), lambda: bool(self.state.reason))

    def _ask_for_height(self, height: float, on_ground: bool) -> None:
        nan = math.nan
        if self.firmware == PX4:
            above_sea = self._latest[mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT].alt / 1000
            above_sea += height - self.estimate.pose[2]
            command = mavlink.MAV_CMD_NAV_TAKEOFF if on_ground else mavlink.MAV_CMD_DO_REPOSITION
            self._mav.command_long_send(*self._vehicle, command, 0, -1, 1, 0, nan, nan, nan, above_sea)
        elif on_ground:
            self._mav.command_long_send(*self._vehicle, mavlink.MAV_CMD_NAV_TAKEOFF, 0, *[0] * 6, height)
        else:
            x, y, _, yaw = self.estimate.pose
            self.send(Target((y, x, -height), ZERO, ZERO, swap_yaw(yaw), 0.0))

    def _set_mode(self, modes: dict[int, tuple[int, int]]) -> None:
        custom = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        self._mav.command_long_send(
            *self._vehicle, mavlink.MAV_CMD_DO_SET_MODE, 0, custom, *modes[self.firmware], 0, 0, 0, 0
        )

    def _insist(self, ask: Callable[[], None], done: Callable[[], bool]) -> None:
        began, asked = time.monotonic(), -math.inf
        while not done():
            require(time.monotonic() - began < PATIENCE, f"the autopilot does not comply: {self.state}")
            if time.monotonic() - asked > 3:
                asked = time.monotonic()
                ask()
            self.idle()
            self.listen()
