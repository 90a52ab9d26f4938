"""The camera's attitude from TF."""

import math
from contextlib import suppress

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat

from xfly_core.errors import InputError
from xfly_core.missions import SECOND
from xfly_core.ros import messages, topics
from xfly_policy.follower.senses import FollowerSenses
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.mission.senses import MissionSenses
from xfly_policy.mission.settings import DriverSettings
from xfly_policy.ros.inputs import subscribe_to_optics
from xfly_policy.sensing.optics import Optics

NOW = 100 * SECOND
OPTICAL = euler2mat(-math.pi / 2, 0, -math.pi / 2)  # REP 103
LEANING = np.array([10, 20, 30, math.pi / 2, 0.5, -0.2])  # northward, nose down


def link(parent, child, rotation, offset=(0.0, 0.0, 0.0), stamp=NOW):
    message = TransformStamped(header=messages.header(stamp, parent), child_frame_id=child)
    turn, place = message.transform.rotation, message.transform.translation
    turn.w, turn.x, turn.y, turn.z = map(float, mat2quat(rotation))
    place.x, place.y, place.z = offset
    return message


def gimbal(body, down=0.0, pan=0.0):
    """The moving and the static links of a stabilised camera, 0.2 m below the body."""
    world = euler2mat(0, math.radians(down), body[3] + math.radians(pan))
    moving = link("base_link", "gimbal", euler2mat(*body[:2:-1]).T @ world, (0.0, 0.0, -0.2))
    return moving, link("/gimbal", "eye", OPTICAL)


def mount(optics, moving, static):
    optics.transforms.add(moving, static=False)
    optics.transforms.add(static, static=True)
    return optics


@pytest.mark.parametrize("frame", ["eye", "gimbal"])
@pytest.mark.parametrize("down", [-20, 0, 45, 90])
def test_a_stabilised_camera_stays_level_while_the_body_leans(frame, down):
    optics = mount(Optics(-30, 90, "base_link"), *gimbal(LEANING, down, pan=10))
    state = optics.aim(LEANING, frame, NOW)
    np.testing.assert_allclose(np.degrees(state[3:]), [100, down, 0], atol=1e-4)
    assert math.dist(state[:3], LEANING[:3]) == pytest.approx(0.2)
    assert optics.pitch == 0


def test_the_sample_of_the_images_own_time_is_used_whatever_the_camera_hangs_from():
    optics = Optics(0, 90, "base_link")
    for tick in range(20):
        stamp = NOW + tick * SECOND // 50
        optics.transforms.add(link("map", "base_link", euler2mat(0, 0, 1), stamp=stamp), static=False)
        optics.transforms.add(link("map", "camera", euler2mat(0, 0.01 * tick, 1), stamp=stamp), static=False)
    assert optics.aim(np.zeros(6), "camera", NOW + SECOND // 10)[3:] == pytest.approx([0, 0.05, 0])


@pytest.mark.parametrize(
    ("frame", "pan", "age", "words"),
    [("other", 0, 0, "does not link"), ("eye", 0, 1, "no 'gimbal' within")]
    + [(frame, pan, 0, "heading") for frame in ("eye", "gimbal") for pan in (45, -90, 90, 180)],
)
def test_a_camera_that_is_unknown_stale_or_turned_away_is_refused_by_name(frame, pan, age, words):
    optics = mount(Optics(0, 90, "base_link"), *gimbal(LEANING, pan=pan))
    with pytest.raises(InputError, match=words):
        optics.aim(LEANING, frame, NOW + age * SECOND)


def test_the_depth_brake_sees_an_upright_wall_from_a_leaning_body():
    senses = FollowerSenses(FollowerSettings(body_frame="base_link"), "/pose", "/depth")
    mount(senses.optics, *gimbal(LEANING))
    senses.add_pose(NOW, "map", LEANING, NOW)
    senses.add_depth(NOW, np.full((16, 16), 8, np.float32), NOW, "eye")
    assert len(senses.obstacles()) == 256
    np.testing.assert_allclose(senses.obstacles()[:, 1], 28, atol=0.2)


def test_the_policy_is_told_the_gimbals_pitch_and_holds_when_it_turns_away():
    senses = MissionSenses(DriverSettings(body_frame="base_link", camera_fov=90), "/pose", "/image", "/depth")
    senses.add_pose(NOW, "map", LEANING, NOW)
    mount(senses.optics, *gimbal(LEANING, down=15))
    senses.add_image(messages.image_message(np.zeros((8, 8, 3), np.uint8), NOW, "eye"), NOW)
    assert senses.view_since(NOW, NOW).camera.pitch == pytest.approx(-15)

    moving, _ = gimbal(LEANING, pan=60)
    moving.header = messages.header(later := NOW + SECOND // 10, "base_link")
    senses.optics.transforms.add(moving, static=False)
    senses.add_image(messages.image_message(np.ones((8, 8, 3), np.uint8), later, "eye"), later)
    assert [fault.name for fault in senses.faults] == ["camera_invalid"]


def test_links_come_from_tf_and_from_an_earlier_tf_static(probe):
    message = pytest.importorskip("tf2_msgs.msg").TFMessage
    moving, static = gimbal(LEANING, down=30)
    topics.Topic("/tf_static", message, latched=True).publisher(probe.node).publish(
        message(transforms=[static])
    )
    optics = Optics(0, 90, "base_link")
    subscribe_to_optics(probe.add_node("listener"), optics)
    publisher = probe.publisher(topics.Topic("/tf", message))

    def pitch():
        publisher.publish(message(transforms=[moving]))
        with suppress(InputError):
            return optics.aim(LEANING, "eye", NOW)[4]

    assert probe.until(pitch) == pytest.approx(math.radians(30))
