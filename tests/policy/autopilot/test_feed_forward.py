"""Frames, drag, and the end of a stream."""

import math

import numpy as np
import pytest
from transforms3d.euler import euler2mat, euler2quat

from policy.follower.rig import FORWARD, LEFT, PX4_LINK, START, STRAIGHT, Rig, Vehicle
from xfly_core.frames import Axes
from xfly_core.missions import SECOND, Reference
from xfly_policy.autopilot.drag import TYPICAL, Drag
from xfly_policy.autopilot.feed_forward import SMOOTHING, Smoother
from xfly_policy.autopilot.frames import ZERO, Estimate, Target
from xfly_policy.autopilot.relay import Relay

CRUISE = Reference("mission", np.array([1.0, 2, 3, 0]), np.array([8.0, 0, 0, 0.3]), np.ones(3))


def test_a_pose_agrees_with_rotation_matrices_and_returns_as_the_same_setpoint():
    random = np.random.default_rng(0)
    for _ in range(100):
        position, angles = random.normal(size=3) * 100, random.uniform(-1, 1, 3) * (0.7, 0.7, math.pi)
        estimate = Estimate.from_ned(1, position, euler2quat(*angles), ZERO)
        wanted = Axes("ned", "frd").upright(position, euler2mat(*angles))
        np.testing.assert_allclose([*estimate.pose, estimate.pitch, estimate.roll], wanted, atol=1e-9)
        target = Target.from_reference(Reference("", estimate.pose, np.zeros(4), np.zeros(3)))
        np.testing.assert_allclose([*target.position, target.yaw], [*position, angles[2]], atol=1e-9)


@pytest.mark.parametrize("quaternion", [(0, 0, 0, 0), (math.nan, 0, 0, 0)])
def test_an_unset_attitude_gives_no_heading(quaternion):
    assert math.isnan(Estimate.from_ned(1, ZERO, quaternion, ZERO).pose[3])


@pytest.mark.parametrize("wind", [(0, 0, 0), (-2, 1, 0)])
@pytest.mark.parametrize("drag", [0.0, 0.3, 1.0])
def test_drag_is_learned_in_one_chunk_and_wind_is_not_taken_for_it(drag, wind):
    rig = Rig(Vehicle(**PX4_LINK, drag=drag, wind=wind))
    rig.run(10)
    for controls in (STRAIGHT, [LEFT] * 3 + [FORWARD] * 5):
        rig.begin().fly(controls)
        assert rig.vehicle.feed_forward.drag.coefficient == pytest.approx(drag, abs=0.15)


@pytest.mark.parametrize(("linked", "offset"), [(False, -0.6 / 0.95), (True, 0)])
def test_a_bias_in_the_estimated_velocity_takes_only_an_unlinked_px4_off_its_hold(linked, offset):
    rig = Rig(Vehicle(px4=True, linked=linked, velocity_bias=(0, 0.6, 0)))
    rig.run(15)
    assert rig.vehicle.pose[1] - START[1] == pytest.approx(offset, abs=0.03)


def test_noise_and_gaps_at_a_hover_teach_nothing():
    drag, random = Drag(), np.random.default_rng(0)
    for tick in range(5000):
        velocity = random.normal(size=3) * 0.05 if tick % 700 else [math.nan] * 3
        drag.add(Estimate(tick * SECOND // 50, np.zeros(4), *random.normal(0.05, 0.01, 2), velocity))
    assert drag.coefficient == pytest.approx(TYPICAL, abs=0.1)


def test_ardupilot_gets_a_step_in_acceleration_as_a_ramp_and_a_hold_at_once():
    smoother, up = Smoother(), np.array([0.0, 0, 1, 0])
    sent = [
        smoother.shape(Reference("", 1.5 * time**2 * up, 3 * time * up, 3 * up[:3]), round(time * SECOND))
        for time in np.arange(0, 2, 0.02)
    ]
    heights, speeds, accelerations = np.array([(r.pose[2], r.velocity[2], r.acceleration[2]) for r in sent]).T
    np.testing.assert_allclose(accelerations, 3 * (1 - np.exp(-np.arange(0, 2, 0.02) / SMOOTHING)), atol=0.05)
    np.testing.assert_allclose(np.diff(heights) / 0.02, speeds[1:], atol=0.05)
    hold = smoother.shape(Reference("", 6 * up, np.zeros(4), np.zeros(3)), 2 * SECOND)
    assert hold.pose[2] == 6 and not hold.velocity.any() and not hold.acceleration.any()


def test_a_stream_that_breaks_off_is_closed_with_a_stop_and_then_silence():
    relay = Relay()
    sent = relay.forward(CRUISE, SECOND, SECOND)
    assert not relay.overdue(SECOND + SECOND // 10)
    assert relay.overdue(SECOND + SECOND // 2)
    assert list(iter(relay.stop, None)) == [Target(sent.position, ZERO, ZERO, sent.yaw, 0)] * 5


def test_an_old_setpoint_is_not_sent():
    assert Relay().forward(CRUISE, SECOND, 2 * SECOND) is None
