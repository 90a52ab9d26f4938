"""Missions from a Python program, over the standard topics. docs/missions.md has examples."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from xfly_core.errors import InputError
from xfly_core.message_values import read_status
from xfly_core.missions import Status
from xfly_core.reasons import Reason
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import wall_timer

RESEND_PERIOD = 0.2  # seconds; a request may be sent before DDS has matched its reader
PATIENCE = 30.0  # seconds for which there may be no policy on the graph
CANCEL_TIME = 3.0  # seconds that `fly` waits for its cancel to be heard

Listener = Callable[[Status], None]


class RequestedMission:
    """One instruction that a client has sent. Its `status` is only ever its own."""

    def __init__(self, instruction: str, on_status: Listener) -> None:
        self.status = Status(uuid.uuid4().hex, instruction)
        self.heard = False  # the policy has told of it
        self.sent_at = time.monotonic()
        self._on_status = on_status
        self._ended = threading.Event()

    @property
    def completed(self) -> bool:
        """Whether every step was flown."""
        return self.status.state == "stopped"

    def wait(self, timeout: float | None = None) -> bool:
        """Whether it ended in time. Another thread must be spinning the client's node."""
        return self._ended.wait(timeout)

    def update(self, status: Status) -> None:
        if not self.status.ended:
            self.status = status
            self._on_status(status)
            if status.ended:
                self._ended.set()

    def end(self, reason: Reason) -> None:
        self.update(replace(self.status, state="aborted", reason=reason))


class MissionClient:
    """Works on a node in the drone's namespace, which someone spins. `connect` makes and spins one."""

    def __init__(self, node: Node, patience: float = PATIENCE) -> None:
        self._node, self._patience = node, patience
        self._lock = threading.RLock()
        self._missions: list[RequestedMission] = []  # that have not ended, oldest first
        self._requests = topics.REQUEST.publisher(node)
        self._status_topic = topics.STATUS.subscribe(node, self._on_status).topic_name
        wall_timer(node, RESEND_PERIOD, self._check)

    def fly(
        self, instruction: str, on_status: Listener = lambda _: None, timeout: float | None = None
    ) -> RequestedMission:
        """Send an instruction and wait for its end. A timeout, or Ctrl-C, cancels it."""
        mission = self.send(instruction, on_status)
        try:
            mission.wait(timeout)
        finally:
            self.cancel(mission)
            mission.wait(CANCEL_TIME)
        return mission

    def send(self, instruction: str, on_status: Listener = lambda _: None) -> RequestedMission:
        """Begin a mission in place of the running one. `on_status` is called on the spinning thread."""
        mission = RequestedMission(instruction, on_status)
        with self._lock:
            self._missions.append(mission)
            self._request(mission)
        return mission

    def cancel(self, mission: RequestedMission) -> None:
        """Make the vehicle hold, unless that mission has ended."""
        if not mission.status.ended:
            self.send("stop")

    def _request(self, mission: RequestedMission) -> None:
        age = time.monotonic() - mission.sent_at
        self._requests.publish(
            messages.request_message(mission.status.mission, mission.status.instruction, age)
        )

    def _on_status(self, message: Any) -> None:
        with self._lock, suppress(InputError):
            status = read_status(message)
            ids = [mission.status.mission for mission in self._missions]
            place = ids.index(status.mission) if status.mission in ids else -1
            for index, mission in enumerate(list(self._missions)):
                if index == place:
                    mission.heard = True
                    mission.update(status)
                elif index < place and status.reason.name == "cancelled":
                    mission.end(status.reason)
                elif index < place or (mission.heard and status.mission):  # its own end was never told
                    mission.end(Reason("replaced", "a new instruction came"))
                elif mission.heard and status.reason.name in ("loading", "idle"):
                    mission.end(Reason("policy_lost", "the policy has restarted"))
            self._missions = [mission for mission in self._missions if not mission.status.ended]

    def _check(self) -> None:
        with self._lock:
            if self._missions and not self._missions[-1].heard:
                self._request(self._missions[-1])
            if self._missions and not self._node.count_publishers(self._status_topic):
                for mission in list(self._missions):
                    if mission.heard:
                        mission.end(Reason("policy_lost", "the policy has left the graph"))
                    elif time.monotonic() - mission.sent_at > self._patience:
                        mission.end(Reason("policy_silent", f"nothing publishes {self._status_topic}"))
                self._missions = [mission for mission in self._missions if not mission.status.ended]


@contextmanager
def connect(namespace: str = "", patience: float = PATIENCE) -> Iterator[MissionClient]:
    """A client with a node and a thread of its own, beside whatever else the program does with ROS."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = Node(f"client_{uuid.uuid4().hex[:8]}", namespace=namespace, context=context, enable_rosout=False)
    client, closing = MissionClient(node, patience), threading.Event()
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)

    def spin() -> None:
        while not closing.is_set():
            executor.spin_once()

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield client
    finally:
        closing.set()
        thread.join()
        executor.shutdown()
        node.destroy_node()
        context.shutdown()
