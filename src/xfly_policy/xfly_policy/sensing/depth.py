"""Depth images as points in the world."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from transforms3d.euler import euler2mat

from xfly_core.camera import Camera

CELLS = 64  # most points kept along each side of an image
NEAREST = 0.2  # metres; a nearer reading is noise, or zero for "unknown"
SPECKLE = 3  # pixels that a thing must cover at least; in a large image, a 32nd of the shorter side
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)
_FAR = np.finfo(np.float32).max


@dataclass(frozen=True, eq=False)
class DepthView:
    """An (H, W) depth image, and the (6,) x, y, z, yaw, pitch and roll of the vehicle that took it."""

    depth: np.ndarray
    camera: Camera
    state: np.ndarray

    def points(self, rows: np.ndarray, columns: np.ndarray, metres: np.ndarray) -> np.ndarray:
        """Where (N,) pixels lie at those depths, as (N, 3) points of the world."""
        height, width = self.depth.shape
        half_width, half_height = self.camera.half_extent
        left = half_width * (1 - (2 * columns + 1) / width)
        up = half_height * (1 - (2 * rows + 1) / height)
        seen = np.stack([np.ones(len(rows)), left, up], axis=1) * metres[:, None]
        return self.state[:3] + seen @ self._rotation().T

    def project(self, points: np.ndarray) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray], np.ndarray]:
        """Those of (N, 3) points that are in view, their rows and columns, and their depths."""
        height, width = self.depth.shape
        half_width, half_height = self.camera.half_extent
        ahead, left, up = ((points - self.state[:3]) @ self._rotation()).T
        in_view = (abs(left) < half_width * ahead) & (abs(up) < half_height * ahead)
        ahead, left, up = ahead[in_view], left[in_view], up[in_view]
        rows = (1 - up / ahead / half_height) * height / 2
        columns = (1 - left / ahead / half_width) * width / 2
        pixels = rows.astype(int).clip(0, height - 1), columns.astype(int).clip(0, width - 1)
        return points[in_view], pixels, ahead

    def _rotation(self) -> np.ndarray:
        """From the camera's forward, left and up to the world."""
        yaw, pitch, roll = self.state[3:]
        return euler2mat(roll, pitch, yaw) @ euler2mat(0, -math.radians(self.camera.pitch), 0)


def is_reading(depth: np.ndarray) -> np.ndarray:
    """Infinity is free space, and minus infinity is too near to measure (REP 117). NaN and 0 tell nothing."""
    return (depth >= NEAREST) | (depth == -np.inf)


def obstacles_in(depth: np.ndarray, camera: Camera, state: np.ndarray, reach: float) -> np.ndarray:
    """The (N, 3) world points within `reach` metres that an (H, W) depth image shows from a (6,) state.

    A large image gives the nearest pixel of each cell, so that a thin pole survives.
    """
    height, width = depth.shape
    tall, wide = math.ceil(height / CELLS), math.ceil(width / CELLS)
    metres = cv2.copyMakeBorder(_metres(depth), 0, -height % tall, 0, -width % wide, cv2.BORDER_REPLICATE)
    cells = metres.reshape(-1, tall, metres.shape[1] // wide, wide).swapaxes(1, 2)
    rows, columns = np.nonzero(_holds_a_thing(metres < reach, tall, wide))
    down, across = np.divmod(cells[rows, columns].reshape(-1, tall * wide).argmin(axis=1), wide)
    rows, columns = rows * tall + down, columns * wide + across
    return DepthView(depth, camera, state).points(rows, columns, metres[rows, columns])


def first_contact(obstacles: np.ndarray, start: np.ndarray, direction: np.ndarray, radius: float) -> float:
    """Metres that a ball travels before it touches an obstacle ahead of its centre; inf if it never does."""
    offsets = obstacles - start
    ahead = offsets @ direction
    depth_squared = radius**2 - (np.einsum("ij,ij->i", offsets, offsets) - ahead**2)
    touched = (depth_squared > 0) & (ahead > 0)
    return float(np.min(ahead[touched] - np.sqrt(depth_squared[touched]), initial=np.inf))


def _metres(depth: np.ndarray) -> np.ndarray:
    """What is unknown is put far away, and no pixel is nearer than the nearest one beside it."""
    metres = np.clip(depth, NEAREST, _FAR, dtype=np.float32)
    np.copyto(metres, _FAR, where=~is_reading(depth))
    return cv2.max(metres, cv2.erode(metres, _NEIGHBOURS))


def _holds_a_thing(near: np.ndarray, tall: int, wide: int) -> np.ndarray:
    """For each cell of that size: whether it has near pixels, and more than a speck's in and around it."""
    corners = cv2.integral(near.view(np.uint8))[::tall, ::wide]
    counts = np.diff(np.diff(corners, axis=0), axis=1)
    around = cv2.boxFilter(counts, -1, (3, 3), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return (counts > 0) & (around >= max(SPECKLE, min(near.shape) // 32))
