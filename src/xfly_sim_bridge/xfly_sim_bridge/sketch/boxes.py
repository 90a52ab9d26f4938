"""The things of a sketch scene are upright boxes. Numba compiles this for the CPU and for CUDA."""

from typing import Any

import numpy as np
from numpy import float32 as f32

from xfly_sim_bridge.portable import NEVER, ZERO, Vector, nonzero, portable

_SHAPE = "x", "y", "cos", "sin", "half_length", "half_width", "top"
_LOOK = "red", "green", "blue", "grain", "likeness", "likeness_when_near"
THING = np.dtype([(name, "f4") for name in (*_SHAPE, *_LOOK)])


@portable
def _slab(start: Any, step: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """How far along a ray it enters and leaves the space between two planes."""
    first, second = (low - start) / nonzero(step), (high - start) / nonzero(step)
    return min(first, second), max(first, second)


@portable
def meet(thing: Any, origin: Vector, ray: Vector, margin: Any) -> Any:
    """How many rays' lengths from the origin the box, grown by a margin, is first met; or NEVER."""
    x, y = origin[0] - thing.x, origin[1] - thing.y
    length, width = thing.half_length + margin, thing.half_width + margin
    along = _slab(x * thing.cos + y * thing.sin, ray[0] * thing.cos + ray[1] * thing.sin, -length, length)
    across = _slab(y * thing.cos - x * thing.sin, ray[1] * thing.cos - ray[0] * thing.sin, -width, width)
    upward = _slab(origin[2], ray[2], f32(-1), thing.top + margin)
    enters, leaves = max(along[0], across[0], upward[0], ZERO), min(along[1], across[1], upward[1])
    return enters if enters <= leaves else NEVER
