"""Choosing a torch device and moving arrays to it."""

import re

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import require


def find_device(name: str) -> torch.device:
    """`cpu`, `cuda`, `cuda:N`, or `auto` for a GPU where there is one."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    known = re.fullmatch(r"cpu|cuda(?::(0|[1-9][0-9]*))?", name)
    require(known, f"unknown device {name!r}; use auto, cpu, cuda or cuda:N")
    if known and name != "cpu":
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        found = f"only {count}" if count else "no GPU"
        require(int(known[1] or 0) < count, f"device {name} was asked for, but torch finds {found}")
    return torch.device(name)


def to_device(array: np.ndarray | Tensor, device: torch.device) -> Tensor:
    """Copy without waiting for the GPU's queued work. Doubles become floats."""
    if isinstance(array, np.ndarray):
        array = torch.from_numpy(np.require(array, "f4" if array.dtype == float else array.dtype, ["C", "W"]))
    if device.type == "cuda" and array.is_cpu:
        array = array.pin_memory()
    return array.to(device, non_blocking=device.type == "cuda")
