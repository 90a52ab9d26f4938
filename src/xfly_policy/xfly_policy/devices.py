"""Choosing a torch device and moving arrays to it."""

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import InputError, require


def find_device(name: str) -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise InputError(f"unknown device {name!r}; use auto, cpu, cuda or cuda:N") from None
    require(
        device.type != "cuda" or torch.cuda.is_available(),
        f"device {name} was asked for, but torch finds no GPU",
    )
    return device


def to_device(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copy without waiting for the GPU's queued work. Doubles become floats."""
    if isinstance(array, np.ndarray):
        array = torch.from_numpy(np.require(array, np.float32 if array.dtype == np.float64 else None, "CW"))
    if device.type == "cuda" and array.is_cpu:
        array = array.pin_memory()
    return array.to(device, non_blocking=device.type == "cuda")
