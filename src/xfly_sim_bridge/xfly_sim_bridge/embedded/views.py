"""Cameras and their light, packed as one record each for the renderer."""

import numpy as np

from xfly_sim_bridge.simulator import Views

_XYZ, _RGB = ("x", "y", "z"), ("red", "green", "blue")

# Pixel (row, column) looks along corner + column * right + row * down, which is 1 along the optical axis.
_CAMERA = [f"{vector}_{axis}" for vector in ("eye", "corner", "right", "down") for axis in _XYZ] + ["pixel"]
_LIGHT = [f"sun_{axis}" for axis in _XYZ]
_LIGHT += [f"{colour}_{part}" for colour in ("zenith", "haze", "tint") for part in _RGB] + ["haze_per_metre"]
# Where the view's scene lies in the atlas.
PLACE = ("first_cell", "columns", "rows", "first_texel", "texel_columns", "texel_rows", "ceiling")
VIEW = np.dtype([(name, "f4") for name in _CAMERA + _LIGHT] + [(name, "u4") for name in PLACE], align=True)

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


@np.errstate(invalid="ignore", over="ignore")
def pack(views: Views, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(B,) VIEW records, given the (B, len(PLACE)) places of their scenes, and which are not finite."""
    yaw, pitch, roll = views.poses[:, 3:], np.radians(views.pitch)[:, None], np.radians(views.roll)[:, None]
    ahead = np.hstack([np.cos(yaw), np.sin(yaw), np.zeros_like(yaw)])
    level_right, up = ahead[:, [1, 0, 2]] * (1, -1, 0), np.array([0, 0, 1])
    forward = np.cos(pitch) * ahead + np.sin(pitch) * up
    level_down = np.sin(pitch) * ahead - np.cos(pitch) * up
    span = 2 * np.tan(np.radians(views.fov)[:, None] / 2)
    across, high = span / views.width, span / (views.aspect * views.height)
    right = (np.cos(roll) * level_right + np.sin(roll) * level_down) * across
    down = (np.cos(roll) * level_down - np.sin(roll) * level_right) * high
    corner = forward - right * (views.width - 1) / 2 - down * (views.height - 1) / 2
    light = _LIGHTS[np.asarray(views.light) % LIGHTS]
    numbers = np.hstack([views.poses[:, :3], corner, right, down, (across + high) / 2, light], dtype="f4")
    failed = ~np.isfinite(numbers).all(axis=1)
    numbers[failed] = 0
    return np.hstack([numbers.view(np.uint32), places]).view(VIEW)[:, 0], failed
