"""Fits a reference to each autopilot."""

from dataclasses import replace

import numpy as np

from xfly_core.missions import SECOND, Reference
from xfly_policy.autopilot.drag import Drag
from xfly_policy.autopilot.frames import Estimate
from xfly_policy.autopilot.velocity_bias import VelocityBias

LEAN_TIME = 0.15  # seconds that a multirotor takes to lean: one over MC_PITCH_P
SMOOTHING = 0.35  # seconds
LEVEL = np.array([1.0, 1.0, 0.0])


class Smoother:
    """For ArduPilot, which falls behind a step in acceleration, and then catches up too fast."""

    def __init__(self) -> None:
        self._stamp = 0
        self._velocity = np.zeros(3)

    def shape(self, reference: Reference, stamp: int) -> Reference:
        """The same motion through a first-order lag."""
        seconds, self._stamp = abs(stamp - self._stamp) / SECOND, stamp
        wanted = reference.velocity[:3]
        self._velocity += (wanted - self._velocity) * seconds / (SMOOTHING + seconds)
        if not (wanted.any() or reference.acceleration.any()):  # a hold is at once, and exact
            self._velocity = np.zeros(3)
        return replace(
            reference,
            pose=reference.pose - np.append(self._velocity * SMOOTHING, 0),
            velocity=np.append(self._velocity, reference.velocity[3]),
            acceleration=(wanted - self._velocity) / SMOOTHING,
        )


class FeedForward:
    """For PX4, which adds the acceleration that it is sent straight to its thrust."""

    def __init__(self) -> None:
        self.drag, self._bias = Drag(), VelocityBias()
        self._stamp = 0
        self._velocity = np.zeros(3)  # level, as a vehicle can follow it

    def learn(self, estimate: Estimate) -> None:
        self.drag.add(estimate)
        self._bias.add(estimate)

    def interrupt(self) -> None:
        """The next estimate does not continue the last."""
        self.drag.interrupt()
        self._bias.forget()

    def shape(self, reference: Reference, stamp: int) -> Reference:
        """Add drag to the acceleration, and hold the place and the velocity back by the time of a lean.

        Otherwise the controller chases an error that no thrust could have avoided, and overshoots.
        """
        seconds, self._stamp = abs(stamp - self._stamp) / SECOND, stamp
        wanted = reference.velocity[:3] * LEVEL
        self._velocity += (wanted - self._velocity) * seconds / (LEAN_TIME + seconds)
        if not (wanted.any() or reference.acceleration.any()):  # a hold is at once, and exact
            self._velocity = np.zeros(3)
        return replace(
            reference,
            pose=reference.pose - np.append(self._velocity * LEAN_TIME, 0),
            velocity=reference.velocity + np.append(self._velocity - wanted + self._bias.value, 0),
            acceleration=reference.acceleration + self.drag.coefficient * wanted,
        )
