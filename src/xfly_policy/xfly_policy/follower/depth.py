"""Depth images as obstacles in the world."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from xfly_core.camera import Camera

CELLS = 64  # most points kept along each side of an image
NEAREST = 0.2  # metres; a nearer reading is noise, or zero for "unknown"


def obstacles_in(depth: np.ndarray, camera: Camera, state: np.ndarray, reach: float) -> np.ndarray:
    """The (N, 3) world points within `reach` metres that an (H, W) depth image shows from a (6,) state.

    A large image gives the nearest pixel of each cell, so that a thin pole survives.
    """
    height, width = depth.shape
    tall, wide = -(-height // CELLS), -(-width // CELLS)
    metres = np.full((-(-height // tall) * tall, -(-width // wide) * wide), np.inf, np.float32)
    np.copyto(metres[:height, :width], depth, where=depth >= NEAREST)
    np.copyto(metres[:height, :width], NEAREST, where=depth == -np.inf)  # too near to measure (REP 117)
    cells = metres.reshape(-1, tall, metres.shape[1] // wide, wide).swapaxes(1, 2)
    rows, columns = np.nonzero(cells.min(axis=2).min(axis=2) < reach)
    down, across = np.divmod(cells[rows, columns].reshape(-1, tall * wide).argmin(axis=1), wide)
    rows, columns = rows * tall + down, columns * wide + across

    half_width, half_height = camera.half_extent
    left, up = half_width * (1 - (2 * columns + 1) / width), half_height * (1 - (2 * rows + 1) / height)
    seen = np.stack([np.ones(len(rows)), left, up], axis=1) * metres[rows, columns, None]
    yaw, pitch, roll = state[3:]
    rotation = euler2mat(roll, pitch, yaw) @ euler2mat(0, -math.radians(camera.pitch), 0)
    return state[:3] + seen @ rotation.T


def first_contact(obstacles: np.ndarray, start: np.ndarray, direction: np.ndarray, radius: float) -> float:
    """Metres that a ball travels before it touches an obstacle ahead of its centre; inf if it never does."""
    offsets = obstacles - start
    ahead = offsets @ direction
    depth_squared = radius**2 - (np.einsum("ij,ij->i", offsets, offsets) - ahead**2)
    touched = (depth_squared > 0) & (ahead > 0)
    return float(np.min(ahead[touched] - np.sqrt(depth_squared[touched]), initial=np.inf))
