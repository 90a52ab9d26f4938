"""From a camera's frame to the square that a backbone reads."""

import functools
import math

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from xfly_core.camera import Camera


def crop_fractions(source: Camera, trained: Camera) -> tuple[float, float]:
    """The shares of a frame's width and height that show as much of the trained view as the lens has."""
    (source_x, source_y), (trained_x, trained_y) = source.half_extent, trained.half_extent
    shrink = min(1.0, source_x / trained_x, source_y / trained_y)
    return shrink * trained_x / source_x, shrink * trained_y / source_y


def cropped_fov(source: Camera, trained: Camera) -> float:
    """The degrees of a frame's width that are left after the crop."""
    return math.degrees(2 * math.atan(source.half_extent[0] * crop_fractions(source, trained)[0]))


def crop(images: Tensor, source: Camera | None, trained: Camera) -> Tensor:
    """Centre-crop (B, H, W, 3) uint8 frames to the trained view. With no known lens, to its aspect alone."""
    height, width = images.shape[1:3]
    source = source or Camera(width / height, fov=1.0)
    keep_x, keep_y = crop_fractions(source, trained)
    columns, rows = max(round(width * keep_x), 1), max(round(height * keep_y), 1)
    return images.narrow(1, (height - rows) // 2, rows).narrow(2, (width - columns) // 2, columns)


def resize(images: Tensor, size: int, resample: int) -> Tensor:
    """(B, H, W, 3) uint8 frames to (B, size, size, 3), through one of Pillow's filters."""
    rows, columns = images.shape[1:3]
    if (rows, columns) == (size, size):
        return images
    planes = images.permute(0, 3, 1, 2)
    if resample != Image.Resampling.BICUBIC:  # as Pillow does it: along the rows, then down the columns
        for length in columns, rows:
            planes = planes.float() @ _filter(length, size, resample, planes.device)
            planes = planes.round().clamp(0, 255).to(torch.uint8).mT
    elif planes.is_cpu:  # only the CPU resizes bytes
        planes = F.interpolate(planes, (size, size), mode="bicubic", antialias=True)
    else:
        planes = F.interpolate(planes.float(), (size, size), mode="bicubic", antialias=True)
        planes = planes.round().clamp(0, 255).to(torch.uint8)
    return planes.permute(0, 2, 3, 1)


@functools.lru_cache(16)
def _filter(length: int, size: int, resample: int, device: torch.device) -> Tensor:
    """The (length, size) weights of a Pillow filter that torch lacks: its response to each single pixel."""
    impulses = Image.fromarray(np.eye(length, dtype=np.float32))
    return torch.from_numpy(np.array(impulses.resize((size, length), resample))).to(device)
