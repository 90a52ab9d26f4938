"""Watches a flight from outside, for `xfly fly` and the benchmarks. It commands nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from xfly_core.errors import InputError
from xfly_core.geometry import distance
from xfly_core.message_values import read_chunk, read_pose, read_status, stamp_of
from xfly_core.missions import SECOND, Chunk, Status
from xfly_core.processes import NodeProcess
from xfly_core.ros import topics
from xfly_core.ros.nodes import wall_timer
from xfly_policy.graph import Graph
from xfly_policy.ros.inputs import pose_topic

SETTLED = 0.5  # metres from the anchor at which STOP was decided
SETTLING_TIME = 8 * SECOND  # the longest wait for that


class Monitor:
    def __init__(self, node: Node, executor: SingleThreadedExecutor, use_odometry: bool) -> None:
        self.node, self._executor = node, executor
        self.status = Status()
        self.chunks: list[Chunk] = []  # of the latest mission that has any
        self.stop_probability = 0.0
        self.collided = False
        self.caution = ""  # what the policy says of the camera
        self.streamed = False  # the follower has sent setpoints
        self.pose: np.ndarray | None = None
        self._scene_pose: np.ndarray | None = None
        self.time = 0  # the pose's stamp
        self._ended_at = 0

        wall_timer(node, 0.1, lambda: None)  # so that `spin` returns on a silent graph too
        topics.STATUS.subscribe(node, self._on_status)
        topics.STOP_PROBABILITY.subscribe(
            node, lambda message: setattr(self, "stop_probability", message.data)
        )
        topics.CHUNK.subscribe(node, self._on_chunk)
        topics.COLLISION.subscribe(node, lambda message: setattr(self, "collided", message.data))
        topics.SCENE_POSE.subscribe(node, lambda message: setattr(self, "_scene_pose", read_pose(message)))
        topics.DIAGNOSTICS.subscribe(node, self._on_diagnostics)
        self._pose_topic = pose_topic(use_odometry).subscribe(node, self._on_pose).topic_name

    @property
    def place(self) -> np.ndarray | None:
        """The pose in the scene, whose frame is not that of an autopilot in software-in-the-loop."""
        return self.pose if self._scene_pose is None else self._scene_pose

    @property
    def decisions(self) -> int:
        return len(self.chunks) if self.chunks and self.chunks[0].mission == self.status.mission else 0

    @property
    def finished(self) -> bool:
        """The mission has ended, and after STOP the vehicle has come back to where that was decided."""
        if self.status.state != "stopped" or self.pose is None or not self.decisions:
            return self.status.ended and self.status.reason.name != "replaced"  # its successor follows
        waited = self.time - self._ended_at
        there = distance(self.pose, self.chunks[-1].poses[-1]) < SETTLED
        return bool(there and waited > 2 * SECOND) or waited > SETTLING_TIME

    def spin(self) -> None:
        """Take one message, or wait a moment for one."""
        self._executor.spin_once()

    def _on_status(self, message: Any) -> None:
        with suppress(InputError):
            self.status, self._ended_at = read_status(message), stamp_of(message)

    def _on_chunk(self, message: Any) -> None:
        try:
            chunk = read_chunk(message)
        except InputError:
            return  # the follower reports it
        self.chunks = [*(earlier for earlier in self.chunks if earlier.mission == chunk.mission), chunk]

    def _on_pose(self, message: Any) -> None:
        with suppress(InputError):  # the nodes report it
            self.pose, self.time = read_pose(message, self._pose_topic), stamp_of(message)

    def _on_diagnostics(self, message: Any) -> None:
        for status in message.status:
            name = status.name.removeprefix(self.node.get_namespace().rstrip("/"))
            values = {pair.key: pair.value for pair in status.values}
            if name == "/policy":
                self.caution = values.get("camera", "")
            elif name == "/follower":
                self.streamed |= values.get("streaming") == "true"


@contextmanager
def watching(graph: Graph) -> Iterator[Monitor]:
    """A monitor in this process, on a graph's namespace and topics."""
    os.environ.update(graph.discovery)
    context = rclpy.Context()
    arguments = NodeProcess("", remappings=graph.remappings(), namespace=graph.namespace).arguments()
    rclpy.init(args=arguments, context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node("monitor", context=context, start_parameter_services=False, enable_rosout=False)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    use_odometry = graph.use_odometry or graph.parameter_file().sets("follower", "use_odometry")
    try:
        yield Monitor(node, executor, use_odometry)
    finally:
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
