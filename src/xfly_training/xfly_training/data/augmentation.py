"""Varies frames and labels, so that a few flights teach what a policy meets when it flies itself."""

from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from annotated_types import Le
from torch import Tensor

from xfly_core.camera import Camera
from xfly_core.geometry import rotate, step_lengths
from xfly_core.validation import Share, Size
from xfly_training.engine.compiling import compiled

# Sensor noise, at most.
BRIGHTNESS, TINT = 0.2, 0.04  # changes of gain: of all channels, and of each
BLUR = 0.6  # the share of a 3 x 3 mean
GRAIN = 10.0  # a standard deviation, of 255


@dataclass(frozen=True)
class Augmentation:
    """Of recorded flights, whose pilot was never off course and stopped at one frame. The paper has none."""

    turn: Annotated[Size, Le(30)] = 0.0  # degrees, at most, that a view is turned; its label steers back
    stop_within: Share = 0.0  # of the success radius: a window so near the end of its flight is a STOP
    starts: Share = 0.0  # of the windows are a flight's first, where the heading is chosen
    sensor_noise: bool = False


def turned_view(rgb: np.ndarray, camera: Camera, angle: float) -> np.ndarray:
    """What the camera would show after a left turn on the spot. What it never saw is mirrored in."""
    height, width = rgb.shape[:2]
    half_width, half_height = camera.half_extent
    to_pixel = np.array(  # from the camera's forward, left and up
        [
            [(width - 1) / 2, -width / 2 / half_width, 0],
            [(height - 1) / 2, 0, -height / 2 / half_height],
            [1, 0, 0],
        ]
    )
    cos, sin = np.cos(np.radians(camera.pitch)), np.sin(np.radians(camera.pitch))
    project = to_pixel @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])  # from the body's axes
    turn = rotate(np.eye(3), np.array(angle)).T
    new_to_old = project @ turn @ np.linalg.inv(project)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(rgb, new_to_old, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)


def steered_back(controls: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The (N, 8, 4) controls that reach the same poses after (N,) left turns on the spot."""
    controls = controls.copy()
    controls[:, 0, :3] = rotate(controls[:, 0, :3], -angles)
    controls[:, 0, 3] -= angles
    return controls


def first_stop_step(poses: np.ndarray, within: float) -> int:
    """The first of a route's (N, 4) poses from which less than so many metres are left; else its last."""
    left = np.cumsum(step_lengths(poses)[::-1])[::-1]
    return int((left >= within).sum())


def with_sensor_noise(images: Tensor) -> Tensor:
    """(B, S, S, 3) uint8 frames, each with its own gain, blur and grain."""
    brightness, red, green, blue, blur, noise = torch.rand(6, len(images), 1, 1, 1, device=images.device)
    tint = torch.cat([red, green, blue], dim=-1)
    gain = (1 - BRIGHTNESS + 2 * BRIGHTNESS * brightness) * (1 - TINT + 2 * TINT * tint)
    grain = torch.randn(images.shape[1:], device=images.device)  # one pattern serves a whole batch
    return _degrade(images, gain, BLUR * blur**2, GRAIN * noise**2, grain)


@compiled
def _degrade(images: Tensor, gain: Tensor, blur: Tensor, noise: Tensor, grain: Tensor) -> Tensor:
    sharp = images.float()
    soft = F.avg_pool2d(sharp.permute(0, 3, 1, 2), 3, stride=1, padding=1, count_include_pad=False)
    degraded = gain * torch.lerp(sharp, soft.permute(0, 2, 3, 1), blur) + noise * grain
    return degraded.round().clamp(0, 255).to(torch.uint8)
