"""Each visual verb's test of success, on a (N, 4) path that hit nothing and a landmark's outline."""

import math

import numpy as np
import shapely

from xfly_core.geometry import SUCCESS_RADIUS, wrap_angle
from xfly_policy.language.plans import VisualAction

ORBIT_REACH = 50.0  # metres from the outline within which flying around it counts
FULL_LAP = math.radians(345)


def achieved(action: VisualAction, path: np.ndarray, outline: shapely.Geometry) -> bool:
    gaps = shapely.distance(outline, shapely.points(path[:, :2]))
    if action == "go_to":
        return bool(gaps[-1] < SUCCESS_RADIUS)
    crossed = outline.intersects(shapely.LineString(path[:, :2])) if len(path) > 1 else False
    if action == "circle":
        return not crossed and _swept(path[gaps < ORBIT_REACH], outline) >= FULL_LAP
    if action == "fly_over":
        return crossed and gaps[-1] > 0 and _is_beyond(path, outline)
    return not crossed and bool(gaps.min() < SUCCESS_RADIUS) and _is_beyond(path, outline)


def _is_beyond(path: np.ndarray, outline: shapely.Geometry) -> bool:
    """Whether the path ends on the far side of the outline's centre, as seen from its start."""
    centre = np.array(outline.centroid.coords[0])
    return bool((path[-1, :2] - centre) @ (centre - path[0, :2]) > 0)


def _swept(path: np.ndarray, outline: shapely.Geometry) -> float:
    offsets = path[:, :2] - outline.representative_point().coords[0]
    return abs(float(wrap_angle(np.diff(np.arctan2(offsets[:, 1], offsets[:, 0]))).sum()))
