"""A `CameraInfo` as the pinhole `Camera` that a policy is told of, and the pictures that match it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.frames import words_in

FISHEYE_MODELS = ("equidistant", "equi", "fisheye", "kannala_brandt", "kannala_brandt4")
RADIAL_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "")
WIDEST_VIEW = math.radians(150)  # a pinhole view of more would leave few pixels in its middle
OFF_CENTRE = 0.1  # of a side: how far the principal point may lie from the picture's middle
OTHER_SHAPE = 0.03  # by which a scaled picture's aspect may differ from the calibration's
UNSEEN_BEND = 0.005  # of a side: distortion that moves no pixel further is left in

Size = tuple[int, int]  # width and height in pixels


@dataclass(frozen=True)
class Distortion:
    fisheye: bool
    coefficients: tuple[float, ...]
    focal: tuple[float, float]  # in picture widths and heights, so that they hold at any size
    centre: tuple[float, float]


@dataclass(frozen=True)
class Lens:
    camera: Camera  # of the straightened picture
    distortion: Distortion | None = None

    def straighten(self, pixels: np.ndarray) -> np.ndarray:
        """A picture as `camera` would have taken it: the same array, unless the lens bends lines."""
        if self.distortion is None:
            return pixels
        sources = _source_pixels(self.camera, self.distortion, (pixels.shape[1], pixels.shape[0]))
        return cv2.remap(pixels, *sources, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def read_lens(info: Any, size: Size | None = None, topic: str = "", pitch: float = 0.0) -> Lens | None:
    """The lens of the images of some `size` on a `topic`; None for a camera that was never calibrated.

    `InputError` says how a calibration fails to describe those images.
    """
    rectified = any(word.startswith(("rect", "undist")) for word in words_in(topic))
    if rectified and info.p[0]:
        focal, centre = np.array([info.p[0], info.p[5]]), np.array([info.p[2], info.p[6]])
    else:
        focal, centre = np.array([info.k[0], info.k[4]]), np.array([info.k[2], info.k[5]])
    if not focal.any():  # drivers publish zeros then
        return None
    require(all(focal > 0) and np.isfinite(focal).all(), f"the calibration's focal lengths are {focal}")
    focal, centre = _in_picture_sides(info, focal, centre, size)

    distortion = None if rectified else _distortion(info, focal, centre)
    half_width, half_height = (
        _fisheye_extent(distortion) if distortion and distortion.fisheye else 0.5 / focal
    )
    camera = Camera(float(half_width / half_height), math.degrees(2 * math.atan(half_width)), pitch)
    return Lens(camera, distortion)


def _in_picture_sides(
    info: Any, focal: np.ndarray, centre: np.ndarray, size: Size | None
) -> tuple[np.ndarray, np.ndarray]:
    """Focal lengths and principal point as shares of the picture's width and height."""
    roi = info.roi
    shown = np.array([roi.width or info.width, roi.height or info.height], float)  # in the sensor's pixels
    binning = np.array([info.binning_x or 1, info.binning_y or 1])
    if not shown.all():
        require(size, "the calibration gives no image size")
        shown = np.array(size, float) * binning
    width, height = shown / binning
    if size:
        require(
            abs(math.log(size[0] / size[1] / (width / height))) < OTHER_SHAPE,
            f"the images are {size[0]}x{size[1]}, but the calibration is for {width:g}x{height:g}",
        )
    # REP 104 counts the sensor's pixels, but a calibration made on binned pictures counts theirs.
    for scale in (1, binning):
        middle = (centre * scale - (roi.x_offset, roi.y_offset)) / shown
        if all(abs(middle - 0.5) <= OFF_CENTRE + 0.5 / shown):  # a pixel is counted from its middle
            return focal * scale / shown, middle
    raise InputError(
        f"the calibration's principal point (cx {centre[0]:g}, cy {centre[1]:g}) is far from the middle "
        f"of its {width:g}x{height:g} images, so it was made for others"
    )


def _distortion(info: Any, focal: np.ndarray, centre: np.ndarray) -> Distortion | None:
    model = info.distortion_model
    coefficients = [float(value) for value in info.d]
    require(all(map(math.isfinite, coefficients)), "the calibration's distortion is NaN or infinite")
    fisheye = model.lower() in FISHEYE_MODELS
    if not (fisheye or any(coefficients)):
        return None
    require(fisheye or model.lower() in RADIAL_MODELS, f"the distortion model {model!r} is not supported")
    count = 4 if fisheye else 14  # as OpenCV takes them
    padded = np.array([*coefficients, *[0.0] * count][:count])
    if not fisheye:
        edges = np.array([[0.5, 0], [0, 0.5], [0.5, 0.5]])
        rays = np.column_stack([edges / focal, np.ones(3)])
        seen = cv2.projectPoints(rays, np.zeros(3), np.zeros(3), _matrix(focal, (0, 0)), padded)[0]
        if abs(seen.reshape(-1, 2) - edges).max() < UNSEEN_BEND:
            return None
    return Distortion(fisheye, tuple(padded), tuple(focal), tuple(centre))


def _fisheye_extent(distortion: Distortion) -> np.ndarray:
    """Half the width and height, one metre ahead, of the widest pinhole view that the picture fills."""
    angles = np.linspace(0, WIDEST_VIEW / 2, 512)
    radii = angles * np.polynomial.polynomial.polyval(angles**2, [1, *distortion.coefficients])
    return np.tan(np.interp(0.5 / np.array(distortion.focal), np.maximum.accumulate(radii), angles))


@lru_cache(maxsize=4)
def _source_pixels(camera: Camera, distortion: Distortion, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """`cv2.remap`'s tables from pictures of some size to straight ones that are as wide."""
    width, height = size[0], max(round(size[0] / camera.aspect), 1)
    focal = width / 2 / camera.half_extent[0], height / 2 / camera.half_extent[1]
    straight = _matrix(focal, ((width - 1) / 2, (height - 1) / 2))
    bent = _matrix(np.multiply(distortion.focal, size), np.multiply(distortion.centre, size))
    make = cv2.fisheye.initUndistortRectifyMap if distortion.fisheye else cv2.initUndistortRectifyMap
    return make(bent, np.array(distortion.coefficients), np.eye(3), straight, (width, height), cv2.CV_16SC2)


def _matrix(focal: Any, centre: Any) -> np.ndarray:
    return np.array([[focal[0], 0, centre[0]], [0, focal[1], centre[1]], [0, 0, 1]])
