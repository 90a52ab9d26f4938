"""Turned views, the labels that steer back, and STOP near a flight's end."""

import numpy as np
import pytest

from xfly_core.camera import Camera
from xfly_core.geometry import poses_after
from xfly_training.data.augmentation import first_stop_step, steered_back, turned_view


@pytest.mark.parametrize(
    ("camera", "degrees", "before", "after"),
    [
        (Camera(2.0, 90, 0), 30, (50, 100), (50, 158)),  # what lay ahead is now tan 30 to the right
        (Camera(2.0, 90, -90), 90, (20, 100), (50, 130)),  # from straight above, the picture only turns
        (Camera(2.0, 90, -30), -30, (50, 100), (56, 52)),
    ],
)
def test_a_turn_moves_a_point_to_where_the_camera_would_see_it(camera, degrees, before, after):
    rgb = np.zeros((101, 201, 3), np.uint8)
    rgb[before] = 255
    turned = turned_view(rgb, camera, np.radians(degrees))[..., 0]
    assert turned[after] > 50


def test_controls_that_steer_back_reach_the_same_poses():
    controls, angles = np.random.default_rng(0).normal(size=(2, 8, 4)), np.array([0.3, -0.2])
    starts = np.array([[5.0, 6, 7, 1], [0, 0, 0, -2]])
    turned = starts + np.outer(angles, [0, 0, 0, 1])
    np.testing.assert_allclose(
        poses_after(turned, steered_back(controls, angles)), poses_after(starts, controls), atol=1e-9
    )


def test_stop_begins_where_little_is_left_to_fly_even_if_the_route_passed_its_end_before():
    out_and_back = np.array([[x, 0, 0, 0] for x in (0, 3, 6, 9, 12, 9, 6, 3)], float)
    assert [first_stop_step(out_and_back, metres) for metres in (0, 3, 7, 99)] == [7, 7, 5, 0]
