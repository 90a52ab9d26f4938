"""The link nodes and the camera node as real processes, beside a real follower."""

import math
from dataclasses import replace
from time import monotonic

import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from policy.autopilot.stand_in import OBEYING, PILOTED, TICK, StandIn, free_port
from xfly_core.errors import InputError
from xfly_core.geometry import CHUNK, poses_after
from xfly_core.message_values import read_autopilot, read_pose, read_progress, read_request, stamp_of
from xfly_core.missions import Chunk, Progress, Reference, Status
from xfly_core.reasons import Reason
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now
from xfly_policy.autopilot.mavlink import ARDUPILOT, PX4
from xfly_policy.graph import Graph
from xfly_sim_bridge.embedded.splits import default_task


class Field:
    """A `--sitl` graph without its policy. The stand-in's time slows down for the follower."""

    def __init__(self, probe, firmware, camera=False):
        port = free_port()
        self.probe, self.autopilot = probe, StandIn(f"udpout:127.0.0.1:{port}", firmware)
        self.autopilot.mode = PILOTED[firmware]
        self.progress, self.poses = probe.record(topics.PROGRESS, read_progress), probe.record(topics.POSE)
        self.stamps = probe.record(topics.SETPOINT, stamp_of)
        graph = Graph(autopilot="mavlink", link=f"udpin:127.0.0.1:{port}", sitl=True, camera_height=32)
        self.processes = {}
        for node in graph.vehicle_nodes()[: 3 if camera else 2]:
            extra = {"view_file": ""} if node.name == "camera" else {}
            self.processes[node.name] = probe.start(replace(node, parameters={**node.parameters, **extra}))
        self._stepped = 0.0
        self.until(lambda: self.progress and self.progress[-1].reason.name == "takeover" and self.stamps)
        self.status, self.chunks = probe.publisher(topics.STATUS), probe.publisher(topics.CHUNK)

    def until(self, condition):
        def step():
            caught_up = self.stamps and self.stamps[-1] >= (self.autopilot.ticks - 2) * TICK * 1e9
            if monotonic() - self._stepped > (TICK / 2 if caught_up else 4 * TICK):
                self._stepped = monotonic()
                self.autopilot.step()
            return condition()

        return self.probe.until(step)

    def wait(self, seconds):
        end = self.autopilot.ticks + seconds / TICK
        self.until(lambda: self.autopilot.ticks >= end)

    def hand_over(self):
        self.autopilot.mode = OBEYING[self.autopilot.firmware]
        self.until(lambda: not self.progress[-1].reason)

    def cruise(self):
        """Northward, until the setpoints carry 2 m/s."""
        stamp, anchor = stamp_of(self.poses[-1]), read_pose(self.poses[-1])
        self.status.publish(messages.status_message(Status("mission", "Fly", state="flying"), stamp))
        self.until(lambda: self.progress[-1].mission == "mission")
        poses = poses_after(anchor, np.tile([3.0, 0, 0, 0], (CHUNK, 1)))
        self.chunks.publish(
            messages.chunk_message(Chunk("mission", stamp, "map", poses, np.arange(1, 9) * 0.6))
        )
        self.until(lambda: self.autopilot.setpoints and self.autopilot.setpoints[-1].vx > 2)


def test_a_takeover_of_px4_ends_the_mission_and_the_hold_goes_on_streaming(probe):
    field = Field(probe, PX4)
    field.until(lambda: field.autopilot.setpoints)  # or PX4 would refuse its mode
    field.hand_over()
    field.cruise()
    field.autopilot.mode = PILOTED[PX4]
    field.until(lambda: field.progress[-1].aborted)
    assert field.progress[-1].reason.name == "takeover"
    field.autopilot.position += (0, 0.5, 0)
    field.wait(0.5)
    last = field.autopilot.setpoints[-1]
    np.testing.assert_allclose([last.x, last.y, last.z, last.vx], [*field.autopilot.position, 0], atol=1e-3)


def test_ardupilot_gets_no_idle_hold_and_a_stop_when_the_follower_is_killed(probe):
    field = Field(probe, ARDUPILOT)
    field.hand_over()
    field.wait(0.5)
    assert not field.autopilot.setpoints
    field.cruise()
    field.processes["follower"].kill()
    field.until(lambda: field.autopilot.setpoints[-1].vx == 0)
    field.wait(0.5)
    stops = [setpoint for setpoint in field.autopilot.setpoints[-10:] if setpoint.vx == 0]
    assert len(stops) <= 5 and stops[-1].afx == 0


def test_the_camera_lays_the_task_where_the_autopilot_is_handed_over_and_only_then_sends_it(probe):
    places, images = probe.record(topics.SCENE_POSE, read_pose), probe.record(topics.IMAGE, stamp_of)
    requests = probe.record(topics.REQUEST, read_request)
    field, task = Field(probe, PX4, camera=True), default_task()
    field.status.publish(messages.status_message(Status(reason=Reason("idle")), 1))
    field.until(lambda: images)
    unaware = messages.progress_message(Progress(), 1)  # as from a follower that has yet to hear the link
    probe.publisher(topics.PROGRESS, subscribers=2).publish(unaware)
    field.wait(0.1)
    field.autopilot.position += (1, 1, -1)
    field.wait(0.3)
    assert not requests
    field.hand_over()
    assert field.until(lambda: requests)[0].instruction == task.instruction
    np.testing.assert_allclose(places[-1], task.start, atol=1e-3)

    field.autopilot.mode = PILOTED[PX4]
    field.autopilot.position += (1, 0, -0.5)  # ahead, and up
    moved = poses_after(task.start, np.array([[1, 0, 0.5, 0]]))[0]
    field.until(lambda: np.allclose(places[-1], moved, atol=1e-3))


def test_px4s_own_topics(probe):
    msg = pytest.importorskip("px4_msgs.msg")
    from xfly_policy.ros.px4_node import px4_topic

    qos = QoSProfile(
        depth=1, reliability=ReliabilityPolicy.BEST_EFFORT, durability=DurabilityPolicy.TRANSIENT_LOCAL
    )
    statuses, odometry = (
        probe.node.create_publisher(kind, px4_topic(f"fmu/out/{name}", kind).name, qos)
        for name, kind in (("vehicle_status", msg.VehicleStatus), ("vehicle_odometry", msg.VehicleOdometry))
    )
    modes = probe.record(px4_topic("fmu/in/offboard_control_mode", msg.OffboardControlMode))
    setpoints = probe.record(px4_topic("fmu/in/trajectory_setpoint", msg.TrajectorySetpoint))
    states, poses = probe.record(topics.AUTOPILOT, read_autopilot), probe.record(topics.POSE, read_pose)
    probe.start(Graph(autopilot="px4").vehicle_nodes()[1])
    references = probe.publisher(topics.REFERENCE)
    status = msg.VehicleStatus(arming_state=2, nav_state=2, takeoff_time=1)
    status.vehicle_type = status.VEHICLE_TYPE_ROTARY_WING

    def exchange():
        stamp = now(probe.node)
        statuses.publish(status)
        odometry.publish(
            msg.VehicleOdometry(
                timestamp_sample=stamp // 1000, position=[1.0, 2.0, -3.0], q=[1.0, 0.0, 0.0, 0.0]
            )
        )
        reference = Reference("", np.array([4.0, 5, 6, 0]), np.array([1.0, 0, 0, 0]), np.zeros(3))
        references.publish(messages.reference_message(reference, stamp, "map"))
        probe.spin(0.02)

    probe.until(lambda: exchange() or (len(modes) > 10 and poses and states and states[-1].mode == "POSCTL"))
    np.testing.assert_allclose(poses[-1], [2, 1, 3, math.pi / 2])
    assert states[-1].reason.name == "takeover" and not setpoints
    status.nav_state = status.NAVIGATION_STATE_OFFBOARD
    probe.until(lambda: exchange() or (setpoints and not states[-1].reason))
    probe.until(lambda: exchange() or setpoints[-1].velocity[1] > 0.999)
    sent = [*setpoints[-1].position, *setpoints[-1].velocity]
    np.testing.assert_allclose(
        sent, [5, 4 - 0.15, -6, 0, 1, 0], atol=0.002
    )  # held back by the time of a lean


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"sitl": True}, "sitl needs an autopilot"),
        ({"autopilot": "mavros", "link": "/dev/ttyACM0"}, "link is the address"),
        ({"autopilot": "mavlink", "link": "14540"}, "udpin:HOST:PORT"),
        ({"autopilot": "px4", "idle": "silent"}, "leave idle out"),
    ],
)
def test_options_that_cannot_work_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        Graph(**options).vehicle_nodes()


@pytest.mark.parametrize("autopilot", ["mavlink", "px4", "mavros"])
@pytest.mark.parametrize("sitl", [False, True])
def test_the_follower_starts_enabled_only_where_the_autopilot_must_prove_that_it_is_simulated(
    autopilot, sitl
):
    follower, *others = Graph(autopilot=autopilot, sitl=sitl).vehicle_nodes()
    proven = any(node.parameters.get("sitl") for node in others)
    assert follower.defaults.get("enabled", False) == proven == (sitl and autopilot == "mavlink")
