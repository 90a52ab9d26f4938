"""Resizes frames on any torch device, as Pillow would."""

import functools

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor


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
