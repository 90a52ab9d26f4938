"""A multirotor under position control, as an autopilot presents it: setpoints in, motion out."""

import math

import numpy as np

from xfly_core.geometry import rotate, wrap_angle
from xfly_sim_bridge.bridge.px4_controller import GRAVITY, LEAN_TIME, POSITION_GAIN, YAW_GAIN, Px4Controller
from xfly_sim_bridge.bridge.settings import VehicleSettings

DRAG = 0.15  # m/s^2 for each m/s of airspeed: a lean of 4.4 degrees at 5 m/s
SPEED_TIME = 0.1  # seconds over which the setpoint's speed is averaged
GUST_TIME, GUST_SHARE = 2.0, 0.3  # seconds that a gust lasts; its standard deviation over the mean wind

Motion = tuple[np.ndarray, np.ndarray, float]  # the (3,) velocity and thrust, and a step's turn


def lean(thrust: np.ndarray, yaw: float) -> tuple[float, float]:
    """The pitch and the roll that give a (3,) acceleration beyond hovering."""
    forward, left, up = rotate(thrust, np.array(-yaw))
    pitch = math.atan2(forward, GRAVITY + up)
    return pitch, math.atan2(-left * math.cos(pitch), GRAVITY + up)


class Vehicle:
    def __init__(self, settings: VehicleSettings, pose: np.ndarray, random: np.random.Generator) -> None:
        self._settings, self._random = settings, random
        self.place(pose)

    def place(self, pose: np.ndarray) -> None:
        """Put it at rest at a pose, in a new wind."""
        self.pose, self.setpoint = np.array(pose, float), np.array(pose, float)
        self._last_setpoint, self._setpoint_speed = self.setpoint, 0.0
        self.pitch = self.roll = 0.0  # radians; positive lowers the nose, and the right side
        heading = self._random.uniform(0, 2 * np.pi)
        self._mean_wind = self._settings.wind * np.array([math.cos(heading), math.sin(heading), 0])
        self._wind = self._mean_wind.copy()
        self._air_velocity, self._thrust = -self._wind, np.zeros(3)
        self._px4 = Px4Controller()

    def step(self, seconds: float) -> None:
        self._blow(seconds)
        move = self._move_as_px4 if self._settings.px4 else self._move_within_limits
        velocity, thrust, turn = move(seconds)
        self.pose = np.array([*(self.pose[:3] + velocity * seconds), wrap_angle(self.pose[3] + turn)])
        if self._settings.tilt:
            self.pitch, self.roll = lean(thrust, self.pose[3])

    def stop_at(self, pose: np.ndarray) -> None:
        """Undo a step that ran into something."""
        self.pose, self._air_velocity = pose, -self._wind
        self._px4.velocity = np.zeros(3)

    def _blow(self, seconds: float) -> None:
        if self._settings.wind:
            gust = self._random.normal(size=3) * (1, 1, 0) * GUST_SHARE * self._settings.wind
            self._wind += (self._mean_wind - self._wind) * seconds / GUST_TIME
            self._wind += gust * math.sqrt(2 * seconds / GUST_TIME)

    def _move_as_px4(self, seconds: float) -> Motion:
        self._px4.step(POSITION_GAIN * (self.setpoint[:3] - self.pose[:3]), np.zeros(3), self._wind, seconds)
        return self._px4.velocity, self._px4.thrust, self._heading_error() * YAW_GAIN * seconds

    def _move_within_limits(self, seconds: float) -> Motion:
        """At the speed that closes the gap within `lag`, if it can still brake to the setpoint's speed."""
        settings = self._settings
        lag = max(settings.lag, seconds)
        error = self.setpoint[:3] - self.pose[:3]
        gap = math.hypot(*error)
        moved = min(math.dist(self.setpoint[:3], self._last_setpoint[:3]) / seconds, settings.max_speed)
        self._setpoint_speed += (moved - self._setpoint_speed) * min(seconds / SPEED_TIME, 1)
        self._last_setpoint = self.setpoint
        stoppable = self._setpoint_speed + settings.wind + math.sqrt(settings.max_acceleration * gap)
        speed = min(gap / lag, stoppable, settings.max_speed)
        change = error * (speed / gap if gap else 0.0) - self._air_velocity
        change /= max(1.0, math.hypot(*change) / (settings.max_acceleration * seconds))
        self._air_velocity += change

        thrust = (change / seconds + DRAG * self._air_velocity) * (1, 1, 0)
        self._thrust += (thrust - self._thrust) * min(seconds / LEAN_TIME, 1.0)
        most = math.radians(settings.max_yaw_rate) * seconds
        turn = min(max(self._heading_error() * seconds / lag, -most), most)
        return self._air_velocity + self._wind, self._thrust, turn

    def _heading_error(self) -> float:
        return math.remainder(self.setpoint[3] - self.pose[3], math.tau)
