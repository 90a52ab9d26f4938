"""`xfly fly --interactive`: typed instructions, flown one after another."""

import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable

from rclpy.node import Node

from xfly_core.ros.nodes import wall_timer
from xfly_policy.language.stopping import means_stop
from xfly_policy.ros.client import MissionClient, RequestedMission

WELCOME = 'Type instructions, one a line. Each waits its turn, but "stop" acts at once. Ctrl-D ends.'
POLL_PERIOD = 0.02  # seconds
HARMLESS = (
    "",
    "not_understood",
    "unsupported",
)  # ends after which the vehicle is where the next line expects


class Conversation:
    """Runs while the node is spun."""

    def __init__(
        self,
        node: Node,
        say: Callable[[str], None],
        ready: Callable[[], bool] = lambda: True,
        lines: Iterable[str] = sys.stdin,
    ) -> None:
        """The next instruction also waits until `ready`, as for the vehicle to settle."""
        self._client, self._say, self._ready = MissionClient(node), say, ready
        self._typed: queue.SimpleQueue[str | None] = queue.SimpleQueue()  # None is the end
        self._waiting: deque[str] = deque()
        self._mission: RequestedMission | None = None
        self._closed = False
        threading.Thread(target=self._read, args=(lines,), daemon=True).start()
        wall_timer(node, POLL_PERIOD, self._poll)
        say(WELCOME)

    @property
    def over(self) -> bool:
        """The input has ended, and so has its last mission."""
        return self._closed and not self._waiting and self._mission is None

    def _read(self, lines: Iterable[str]) -> None:
        try:
            for line in filter(str.strip, lines):
                self._typed.put(line.strip())
        finally:
            self._typed.put(None)

    def _poll(self) -> None:
        if self._mission and self._mission.status.ended:
            if self._mission.status.reason.name not in HARMLESS and not means_stop(
                self._mission.status.instruction
            ):
                self._drop_waiting()
            self._mission = None
        while not self._typed.empty():
            line = self._typed.get()
            if line is None:
                self._closed = True
            elif means_stop(line):
                self._drop_waiting()
                self._mission = self._client.send(line)
            else:
                self._waiting.append(line)
        if self._waiting and self._mission is None and self._ready():
            self._mission = self._client.send(self._waiting.popleft())

    def _drop_waiting(self) -> None:
        while self._waiting:
            self._say(f"Not flown: {self._waiting.popleft()}")
