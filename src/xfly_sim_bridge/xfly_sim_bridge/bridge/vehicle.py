"""A multirotor under position control, as an autopilot presents it: setpoints in, motion out."""

import math

import numpy as np

from xfly_core.geometry import rotate, wrap_angle
from xfly_sim_bridge.bridge.settings import VehicleSettings

GRAVITY = 9.81  # m/s^2
DRAG = 0.15  # m/s^2 for each m/s of airspeed: a lean of 4.4 degrees at 5 m/s
ATTITUDE_TIME = 0.15  # seconds that a lean takes
GUST_TIME, GUST_SHARE = 2.0, 0.3  # seconds that a gust lasts; its standard deviation over the mean wind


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
        self._air_velocity = -self._wind

    def step(self, seconds: float) -> None:
        settings = self._settings
        if settings.wind:
            gust = self._random.normal(size=3) * (1, 1, 0) * GUST_SHARE * settings.wind
            self._wind += (self._mean_wind - self._wind) * seconds / GUST_TIME
            self._wind += gust * math.sqrt(2 * seconds / GUST_TIME)

        # The speed that closes the gap within `lag`, if it can still brake to the setpoint's own speed.
        lag = max(settings.lag, seconds)
        error = self.setpoint[:3] - self.pose[:3]
        gap = math.hypot(*error)
        moved = math.dist(self.setpoint[:3], self._last_setpoint[:3]) / seconds
        self._setpoint_speed += (min(moved, settings.max_speed) - self._setpoint_speed) * min(
            seconds / 0.1, 1
        )
        self._last_setpoint = self.setpoint
        stoppable = self._setpoint_speed + settings.wind + math.sqrt(settings.max_acceleration * gap)
        speed = min(gap / lag, stoppable, settings.max_speed)
        change = error * (speed / gap if gap else 0.0) - self._air_velocity
        change *= min(1.0, settings.max_acceleration * seconds / max(math.hypot(*change), 1e-9))
        self._air_velocity += change

        most = math.radians(settings.max_yaw_rate) * seconds
        turn = min(max(float(wrap_angle(self.setpoint[3] - self.pose[3])) * seconds / lag, -most), most)
        position = self.pose[:3] + (self._air_velocity + self._wind) * seconds
        self.pose = np.array([*position, wrap_angle(self.pose[3] + turn)])
        if settings.tilt:
            forward, left, _ = rotate(change / seconds + DRAG * self._air_velocity, -self.pose[3])
            share = min(seconds / ATTITUDE_TIME, 1.0)
            self.pitch += share * (math.atan(forward / GRAVITY) - self.pitch)
            self.roll += share * (math.atan(-left / GRAVITY) - self.roll)

    def stop_at(self, pose: np.ndarray) -> None:
        """Undo a step that ran into something."""
        self.pose, self._air_velocity = pose, -self._wind
