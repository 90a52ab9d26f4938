"""Flying chunks: limits, exactness, coasting and splicing."""

import math

import numpy as np
import pytest

from policy.follower.rig import (
    DOWN,
    DT,
    FORWARD,
    HOVER,
    LEFT,
    PX4,
    PX4_LINK,
    RIGHT,
    START,
    STRAIGHT,
    UP,
    Rig,
    Vehicle,
)
from xfly_core.geometry import controls_between, distance, wrap_angle

VEHICLES = {"stiff": {"lag": 0.15, "response": 0.04}, "soft": {}, "px4": PX4, "px4 link": PX4_LINK}
TOUR = [
    STRAIGHT,
    [LEFT] * 3 + [FORWARD] * 5,
    [FORWARD] + [UP] * 3 + [FORWARD] * 4,
    [DOWN] * 2 + [FORWARD] * 3 + [RIGHT] * 3,
    [HOVER] * 2 + [FORWARD] * 6,
    [(3, 0, 0, math.radians(15))] * 8,
    [LEFT] * 8,
    [FORWARD] * 2 + [LEFT] + [HOVER] * 5,
]
each_vehicle = pytest.mark.parametrize("kind", VEHICLES)


def noisy(controls, random):
    return np.array(controls) + random.normal(size=(8, 4)) * (0.06, 0.06, 0.04, 0.01)


@each_vehicle
def test_the_vehicle_is_at_each_pose_when_its_control_is_reported(kind):
    rig = Rig(Vehicle(**VEHICLES[kind])).begin()
    for controls in TOUR:
        wanted, executed = rig.fly(noisy(controls, rig.random))
        heading = np.degrees(np.abs(wrap_angle(wanted[:, 3] - executed[:, 3])))
        assert distance(wanted, executed).max() < (1.5 if kind == "px4" else 0.7)  # it overshoots each stop
        assert heading.max() < 10
        assert heading[-1] < 2.5


@each_vehicle
def test_setpoints_keep_every_limit_through_splices_and_stop(kind):
    limits = {"cruise_speed": 4.0, "acceleration": 2.0, "yaw_rate": 40.0, "climb_speed": 1.5}
    rig = Rig(Vehicle(**VEHICLES[kind], wind=(0.4, -0.3, 0)), noise=0.05, **limits).begin()
    for controls in [*TOUR, STRAIGHT]:
        rig.fly(noisy(controls, rig.random))
    rig.stop()
    rig.run(10)
    velocity = np.diff(rig.setpoints[:, :3], axis=0) / DT
    assert np.linalg.norm(velocity, axis=1).max() == pytest.approx(4, abs=0.01)
    assert np.abs(velocity[:, 2]).max() <= 1.5 + 1e-6
    assert np.linalg.norm(np.diff(velocity, axis=0), axis=1).max() / DT == pytest.approx(2)
    assert np.degrees(np.abs(wrap_angle(np.diff(rig.setpoints[:, 3])))).max() / DT == pytest.approx(40)


@each_vehicle
@pytest.mark.parametrize("k", [8, 3, 1])
def test_a_decision_costs_under_30_percent_of_cruise_speed(kind, k):
    rig = Rig(Vehicle(**VEHICLES[kind]), noise=0.05).begin()
    rig.fly(STRAIGHT)
    rig.log.clear()
    for _ in range(4):
        rig.fly(noisy(STRAIGHT, rig.random), latency=0.4, k=k)
    assert min(speed for *_, speed in rig.log) > 0.7 * 5


def test_a_turn_after_a_coast_is_made_at_the_anchor_and_control_by_control():
    rig = Rig().begin()
    anchor = rig.fly(STRAIGHT)[1][-1]
    flown = controls_between(np.vstack([anchor, rig.fly([LEFT] * 3 + [FORWARD] * 5)[1]]))
    np.testing.assert_allclose(flown[:, :3], np.array([LEFT] * 3 + [FORWARD] * 5)[:, :3], atol=0.3)
    np.testing.assert_allclose(np.degrees(flown[:, 3]), [30] * 3 + [0] * 5, atol=3)


@pytest.mark.parametrize(
    ("controls", "coast"),
    [
        (STRAIGHT, 7.5),
        ([(1, 0, 0, 0)] * 8, 2.5),
        ([FORWARD] * 7 + [HOVER], 0),
        ([FORWARD] * 7 + [LEFT], 0),
        ([FORWARD] * 7 + [(1, 0, 0, 0)], 0),
        ([FORWARD] * 7 + [(3, 0, 0, 0.5)], 0),
        ([DOWN] * 8, 0),
        ([(0, 3, 0, 0)] * 8, 0),
    ],
)
def test_coasting_is_short_and_only_follows_a_cruise_where_the_camera_looks(controls, coast):
    rig = Rig().begin()
    end = rig.fly(controls)[0][-1]
    rig.log.clear()
    rig.run(8)
    assert distance(rig.setpoints, end).max() == pytest.approx(coast, abs=0.05)


@each_vehicle
def test_stop_holds_at_the_anchor_where_it_was_decided(kind):
    rig = Rig(Vehicle(**VEHICLES[kind])).begin()
    rig.fly(STRAIGHT)
    anchor = rig.stop()
    rig.run(20)
    assert distance(rig.poses, anchor)[-1000:].max() > 2  # it did fly past
    assert distance(rig.vehicle.pose, anchor) < 0.05
    assert np.ptp(rig.setpoints[-50:], axis=0).max() == 0
    assert (rig.follower.state, rig.follower.reason) == ("idle", "")


def test_stop_without_a_last_chunk_returns_to_the_last_control():
    rig = Rig().begin()
    end = rig.fly(STRAIGHT)[0][-1]
    rig.run(0.3)
    rig.say("stopped")
    rig.run(8)
    assert distance(rig.setpoint, end) < 0.05


def test_hovers_count_as_controls_at_once():
    rig = Rig().begin()
    rig.send([HOVER] * 8)
    assert rig.until(lambda: rig.progress.completed == 8) < 0.1


def test_a_steady_wind_does_not_stall_a_mission():
    rig = Rig(Vehicle(wind=(2.2, 2.2, 0)), noise=0.1).begin()  # keeps the vehicle 1.2 m off its setpoint
    for controls in TOUR:
        wanted, executed = rig.fly(noisy(controls, rig.random))
        assert distance(wanted[-1], executed[-1]) < 1.6


def test_a_chunk_with_slower_times_is_flown_slower():
    rig = Rig().begin()
    chunk = rig.decide(STRAIGHT)
    chunk.times[:] *= 2.5
    rig.follower.add_chunk(chunk)
    rig.until(lambda: rig.progress.completed == 8)
    assert np.diff(rig.setpoints[:, 0]).max() / DT == pytest.approx(2)


@pytest.mark.parametrize("seed", range(6))
def test_any_chunk_of_legal_controls_is_completed_where_it_ends(seed):
    random = np.random.default_rng(seed)
    rig = Rig(Vehicle(**list(VEHICLES.values())[seed % 3]), seed=seed).begin()
    for _ in range(4):
        controls = random.uniform(-1, 1, (8, 4)) * (3, 2, 1, 0.6) * random.choice([0.02, 0.2, 1], (8, 1))
        wanted, executed = rig.fly(controls, latency=random.uniform(0.1, 1.5))
        assert distance(wanted[-1], executed[-1]) < 0.8


def test_a_starved_follower_neither_leaps_nor_blames_the_pose():
    rig = Rig().cruise()
    before = rig.setpoint
    rig.now += 800_000_000
    after = rig.follower.tick(rig.now)
    assert distance(before, after) <= 0.5 + 1e-6
    assert not rig.follower.reason
    assert after[0] > START[0] + 5


@pytest.mark.parametrize("drag", [0.2, 1.0])
@pytest.mark.parametrize("speed", [5, 8])
def test_with_feed_forward_px4_keeps_to_the_path_and_the_speed(speed, drag):
    rig = Rig(Vehicle(**PX4_LINK, drag=drag), cruise_speed=speed).begin()
    for controls in [STRAIGHT, STRAIGHT, [LEFT] * 3 + [FORWARD] * 5, [DOWN] * 3 + [FORWARD] * 5]:
        rig.fly(controls)
    assert distance(rig.setpoints, rig.poses).max() < 0.15 * speed + 0.6  # it trails by the time of a lean
    assert 0.95 * speed < max(flown for *_, flown in rig.log) < 1.07 * speed


def test_a_chunk_that_begins_a_little_higher_is_joined_gently():
    rig = Rig().begin()
    rig.fly(STRAIGHT)
    chunk = rig.decide(STRAIGHT, latency=0.1)
    chunk.poses[:, 2] += 0.4
    rig.follower.add_chunk(chunk)
    rig.until(lambda: rig.progress.chunk == chunk.stamp and rig.progress.completed == 8)
    assert np.diff(rig.setpoints[:, 2]).max() / DT < 0.4
    assert rig.setpoint[2] == pytest.approx(chunk.poses[-1, 2], abs=0.05)


@pytest.mark.parametrize("latency", [0.1, 0.5, 1.0])
def test_a_vehicle_that_is_still_braking_from_the_last_mission_is_not_taken_for_taken_over(latency):
    rig = Rig(Vehicle(**PX4_LINK, drag=0.2), cruise_speed=8).begin()
    rig.fly(STRAIGHT, k=5)
    wanted, executed = rig.begin().fly([LEFT] * 3 + [FORWARD] * 5, latency)
    assert distance(wanted[-1], executed[-1]) < 1
