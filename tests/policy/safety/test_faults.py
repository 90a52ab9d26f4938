"""Each fault, between real processes: a hold in time, a reason that a user can find, and never a STOP."""

import math
import signal

import numpy as np
import pytest

from policy.safety.spoilers import frozen, late, nan, reframed, silent, truncated, unset, upside_down
from xfly_core.geometry import distance
from xfly_core.missions import SECOND, Chunk
from xfly_core.ros import messages

POSE_TIMEOUT, CAMERA_TIMEOUT, POLICY_TIMEOUT = 0.5, 1.0, 2.0  # the defaults


def assert_holds(airfield, timeout, words):
    """From now: within half a second of the timeout, the setpoint is one point near the vehicle."""
    began = airfield.now
    moving, _ = airfield.setpoints(began - SECOND // 2)
    assert distance(moving[0], moving[-1]) > 0.1
    airfield.run(timeout + 0.9)
    held, poses = airfield.setpoints(began + round((timeout + 0.5) * SECOND))
    assert len(held) >= 5
    assert np.ptp(held, axis=0).max() == 0
    assert distance(held, poses).max() < 6
    assert airfield.reported(words), (set(airfield.diagnostics), airfield.log())
    assert not airfield.stopped


@pytest.mark.parametrize(
    ("spoil", "timeout", "words"),
    [
        pytest.param(silent, POSE_TIMEOUT, "pose_silent: /mavros/local_position/pose", id="silent"),
        pytest.param(frozen(fresh_stamps=False), POSE_TIMEOUT, "pose_frozen", id="frozen stamp"),
        pytest.param(frozen(fresh_stamps=True), POSE_TIMEOUT, "pose_frozen", id="frozen value"),
        pytest.param(late, POSE_TIMEOUT, "pose_late", id="late"),
        pytest.param(nan, POSE_TIMEOUT, "pose_invalid: the position is NaN", id="NaN"),
        pytest.param(unset, POSE_TIMEOUT, "unset quaternion", id="unset quaternion"),
        pytest.param(upside_down, POSE_TIMEOUT, "is not upright", id="upside down"),
        pytest.param(reframed, 0, "pose_frame", id="changed frame"),
    ],
)
def test_a_pose_fault(hovering, spoil, timeout, words):
    hovering.cruise()
    hovering.autopilot.spoil_pose = spoil
    assert_holds(hovering, timeout, words)


@pytest.mark.parametrize(
    ("spoil", "timeout", "words"),
    [
        pytest.param(silent, CAMERA_TIMEOUT, "/camera/image_raw is silent", id="silent"),
        pytest.param(frozen(fresh_stamps=False), CAMERA_TIMEOUT, "camera_frozen", id="frozen stamp"),
        pytest.param(frozen(fresh_stamps=True), CAMERA_TIMEOUT, "camera_frozen", id="frozen pixels"),
        pytest.param(late, CAMERA_TIMEOUT, "camera_late", id="late"),
        pytest.param(truncated, 0, "buffer is short", id="unreadable"),
        pytest.param(reframed, 0, "camera_frame", id="changed frame"),
    ],
)
def test_a_camera_fault_holds_until_it_is_over(hovering, spoil, timeout, words):
    hovering.cruise()
    hovering.autopilot.spoil_image = spoil
    assert_holds(hovering, timeout, words)
    assert hovering.status.state == "holding"
    hovering.autopilot.heal()
    hovering.until(lambda: hovering.status.state == "flying" and not hovering.progress.dropped, limit=2)


def test_a_pose_jump(hovering):
    hovering.cruise()
    hovering.vehicle.pose = hovering.vehicle.pose + np.array([0, 15, 0, 0])
    assert_holds(hovering, 0, "pose_jump")
    assert hovering.status.state == "aborted"


def test_the_clock_jumping_back(hovering):
    hovering.cruise()
    before = hovering.autopilot.setpoints[-1][1]
    hovering.set_clock_back(500)
    began = hovering.now
    hovering.run(1)
    held, _ = hovering.setpoints(began + SECOND // 2)
    assert len(held) >= 5
    assert np.ptp(held, axis=0).max() == 0
    assert distance(held[0], before) < 4
    assert hovering.reported("jumped back")
    assert (hovering.status.state, hovering.stopped) == ("aborted", False)


@pytest.mark.parametrize(
    ("instruction", "words"),
    [
        ("run out of memory", "out of memory"),
        ("give NaN", "not finite"),
        ("leap", "bad_chunk: a control is 40 m long"),
        ("leave the fence", "fence: the next chunk is over 60 m from the start"),
        ("climb away", "altitude"),
        ("spend the budget", "128 controls"),
    ],
)
def test_a_bad_decision_aborts_the_coast(hovering, instruction, words):
    hovering.instruct(instruction)
    start = hovering.vehicle.pose
    hovering.until(lambda: distance(hovering.vehicle.pose, start) > 4.7)
    hovering.until(lambda: hovering.progress.completed == 8 or hovering.status.ended)
    began = hovering.now
    hovering.run(0.9)
    held, _ = hovering.setpoints(began + SECOND // 2)
    assert np.ptp(held, axis=0).max() == 0
    assert distance(held[0], start) < 4.8 + 1.5 + 0.1  # the chunk and its coast
    assert hovering.reported(words)
    assert (hovering.status.state, hovering.stopped) == ("aborted", False)


@pytest.mark.parametrize(("fill", "points", "words"), [(math.inf, 8, "infinite"), (0, 50, "50 points")])
def test_a_chunk_that_only_the_follower_can_refuse(hovering, fill, points, words):
    hovering.cruise()
    poses = np.tile(hovering.vehicle.pose + np.array([fill, 0, 0, 0]), (points, 1))
    chunk = Chunk(hovering.status.mission, hovering.now, "map", poses, np.ones(points))
    hovering.chunks.publish(messages.chunk_message(chunk))
    assert_holds(hovering, 0, words)
    assert hovering.status.reason.startswith("bad_chunk")


def test_a_chunk_from_an_earlier_mission(hovering):
    hovering.instruct("cruise")
    earlier = hovering.status.mission
    hovering.cruise()
    aside = hovering.vehicle.pose + np.outer(np.arange(1, 9), [0, 3, 0, 0])
    hovering.chunks.publish(messages.chunk_message(Chunk(earlier, hovering.now, "map", aside, np.ones(8))))
    assert_holds(hovering, 0, "foreign_chunk")
    hovering.until(lambda: hovering.status.state == "flying" and not hovering.progress.dropped, limit=2)
    assert hovering.vehicle.pose[1] == pytest.approx(aside[0, 1] - 3, abs=0.01)


def test_abort(hovering):
    hovering.cruise()
    assert hovering.abort().success
    assert_holds(hovering, 0, "xfly/abort was called")
    assert hovering.status.state == "aborted"


def test_disabling_holds_and_enabling_goes_on(hovering):
    hovering.cruise()
    assert hovering.enable(False).success
    assert_holds(hovering, 0, "disabled")
    assert hovering.status.state == "holding"
    hovering.enable()
    hovering.until(lambda: hovering.status.state == "flying" and not hovering.progress.dropped, limit=2)


def test_deactivation(hovering):
    hovering.cruise()
    hovering.activate_policy(False)
    try:
        assert_holds(hovering, 0, "deactivated")
    finally:
        hovering.activate_policy(True)
    hovering.run(0.5)
    assert hovering.status.state == "aborted"


def test_a_hung_policy(hovering):
    hovering.cruise()
    hovering.processes["policy"].send_signal(signal.SIGSTOP)
    del hovering.heard["policy"]
    try:
        assert_holds(hovering, POLICY_TIMEOUT, "policy_silent")
    finally:
        hovering.processes["policy"].send_signal(signal.SIGCONT)
        hovering.expect("policy")


def assert_stays(airfield):
    airfield.run(0.5)
    began = airfield.now
    airfield.run(2)
    held, _ = airfield.setpoints(began)
    assert len(held) > 40
    assert np.ptp(held, axis=0).max() == 0
    assert airfield.status.state != "flying"
    assert not airfield.stopped


def test_a_killed_policy_and_its_restart(hovering):
    hovering.cruise()
    hovering.kill("policy")
    try:
        assert_holds(hovering, POLICY_TIMEOUT, "policy_silent")
    finally:
        hovering.start("policy")
    hovering.until(lambda: hovering.status.mission == "")
    assert_stays(hovering)
    hovering.cruise()


def test_a_killed_follower_leaves_the_failsafe_to_act_and_its_restart_resumes_nothing(hovering):
    hovering.cruise()
    hovering.kill("follower")
    try:
        hovering.run(3)
        assert hovering.autopilot.mode == "FAILSAFE"
    finally:
        hovering.start("follower")
    hovering.enable()
    hovering.until(hovering.autopilot.request_offboard)
    assert_stays(hovering)
    hovering.until(lambda: hovering.status.state != "holding")  # the policy has discovered the new follower
    assert_stays(hovering)
    assert (hovering.status.state, hovering.progress.mission) == ("aborted", "")
    hovering.cruise()
