"""Cameras and their light, packed as one record each for the renderer."""

from math import cos, sin, tan

import numpy as np

from xfly_core.compiled import cached_njit
from xfly_sim_bridge.simulator import Views

_XYZ, _RGB = ("x", "y", "z"), ("red", "green", "blue")

# Pixel (row, column) looks along corner + column * right + row * down, which is 1 along the optical axis.
_CAMERA = [f"{vector}_{axis}" for vector in ("eye", "corner", "right", "down") for axis in _XYZ] + ["pixel"]
_LIGHT = [f"sun_{axis}" for axis in _XYZ]
_LIGHT += [f"{colour}_{part}" for colour in ("zenith", "haze", "tint") for part in _RGB] + ["haze_per_metre"]
CAMERA_AND_LIGHT = _CAMERA + _LIGHT
# Where the view's scene lies in the atlas.
PLACE = ("first_cell", "columns", "rows", "first_texel", "texel_columns", "texel_rows", "ceiling")
VIEW = np.dtype([(name, "f4") for name in CAMERA_AND_LIGHT] + [(name, "u4") for name in PLACE], align=True)

LIGHTS = 4093  # different ones; a seed picks among them


def _lights() -> np.ndarray:
    azimuth, height, overcast, haze, exposure = (
        np.random.RandomState(0).random_sample((LIGHTS, 5)).T[..., None]
    )
    azimuth, elevation, overcast = 2 * np.pi * azimuth, np.radians(15 + 50 * height), overcast**2
    sun = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
    evening = (1 - height) ** 2 * (1 - overcast)
    zenith = (1 - overcast) * (74, 134, 220) + overcast * (158, 172, 192)
    horizon = (1 - evening) * (200, 214, 230) + evening * (232, 214, 198)
    tint = (0.95 + 0.1 * exposure) * (1 + evening * (0.03, 0, -0.05))
    return np.hstack([*sun, zenith, horizon, tint, (0.2 + 0.6 * haze**2) / 1000]).astype(np.float32)


_LIGHTS = _lights()


def pack(views: Views, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(B,) VIEW records, given the (B, len(PLACE)) places of their scenes, and which are not finite."""
    numbers, failed = camera_and_light(views)
    return np.hstack([numbers.view(np.uint32), places]).view(VIEW)[:, 0], failed


def camera_and_light(views: Views) -> tuple[np.ndarray, np.ndarray]:
    """The (B, len(CAMERA_AND_LIGHT)) float32 fields, and which views are not finite. Theirs are zero."""
    lenses = np.radians([views.pitch, views.roll, views.fov], dtype=float)
    poses = np.ascontiguousarray(views.poses, float)
    aspects = np.full(len(poses), views.aspect, float)
    cameras = _cameras(poses, lenses, views.width, views.height, aspects)
    failed = ~np.isfinite(cameras).all(axis=1)
    numbers = np.hstack([cameras, _LIGHTS[np.asarray(views.light) % LIGHTS]])
    numbers[failed] = 0
    return numbers, failed


@cached_njit(error_model="numpy")
def _cameras(
    poses: np.ndarray, lenses: np.ndarray, width: int, height: int, aspects: np.ndarray
) -> np.ndarray:
    """The `_CAMERA` fields of (B, 4) poses, with (3, B) pitches, rolls and fields of view in radians."""
    cameras = np.empty((len(poses), 13), np.float32)
    for row in range(len(poses)):
        yaw, pitch, roll, span = poses[row, 3], lenses[0, row], lenses[1, row], 2 * tan(lenses[2, row] / 2)
        across, high = span / width, span / (aspects[row] * height)
        ahead, level_right, up = (cos(yaw), sin(yaw), 0.0), (sin(yaw), -cos(yaw), 0.0), (0.0, 0.0, 1.0)
        for axis in range(3):
            forward = cos(pitch) * ahead[axis] + sin(pitch) * up[axis]
            level_down = sin(pitch) * ahead[axis] - cos(pitch) * up[axis]
            right = (cos(roll) * level_right[axis] + sin(roll) * level_down) * across
            down = (cos(roll) * level_down - sin(roll) * level_right[axis]) * high
            corner = forward - right * (width - 1) / 2 - down * (height - 1) / 2
            for vector, value in enumerate((poses[row, axis], corner, right, down)):
                cameras[row, 3 * vector + axis] = value
        cameras[row, -1] = (across + high) / 2
    return cameras
