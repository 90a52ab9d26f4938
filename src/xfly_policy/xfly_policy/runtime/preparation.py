"""What a backbone reads of a camera's frame. It serves tensors and arrays alike, and imports no torch."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from xfly_core.camera import Camera

if TYPE_CHECKING:
    from torch import Tensor

Images = TypeVar("Images", np.ndarray, "Tensor")


def crop_fractions(source: Camera, trained: Camera) -> tuple[float, float]:
    """The shares of a frame's width and height that show as much of the trained view as the lens has."""
    (source_x, source_y), (trained_x, trained_y) = source.half_extent, trained.half_extent
    shrink = min(1.0, source_x / trained_x, source_y / trained_y)
    return shrink * trained_x / source_x, shrink * trained_y / source_y


def cropped_fov(source: Camera, trained: Camera) -> float:
    """The degrees of a frame's width that are left after the crop."""
    return math.degrees(2 * math.atan(source.half_extent[0] * crop_fractions(source, trained)[0]))


def crop(images: Images, source: Camera | None, trained: Camera) -> Images:
    """Centre-crop (B, H, W, 3) uint8 frames to the trained view. With no known lens, to its aspect alone."""
    height, width = images.shape[1:3]
    source = source or Camera(width / height, fov=1.0)
    keep_x, keep_y = crop_fractions(source, trained)
    columns, rows = max(round(width * keep_x), 1), max(round(height * keep_y), 1)
    top, left = (height - rows) // 2, (width - columns) // 2
    return images[:, top : top + rows, left : left + columns]


def uncropped_size(size: int, source: Camera, trained: Camera) -> tuple[int, int]:
    """The width and height of the frame whose crop is a square of this size."""
    keep_x, keep_y = crop_fractions(source, trained)
    return round(size / keep_x), round(size / keep_y)


def lenses_of(images: "np.ndarray | Tensor", cameras: Sequence[Camera] | None, trained: Camera) -> np.ndarray:
    """(B or 1, 3): half of each frame's width and height one metre ahead, and its pitch in radians."""
    height, width = images.shape[1:3]
    cameras = cameras or [Camera(width / height, trained.fov, trained.pitch)]
    return np.array([(*camera.half_extent, math.radians(camera.pitch)) for camera in cameras])
