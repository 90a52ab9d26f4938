"""The mission driver over real DDS. The test plays the clock, the camera, the pose and the follower."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from nav_msgs.msg import Odometry
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import String

from policy.ros.scripted import Straight
from policy.safety.spoilers import frozen
from xfly_core.camera import Camera
from xfly_core.message_values import nanoseconds, read_chunk, read_status
from xfly_core.missions import SECOND, Progress
from xfly_core.processes import NodeProcess
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now
from xfly_policy.ros.driver import MissionDriver

STEP = SECOND // 10


class Stage:
    """A vehicle that moves east at 5 m/s whatever it is told, with a camera that is one step late."""

    def __init__(self, probe, decider, best_effort=False, **parameters):
        self.probe, self.time = probe, 0
        self.node = probe.add_node(
            "policy", cli_args=NodeProcess("", {"use_sim_time": True, **parameters}).arguments()
        )
        self.driver = MissionDriver(self.node, "policy")
        self.statuses = probe.record(topics.STATUS, read_status)
        self.chunks = probe.record(topics.CHUNK, read_chunk)
        self.stops = probe.record(topics.STOP, lambda message: message.data)
        self.progress = Progress()
        self.edit = {
            "image": lambda message: message,
            "pose": lambda message: message,
            "progress": lambda message: message,
        }
        image = topics.COMPRESSED_IMAGE if parameters.get("use_compressed") else topics.IMAGE
        pose = topics.ODOMETRY if parameters.get("use_odometry") else topics.POSE
        self.publishers = {
            name: probe.node.create_publisher(
                topic.type, topic.name, qos_profile_sensor_data if best_effort else 10
            )
            for name, topic in {"image": image, "pose": pose, "info": topics.CAMERA_INFO}.items()
        }
        self.publishers |= {
            "progress": probe.publisher(topics.PROGRESS),
            "clock": probe.publisher(topics.CLOCK),
        }
        self.instruct = probe.publisher(topics.INSTRUCTION).publish
        self.request = probe.publisher(topics.REQUEST).publish
        self.driver.activate(decider)
        probe.until(lambda: all(publisher.get_subscription_count() for publisher in self.publishers.values()))

    @property
    def status(self):
        return self.statuses[-1]

    def step(self, steps=1):
        for _ in range(steps):
            self.time += STEP
            self.publishers["clock"].publish(Clock(clock=messages.header(self.time).stamp))
            self.probe.until(lambda: now(self.node) == self.time)
            pixels = np.full((4, 6, 3), self.time // STEP % 256, np.uint8)
            sent = {
                "info": messages.camera_info_message(Camera(1.5, 100), (6, 4), self.time, "camera"),
                "pose": messages.pose_message(np.array([5 * self.time / SECOND, 0, 30, 0]), self.time, "map"),
                "progress": messages.progress_message(self.progress, self.time),
                "image": messages.image_message(pixels, self.time - STEP + STEP // 5, "camera"),
            }
            for name, message in sent.items():
                if (message := self.edit.get(name, lambda message: message)(message)) is not None:
                    self.publishers[name].publish(message)
            self.probe.drain()
            self.probe.until(lambda: not self.driver.control.busy)
            self.probe.drain()

    def until(self, condition, steps=30):
        for _ in range(steps):
            if condition():
                return
            self.step()
        assert condition(), self.statuses

    def open(self, instruction="Go"):
        """Up to the first chunk, which the follower then reports."""
        known, chunks = self.progress.mission, len(self.chunks)
        self.request(messages.request_message(f"after {len(self.statuses)} statuses", instruction))
        self.until(lambda: self.statuses and self.status.mission not in ("", known))
        self.progress = Progress(self.status.mission)
        self.until(lambda: len(self.chunks) > chunks)
        self.report()

    def report(self, **fields):
        self.progress = Progress(self.progress.mission, self.chunks[-1].stamp, **fields)
        self.step()


def test_a_mission_from_instruction_to_stop(probe):
    stage = Stage(probe, decider := Straight(stop_at=2))
    stage.open("Fly east")
    stage.report(completed=7)
    stage.step(3)
    assert len(stage.chunks) == 1
    stage.report(completed=8)
    done = stage.time
    stage.until(lambda: len(stage.chunks) == 2)

    # The first image taken after control 8, and the pose at its stamp rather than the newest one.
    last = stage.chunks[1]
    assert last.stamp == done + STEP // 5 and last.frame == "map"
    np.testing.assert_allclose(last.poses, [[5 * last.stamp / SECOND, 0, 30, 0]] * 8)
    assert decider.instruction == "Fly east" and decider.seen[0][1].fov == pytest.approx(100)
    assert stage.stops == [False], "STOP waits until the follower knows where to hold"
    stage.report()
    probe.until(lambda: stage.stops == [False, True] and stage.status.state == "stopped")


def test_a_waiting_mission_names_what_is_silent_and_opens_only_for_a_follower(probe):
    stage = Stage(probe, Straight(), instruction="Go", simulated=True)
    probe.until(lambda: stage.statuses and stage.status.reason == "clock_silent: /clock is silent")
    stage.edit = dict.fromkeys(stage.edit, lambda message: None)
    stage.step(2)
    assert all(name in stage.status.reason for name in ("/camera/image_raw", "/pose", "/xfly/progress"))
    assert "has a publisher, but no frames arrive" in stage.status.reason
    del stage.edit["image"], stage.edit["pose"]
    stage.step(3)
    assert (stage.status.mission, stage.status.state) == ("", "waiting")
    del stage.edit["progress"]
    stage.until(lambda: stage.status.mission)
    stage.progress = Progress(stage.status.mission, reason="disabled: call xfly/enable")
    stage.step(3)
    assert (stage.status.state, stage.status.reason) == (
        "waiting",
        stage.progress.reason,
    ) and not stage.chunks


def test_best_effort_compressed_images_and_odometry(probe):
    stage = Stage(probe, decider := Straight(), best_effort=True, use_compressed=True, use_odometry=True)
    red = cv2.imencode(".png", np.full((4, 6, 3), (0, 0, 255), np.uint8))[1].ravel().tolist()

    def odometry(pose):
        message = Odometry(header=pose.header)
        message.pose.pose = pose.pose
        return message

    stage.edit |= {
        "image": lambda raw: CompressedImage(header=raw.header, format="png", data=red),
        "pose": odometry,
    }
    stage.open()
    assert decider.seen[0][0][0, 0].tolist() == [255, 0, 0] and stage.chunks[0].poses[0, 2] == 30


def changed(**fields):
    def edit(image):
        for name, value in fields.items():
            setattr(image, name, value(image) if callable(value) else value)
        return image

    return edit


def shifted(seconds):
    return changed(
        header=lambda image: messages.header(nanoseconds(image.header.stamp) + seconds * SECOND, "camera")
    )


CAMERA_FAULTS = [
    ("camera_silent", lambda image: None),
    ("camera_late", shifted(-2)),
    ("camera_frozen", frozen(fresh_stamps=False)),
    ("camera_frozen", changed(data=[7] * 72)),
    ("camera_stamp", changed(header=messages.header(0, "camera"))),
    ("camera_stamp", shifted(170)),
    ("camera_invalid", changed(data=lambda image: image.data[:30])),
    ("camera_frame", changed(header=lambda image: messages.header(nanoseconds(image.header.stamp), "other"))),
]


def test_each_camera_fault_holds_in_time_and_its_end_brings_a_fresh_decision(probe):
    stage = Stage(probe, Straight())
    stage.time = 10 * SECOND
    stage.open()
    for name, edit in CAMERA_FAULTS:
        stage.edit["image"] = edit
        stage.until(lambda name=name: stage.status.reason.startswith(name), steps=14)
        assert stage.status.state == "holding"
        stage.report(completed=1, dropped=True)
        del stage.edit["image"]
        mended, chunks = stage.time, len(stage.chunks)
        stage.until(lambda chunks=chunks: len(stage.chunks) > chunks)
        assert stage.status.state == "flying" and stage.chunks[-1].stamp >= mended
        stage.report()
    assert stage.stops == [False]


def test_each_abort_has_its_reason_and_never_says_stop(probe):
    stage = Stage(probe, decider := Straight(), hold_timeout=1.0)
    stage.time = 100 * SECOND

    def spend_the_budget():
        for _ in range(15):
            stage.report(completed=8)
            stage.until(lambda: stage.chunks[-1].stamp != stage.progress.chunk)
        stage.report(completed=8)

    def run_out_of_memory():
        decider.advance = lambda executed: bytearray(2**62)
        stage.report(completed=8)

    causes = {
        "fence: too far": lambda: stage.report(aborted=True, reason="fence: too far"),
        "follower_lost": lambda: setattr(stage, "progress", Progress()),
        "replaced": lambda: stage.instruct(String(data=" ")),
        "clock_jump": lambda: setattr(stage, "time", 50 * SECOND),
        "budget": spend_the_budget,
        "decision_failed: MemoryError": run_out_of_memory,
        "camera_silent": lambda: stage.edit.update(image=lambda image: None),
    }
    for reason, cause in causes.items():
        stage.open()
        mission = stage.status.mission
        cause()
        stage.until(lambda: stage.status.ended)
        last = [status for status in stage.statuses if status.mission == mission][-1]
        assert last.state == "aborted" and last.reason.startswith(reason)
        stage.progress = replace(stage.progress, mission=stage.status.mission)
    assert set(stage.stops) == {False}
