"""Camera messages to pixels. Live `rclpy` messages and those that `rosbags` reads are alike here."""

import math
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ImageError, image_to_cvimage, to_cvtype

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require

MAX_SIDE = 16384  # pixels


def to_rgb(message: Any) -> np.ndarray:
    """An `Image` or a `CompressedImage` as (H, W, 3) uint8 RGB, which may share the message's memory."""
    if not hasattr(message, "format"):
        return _decode(message, "rgb8")
    data = np.frombuffer(message.data, np.uint8)
    pixels = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION) if data.size else None
    if pixels is None:
        raise InputError(f"the compressed image ({message.format!r}) is not a readable JPEG or PNG")
    # `image_transport` names the order in which it handed the channels to OpenCV's encoder.
    if "compressed rgb" in message.format:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)


def to_depth(message: Any) -> np.ndarray:
    """A depth `Image` as (H, W) float32 metres; NaN where there is no reading (REP 118)."""
    encoding = message.encoding
    require(encoding in ("32FC1", "16UC1", "mono16"), f"depth must be 32FC1 or 16UC1, not {encoding!r}")
    depth = _decode(message, None)
    if encoding == "32FC1":
        return depth
    return np.where(depth > 0, depth * np.float32(1e-3), np.float32("nan"))


def read_camera(info: Any, pitch: float = 0.0) -> Camera:
    """The lens that a `CameraInfo` describes."""
    fx, fy = float(info.k[0]), float(info.k[4])
    require(fx > 0 and fy > 0 and info.width and info.height, "the CameraInfo is not calibrated")
    # A region of interest, where one is set, is the part of the calibrated frame that the images show.
    width, height = (info.roi.width or info.width) / fx, (info.roi.height or info.height) / fy
    return Camera(width / height, math.degrees(2 * math.atan(width / 2)), pitch)


def _decode(message: Any, encoding: str | None) -> np.ndarray:
    width, height = int(message.width), int(message.height)
    require(
        0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE,
        f"the image is {width}x{height}; each side must be from 1 to {MAX_SIDE}",
    )
    try:
        bits, _, _, channels = to_cvtype(message.encoding)
        row = width * channels * bits // 8
        step = int(message.step) or row
        require(step >= row, f"the image's step is {step}, but a row of {width} pixels takes {row} bytes")
        data = np.frombuffer(message.data, np.uint8)
        require(
            data.size >= step * height,
            f"the image's buffer is short: {data.size} bytes for {height} rows of {step}",
        )
        require(not message.encoding.startswith("nv"), f"images in {message.encoding} are not supported")
        packed = SimpleNamespace(  # `rosbags-image` ignores `step`
            width=width,
            height=height,
            encoding=message.encoding,
            is_bigendian=bool(message.is_bigendian),
            data=np.ascontiguousarray(data[: step * height].reshape(height, step)[:, :row]),
        )
        # OpenCV's plain type names say nothing of colour, so red could not be told from blue.
        require(not (encoding and message.encoding[0].isdigit()), f"{message.encoding} names no colour order")
        return image_to_cvimage(packed, encoding)  # type: ignore[arg-type]
    except (ImageError, cv2.error):
        raise InputError(f"a {width}x{height} image in {message.encoding!r} cannot be read") from None
