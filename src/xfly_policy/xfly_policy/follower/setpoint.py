"""The point that the autopilot chases: it keeps the limits, and stays on a leash from the vehicle."""

import math

import numpy as np

from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.follower.track import Track, turn_between

BRAKING = 0.8  # the share of the acceleration that plans rely on; the rest is for steering
EASING = 0.5  # seconds in which cruise speed is neared: a vehicle cannot stop accelerating at once
YAW_LEASH = math.radians(35)
RESTING = 0.4  # m/s of the vehicle
STANDBY_HEIGHT = 0.5  # metres; the vertical leash while a pilot takes off


def approach_speed(distance: float, deceleration: float, gain: float) -> float:
    """The signed speed that ends at rest after a signed distance: steady braking, then a smooth tail."""
    tail = deceleration / gain**2
    if abs(distance) <= tail:
        return gain * distance
    return math.copysign(math.sqrt(2 * deceleration * (abs(distance) - tail / 2)), distance)


def norm(vector: np.ndarray) -> float:
    return math.sqrt(vector @ vector)


class Setpoint:
    def __init__(self, settings: FollowerSettings, vehicle: Track) -> None:
        self._settings, self._vehicle = settings, vehicle
        self.position, self.yaw = np.zeros(3), 0.0
        self.freeze()
        self._displaced = False  # the vehicle was flown away from the hold, and has not yet come to rest

    @property
    def pose(self) -> np.ndarray:
        return np.array([*self.position.tolist(), self.yaw])

    @property
    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        """For feed-forward: the last step's (4,) velocity and yaw rate, and its (3,) acceleration."""
        return np.append(self.velocity, self._yaw_rate), self._acceleration

    def freeze(self) -> None:
        self.velocity, self._acceleration = np.zeros(3), np.zeros(3)
        self._yaw_rate = 0.0

    def hold(self, pose: np.ndarray) -> None:
        self.position, self.yaw = pose[:3].copy(), float(pose[3])
        self.freeze()
        self._displaced = False

    def give_way(self) -> None:
        """Hold where the vehicle is, and once more where it comes to rest."""
        self.hold(self._vehicle.pose)
        self._displaced = norm(self._vehicle.velocity) > RESTING

    def leash(self) -> tuple[np.ndarray, float, float]:
        """The direction from the vehicle to here, the vehicle's speed that way, and the metres of slack.

        An autopilot trails a moving position setpoint, so the leash grows with the speed of the chase.
        """
        lead = self.position - self._vehicle.pose[:3]
        length = norm(lead)
        direction = lead / max(length, 1e-9)
        chase = float(self._vehicle.velocity @ direction)
        return direction, chase, self._settings.leash + self._settings.vehicle_lag * max(chase, 0) - length

    def stay_near(self, standby: bool) -> None:
        """Take a hold anew if the vehicle has been flown away from it."""
        vehicle = self._vehicle.pose
        lifted = standby and abs(self.position[2] - vehicle[2]) > STANDBY_HEIGHT
        if lifted or self.leash()[2] < 0 or (self._displaced and norm(self._vehicle.velocity) <= RESTING):
            self.give_way()
        if abs(turn_between(vehicle[3], self.yaw)) > YAW_LEASH * 1.1:
            self.yaw = float(vehicle[3])

    def steer(self, velocity: np.ndarray, turn: float, dt: float) -> None:
        """Move for `dt` seconds toward a velocity, and turn by as much of `turn` radians as fits."""
        if dt > 0:
            self._move(velocity, dt)
            self._turn(turn, dt)

    def _move(self, velocity: np.ndarray, dt: float) -> None:
        settings = self._settings
        rising, sinking = abs(velocity[2]) / settings.climb_speed, -velocity[2] / settings.descent_speed
        scale = 1 / max(1, norm(velocity) / settings.cruise_speed, rising, sinking)
        direction, chase, slack = self.leash()
        allowed = max(0, chase + approach_speed(slack, BRAKING * settings.acceleration, gain=5))
        outward = scale * float(velocity @ direction)
        if outward > allowed:
            scale *= allowed / outward
        change = velocity * scale - self.velocity
        next_velocity = self.velocity + change / max(1, norm(change) / (settings.acceleration * dt))
        speed = norm(self.velocity)
        eased = speed + (settings.cruise_speed - speed) * dt / EASING
        next_velocity /= max(1, norm(next_velocity) / eased)
        self._acceleration = (next_velocity - self.velocity) / dt
        self.velocity = next_velocity
        self.position = self.position + next_velocity * dt

    def _turn(self, turn: float, dt: float) -> None:
        most = math.radians(self._settings.yaw_rate) * dt
        lead = turn_between(self._vehicle.pose[3], self.yaw)
        most_right = min(most, max(0, YAW_LEASH + lead))
        most_left = min(most, max(0, YAW_LEASH - lead))
        step = min(max(turn, -most_right), most_left)
        self.yaw = turn_between(0, self.yaw + step)
        self._yaw_rate = step / dt
