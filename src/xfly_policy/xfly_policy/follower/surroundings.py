"""The obstacles that depth has shown. Depth that tells nothing, or is no longer true, clears none of them."""

import math

import cv2
import numpy as np

from xfly_core.errors import require
from xfly_policy.sensing.depth import CELLS, NEAREST, DepthView, is_reading, obstacles_in

BLIND = 0.02  # an image with a smaller share of readings tells nothing
MOVED = 1.0  # metres after which a repeated image is tested
TOLERANCE = 0.5  # metres by which depth may differ from what the motion predicts
CONTRADICTED = 0.05  # the share of points that must differ so


class Surroundings:
    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._farthest = 0.0  # of all finite readings; some sensors give their range for free space
        self.forget()

    def forget(self) -> None:
        self._points = np.zeros((0, 3))
        self._unread: DepthView | None = None  # images become points only while a chunk is flown
        self._first_copy: DepthView | None = None  # of the latest image, if it repeats
        self._frozen = False

    def add(self, view: DepthView) -> None:
        """`InputError` says why an image cannot be flown by."""
        sample = _sample(view.depth)
        require(
            is_reading(sample).mean() >= BLIND,
            "depth has no readings; if the sensor gives none in open air, set depth_brake to false",
        )
        self._farthest = sample.max(where=np.isfinite(sample), initial=self._farthest)
        first = self._first_copy
        if first is None or not np.array_equal(sample, _sample(first.depth), equal_nan=True):
            self._first_copy, self._frozen = view, False
        elif not self._frozen and math.dist(first.state[:3], view.state[:3]) > MOVED:
            self._frozen = self._contradicts(first, view)
        self._unread = self._first_copy if self._frozen else view
        require(not self._frozen, "depth repeats one image while the vehicle moves")

    def points(self) -> np.ndarray:
        """(N, 3) in the world; the same array until there is a new image."""
        if view := self._unread:
            seen = obstacles_in(view.depth, view.camera, view.state, self._reach)
            self._points, self._unread = np.vstack([seen, self._hidden_in(view)]), None
        return self._points

    def _hidden_in(self, view: DepthView) -> np.ndarray:
        """The known points that lie where an image has no reading, as on glass or from very near."""
        points, pixels, depths = view.project(self._points)
        hidden = ~is_reading(view.depth[pixels])
        nearest_first = np.argsort(depths[hidden])
        return points[hidden][nearest_first[: CELLS**2]]

    def _contradicts(self, first: DepthView, repeat: DepthView) -> bool:
        """Whether things should look nearer by now. Flat ground or a wall alongside rightly does not."""
        sample = _sample(first.depth)
        rows, columns = np.nonzero((sample >= NEAREST) & (sample < self._farthest))
        stride = _stride(first.depth)
        points = first.points(rows * stride, columns * stride, sample[rows, columns])
        _, (rows, columns), expected = repeat.project(points)
        readings = np.where(sample >= NEAREST, sample, 0).astype(np.float32)
        nearest_around = cv2.erode(readings, np.ones((3, 3), np.uint8))
        too_far = nearest_around[rows // stride, columns // stride] > expected + TOLERANCE
        return bool(too_far.sum() > CONTRADICTED * len(expected))


def _stride(depth: np.ndarray) -> int:
    return math.ceil(max(depth.shape) / CELLS)


def _sample(depth: np.ndarray) -> np.ndarray:
    return depth[:: _stride(depth), :: _stride(depth)]
