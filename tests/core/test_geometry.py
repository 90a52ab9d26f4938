import numpy as np
import pytest
from numpy.testing import assert_allclose

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import controls_between, distance, poses_after, relative, step_lengths, wrap_angle

QUARTER = np.pi / 2


def random_flights(seed, shape=(5, 3), controls=40):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(-1, 1, (*shape, 4)) * [3000, 3000, 300, 20]  # yaw is not always wrapped
    return starts, rng.uniform(-3, 3, (*shape, controls, 4))


@pytest.mark.parametrize(
    ("yaw", "control", "pose"),
    [
        (0, [3, 0, 0, 0], [13, 20, 30, 0]),
        (0, [0, 3, 0, 0], [10, 23, 30, 0]),
        (QUARTER, [3, 0, 0, 0], [10, 23, 30, QUARTER]),  # facing north, forward is north
        (QUARTER, [0, 3, 0, 0], [7, 20, 30, QUARTER]),  # and left is west
        (-QUARTER, [1, 2, -3, 0], [12, 19, 27, -QUARTER]),
        (0, [3, 0, 0, QUARTER], [13, 20, 30, QUARTER]),  # the step is in the frame before the turn
        (np.radians(170), [0, 0, 0, np.radians(30)], [10, 20, 30, np.radians(-160)]),
        (np.radians(-170), [0, 0, 0, np.radians(-30)], [10, 20, 30, np.radians(160)]),
    ],
)
def test_one_control_to_its_pose_and_back(yaw, control, pose):
    start = np.array([10, 20, 30, yaw])
    assert_allclose(poses_after(start, np.array([control])), [pose], atol=1e-12)
    assert_allclose(controls_between(np.array([start, pose])), [control], atol=1e-12)


def test_four_left_turns_close_a_rising_square():
    poses = poses_after(np.zeros(4), np.tile([2, 0, 1, QUARTER], (4, 1)))
    assert_allclose(poses[:, :3], [[2, 0, 1], [2, 2, 2], [0, 2, 3], [0, 0, 4]], atol=1e-12)
    assert_allclose(np.exp(1j * poses[:, 3]), [1j, -1, -1j, 1], atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_controls_survive_the_way_to_poses_and_back(seed):
    starts, controls = random_flights(seed)
    tracks = np.concatenate([starts[..., None, :], poses_after(starts, controls)], axis=-2)
    assert_allclose(controls_between(tracks), controls, atol=1e-9)
    assert_allclose(step_lengths(tracks), np.linalg.norm(controls[..., :3], axis=-1), atol=1e-9)


def test_a_flight_is_the_same_alone_in_a_batch_and_in_two_parts():
    starts, controls = random_flights(3)
    poses = poses_after(starts, controls)
    assert_allclose(poses_after(starts[4, 1], controls[4, 1]), poses[4, 1])
    assert_allclose(poses_after(poses[..., 7, :], controls[..., 8:, :]), poses[..., 8:, :], atol=1e-9)


def test_a_flight_has_one_shape_wherever_it_starts():
    starts, controls = random_flights(4)
    seen_from_start = relative(starts[..., None, :], poses_after(starts, controls))
    assert_allclose(seen_from_start, poses_after(np.zeros(4), controls), atol=1e-9)


def test_angles_wrap_to_the_shortest():
    assert_allclose(np.degrees(wrap_angle(np.radians([0, 179, 181, -181, 725]))), [0, 179, -179, 179, 5])
    assert wrap_angle(np.pi) == -np.pi


def test_distance_counts_height_and_not_yaw():
    assert distance(np.array([1, 1, 1, 3.0]), np.array([3, 4, 7])) == 7


def test_a_cameras_image_plane():
    assert Camera(16 / 9, 90).half_extent == pytest.approx((1, 9 / 16))
    assert Camera(1, 60).half_extent == pytest.approx((3**-0.5, 3**-0.5))


@pytest.mark.parametrize("lens", [{"aspect": 0}, {"fov": 180}, {"fov": float("nan")}, {"pitch": -91}])
def test_an_impossible_camera_is_refused(lens):
    with pytest.raises(InputError, match="camera"):
        Camera(**lens)
