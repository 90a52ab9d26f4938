"""The batched interface that every simulator offers: poses in; frames, collisions and failures out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from xfly_core.camera import Camera

Pixels = Any  # a NumPy array, or a torch tensor when the simulator renders on a GPU
VEHICLE_RADIUS = 1.0  # metres, sideways and up and down


@dataclass(frozen=True)
class Views:
    """B cameras to render from."""

    scenes: Sequence[str]  # (B,)
    poses: np.ndarray  # (B, 4): x, y, z, yaw of the body
    pitch: np.ndarray  # (B,) degrees above the horizon
    roll: np.ndarray  # (B,) degrees; positive lowers the right side
    fov: np.ndarray  # (B,) horizontal, degrees
    light: np.ndarray  # (B,) integer seeds of sun and haze, for simulators that can vary them
    width: int
    height: int
    aspect: float | np.ndarray  # of the scene shown, for all or (B,); pixels need not be square

    @classmethod
    def through(
        cls,
        cameras: Sequence[Camera],
        scenes: Sequence[str],
        poses: np.ndarray,
        light: np.ndarray,
        size: tuple[int, int],
    ) -> "Views":
        """Level views through cameras, at a (width, height) in pixels."""
        pitch, fov, aspects = np.array([(camera.pitch, camera.fov, camera.aspect) for camera in cameras]).T
        aspect = cameras[0].aspect if (aspects == aspects[0]).all() else aspects
        return cls(scenes, poses, pitch, np.zeros(len(poses)), fov, light, *size, aspect)


@dataclass(frozen=True)
class Frames:
    rgb: Pixels  # (B, height, width, 3) uint8
    failed: np.ndarray  # (B,) bool: nothing could be rendered, and the pixels mean nothing
    depth: Pixels | None = None  # (B, height, width) float32 metres along the optical axis; inf for sky
    building: Pixels | None = None  # (B, height, width) int32 index in the scene, or -1


class Simulator(Protocol):
    def render(self, views: Views) -> Frames: ...

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        """For (B, N + 1, 3) positions, the (B, N) segments along which the vehicle would hit something.

        All false where a benchmark checks no collisions, as OpenFly's does not.
        """
        ...

    def close(self) -> None: ...
