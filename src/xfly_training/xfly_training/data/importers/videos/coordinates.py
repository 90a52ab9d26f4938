"""The coordinates of flight logs as upright poses. Headings are radians clockwise from north."""

import numpy as np

from xfly_core.geometry import wrap_angle

EQUATOR = 6_378_137.0  # WGS 84's radius, in metres
ECCENTRICITY_SQUARED = 6.694_379_99e-3


def from_ned(north: np.ndarray, east: np.ndarray, down: np.ndarray, headings: np.ndarray) -> np.ndarray:
    return np.column_stack([east, north, -down, np.pi / 2 - headings]).astype(float)


def from_degrees(
    latitude: np.ndarray, longitude: np.ndarray, altitude: np.ndarray, headings: np.ndarray
) -> np.ndarray:
    """On the plane that touches the earth at the first fix. Without a fix, receivers write (0, 0)."""
    fixed = ((latitude != 0) | (longitude != 0)) & (abs(latitude) <= 90) & np.isfinite(longitude)
    first = int(np.argmax(fixed))
    origin = np.radians(latitude[first])
    squeeze = 1 - ECCENTRICITY_SQUARED * np.sin(origin) ** 2
    north = np.radians(latitude - latitude[first]) * EQUATOR * (1 - ECCENTRICITY_SQUARED) / squeeze**1.5
    east = wrap_angle(np.radians(longitude - longitude[first])) * EQUATOR * np.cos(origin) / squeeze**0.5
    return from_ned(np.where(fixed, north, np.nan), east, -altitude, headings)
