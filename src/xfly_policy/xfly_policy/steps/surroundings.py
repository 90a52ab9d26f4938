"""A landmark and its neighbours: the highest thing that depth images have shown on each square of ground."""

import cv2
import numpy as np
import shapely

from xfly_core.geometry import rotate
from xfly_core.reasons import Fault
from xfly_policy.steps.ground import CELL, Ground
from xfly_policy.steps.roofs import roof_under
from xfly_policy.steps.sightings import Estimate

ARRIVED = 35.0  # metres within which the landmark must stand ahead
BELOW = 6.0  # metres under the arrival at which outlines are drawn


def direction(offsets: np.ndarray) -> np.ndarray:
    return np.arctan2(offsets[..., 1], offsets[..., 0])


class LandmarkSurroundings:
    def __init__(
        self, pose: np.ndarray, points: np.ndarray, estimate: Estimate | None, landmark: str
    ) -> None:
        """From the arrival, and the (N, 3) points seen so far. With no estimate, the landmark is ahead."""
        self.arrival = pose.copy()  # facing across the landmark
        self._estimate = estimate
        self._ground = Ground(estimate.centre if estimate else pose)
        self._tops = self._ground.highest(points, points[:, 2])
        self._roof = np.zeros(self._tops.shape, bool)  # it only grows, so that the path does not waver
        self._estimated = np.empty((0, 2))  # points of the landmark's outline
        self._included = np.empty((0, 2))  # a point of each thing whose outline is taken from the map
        if estimate:
            self.first_point = estimate.centre
            self._estimated = shapely.get_coordinates(shapely.segmentize(estimate.outline, CELL))
            self._roof = roof_under(estimate, self._ground, self._tops)
        else:
            self.first_point = self._thing_ahead(landmark)
            self.include(self.first_point)

    def add(self, points: np.ndarray) -> None:
        self._tops = np.maximum(self._tops, self._ground.highest(points, points[:, 2]))
        if self._estimate:
            self._roof |= roof_under(self._estimate, self._ground, self._tops)

    def covers(self, path: np.ndarray) -> bool:
        """Whether (N, 2) positions lie on the map. Beyond it, what is in the way is not noted."""
        return bool(self._ground.holds(path).all())

    def include(self, position: np.ndarray) -> None:
        """Take the thing that stands there into the outline."""
        self._included = np.vstack([self._included, position[:2]])

    def includes(self, position: np.ndarray) -> bool:
        return bool(np.isclose(self.outline(), position[:2]).all(axis=1).any())

    def outline(self) -> np.ndarray:
        """(N, 2) points of the landmark, as far as it is known."""
        high = self._tops > self.arrival[2] - BELOW
        # Distant depth points lie apart, so a gap of one cell still joins.
        _, things = cv2.connectedComponents(cv2.dilate(high.astype(np.uint8), np.ones((2, 2), np.uint8)))
        own = np.isin(things, things[self._ground.cells(self._included)])
        return np.vstack([self._estimated, self._ground.middles(self._roof | (high & own))])

    def centre(self) -> np.ndarray:
        return np.array(shapely.multipoints(self.outline()).convex_hull.centroid.coords[0])

    def highest_near(self, path: np.ndarray, reach: float, level: float) -> np.ndarray | None:
        """The (3,) highest top within `reach` metres of (N, 2) positions, if one is above the level."""
        tops = self._above(level)
        gaps = np.linalg.norm(tops[:, None, :2] - path, axis=-1).min(axis=1)
        return max(tops[gaps < reach], key=lambda top: top[2], default=None)

    def on_approach(self, positions: np.ndarray) -> np.ndarray:
        """(N, 2): metres towards the landmark from the arrival, and to the left of that."""
        offsets = np.pad(positions[:, :2] - self.arrival[:2], ((0, 0), (0, 1)))
        return rotate(offsets, -self.arrival[3])[:, :2]

    def from_approach(self, along: float, left: float) -> np.ndarray:
        """The (2,) position of which `on_approach` gives these."""
        return self.arrival[:2] + rotate(np.array([along, left, 0.0]), self.arrival[3])[:2]

    def _thing_ahead(self, landmark: str) -> np.ndarray:
        tops = self._above(self.arrival[2] - BELOW)
        along, across = self.on_approach(tops).T
        gaps = np.where(along > np.abs(across), np.hypot(along, 3 * across), np.inf)
        if gaps.min(initial=np.inf) > ARRIVED:
            raise Fault("not_found", f"the policy stopped for the {landmark}, but nothing stands ahead")
        return tops[gaps.argmin(), :2]

    def _above(self, level: float) -> np.ndarray:
        high = self._tops > level
        return np.column_stack([self._ground.middles(high), self._tops[high]])
