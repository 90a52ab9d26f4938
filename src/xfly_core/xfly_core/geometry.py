"""Poses and controls, batched over any leading axes.

A pose is (x, y, z, yaw) in an ENU world. A control is (dx, dy, dz, dyaw) in the forward-left-up frame of
the pose before it. Metres and radians; yaw is anticlockwise from +x.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

CHUNK = 8  # controls predicted at a time
CONTROL_BUDGET = 128  # controls in an episode
MAX_STEP = 3.0  # metres in an expert's control
MAX_TURN = math.radians(30)  # radians in an expert's control
SUCCESS_RADIUS = 20.0  # metres from the goal, in 3D


def wrap_angle(angle: ArrayLike) -> np.ndarray:
    """The same angle in [-pi, pi)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


def rotate(vectors: np.ndarray, yaw: np.ndarray) -> np.ndarray:
    """Turn (..., 3) vectors anticlockwise about z."""
    cos, sin = np.cos(yaw), np.sin(yaw)
    x, y, z = vectors[..., 0], vectors[..., 1], vectors[..., 2]
    return np.stack(np.broadcast_arrays(cos * x - sin * y, sin * x + cos * y, z), axis=-1)


def relative(origin: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """`pose` in the body frame of `origin`: the control that leads from one to the other."""
    change = pose - origin
    return np.concatenate([rotate(change[..., :3], -origin[..., 3]), wrap_angle(change[..., 3:])], axis=-1)


def controls_between(poses: np.ndarray) -> np.ndarray:
    """(..., N + 1, 4) poses to the (..., N, 4) controls that fly them."""
    return relative(poses[..., :-1, :], poses[..., 1:, :])


def poses_after(start: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The (..., N, 4) poses reached from a (..., 4) start by each of (..., N, 4) controls."""
    yaw = start[..., None, 3] + np.cumsum(controls[..., 3], axis=-1)
    steps = rotate(controls[..., :3], yaw - controls[..., 3])
    positions = start[..., None, :3] + np.cumsum(steps, axis=-2)
    return np.concatenate([positions, wrap_angle(yaw)[..., None]], axis=-1)


def distance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """3D distance between poses or positions."""
    return np.sqrt(sum((a[..., axis] - b[..., axis]) ** 2 for axis in range(3)))


def step_lengths(poses: np.ndarray) -> np.ndarray:
    """(..., N + 1, 3 or 4) poses to the (..., N) distances between neighbours."""
    return distance(poses[..., :-1, :], poses[..., 1:, :])
