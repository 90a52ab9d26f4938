"""Calibrations as drivers really publish them."""

import math

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo, RegionOfInterest

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.lenses import read_lens
from xfly_core.ros.messages import camera_info_message


def info(width=800, height=600, f=400.0, centre=(400.0, 300.0), projected=0.0, **fields):
    k = [f, 0.0, centre[0], 0.0, f, centre[1], 0.0, 0.0, 1.0]
    p = [projected, 0.0, centre[0], 0.0, 0.0, projected, centre[1], 0.0, 0.0, 0.0, 1.0, 0.0]
    return CameraInfo(width=width, height=height, k=k, p=p, **fields)


def test_our_own_calibration_reads_back():
    lens = read_lens(camera_info_message(Camera(16 / 9, 90), (448, 448), 1, ""), (448, 448), pitch=-10)
    assert (lens.camera.aspect, lens.camera.fov, lens.camera.pitch) == pytest.approx((16 / 9, 90, -10))
    assert lens.distortion is None
    assert read_lens(CameraInfo(width=640, height=480)) is None


@pytest.mark.parametrize(
    ("calibration", "size", "topic", "half_width"),
    [
        (info(projected=200.0), (800, 600), "/cam/image_raw", 1),
        (info(projected=200.0, d=[-0.3] * 5), (800, 600), "/cam/image_rect_color/compressed", 2),
        (info(), (800, 600), "/cam/image_rect", 1),
        (info(), (400, 300), "", 1),
        (info(binning_x=2, binning_y=2), (400, 300), "", 1),
        (info(f=200.0, centre=(198.0, 151.0), binning_x=2, binning_y=2), (400, 300), "", 1),
        (info(roi=RegionOfInterest(x_offset=200, y_offset=100, width=400, height=400)), (400, 400), "", 0.5),
    ],
)
def test_the_field_of_view(calibration, size, topic, half_width):
    lens = read_lens(calibration, size, topic)
    assert lens.camera.half_extent[0] == pytest.approx(half_width) and lens.distortion is None


@pytest.mark.parametrize(
    ("calibration", "size", "cause"),
    [
        (info(), (1920, 1080), "1920x1080.*800x600"),
        (info(centre=(200.0, 150.0)), (800, 600), "cx 200"),
        (info(f=math.nan), (800, 600), "focal lengths"),
        (info(distortion_model="double_sphere", d=[0.1, 0.5]), (800, 600), "'double_sphere'"),
    ],
)
def test_a_calibration_of_other_images_is_refused(calibration, size, cause):
    with pytest.raises(InputError, match=cause):
        read_lens(calibration, size)


@pytest.mark.parametrize(
    ("model", "d", "radius", "fov"),
    [
        ("equidistant", [0.0] * 4, math.atan, math.degrees(2)),
        ("plumb_bob", [-0.1, 0.0, 0.0, 0.0, 0.0], lambda ray: ray * (1 - 0.1 * ray**2), 90),
    ],
)
def test_a_bent_picture_is_straightened(model, d, radius, fov):
    lens = read_lens(info(distortion_model=model, d=d), (800, 600))
    assert lens.camera.fov == pytest.approx(fov, abs=0.01)
    picture = np.zeros((600, 800, 3), np.uint8)
    cv2.circle(picture, (round(400 + 400 * radius(0.8)), 300), 4, (255, 255, 255), -1)  # 0.8 m right at 1 m
    straight = lens.straighten(picture)
    rows, columns = np.nonzero(straight[..., 0] > 128)
    assert (columns.mean() / 400 - 1) * lens.camera.half_extent[0] == pytest.approx(0.8, abs=0.01)
    assert rows.mean() == pytest.approx(len(straight) / 2, abs=1)
