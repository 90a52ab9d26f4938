"""The bridge as a process, seen through its topics."""

import time
from dataclasses import replace

import numpy as np
import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy

from xfly_core.images import to_depth
from xfly_core.lenses import read_lens
from xfly_core.message_values import nanoseconds, read_pose, stamp_of
from xfly_core.missions import SECOND, Status
from xfly_core.ros import messages, topics
from xfly_policy.graph import Graph
from xfly_sim_bridge.bridge.pacing import TICK
from xfly_sim_bridge.embedded.splits import default_task


def start_bridge(probe, graph, **parameters):
    bridge = graph.vehicle_nodes()[-1]
    return probe.start(replace(bridge, parameters={**bridge.parameters, "view_file": "", **parameters}))


def test_every_1080p_frame_reaches_reliable_and_best_effort_subscribers(probe):
    def note(stamps):
        return lambda image: stamps.append(stamp_of(image))

    received = {ReliabilityPolicy.RELIABLE: [], ReliabilityPolicy.BEST_EFFORT: []}
    for reliability, stamps in received.items():
        qos = QoSProfile(depth=10, reliability=reliability)
        probe.node.create_subscription(topics.IMAGE.type, topics.IMAGE.name, note(stamps), qos)
    lenses, depths = probe.record(topics.CAMERA_INFO, read_lens), probe.record(topics.DEPTH, to_depth)
    start_bridge(probe, Graph(camera_width=1920, camera_height=1080))
    probe.until(lambda: min(map(len, [*received.values(), lenses, depths])) >= 8)

    for stamps in received.values():
        assert set(np.diff(stamps[1:])) == {SECOND // 10}
    assert lenses[0].camera.half_extent == pytest.approx((16 / 9, 1)), "90 degrees on the shorter side"
    assert depths[0].shape == (64, 114) and 5 < np.median(depths[0][-1]) < 100


def test_the_vehicle_follows_collides_and_is_reset_between_missions_only(probe):
    start = default_task().start
    poses, collisions = probe.record(topics.POSE, read_pose), probe.record(topics.COLLISION)
    bridge = start_bridge(probe, Graph(), max_acceleration=50.0, max_speed=50.0)
    setpoint, reset, status = map(probe.publisher, (topics.SETPOINT, topics.RESET, topics.STATUS))
    probe.until(lambda: poses and collisions)
    np.testing.assert_allclose(poses[0], start, atol=1e-9)
    assert not collisions[-1].data

    setpoint.publish(messages.pose_message(start * (1, 1, -1, 1), 0, "map"))
    probe.until(lambda: collisions[-1].data)
    assert 0 < poses[-1][2] < start[2] - 5

    def reset_until(scene, condition):
        """A reset may overtake the status before it, so it is repeated."""
        message = messages.pose_message(elsewhere, 0, scene)
        probe.until(lambda: condition() or reset.publish(message))

    elsewhere = np.array([1000, 1000, 200, 1.0])
    status.publish(messages.status_message(Status("one", "Go", state="flying"), 1))
    reset_until("no_such_scene", lambda: "a mission is running" in probe.log(bridge))
    assert collisions[-1].data
    status.publish(messages.status_message(Status("one", "Go", state="aborted"), 2))
    reset_until("city_radial_200", lambda: not collisions[-1].data and np.allclose(poses[-1], elsewhere))


def test_time_waits_for_a_slow_follower_and_frames_come_late_by_their_delay(probe):
    clock, delays = [], []
    setpoint = topics.SETPOINT.publisher(probe.node)

    def follow(message):
        stamp = nanoseconds(message.clock)
        if not clock or stamp > clock[-1]:
            clock.append(stamp)
            time.sleep(0.1 * (len(clock) % 20 == 0))
            setpoint.publish(messages.pose_message(default_task().start, stamp, "map"))

    topics.CLOCK.subscribe(probe.node, follow)
    topics.IMAGE.subscribe(probe.node, lambda image: clock and delays.append(clock[-1] - stamp_of(image)))
    start_bridge(probe, Graph(camera_height=32), camera_delay=0.2, patience=100.0)
    probe.until(lambda: len(clock) > 100 and set(np.diff(clock[-100:])) == {TICK})
    assert np.median(delays[-15:]) == pytest.approx(0.2 * SECOND, abs=TICK)
