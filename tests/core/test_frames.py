"""Poses in other frames than ENU and FLU: converted where that is certain, and otherwise refused."""

import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from nav_msgs.msg import Odometry
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat, quat2mat

from xfly_core.errors import InputError
from xfly_core.frames import Axes, read_state

SAME = np.eye(3)
NED = np.array([[0, 1, 0], [1, 0, 0], [0, 0, -1]])
FRD = euler2mat(np.pi, 0, 0)
OPTICAL = euler2mat(-np.pi / 2, 0, -np.pi / 2)  # as every URDF has it


def message(position, rotation, world, body=None):
    result = PoseStamped() if body is None else Odometry(child_frame_id=body)
    pose = result.pose if body is None else result.pose.pose
    result.header.frame_id = world
    pose.position = Point(**dict(zip("xyz", map(float, position), strict=True)))
    pose.orientation = Quaternion(**dict(zip("wxyz", mat2quat(rotation).tolist(), strict=True)))
    return result


@pytest.mark.parametrize(
    ("world", "body", "topic", "world_axes", "body_axes"),
    [
        ("map", None, "/planned/pose", SAME, SAME),
        ("aligned", "base_link", "", SAME, SAME),
        ("world_ned", "drone/odom_local_ned", "", NED, FRD),
        ("drone_1", "drone_1/odom_local_ned", "", NED, FRD),
        ("localNED", None, "", NED, FRD),
        ("", None, "/vehicle/pose_ned", NED, FRD),
        ("map_ned", "base_link", "", NED, SAME),
        ("odom", "base_link_frd", "", SAME, FRD),
    ],
)
def test_named_frames_are_converted(world, body, topic, world_axes, body_axes):
    for state in np.random.default_rng(0).uniform(-1, 1, (20, 6)) * (50, 50, 50, 3, 0.5, 0.5):
        rotation = world_axes @ euler2mat(*state[:2:-1]) @ body_axes
        read, _ = read_state(message(world_axes @ state[:3], rotation, world, body), topic)
        np.testing.assert_allclose(read, state, atol=1e-9)


@pytest.mark.parametrize("down", [0, 40, 90])
def test_an_optical_body_keeps_its_heading_however_far_it_looks_down(down):
    rotation = euler2mat(0, np.radians(down), 2.0) @ OPTICAL
    state, _ = read_state(message((1, 2, 3), rotation, "map", "left_optical_frame"))
    np.testing.assert_allclose(state, (1, 2, 3, 2.0, np.radians(down), 0), atol=1e-9)


@pytest.mark.parametrize(
    ("world", "body", "rotation", "cause"),
    [
        ("world", None, OPTICAL, "as an optical frame's does"),
        ("map", "imu", euler2mat(0, -np.pi / 2, 0), r"\+x axis points up"),
        ("map", "base_link", FRD, "FRD body or an NED world"),
        ("camera_optical_frame", None, SAME, "up is unknown"),
        ("map", "camera_optical_frame", SAME, "not upright"),
    ],
)
def test_uncertain_frames_are_refused_by_name(world, body, rotation, cause):
    with pytest.raises(InputError, match=f"{world}.*{cause}"):
        read_state(message((0, 0, 0), rotation, world, body))


def test_a_setpoint_goes_back_in_the_senders_frames():
    position, quaternion = Axes("ned", "frd").as_sent(np.array([1.0, 2, 3, 0]))  # facing east
    np.testing.assert_allclose(position, (2, 1, -3))
    np.testing.assert_allclose(quat2mat(quaternion), euler2mat(0, 0, np.pi / 2), atol=1e-9)
