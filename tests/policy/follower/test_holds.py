"""Holds, the leash, the fence, and which missions and chunks are flown at all."""

from dataclasses import replace

import numpy as np
import pytest

from policy.follower.rig import DOWN, FORWARD, HOVER, LEFT, PX4, START, STRAIGHT, UP, Rig, Vehicle
from xfly_core.errors import InputError
from xfly_core.geometry import distance
from xfly_core.missions import SECOND, Status
from xfly_policy.follower.settings import FollowerSettings


def leads(rig):
    return np.array([distance(setpoint, pose) for setpoint, pose, _ in rig.log if setpoint is not None])


def test_a_hold_is_a_fixed_point_in_wind_and_noise():
    rig = Rig(Vehicle(wind=(2, 1, 0)), noise=0.1)
    rig.run(30)
    assert np.ptp(rig.setpoints, axis=0).max() == 0


def test_nothing_moves_until_enabled_and_what_was_decided_before_is_never_flown():
    rig = Rig(enabled=False).begin()
    rig.send(STRAIGHT)
    rig.run(1)
    assert rig.progress.dropped
    assert rig.progress.reason.startswith("disabled")
    rig.follower.enable(True)
    rig.run(1)
    np.testing.assert_array_equal(np.unique(rig.setpoints, axis=0), [START])
    assert rig.fly(STRAIGHT)[1][-1, 0] == pytest.approx(START[0] + 24, abs=0.2)


def test_a_hold_stays_where_it_was_frozen_although_a_fast_vehicle_runs_past_it():
    rig = Rig(Vehicle(lag=0.1, response=0.03), cruise_speed=8.0).begin()
    chunk = rig.decide(STRAIGHT)
    chunk.times[:] *= 5 / 8
    rig.follower.add_chunk(chunk)
    rig.run(3.2)
    rig.follower.enable(False)
    rig.log.clear()
    rig.run(8)
    assert rig.poses[:, 0].max() - rig.setpoint[0] > 4
    assert np.ptp(rig.setpoints, axis=0).max() == 0


def test_the_hold_rises_with_a_take_off():
    rig = Rig(Vehicle(pose=np.zeros(4), sticks=(0, 0, 0.9)), enabled=False)
    rig.run(2)
    rig.vehicle.sticks = None
    rig.run(5)
    assert rig.vehicle.pose[2] > 1.2


@pytest.mark.parametrize("sticks", [(0, 0, 0), (0, 4, 0), (-3, 0, 1)])
def test_a_pilot_who_takes_over_ends_the_mission_and_gets_no_lunge(sticks):
    rig = Rig(Vehicle(**PX4)).cruise()
    rig.vehicle.sticks = sticks
    assert rig.until(lambda: rig.progress.aborted) < 2
    assert rig.progress.reason.startswith("not_following")
    rig.log.clear()
    rig.run(3)
    rig.vehicle.sticks = (0, 0, 0)
    rig.run(3)
    rig.vehicle.sticks, released = None, rig.vehicle.pose
    rig.run(6)
    assert leads(rig).max() < 2.2
    assert distance(rig.vehicle.pose, released) < 0.7  # PX4 is still creeping to rest


def test_the_setpoint_waits_for_a_vehicle_that_never_moves():
    rig = Rig(Vehicle(sticks=(0, 0, 0)), noise=0.01).begin()
    rig.send(STRAIGHT)
    assert 4 < rig.until(lambda: rig.progress.aborted) < 6
    assert rig.progress.reason.startswith("not_following")
    assert rig.progress.completed == 0
    assert leads(rig).max() < 2.2


def test_a_turn_is_not_counted_unless_the_vehicle_turns():
    rig = Rig(Vehicle(sticks=(0, 0, 0))).begin()
    rig.send([LEFT] * 8)
    rig.until(lambda: rig.progress.aborted)
    assert rig.progress.completed == 0
    assert np.degrees(rig.setpoints[:, 3].max()) == pytest.approx(35)


def test_a_teleport_between_missions_is_no_fault():
    rig = Rig().begin()
    rig.vehicle.pose = np.array([500.0, 0, 40, 2])
    rig.setpoint = None
    rig.run(0.1)
    np.testing.assert_array_equal(rig.setpoint, [500, 0, 40, 2])
    rig.fly(STRAIGHT)


def test_a_short_loss_of_pose_holds_and_a_long_one_ends_in_silence():
    rig = Rig().cruise()
    rig.send_pose = lambda: None
    assert rig.until(lambda: rig.progress.dropped) == pytest.approx(0.5, abs=0.05)
    assert rig.progress.reason == "pose_silent: /pose is silent"
    rig.run(0.5)
    rig.send_pose = rig.true_pose
    rig.run(0.1)
    rig.fly(STRAIGHT)

    rig.send_pose = lambda: None
    assert rig.until(lambda: rig.setpoint is None) == pytest.approx(1.5, abs=0.05)
    assert rig.progress.reason.startswith("pose_lost")
    rig.vehicle.sticks = (0, 3, -1)  # the autopilot's failsafe
    rig.run(3)
    rig.send_pose = rig.true_pose
    rig.tick()
    np.testing.assert_array_equal(rig.setpoint, rig.vehicle.pose)


@pytest.mark.parametrize(("delay", "words"), [(-170, "in the future"), (170, "after their stamp")])
def test_poses_on_another_clock_are_named_and_never_held_at(delay, words):
    rig = Rig()
    rig.now += 1000 * SECOND
    rig.send_pose = lambda: rig.true_pose(delay=delay)
    rig.run(2)
    assert words in rig.follower.reason
    assert rig.setpoint is None


def test_idle_silent_speaks_only_from_the_first_chunk_until_the_vehicle_has_stopped():
    rig = Rig(idle="silent")
    rig.vehicle.sticks = (0, 1, 0)  # another planner
    rig.begin().run(1)
    assert len(rig.setpoints) == 0
    rig.vehicle.sticks = None
    rig.fly(STRAIGHT)
    assert leads(rig)[0] < 0.1
    anchor = rig.stop()
    rig.until(lambda: rig.setpoint is None)
    assert distance(rig.vehicle.pose, anchor) < 0.2
    rig.log.clear()
    rig.run(2)
    assert len(rig.setpoints) == 0


@pytest.mark.parametrize(
    ("control", "settings", "name", "axis", "bound"),
    [
        (FORWARD, {"fence_radius": 50.0}, "fence", 0, 50),
        (FORWARD, {}, "fence", 0, 300),
        (UP, {}, "altitude", 2, 60),
        (DOWN, {"max_descent": 26.0, "min_altitude": -100.0}, "altitude", 2, 26),
        (DOWN, {}, "altitude", 2, START[2] - 2),
    ],
)
def test_no_setpoint_leaves_the_fence_not_even_in_a_coast(control, settings, name, axis, bound):
    rig = Rig(**settings).begin()
    while not rig.progress.aborted:
        rig.send([control] * 8)
        rig.until(lambda: rig.progress.completed == 8 or rig.progress.aborted)
    assert rig.progress.reason.startswith(name)
    assert bound - 24 < np.abs(rig.setpoints[:, axis] - START[axis]).max() <= bound


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda chunk: replace(chunk, poses=chunk.poses[:7], times=chunk.times[:7]), "7 points"),
        (lambda chunk: replace(chunk, poses=chunk.poses * np.nan), "NaN"),
        (lambda chunk: replace(chunk, poses=chunk.poses + np.array([40, 0, 0, 0])), "43 m long"),
        (lambda chunk: replace(chunk, poses=chunk.poses * 1e30), "m long"),
        (lambda chunk: replace(chunk, frame="odom"), "'odom'"),
        (lambda chunk: replace(chunk, stamp=0), "at its stamp"),
        (lambda chunk: replace(chunk, stamp=chunk.stamp - 60 * SECOND), "at its stamp"),
        (lambda chunk: replace(chunk, stamp=chunk.stamp + 60 * SECOND), "at its stamp"),
    ],
)
def test_a_bad_chunk_aborts_by_name_and_moves_nothing(spoil, words):
    rig = Rig().begin()
    rig.follower.add_chunk(spoil(rig.decide(STRAIGHT)))
    rig.run(1)
    assert rig.progress.aborted
    assert rig.progress.reason.startswith("bad_chunk")
    assert words in rig.progress.reason
    np.testing.assert_array_equal(rig.setpoint, START)


def test_a_mission_from_before_the_start_is_never_flown():
    rig = Rig()
    rig.mission = "old"
    rig.follower.add_status(Status("old", state="flying"), rig.now - 5 * SECOND)
    rig.say("flying")
    rig.send(STRAIGHT)
    rig.run(1)
    assert rig.progress.mission == ""
    assert rig.follower.reason.startswith("foreign_chunk")
    np.testing.assert_array_equal(rig.setpoint, START)


@pytest.mark.parametrize("before", [None, "holding"])
def test_a_chunk_may_overtake_the_status_that_allows_it(before):
    rig = Rig()
    rig.mission = "first"
    if before:
        rig.begin().say(before, "camera_silent")
    rig.send(STRAIGHT)
    rig.run(0.1)
    rig.say("flying")
    rig.until(lambda: rig.progress.completed == 8)


def test_a_slow_decision_is_flown_although_the_driver_repeats_the_hold_late():
    rig = Rig().begin()
    rig.beating = False
    chunk = rig.decide(STRAIGHT, latency=5)
    reason = rig.progress.reason
    assert reason.startswith("policy_silent")
    rig.follower.add_chunk(chunk)
    rig.beating = True
    rig.tick()
    rig.say("holding", reason)
    rig.until(lambda: rig.progress.completed == 8)


@pytest.mark.parametrize("beating", [False, True])
def test_a_policy_that_never_decides_again_loses_its_mission(beating):
    rig = Rig().begin()
    rig.fly([HOVER] * 8)
    rig.beating = beating
    assert rig.until(lambda: rig.progress.aborted) == pytest.approx(30, abs=0.2)
    assert rig.progress.reason.startswith("policy_lost")


def test_a_limit_out_of_range_is_refused():
    with pytest.raises(InputError, match=r"cruise_speed must be from 0\.2 to 20, not 50"):
        FollowerSettings(cruise_speed=50.0)


@pytest.mark.parametrize("height", [2.0, 1.0])
@pytest.mark.parametrize("sag", [0, 0.3])
def test_the_floor_does_not_sink_from_mission_to_mission(height, sag):
    rig = Rig(Vehicle(pose=np.array([0, 0, height, 0]), wind=(0, 0, -sag)))
    for _ in range(6):
        rig.begin().fly([(0.5, 0, -0.04, 0)] * 8)
        rig.stop()
        rig.run(1.5)
    assert rig.setpoints[:, 2].min() > height - 0.01


def test_no_hold_is_sent_until_a_take_off_is_over_nor_after_a_landing():
    def fly_by_hand(climb, seconds):
        rig.vehicle.sticks = (0, 0, climb)
        rig.log.clear()
        rig.run(seconds)

    rig = Rig(Vehicle(pose=np.zeros(4)), noise=0.03, idle="airborne")
    for _ in range(2):
        for climb, seconds in [(0, 3), (0.7, 8)]:  # the motors spool up; ArduPilot climbs
            fly_by_hand(climb, seconds)
            assert len(rig.setpoints) == 0
        fly_by_hand(0, 1.5)
        assert distance(rig.setpoint, rig.vehicle.pose) < 1
        fly_by_hand(-0.7, 8)
        fly_by_hand(0, 1.5)


def test_a_mission_that_ends_near_the_origins_height_keeps_its_hold():
    rig = Rig(Vehicle(pose=np.array([0, 0, 6.0, 0])), idle="airborne", min_altitude=-50.0).begin()
    rig.fly([DOWN] * 2 + [HOVER] * 6)
    rig.stop()
    rig.run(5)
    assert rig.setpoint[2] == pytest.approx(0, abs=0.3)
