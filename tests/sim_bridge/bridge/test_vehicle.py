"""The bridge's vehicle, and the pacing of its time."""

import numpy as np
import pytest

from xfly_sim_bridge.bridge.pacing import TICK, Pacing
from xfly_sim_bridge.bridge.settings import VehicleSettings
from xfly_sim_bridge.bridge.vehicle import Vehicle

DT = 0.02


def fly(setpoint_at, seconds=10, **settings):
    """(N, 6): the pose, pitch and roll after each step."""
    vehicle = Vehicle(VehicleSettings(**settings), np.zeros(4), np.random.default_rng(0))
    states = []
    for step in range(1, round(seconds / DT) + 1):
        vehicle.setpoint = np.array(setpoint_at(step * DT), float)
        vehicle.step(DT)
        states.append([*vehicle.pose, vehicle.pitch, vehicle.roll])
    return np.array(states)


def test_it_reaches_a_far_setpoint_within_its_limits():
    states = fly(lambda _: [30, -20, 5, -3], 15, max_speed=5, max_acceleration=3, max_yaw_rate=60)
    velocity = np.diff(states[:, :3], axis=0) / DT
    assert np.linalg.norm(velocity, axis=1).max() == pytest.approx(5)
    assert np.linalg.norm(np.diff(velocity, axis=0) / DT, axis=1).max() == pytest.approx(3)
    assert np.degrees(np.abs(np.diff(states[:, 3])).max() / DT) == pytest.approx(60)
    np.testing.assert_allclose(states[-1], [30, -20, 5, -3, 0, 0], atol=0.01)
    assert states[:, 0].max() < 30.2


def test_it_trails_a_moving_setpoint_by_its_lag():
    assert 50 - fly(lambda time: [5 * time, 0, 0, 0], lag=0.5)[-1, 0] == pytest.approx(2.5, abs=0.15)


def test_it_lowers_its_nose_to_go_forward_and_its_left_side_to_go_left():
    pitch, roll = fly(lambda time: [3 * time, 3 * time, 0, 0], tilt=True)[-1, 4:]
    assert 0.02 < pitch < 0.1 and roll == pytest.approx(-pitch, rel=0.01)


def test_wind_pushes_it_off_a_hover_but_not_away():
    offsets = np.linalg.norm(fly(lambda _: [0, 0, 0, 0], 60, wind=2, lag=0.4)[:, :3], axis=1)
    assert offsets[100:].mean() == pytest.approx(0.8, abs=0.25) and offsets.max() < 2


def test_as_px4_it_trails_and_overshoots_as_the_real_one_did():
    """PX4 1.15.4 led by 6.55 m at most, and overshot by 1.2 m, on this profile of positions alone."""
    times = np.arange(1, 801) * DT
    path = np.cumsum(np.minimum(3 * times, 5 - 2.4 * (times - 7)).clip(0, 5)) * DT
    leads = path - fly(lambda time: [path[round(time / DT) - 1], 0, 0, 0], 16, px4=True)[:, 0]
    assert (leads.max(), leads.min()) == pytest.approx((6.55, -1.2), abs=0.5)


def in_step(patience):
    pacing = Pacing(speedup=1e9, patience=patience)
    for time in (9 * TICK, 10 * TICK):
        pacing.follower.heard(time, time)
    return pacing


def test_time_waits_for_a_follower_that_keeps_step():
    pacing = in_step(patience=1000)
    assert pacing.take_tick(10 * TICK) and not pacing.take_tick(11 * TICK)
    pacing.follower.heard(11 * TICK, 11 * TICK)
    assert pacing.take_tick(11 * TICK)


def test_a_peer_that_outlasts_the_patience_is_left_behind():
    pacing = in_step(patience=0)
    assert pacing.take_tick(11 * TICK) and not pacing.follower.awaited


@pytest.mark.parametrize("stamps", [(0, 0), (5 * TICK, 10 * TICK), (10**18, 10**18 + TICK)])
def test_time_does_not_wait_for_setpoints_that_follow_another_beat(stamps):
    pacing = Pacing(speedup=1e9, patience=1000)
    for stamp in stamps:
        pacing.follower.heard(stamp, 10 * TICK)
    assert pacing.take_tick(20 * TICK)
