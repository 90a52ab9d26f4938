"""Between the graph's frames (ENU, forward-left-up) and an autopilot's (NED, forward-right-down)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from transforms3d.euler import quat2euler

from xfly_core.missions import Reference

Vector = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)


def swap_axes(vector: Sequence[float] | np.ndarray) -> Vector:
    """ENU to NED, and NED to ENU."""
    return float(vector[1]), float(vector[0]), -float(vector[2])


def swap_yaw(yaw: float) -> float:
    """Anticlockwise from east to clockwise from north, and back."""
    return math.remainder(math.pi / 2 - yaw, math.tau)


@dataclass(frozen=True, eq=False)
class Estimate:
    """Where the autopilot believes the vehicle to be, in the graph's frames and time."""

    stamp: int
    pose: np.ndarray  # (4,)
    pitch: float  # radians; positive lowers the nose
    roll: float  # radians; positive lowers the right side
    velocity: Vector

    @classmethod
    def from_ned(
        cls, stamp: int, position: Sequence[float], quaternion: Sequence[float], velocity: Sequence[float]
    ) -> "Estimate":
        """The quaternion is (w, x, y, z). An unset one gives NaN angles, which the follower refuses."""
        is_set = math.hypot(*quaternion) > 0.5
        roll, pitch, yaw = quat2euler(quaternion) if is_set else (math.nan,) * 3
        return cls(stamp, np.array([*swap_axes(position), swap_yaw(yaw)]), -pitch, roll, swap_axes(velocity))


@dataclass(frozen=True)
class Target:
    """A setpoint with its feed-forward, in NED."""

    position: Vector
    velocity: Vector
    acceleration: Vector
    yaw: float
    yaw_rate: float

    @classmethod
    def from_reference(cls, reference: Reference) -> "Target":
        return cls(
            position=swap_axes(reference.pose),
            velocity=swap_axes(reference.velocity),
            acceleration=swap_axes(reference.acceleration),
            yaw=swap_yaw(reference.pose[3]),
            yaw_rate=-float(reference.velocity[3]),
        )

    def at_rest(self) -> "Target":
        return replace(self, velocity=ZERO, acceleration=ZERO, yaw_rate=0.0)
