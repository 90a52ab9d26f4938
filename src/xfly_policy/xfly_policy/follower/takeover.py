"""Telling from its motion alone that someone else flies a vehicle which should be holding."""

import math

import numpy as np

from xfly_policy.follower.setpoint import norm
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.track import Track, turn_between

MARGIN = 1.0  # metres beyond the leash
TURNED = math.radians(45)
SETTLING = 3.0  # seconds for which a vehicle may swing about after it has braked


class TakeoverWatch:
    def __init__(self, settings: FollowerSettings, vehicle: Track) -> None:
        self._settings, self._vehicle = settings, vehicle
        self._places = np.zeros((0, 3))  # where the vehicle may be; none before the first pose
        self._yaw = 0.0
        self._braking_left = self._overrun_left = 0.0  # seconds

    @property
    def watching(self) -> bool:
        return len(self._places) > 0

    @property
    def overrunning(self) -> bool:
        """It brakes from our own flight, so it may be past the hold with nobody else flying it."""
        return self._overrun_left > 0

    def expect(self, hold: np.ndarray, after_flight: bool = False) -> None:
        """The vehicle should now come to a (4,) hold. It may overshoot that while it brakes."""
        position, velocity = self._vehicle.pose[:3], self._vehicle.velocity
        braking = norm(velocity) / self._settings.acceleration  # seconds
        overshoot = hold[:3] + velocity * braking / 2
        self._places = np.vstack([np.linspace(position, hold[:3], 16), np.linspace(hold[:3], overshoot, 16)])
        self._yaw, self._braking_left = hold[3], braking + SETTLING
        self._overrun_left = 2 * braking if after_flight else 0.0  # out, and back

    def flown_away(self, dt: float) -> bool:
        pose = self._vehicle.pose
        gap = np.linalg.norm(self._places - pose[:3], axis=1).min()
        if gap > self._settings.leash + MARGIN or abs(turn_between(self._yaw, pose[3])) > TURNED:
            return True
        if 0 < self._braking_left <= dt:
            self._places = pose[None, :3]
        self._braking_left -= dt
        self._overrun_left -= dt
        return False
