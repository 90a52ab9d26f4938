"""Longitude and latitude on WGS 84, Earth-centred coordinates, and a site's east, north and up."""

import numpy as np
from numpy.typing import ArrayLike

_RADIUS = 6378137.0  # metres, at the equator
_ECCENTRICITY_SQUARED = 6.69437999014e-3


def is_near_surface(point: np.ndarray) -> bool:
    """Whether a point, if taken as Earth-centred, lies near the Earth's surface."""
    return bool(6.33e6 < np.linalg.norm(point) < 6.40e6)


def earth_centred(longitude: ArrayLike, latitude: ArrayLike, height: float) -> np.ndarray:
    """Degrees, and metres above the ellipsoid, to (..., 3) points."""
    east, north = np.radians(longitude), np.radians(latitude)
    normal = _RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(north) ** 2)
    from_axis = (normal + height) * np.cos(north)
    along_axis = (normal * (1 - _ECCENTRICITY_SQUARED) + height) * np.sin(north)
    return np.stack([from_axis * np.cos(east), from_axis * np.sin(east), along_axis], axis=-1)


def longitude_latitude(point: np.ndarray) -> tuple[float, float]:
    """Of an Earth-centred point near the surface, in degrees."""
    x, y, z = point
    latitude = 0.0
    for _ in range(8):  # each round gains two digits
        normal = _RADIUS / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
        latitude = np.arctan2(z + _ECCENTRICITY_SQUARED * normal * np.sin(latitude), np.hypot(x, y))
    return float(np.degrees(np.arctan2(y, x))), float(np.degrees(latitude))


def to_local(longitude: float, latitude: float) -> np.ndarray:
    """The (4, 4) transform from Earth-centred points to east, north and up from a place on the ellipsoid."""
    along, across = np.radians([longitude, latitude])
    east = np.array([-np.sin(along), np.cos(along), 0])
    up = np.array([np.cos(across) * np.cos(along), np.cos(across) * np.sin(along), np.sin(across)])
    matrix = np.eye(4)
    matrix[:3, :3] = east, np.cross(up, east), up
    matrix[:3, 3] = -matrix[:3, :3] @ earth_centred(longitude, latitude, 0)
    return matrix
