"""The airframe's drag, learned from how far it leans for its speed.

PX4 leaves drag to a slow integrator. Its own quadrotor model then falls 3 m behind a setpoint at 8 m/s, and
runs as far past a stop. Fed forward, drag does neither.
"""

import math

import numpy as np

from xfly_core.geometry import rotate
from xfly_core.missions import SECOND
from xfly_policy.autopilot.frames import Estimate

GRAVITY = 9.81  # m/s^2
SPAN = SECOND // 4  # over which a lean and a change of velocity are averaged
NOTICEABLE = 0.25  # m/s; a smaller change from span to span is mostly noise
TYPICAL = 0.2  # 1/s, until more is known
DOUBT = 0.2  # (m/s)^2 of changes in velocity that outweigh that
MEMORY = 100.0  # and after which old ones fade
MOST = 1.2  # 1/s


class Drag:
    """Fits *changes* of drag to changes of velocity, so that wind and a crooked mount cancel out."""

    def __init__(self) -> None:
        self._span: list[Estimate] = []
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # a span's level velocity and drag
        self._covariance, self._variance = TYPICAL * DOUBT, DOUBT

    @property
    def coefficient(self) -> float:
        """Metres a second squared, for each metre a second of level flight."""
        return min(max(self._covariance / self._variance, 0.0), MOST)

    def add(self, estimate: Estimate) -> None:
        if self._span and not 0 < estimate.stamp - self._span[-1].stamp < SPAN:
            self.interrupt()
        self._span.append(estimate)
        if estimate.stamp - self._span[0].stamp >= SPAN:
            self._fit(*_velocity_and_drag(self._span))
            self._span = [estimate]

    def interrupt(self) -> None:
        """The next estimate does not continue the last."""
        self._span, self._last = [], None

    def _fit(self, velocity: np.ndarray, drag: np.ndarray) -> None:
        if self._last:
            faster, harder = velocity - self._last[0], drag - self._last[1]
            if np.isfinite([faster, harder]).all() and math.hypot(*faster) > NOTICEABLE:
                kept = math.exp(-(faster @ faster) / MEMORY)
                self._covariance = kept * self._covariance + float(faster @ harder)
                self._variance = kept * self._variance + float(faster @ faster)
        self._last = velocity, drag


def _velocity_and_drag(span: list[Estimate]) -> tuple[np.ndarray, np.ndarray]:
    """(2,) each. Drag is the part of the level thrust that did not accelerate the vehicle."""
    yaw, pitch, roll = np.array([(each.pose[3], each.pitch, each.roll) for each in span]).T
    lean = np.stack([np.tan(pitch), -np.tan(roll) / np.cos(pitch), np.zeros(len(span))], axis=1)
    velocities = np.array([each.velocity for each in span])
    acceleration = (velocities[-1] - velocities[0]) * SECOND / (span[-1].stamp - span[0].stamp)
    thrust = (GRAVITY + acceleration[2]) * rotate(lean, yaw).mean(axis=0)
    return velocities.mean(axis=0)[:2], (thrust - acceleration)[:2]
