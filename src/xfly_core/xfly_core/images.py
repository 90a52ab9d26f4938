"""Camera messages to pixels. Live `rclpy` messages and those that `rosbags` reads are alike here."""

from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ImageError, convert_color, image_to_cvimage, to_cvtype

from xfly_core.errors import InputError, require
from xfly_core.frames import words_in

MAX_SIDE = 16384  # pixels
DARK = 1 << 13  # a mono16 picture that is mostly below this holds millimetres, or nothing to see
_OPENCV_TYPES = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
}  # as cv_bridge names them
_DEPTH_TYPES = ("16uc1", "16sc1", "32sc1", "32fc1", "64fc1")
_DEPTH_WORDS = {"depth", "disparity", "range", "distance", "tof"}
_YUV_420 = {
    "nv12": cv2.COLOR_YUV2RGB_NV12,
    "nv21": cv2.COLOR_YUV2RGB_NV21,
    "i420": cv2.COLOR_YUV2RGB_I420,
    "yuv420": cv2.COLOR_YUV2RGB_I420,
}


def to_rgb(message: Any) -> np.ndarray:
    """An `Image` or a `CompressedImage` as (H, W, 3) uint8 RGB, which may share the message's memory."""
    encoding = _encoding(message)
    require(encoding not in _DEPTH_TYPES, f"an image in {encoding.upper()} is depth, not a picture")
    try:
        if hasattr(message, "format"):
            return _decompress(message)
        if encoding in _YUV_420:
            return cv2.cvtColor(_yuv_planes(message), _YUV_420[encoding])
        require(not encoding[:1].isdigit(), f"{message.encoding} names no colours")
        return convert_color(_pixels(message, encoding), encoding, "rgb8")
    except (ImageError, cv2.error):
        raise InputError(f"an image in {encoding!r} cannot be read") from None


def to_depth(message: Any) -> np.ndarray:
    """A depth `Image` as (H, W) float32 metres; NaN where there is no reading (REP 118)."""
    encoding = message.encoding
    require(encoding in ("32FC1", "16UC1", "mono16"), f"depth must be 32FC1 or 16UC1, not {encoding!r}")
    depth = _pixels(message, encoding)
    if encoding == "32FC1":
        return depth
    return np.where(depth > 0, depth * np.float32(1e-3), np.float32("nan"))


def is_depth(message: Any, topic: str = "") -> bool:
    """Whether an image holds distances. In `mono16`, only its name and its values tell."""
    encoding = _encoding(message)
    if encoding in _DEPTH_TYPES or "compressedDepth" in getattr(message, "format", ""):
        return True
    if encoding not in ("mono8", "mono16"):
        return False
    if _DEPTH_WORDS.intersection(words_in(topic.removesuffix("/compressed"))[-4:]):
        return not {"ir", "infra", "infrared", "mono"}.intersection(words_in(topic))
    return encoding == "mono16" and bool(np.median(to_rgb(message)) < DARK >> 8)


def _encoding(message: Any) -> str:
    """Of the pixels before any compression: `image_transport` writes `bayer_rggb8; jpeg compressed`."""
    name = message.format.partition(";")[0] if hasattr(message, "format") else message.encoding
    name = name.strip().lower()
    return _OPENCV_TYPES.get(name, name)


def _decompress(message: Any) -> np.ndarray:
    data = np.frombuffer(message.data, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION) if data.size else None
    if pixels is None:
        raise InputError(f"the compressed image ({message.format!r}) is not a readable JPEG or PNG")
    if pixels.ndim == 2:
        encoding = _encoding(message)
        return convert_color(pixels, encoding.replace("16", "8") if "bayer" in encoding else "mono8", "rgb8")
    # `image_transport` names the order in which it handed the channels to OpenCV's encoder.
    if "compressed rgb" in message.format:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def _pixels(message: Any, encoding: str) -> np.ndarray:
    bits, _, _, channels = to_cvtype(encoding)
    packed = SimpleNamespace(  # `rosbags-image` ignores `step`
        width=int(message.width),
        height=int(message.height),
        encoding=encoding,
        is_bigendian=bool(message.is_bigendian),
        data=_rows(message, message.height, message.width * channels * bits // 8, message.step),
    )
    return image_to_cvimage(packed)  # type: ignore[arg-type]


def _yuv_planes(message: Any) -> np.ndarray:
    """The rows of brightness, then half as many of colour."""
    rows = message.height * 3 // 2
    unpadded = len(message.data) == rows * message.width  # some drivers count the colour into `step`
    return _rows(message, rows, message.width, message.width if unpadded else message.step)


def _rows(message: Any, count: int, length: int, step: int) -> np.ndarray:
    """(count, length) bytes, from rows that are `step` bytes apart."""
    width, height, step = message.width, message.height, step or length
    require(
        0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE,
        f"the image is {width}x{height}; each side must be from 1 to {MAX_SIDE}",
    )
    require(step >= length, f"the image's step is {step}, but a row of {width} pixels takes {length} bytes")
    data = np.frombuffer(message.data, np.uint8)
    require(
        data.size >= step * count,
        f"the image's buffer is short: {data.size} bytes for {count} rows of {step}",
    )
    return np.ascontiguousarray(data[: step * count].reshape(count, step)[:, :length])
