"""The wire formats and parameters that outside tools rely on."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.parameter import Parameter

from policy.ros.instructions import AWKWARD
from xfly_core.errors import InputError
from xfly_core.message_values import read_chunk, read_pose, read_progress, read_status, stamp_of
from xfly_core.missions import Chunk, Progress, Status
from xfly_core.processes import NodeProcess
from xfly_core.ros import messages
from xfly_core.ros.parameters import declare
from xfly_core.settings import Settings, setting

STAMP = 1_798_865_853_589_719_126  # more digits than a float holds


def test_a_quarter_turn_left_in_ros_order():
    message = messages.pose_message(np.array([1, 2, 3, math.pi / 2]), STAMP, "map")
    turn = message.pose.orientation
    assert (turn.x, turn.y, turn.z, turn.w) == pytest.approx((0, 0, math.sqrt(0.5), math.sqrt(0.5)))
    assert stamp_of(message) == STAMP


def test_yaw_survives_tilt_in_a_pose_and_in_odometry():
    message, odometry = messages.pose_message(np.array([1, 2, 3, -2.5]), 1, "map", 0.3, -0.2), Odometry()
    odometry.pose.pose = message.pose
    np.testing.assert_allclose([read_pose(message), read_pose(odometry)], [[1, 2, 3, -2.5]] * 2)


def test_unusable_poses_are_refused_by_name():
    with pytest.raises(InputError, match="position is NaN"):
        read_pose(messages.pose_message(np.array([0, np.nan, 0, 0]), 1, "map"))
    unset = messages.pose_message(np.zeros(4), 1, "map")
    unset.pose.orientation.w = 0.0
    with pytest.raises(InputError, match=r"\(0, 0, 0, 0\)"):
        read_pose(unset)


def test_a_chunk_comes_back_as_sent():
    poses, times = np.random.default_rng(0).uniform(-3, 3, (8, 4)), 0.6 * np.arange(1, 9)
    message = messages.chunk_message(Chunk("abc", STAMP, "earth", poses, times))
    assert message.joint_names == ["abc"] and len(message.points) == 8
    chunk = read_chunk(message)
    assert (chunk.mission, chunk.stamp, chunk.frame) == ("abc", STAMP, "earth")
    np.testing.assert_allclose(np.c_[chunk.poses, chunk.times], np.c_[poses, times])


def test_status_and_progress_come_back_as_sent():
    status, progress = Status("abc", "true", "expert", "holding", "why"), Progress("abc", STAMP, 3, True)
    message = messages.status_message(status, 1)
    keys = [pair.key for pair in message.status[0].values]
    assert keys == ["mission", "instruction", "source", "state", "reason", "step"]
    assert read_status(message) == status
    assert read_progress(messages.progress_message(progress, 1)) == progress


@dataclass(frozen=True)
class Example(Settings):
    text: str = setting("", "Some text")
    speed: float = setting(5.0, "A speed", 0.1, 20)
    mode: Literal["hold", "silent"] = setting("hold", "A mode")


def declared(probe, name="example", **parameters):
    node = probe.add_node(name, cli_args=NodeProcess("", parameters).arguments())
    return node, declare(node, Example)


def test_text_passes_through_the_ros_command_line_letter_for_letter(probe):
    for number, text in enumerate([*AWKWARD, "", " padded ", "[1, 2]", "a\\nb\t😀", "--ros-args"]):
        assert declared(probe, f"example{number}", text=text)[1].text == text


def test_parameters_are_described_and_fixed(probe):
    node, settings = declared(probe, speed=3)
    descriptor = node.describe_parameter("speed")
    assert settings.speed == 3.0 and descriptor.description == "A speed"
    assert descriptor.floating_point_range[0].to_value == 20
    assert not node.set_parameters([Parameter("speed", value=4.0)])[0].successful


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"speed": 50.0}, "speed must be from 0.1 to 20, not 50"),
        ({"speed": "fast"}, "speed must be of type float"),
        ({"mode": "loud"}, "mode must be one of hold, silent"),
    ],
)
def test_a_bad_parameter_is_named(probe, parameters, cause):
    with pytest.raises(InputError, match=cause):
        declared(probe, **parameters)
