"""Arithmetic for code that Numba compiles both for the CPU and for CUDA.

All of it is float32: one bare float literal would make a GPU compute in float64, hence `f32(...)`.
Indices are unsigned, which spares each array access its test for a negative index.
"""

from collections.abc import Callable
from typing import Any

from numba import njit
from numpy import float32 as f32
from numpy import int32, uint8

Vector = tuple[Any, Any, Any]  # of float32

# No reference counts: they would cost more than the work.
UNCOUNTED: dict[str, Any] = {"_nrt": False}
FAST: dict[str, Any] = {"fastmath": {"contract", "arcp", "nsz", "afn"}, "error_model": "numpy"}
portable: Callable[[Any], Any] = njit(forceinline=True, **FAST, **UNCOUNTED)

ZERO, HALF, ONE = f32(0), f32(0.5), f32(1)
NEVER = f32(1e30)


@portable
def nonzero(value: f32) -> f32:
    return value if abs(value) > f32(1e-6) else f32(1e-6)


@portable
def clamp(value: f32) -> f32:
    return min(max(value, ZERO), ONE)


@portable
def floor(value: f32) -> f32:
    """Without the call that `math.floor` makes on a CPU. For values that fit an int32."""
    whole = f32(int32(value))
    return whole - (ONE if whole > value else ZERO)


@portable
def byte(value: f32) -> uint8:
    return uint8(int32(min(value + HALF, f32(255))))


@portable
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@portable
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@portable
def scaled(a: Vector, gain: f32) -> Vector:
    return a[0] * gain, a[1] * gain, a[2] * gain


@portable
def mix(a: Vector, b: Vector, share: f32) -> Vector:
    return a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, a[2] + (b[2] - a[2]) * share


@portable
def dot(a: Vector, b: Vector) -> f32:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@portable
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
