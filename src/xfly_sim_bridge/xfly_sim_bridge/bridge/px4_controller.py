"""PX4's position controller with its default gains and limits, on the quadrotor that PX4 itself simulates.

docs/autopilots.md says how closely this follows the real one.
"""

import math

import numpy as np

GRAVITY = 9.81  # m/s^2
POSITION_GAIN = np.array([0.95, 0.95, 1.0])  # MPC_XY_P, MPC_Z_P
VELOCITY_GAIN = np.array([1.8, 1.8, 4.0])  # MPC_XY_VEL_P_ACC, MPC_Z_VEL_P_ACC
INTEGRAL_GAIN = np.array([0.4, 0.4, 2.0])
DAMPING = np.array([0.2, 0.2, 0.0])
YAW_GAIN = 2.8  # MC_YAW_P
TOP_SPEED, TOP_CLIMB, TOP_DESCENT = 12.0, 3.0, 1.5  # m/s
TOP_THRUST = GRAVITY * math.tan(math.radians(45))  # level, at MPC_TILTMAX_AIR
LEAN_TIME = 0.15  # seconds
DRAG = 1.0  # m/s^2 for each m/s of airspeed: SIH_KDV over SIH_MASS


class Px4Controller:
    def __init__(self, drag: float = DRAG) -> None:
        self.velocity = np.zeros(3)
        self.thrust = np.zeros(3)  # m/s^2, beyond what hovering takes
        self._drag = drag
        self._integral, self._acceleration = np.zeros(3), np.zeros(3)

    def step(
        self, wanted_velocity: np.ndarray, feed_forward: np.ndarray, wind: np.ndarray, seconds: float
    ) -> None:
        """Follow a (3,) velocity, with a (3,) acceleration fed forward."""
        wanted_velocity = _limit_level(wanted_velocity, TOP_SPEED)
        wanted_velocity[2] = min(max(wanted_velocity[2], -TOP_DESCENT), TOP_CLIMB)
        error = wanted_velocity - self.velocity
        wanted = VELOCITY_GAIN * error + self._integral - DAMPING * self._acceleration + feed_forward
        possible = _limit_level(wanted, TOP_THRUST)
        windup = 2 * (wanted - possible) / VELOCITY_GAIN
        self._integral = self._integral + INTEGRAL_GAIN * (error - windup) * seconds
        self.thrust = self.thrust + (possible - self.thrust) * min(seconds / LEAN_TIME, 1)
        self._acceleration = self.thrust - self._drag * (self.velocity - wind)
        self.velocity = self.velocity + self._acceleration * seconds


def _limit_level(vector: np.ndarray, most: float) -> np.ndarray:
    scale = most / max(math.hypot(vector[0], vector[1]), most)
    return vector * (scale, scale, 1)
