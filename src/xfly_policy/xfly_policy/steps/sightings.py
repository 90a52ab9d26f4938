"""A landmark's outline, from where the policy's match maps fall on what depth shows.

The policy itself gives only a circle of about the landmark's area, which leaves out corners and ends.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from xfly_core.camera import Camera
from xfly_policy.sensing.depth import DepthView
from xfly_policy.steps.ground import CELL, Ground, widened

BLUR = 3.0  # metres over which matches are averaged
REACH, REACH_MORE = 2.0, 10.0  # radii, and metres more, from the policy's centre: all of it lies within
BACKGROUND = 30.0  # metres beyond that, which show how well other things match
LEAST_CONTRAST = 0.02  # by which the peak must match better than that
BRIDGED = np.ones((5, 5), np.uint8)  # squares: on distant ground, the rows of a depth image lie far apart
# Of the way from the background's match to the peak's. The first that gives the policy's area is taken.
LEVELS = (0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2)
CORE = 0.8  # of the policy's radius: so much is taken to be there, even if hidden or unlike the rest
CORNERS = 5.0  # metres by which a landmark stands out of the policy's circle, where no more is known

Circle = tuple[float, float, float]  # a landmark's x, y and radius, as the policy estimates them


@dataclass(frozen=True, eq=False)
class Estimate:
    """Where a landmark is, seen from above."""

    centre: np.ndarray  # (2,)
    outline: shapely.Polygon  # convex
    radius: float  # the policy's
    matched: np.ndarray  # (N, 2) middles of the squares of ground that looked like it
    best_match: float = 0.0  # the highest chance that a frame gave it

    @classmethod
    def of_circle(cls, circle: Circle, wider: float = 0.0) -> "Estimate":
        centre, radius = np.array(circle[:2]), circle[2]
        return cls(centre, shapely.Point(centre).buffer(radius + wider), radius, np.empty((0, 2)))


class Sightings:
    """All that depth has shown on the way to a landmark, and how much each point looked like it."""

    def __init__(self) -> None:
        self.points = np.empty((0, 3))
        self._matches = np.empty(0)
        self._weights = np.empty(0)
        self._best_match = 0.0  # of any cell of any frame, whether or not depth reached it

    def add(self, points: np.ndarray, match: np.ndarray, pose: np.ndarray, camera: Camera) -> None:
        """The (N, 3) points of a depth image, and the (H, W) match map of the frame taken with it."""
        points, pixels, metres = DepthView(match, camera, np.append(pose, [0, 0])).project(points)
        self.points = np.vstack([self.points, points])
        self._matches = np.append(self._matches, match[pixels])
        self._weights = np.append(self._weights, 1 / metres)  # a close look counts for more
        self._best_match = max(self._best_match, float(match.max()))

    def estimate(self, circle: Circle) -> Estimate:
        """From the patch of ground that matches best near the policy's circle, if depth has shown one."""
        centre, radius = np.array(circle[:2]), circle[2]
        ground = Ground(centre)
        match, seen = self._mean_match(ground)
        if not seen[ground.from_middle() < radius + CORNERS].any():  # depth does not reach it
            return replace(Estimate.of_circle(circle, CORNERS), best_match=self._best_match)
        patch = _best_patch(match, seen, ground.from_middle(), radius)
        if not patch.any():
            return Estimate.of_circle(circle, CORNERS)
        matched = ground.middles(patch)
        hull = shapely.multipoints(matched).convex_hull.buffer(CELL / 2)
        core = shapely.Point(matched.mean(axis=0)).buffer(CORE * radius)
        # The policy places a thin thing better, since its matches spill on to the ground behind it.
        if hull.distance(shapely.Point(centre)) > BLUR:
            centre = matched.mean(axis=0)
        best_match = float(ground.highest(self.points, self._matches)[patch].max())
        return Estimate(centre, hull.union(core).convex_hull, radius, matched, best_match)

    def _mean_match(self, ground: Ground) -> tuple[np.ndarray, np.ndarray]:
        """For each square of ground, and whether depth has shown it or those around it."""
        weights = ground.total(self.points, self._weights)
        matches = ground.total(self.points, self._weights * self._matches)
        seen = cv2.morphologyEx(widened(weights > 0).astype(np.uint8), cv2.MORPH_CLOSE, BRIDGED) > 0
        matches, weights = (cv2.GaussianBlur(each, (0, 0), BLUR / CELL) for each in (matches, weights))
        seen &= weights > 0
        return np.divide(matches, weights, out=np.zeros_like(matches), where=seen), seen


def _best_patch(match: np.ndarray, seen: np.ndarray, metres: np.ndarray, radius: float) -> np.ndarray:
    """A mask of the ground. Each square has its mean match, and its metres from the policy's centre."""
    reach = REACH * radius + REACH_MORE
    near = seen & (metres < reach)
    nearness = np.exp(-0.5 * (metres / (radius + REACH_MORE)) ** 2)
    peak = np.unravel_index((match * nearness * near).argmax(), match.shape)
    background = np.median(match[seen & (metres < reach + BACKGROUND)])
    if match[peak] < background + LEAST_CONTRAST:
        return np.zeros_like(near)
    for level in LEVELS:
        matching = near & (match >= background + level * (match[peak] - background))
        _, patches = cv2.connectedComponents(matching.astype(np.uint8))
        patch = patches == patches[peak]
        if patch.sum() * CELL**2 >= math.pi * radius**2:
            break
    return patch
