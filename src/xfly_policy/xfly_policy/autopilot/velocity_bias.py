"""How far an estimator's velocity is from the rate at which its own position changes.

PX4 steers by both, so it flies a metre off its setpoint for each metre a second between them. Its own
quadrotor model wanders by up to a metre that way. Added to the velocity that it is sent, the bias cancels.
The vehicle's motion does not enter it, so this closes no second loop.
"""

import numpy as np

from xfly_core.missions import SECOND
from xfly_policy.autopilot.frames import Estimate

SMOOTHING = 0.5  # seconds
MOST = 0.8  # m/s on each axis


class VelocityBias:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.value = np.zeros(3)  # level; PX4 does this itself for its height
        self._last: Estimate | None = None

    def add(self, estimate: Estimate) -> None:
        last, self._last = self._last, estimate
        seconds = (estimate.stamp - last.stamp) / SECOND if last else 0.0
        if not (last and 0 < seconds < SMOOTHING):
            return
        reported = np.add(last.velocity, estimate.velocity) / 2
        moved = (estimate.pose[:3] - last.pose[:3]) / seconds
        bias = (reported - moved) * (1, 1, 0)
        if np.isfinite(bias).all():
            self.value = (self.value + (bias - self.value) * seconds / SMOOTHING).clip(-MOST, MOST)
