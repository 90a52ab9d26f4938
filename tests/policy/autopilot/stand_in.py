"""A stand-in for PX4 or ArduCopter that speaks MAVLink on loopback, with the habits found in their source."""

import math
import socket

import numpy as np
from pymavlink.dialects.v20 import ardupilotmega as mavlink
from transforms3d.euler import euler2quat

from xfly_policy.autopilot.mavlink import ARDUPILOT, PX4
from xfly_policy.autopilot.ports import Connection

TICK = 0.02
OBEYING = {PX4: 6 << 16, ARDUPILOT: 4}  # OFFBOARD; GUIDED
PILOTED = {PX4: 3 << 16, ARDUPILOT: 5}  # POSCTL; LOITER


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class StandIn:
    """It streams only a 1 Hz heartbeat until it is asked for more, and is wherever it was last told to be."""

    def __init__(self, connection, firmware=PX4, system=7, simulated=True):
        self.connection = Connection(connection) if isinstance(connection, str) else connection
        self.firmware, self.simulated = firmware, simulated
        self.mav = mavlink.MAVLink(self.connection, system, 1)
        self.mav.robust_parsing = True
        self.kind = mavlink.MAV_TYPE_QUADROTOR
        self.mode, self.armed, self.landed_state = OBEYING[firmware], True, mavlink.MAV_LANDED_STATE_IN_AIR
        self.position, self.angles = np.array([1.0, 2.0, -30.0]), (0.0, 0.0, 0.0)  # NED; roll, pitch, yaw
        self.resets = 0
        self.pose_delay = 0.0
        self.received = []
        self.reboot()

    @property
    def setpoints(self):
        return [each for each in self.received if each.get_type() == "SET_POSITION_TARGET_LOCAL_NED"]

    def reboot(self):
        self.ticks = 500
        self.periods = {mavlink.MAVLINK_MSG_ID_HEARTBEAT: 50}  # ticks

    def step(self):
        self.ticks += 1
        for message in self.mav.parse_buffer(self.connection.read()) or []:
            self.received.append(message)
            if getattr(message, "target_system", 0) in (0, self.mav.srcSystem):
                self._obey(message)
        for kind, period in self.periods.items():
            if self.ticks % period == 0:
                self._send(kind)

    def _obey(self, message):
        kind = message.get_type()
        if kind == "TIMESYNC" and not message.tc1:
            self.mav.timesync_send(round(self.ticks * TICK * 1e9), message.ts1)
        elif kind == "SET_POSITION_TARGET_LOCAL_NED" and self.mode == OBEYING[self.firmware]:
            self.position, self.angles = np.array([message.x, message.y, message.z]), (0, 0, message.yaw)
        elif kind == "COMMAND_LONG" and message.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
            self._send(message.param1)
        elif kind == "COMMAND_LONG" and message.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            self.periods[message.param1] = max(round(message.param2 / 1e6 / TICK), 1)

    def _send(self, kind):
        mav, px4 = self.mav, self.firmware == PX4
        milliseconds, quaternion = (
            round((self.ticks * TICK - self.pose_delay) * 1000),
            euler2quat(*self.angles),
        )
        if kind == mavlink.MAVLINK_MSG_ID_HEARTBEAT:
            flags = (
                mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * self.armed
            )
            mav.heartbeat_send(self.kind, self.firmware, flags, self.mode, mavlink.MAV_STATE_ACTIVE)
        elif kind == mavlink.MAVLINK_MSG_ID_EXTENDED_SYS_STATE:
            mav.extended_sys_state_send(0, self.landed_state)
        elif kind == mavlink.MAVLINK_MSG_ID_ODOMETRY and px4:
            frames, unknown = [mavlink.MAV_FRAME_LOCAL_NED] * 2, [math.nan] * 21
            mav.odometry_send(
                milliseconds * 1000,
                *frames,
                *self.position,
                quaternion,
                *[0] * 6,
                unknown,
                unknown,
                self.resets,
            )
        elif kind == mavlink.MAVLINK_MSG_ID_LOCAL_POSITION_NED:
            mav.local_position_ned_send(milliseconds, *self.position, 0, 0, 0)
        elif kind == mavlink.MAVLINK_MSG_ID_ATTITUDE_QUATERNION:
            mav.attitude_quaternion_send(milliseconds, *quaternion, 0, 0, 0)
        elif kind == mavlink.MAVLINK_MSG_ID_HIL_STATE_QUATERNION and self.simulated and px4:
            mav.hil_state_quaternion_send(0, quaternion, *[0] * 14)
        elif kind == mavlink.MAVLINK_MSG_ID_SIMSTATE and self.simulated and not px4:
            mav.simstate_send(*[0] * 11)
