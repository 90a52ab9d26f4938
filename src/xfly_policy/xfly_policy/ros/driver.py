"""Runs missions on the graph for a decider: the policy, or the expert. `MissionControl` has the rules."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool, Float32

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.message_values import read_progress, stamp_of
from xfly_core.missions import Chunk, Status
from xfly_core.processes import launch_time
from xfly_core.reasons import Reason
from xfly_core.ros import messages, topics
from xfly_core.ros.inputs import ImageSubscription
from xfly_core.ros.nodes import now, wall_timer
from xfly_core.ros.parameters import declare
from xfly_core.video_streams import VideoStream
from xfly_policy.mission.control import MissionControl
from xfly_policy.mission.decider import MissionDecider
from xfly_policy.mission.senses import MissionSenses
from xfly_policy.mission.settings import DriverSettings
from xfly_policy.ros.display import Display
from xfly_policy.ros.inputs import PoseInput, pose_topic, subscribe_to_instructions, subscribe_to_optics

HEARTBEAT_PERIOD = 0.05  # seconds

# What is wrong with a lens and a pitch, if anything. It is reported, and holds nothing.
Caution = Callable[[Camera | None, float], str]


class MissionDriver:
    """Declares `DriverSettings` on the node. It takes instructions while it is `listening`."""

    def __init__(self, node: Node, source: str) -> None:
        self.settings = settings = declare(node, DriverSettings)
        self.listening = False
        self._node = node
        self._worker = ThreadPoolExecutor(1, "decider")
        self._work_done = node.create_guard_condition(self._beat)
        self._caution: Caution | None = None
        self._warning = ""
        self._stop_sent: bool | None = None
        self._submitted = (0, 0.0)  # the decider's last work, on the graph's clock and in real seconds
        self._measures: dict[str, object] = {}

        self._image_topic = topics.COMPRESSED_IMAGE if settings.use_compressed else topics.IMAGE
        self._pose_topic = pose_topic(settings.use_odometry)
        sensors = self._pose_topic, self._image_topic, topics.DEPTH
        names = [node.resolve_topic_name(topic.name) for topic in sensors]
        self.senses = MissionSenses(settings, *names)
        self.control = MissionControl(settings, source, self.senses, self)

        self._status = topics.STATUS.publisher(node)
        self._chunk = topics.CHUNK.publisher(node)
        self._stop = topics.STOP.publisher(node)
        self._stop_probability = topics.STOP_PROBABILITY.publisher(node)
        self._heartbeat = topics.HEARTBEAT.publisher(node)
        self._diagnostics = topics.DIAGNOSTICS.publisher(node)
        self._display = Display(node, self.senses)
        self._video = VideoStream()
        self._images: ImageSubscription | None = None
        subscribe_to_instructions(node, self._on_instruction)
        self.control.follower.topic = topics.PROGRESS.subscribe(node, self._on_progress).topic_name
        wall_timer(node, 1.0, self._report)
        if settings.instruction:
            self.control.start(settings.instruction, launch_time())
            self._update()

    def activate(self, decider: MissionDecider, caution: Caution | None = None) -> None:
        self.listening, self._caution = True, caution
        if self._images is None:
            self._watch_vehicle()
        self.control.activate(decider)
        self._update()

    def deactivate(self, reason: Reason) -> None:
        self.listening, self._caution = False, None
        self.control.deactivate(reason)

    def submit(self, work: Callable[[], object]) -> Future:
        self._submitted = now(self._node), time.perf_counter()
        job = self._worker.submit(work)
        job.add_done_callback(lambda _: self._work_done.trigger())
        return job

    def send_status(self, status: Status) -> None:
        # Never before the follower's own time, or it would take the mission for one from before its start.
        stamp = max(now(self._node), self.control.follower.stamp)
        stopped = status.state == "stopped"
        if self.control.mission and stopped != self._stop_sent:
            self._stop_sent = stopped
            self._stop.publish(Bool(data=stopped))
        self._status.publish(messages.status_message(status, stamp))
        line = ": ".join(filter(None, [status.state, status.reason or status.step]))
        if status.state in ("holding", "aborted"):
            self._node.get_logger().warning(line)
        else:
            self._node.get_logger().info(line)
        self._publish_diagnostics()

    def send_chunk(self, chunk: Chunk, stop_probability: float) -> None:
        self._chunk.publish(messages.chunk_message(chunk))
        self._stop_probability.publish(Float32(data=stop_probability))
        self._measures = {
            "decision_ms": round((time.perf_counter() - self._submitted[1]) * 1e3, 1),
            "image_to_chunk_ms": round((now(self._node) - chunk.stamp) / 1e6, 1),
        }
        self._publish_diagnostics()

    def _watch_vehicle(self) -> None:
        """Not before there is a decider, whose loading would share the interpreter with every frame."""
        node, senses = self._node, self.senses
        self._images = ImageSubscription(node, self._image_topic, self._on_image)
        ImageSubscription(node, topics.DEPTH, senses.add_depth)
        PoseInput(node, self._pose_topic, senses.pose_watchdog, senses.optics, self._on_pose)
        subscribe_to_optics(node, senses.optics)
        node.create_timer(HEARTBEAT_PERIOD, self._beat)

    def _on_instruction(self, text: str, asked: int, mission: str) -> None:
        if not self.listening:
            self._node.get_logger().warning("not active, so an instruction was ignored")
        elif mission:
            self.control.start(text, asked, mission)
        elif not self.control.instruct(text, asked):
            self._node.get_logger().info("a repeated instruction was ignored", throttle_duration_sec=10)
        self._update()

    def _on_progress(self, message: Any) -> None:
        try:
            self.control.add_progress(read_progress(message), stamp_of(message))
        except InputError:
            return  # as good as silence, which is reported
        self._update()

    def _on_pose(self, stamp: int, frame: str, state: np.ndarray, time: int) -> None:
        awaited = self.senses.awaits_pose
        self.senses.add_pose(stamp, frame, state, time)
        if awaited:
            self._update()

    def _on_image(self, message: Any) -> None:
        try:
            for image in self._video.add(message):
                self.senses.add_image(image, now(self._node))
        except InputError as error:
            self.senses.camera_watchdog.complain("invalid", str(error))
        self._update()

    def _update(self) -> None:
        time, control = now(self._node), self.control
        if self._images:
            self.senses.camera_watchdog.silence = self._images.silence()
        control.update(time)
        if control.decider:
            self._display.show(control.mission if control.running else None, time)

    def _beat(self) -> None:
        self._update()
        if self.control.decider:
            # A simulator's time waits for this stamp, so a slow machine flies the same flight.
            stamp = self._submitted[0] if self.control.busy else now(self._node)
            self._heartbeat.publish(messages.header(stamp))

    def _report(self) -> None:
        self._update()  # no other timer runs before `/clock` is heard
        if self._caution and self.senses.lens_settled(now(self._node)):
            warning = self._caution(self.senses.camera, self.senses.optics.pitch)
            if warning and warning != self._warning:
                self._node.get_logger().warning(warning)
            self._warning = warning
        self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        status, mission = self.control.status, self.control.mission
        level = max(messages.status_level(status), messages.WARN if self._warning else messages.OK)
        summary = "; ".join(filter(None, [status.reason or status.state, self._warning]))
        counts = {"decisions": mission.decisions, "controls": mission.controls} if mission else {}
        active = self.control.decider is not None
        values = {**asdict(status), "active": active, "camera": self._warning, **counts, **self._measures}
        name = self._node.get_fully_qualified_name()
        self._diagnostics.publish(messages.diagnostics_message(name, level, summary, values, now(self._node)))
