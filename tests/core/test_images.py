"""Every form of camera message, as `rclpy` delivers it and as `rosbags` reads it."""

import array

import cv2
import numpy as np
import pytest
from rclpy.serialization import serialize_message
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image

from xfly_core.errors import InputError
from xfly_core.images import is_depth, to_depth, to_rgb
from xfly_core.ros.messages import image_message

RED = (255, 0, 0)
RED_TILES = {  # the bytes of 2x2 red pixels, row by row
    "rgb8": [[255, 0, 0] * 2] * 2,
    "bgr8": [[0, 0, 255] * 2] * 2,
    "8UC3": [[0, 0, 255] * 2] * 2,
    "8UC4": [[0, 0, 255, 255] * 2] * 2,
    "rgba8": [[255, 0, 0, 255] * 2] * 2,
    "bgra8": [[0, 0, 255, 255] * 2] * 2,
    "rgb16": [[255, 255, 0, 0, 0, 0] * 2] * 2,
    "bayer_rggb8": [[255, 0], [0, 0]],
    "bayer_bggr8": [[0, 0], [0, 255]],
    "bayer_gbrg8": [[0, 0], [255, 0]],
    "bayer_grbg8": [[0, 255], [0, 0]],
    "yuv422": [[90, 81, 240, 81]] * 2,
    "uyvy": [[90, 81, 240, 81]] * 2,
    "yuv422_yuy2": [[81, 90, 81, 240]] * 2,
    "yuyv": [[81, 90, 81, 240]] * 2,
}
TYPES = get_typestore(Stores.ROS2_HUMBLE)


@pytest.fixture(params=["live", "recorded"])
def delivered(request):
    def recorded(message):
        return TYPES.deserialize_cdr(serialize_message(message), f"sensor_msgs/msg/{type(message).__name__}")

    return recorded if request.param == "recorded" else lambda message: message


def image(rows, encoding, width, **fields):
    fields = {"height": len(rows), "step": rows[0].nbytes, **fields}
    return Image(width=width, encoding=encoding, data=array.array("B", rows.tobytes()), **fields)


@pytest.mark.parametrize("encoding", RED_TILES)
def test_red_stays_red(delivered, encoding):
    pixels = to_rgb(delivered(image(np.tile(np.uint8(RED_TILES[encoding]), (3, 4)), encoding, 8)))
    assert pixels.shape == (6, 8, 3) and pixels.dtype == np.uint8
    np.testing.assert_allclose(pixels.reshape(-1, 3), [RED] * 48, atol=2)


def test_mono_is_grey(delivered):
    assert to_rgb(delivered(image(np.uint8([[76, 200]]), "mono8", 2))).tolist() == [[[76] * 3, [200] * 3]]


@pytest.mark.parametrize(
    ("suffix", "label", "encoded", "expected"),
    [
        (".jpg", "jpeg", (0, 0, 255), RED),
        (".png", "png", (0, 0, 255), RED),
        (".jpg", "rgb8; jpeg compressed bgr8", (0, 0, 255), RED),
        (".png", "rgb8; png compressed rgb8", (255, 0, 0), RED),
        (".png", "bgra8; png compressed bgra8", (0, 0, 255, 255), RED),
        (".jpg", "mono8; jpeg compressed mono8", (76,), (76, 76, 76)),
    ],
)
def test_compressed_images(delivered, suffix, label, encoded, expected):
    data = cv2.imencode(suffix, np.full((8, 16, len(encoded)), encoded, np.uint8))[1]
    pixels = to_rgb(delivered(CompressedImage(format=label, data=array.array("B", data.tobytes()))))
    np.testing.assert_allclose(pixels, np.full((8, 16, 3), expected), atol=2)


def test_row_padding_and_spare_rows_are_dropped(delivered):
    rows = np.arange(4 * 16, dtype=np.uint8).reshape(4, 16)
    pixels = to_rgb(delivered(image(rows, "rgb8", 5, height=3)))
    np.testing.assert_array_equal(pixels, rows[:3, :15].reshape(3, 5, 3))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(np.zeros((2, 15), np.uint8), "rgb8", 5, height=3), "buffer is short: 30 bytes for 3 rows"),
        (image(np.zeros((2, 10), np.uint8), "rgb8", 5), "step is 10"),
        (image(np.zeros((2, 15), np.uint8), "rgb9", 5), "'rgb9'"),
        (image(np.zeros((2, 10), np.uint8), "8UC2", 5), "names no colours"),
        (image(np.zeros((2, 10), np.uint8), "16UC1", 5), "is depth"),
        (Image(encoding="rgb8"), "0x0"),
        (CompressedImage(format="jpeg"), "not a readable"),
        (CompressedImage(format="h264", data=[0, 0, 0, 1]), "h264"),
    ],
)
def test_a_broken_image_is_refused_by_name(delivered, message, cause):
    with pytest.raises(InputError, match=cause):
        to_rgb(delivered(message))


def test_depth_is_in_metres(delivered):
    metres = np.float32([[1.5, np.inf]])
    np.testing.assert_array_equal(to_depth(delivered(image_message(metres, 1, ""))), metres)
    millimetres = image(np.array([[1500, 0]], ">u2").view(np.uint8), "16UC1", 2, is_bigendian=1)
    np.testing.assert_allclose(to_depth(delivered(millimetres)), [[1.5, np.nan]], rtol=1e-6)


@pytest.mark.parametrize(("encoding", "colour"), [("nv12", [90, 240]), ("NV21", [240, 90])])
@pytest.mark.parametrize("step", [8, 12])
def test_red_stays_red_in_two_planes(delivered, encoding, colour, step):
    rows = np.uint8([[81] * step] * 4 + [colour * (step // 2)] * 2)
    pixels = to_rgb(delivered(image(rows, encoding, 8, height=4)))
    np.testing.assert_allclose(pixels, np.full((4, 8, 3), RED), atol=2)


@pytest.mark.parametrize(
    ("label", "scale"), [("bayer_gbrg8; png compressed ", 1), ("bayer_gbrg16; png", 257)]
)
def test_a_compressed_mosaic_gets_its_colours(label, scale):
    mosaic = np.tile(RED_TILES["bayer_gbrg8"], (4, 4)) * scale
    data = cv2.imencode(".png", mosaic.astype(np.min_scalar_type(mosaic.max())))[1]
    pixels = to_rgb(CompressedImage(format=label, data=array.array("B", data.tobytes())))
    np.testing.assert_array_equal(pixels, np.full((8, 8, 3), RED))


@pytest.mark.parametrize(
    ("encoding", "value", "topic", "expected"),
    [
        ("16UC1", 40000, "/image", True),
        ("mono16", 40000, "/front/depth/image_rect_raw", True),
        ("mono16", 2500, "/sensor/image", True),
        ("mono16", 30000, "/thermal/image_raw", False),
    ],
)
def test_depth_is_told_from_a_camera(encoding, value, topic, expected):
    assert is_depth(image(np.full((2, 4), value, np.uint16), encoding, 4), topic) == expected
