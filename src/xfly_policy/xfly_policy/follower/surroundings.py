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
WELL_IN_RANGE = 0.8  # of the sensor's range; what is farther may flicker in and out
VANISHED = 0.25  # a share of the picture that cannot turn into free space from one image to the next


class Surroundings:
    def __init__(self, reach: float) -> None:
        self._reach = reach
        self._farthest = 0.0  # of all finite readings; some sensors give their range for free space
        self._range = 0.0  # the farthest of the other readings
        self.forget()

    def forget(self) -> None:
        self._points = np.zeros((0, 3))
        self._unread: DepthView | None = None  # images become points only while a chunk is flown
        self._first_copy: DepthView | None = None  # of the latest image, if it repeats
        self._frozen = False
        self._last_showing: DepthView | None = None  # the last image with more than free space in it
        self._blank = False

    def add(self, view: DepthView) -> None:
        """`InputError` says why an image cannot be flown by."""
        sample = _sample(view.depth)
        require(
            is_reading(sample).mean() >= BLIND,
            "depth has no readings; if the sensor gives none in open air, set depth_brake to false",
        )
        self._farthest = sample.max(where=np.isfinite(sample), initial=self._farthest)
        self._check_for_blank(view, sample)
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
        sample, stride = _sample(first.depth), _stride(first.depth)
        _, (rows, columns), expected = repeat.project(self._sampled_points(first))
        readings = np.where(sample >= NEAREST, sample, 0).astype(np.float32)
        nearest_around = cv2.erode(readings, np.ones((3, 3), np.uint8))
        too_far = nearest_around[rows // stride, columns // stride] > expected + TOLERANCE
        return bool(too_far.sum() > CONTRADICTED * len(expected))

    def _check_for_blank(self, view: DepthView, sample: np.ndarray) -> None:
        """A failed stereo camera gives infinity for every pixel. It is doubted until it shows something."""
        things = self._things_in(sample)
        if things.any() or -np.inf in sample:
            self._range = sample.max(where=things, initial=self._range)
            self._last_showing, self._blank = view, False
        elif self._last_showing:
            self._blank = self._should_show(self._last_showing, view)
            self._last_showing = None
        require(not self._blank, "depth turned blank with an obstacle in view")

    def _should_show(self, earlier: DepthView, blank: DepthView) -> bool:
        _, _, expected = blank.project(self._sampled_points(earlier))
        return bool((expected < WELL_IN_RANGE * self._range).sum() > VANISHED * _sample(earlier.depth).size)

    def _things_in(self, sample: np.ndarray) -> np.ndarray:
        return (sample >= NEAREST) & (sample < self._farthest)

    def _sampled_points(self, view: DepthView) -> np.ndarray:
        sample, stride = _sample(view.depth), _stride(view.depth)
        rows, columns = np.nonzero(self._things_in(sample))
        return view.points(rows * stride, columns * stride, sample[rows, columns])


def _stride(depth: np.ndarray) -> int:
    return math.ceil(max(depth.shape) / CELLS)


def _sample(depth: np.ndarray) -> np.ndarray:
    return depth[:: _stride(depth), :: _stride(depth)]
