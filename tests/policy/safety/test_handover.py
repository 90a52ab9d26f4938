"""Sharing a vehicle with its autopilot, a pilot and another planner."""

import numpy as np
import pytest

from policy.safety.autopilot import ODOMETRY, SETPOINT
from policy.safety.spoilers import silent
from xfly_core.geometry import distance
from xfly_core.missions import SECOND


def test_take_off_handover_and_a_mission_as_the_manual_describes_them(airfield):
    autopilot = airfield.autopilot
    autopilot.heal()
    airfield.kill("follower")
    autopilot.take_over((0, 0, 0))
    autopilot.place(np.zeros(4))
    vehicle = airfield.vehicle
    airfield.run(1.1)
    assert not autopilot.request_offboard()  # no stream yet

    airfield.start("follower")
    autopilot.take_over((0, 0, 3))
    airfield.until(lambda: vehicle.pose[2] > 4)
    autopilot.take_over((0, 0, 0))
    airfield.run(2)
    assert autopilot.request_offboard()
    start = vehicle.pose
    airfield.instruct("arrive")
    airfield.run(2)
    assert distance(vehicle.pose, start) < 0.5
    assert airfield.status.state == "waiting"
    assert airfield.reported("disabled: call xfly/enable")

    start = vehicle.pose
    airfield.enable()
    airfield.until(lambda: airfield.status.ended and airfield.stopped)
    airfield.run(3)
    assert airfield.status.state == "stopped"
    assert autopilot.mode == "OFFBOARD"
    assert vehicle.pose[0] - start[0] == pytest.approx(4.8, abs=0.5)


def test_no_node_can_arm_or_change_the_mode(hovering):
    for name in ("policy", "follower"):
        assert hovering.node.get_client_names_and_types_by_node(name, "/") == []
        published = [topic for topic, _ in hovering.node.get_publisher_names_and_types_by_node(name, "/")]
        assert [topic for topic in published if "mavros" in topic] == [SETPOINT] * (name == "follower")


def test_a_pilot_takes_over_and_hands_back_without_a_lunge(hovering):
    hovering.cruise()
    hovering.autopilot.take_over((0, 4, 1))
    hovering.run(3)
    assert hovering.status.state == "aborted"
    assert hovering.reported("not_following")
    hovering.autopilot.take_over((0, 0, 0))
    hovering.run(3)
    assert hovering.autopilot.request_offboard()
    began = hovering.now
    hovering.run(3)
    setpoints, poses = hovering.setpoints(began)
    assert distance(setpoints, poses[0]).max() < 0.5
    assert not hovering.stopped


def test_without_a_pose_the_stream_ends_and_the_failsafe_acts(hovering):
    began = hovering.now
    hovering.autopilot.spoil_pose = silent
    hovering.run(3)
    assert (hovering.autopilot.setpoints[-1][0] - began) / SECOND == pytest.approx(1.5, abs=0.2)
    assert hovering.autopilot.mode == "FAILSAFE"


@pytest.mark.parametrize(
    ("sensor", "topic"), [("spoil_pose", "/mavros/local_position/pose"), ("spoil_image", "/camera/image_raw")]
)
def test_a_waiting_mission_names_the_silent_topic(hovering, sensor, topic):
    setattr(hovering.autopilot, sensor, silent)
    hovering.run(1.2)
    hovering.instruct("cruise")
    hovering.run(0.3)
    assert hovering.status.state == "waiting"
    assert f"{topic} is silent" in hovering.status.reason


def test_on_odometry_the_depth_brake_stops_short_of_a_wall_and_the_mission_ends_by_name(hovering):
    hovering.autopilot.wall = wall = hovering.vehicle.pose[0] + 12
    hovering.start("follower", use_odometry=True, remap=f"odom:={ODOMETRY}")
    try:
        hovering.enable()
        hovering.until(lambda: hovering.autopilot.depth.get_subscription_count())
        hovering.until(hovering.autopilot.request_offboard)
        hovering.instruct("cruise")
        hovering.until(lambda: hovering.status.ended)
        assert hovering.status.reason.startswith("blocked")
        assert hovering.reported("obstacle")
        assert wall - hovering.vehicle.pose[0] == pytest.approx(3.2, abs=0.5)
    finally:
        hovering.autopilot.wall = None
        hovering.start("follower")


def test_idle_silent_leaves_the_topic_to_another_planner(hovering):
    hovering.start("follower", idle="silent")
    try:
        hovering.enable()
        began = hovering.now
        hovering.run(1)
        assert len(hovering.setpoints(began)[0]) == 0

        hovering.instruct("arrive")
        hovering.until(hovering.autopilot.request_offboard)
        hovering.until(lambda: hovering.stopped)
        hovering.until(lambda: not hovering.streaming, limit=6)
        assert distance(*hovering.autopilot.setpoints[-1][1:]) < 0.5
        began = hovering.now
        hovering.run(1)
        assert len(hovering.setpoints(began + SECOND // 10)[0]) == 0
    finally:
        hovering.start("follower")
