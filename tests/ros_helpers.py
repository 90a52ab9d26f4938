"""A test's own node on the graph, and the processes that it talks to."""

import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import rclpy
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from xfly_core.processes import started

TIMEOUT = 120  # seconds; only a failing test waits this long


class Probe(ExitStack):
    """It spins only inside `until` and `spin`. Leaving it ends every process that it started."""

    def __init__(self, namespace=""):
        super().__init__()
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.callback(self.context.shutdown)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.callback(self.executor.shutdown)
        self.node = self.add_node("probe", namespace)
        self._logs = {}

    def add_node(self, name, namespace="", **options):
        node = Node(name, namespace=namespace, context=self.context, **options)
        self.executor.add_node(node)
        self.callback(node.destroy_node)
        return node

    def start(self, node_process):
        log = self.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        process = self.enter_context(started(node_process, log))
        self._logs[process] = Path(log.name)
        return process

    def log(self, process):
        return self._logs[process].read_text()

    def record(self, topic, convert=lambda message: message, node=None):
        """A list that grows with a topic's messages."""
        received = []
        topic.subscribe(node or self.node, lambda message: received.append(convert(message)))
        return received

    def until(self, condition, timeout=TIMEOUT):
        """Spin until a condition holds, and return its value."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out\n" + "\n".join(map(self.log, self._logs))
            self.executor.spin_once(timeout_sec=0.02)
        return value

    def spin(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end, seconds + TIMEOUT)

    def drain(self):
        """Spin until nothing more has come for a moment."""
        while True:
            try:
                handler, _, _ = self.executor.wait_for_ready_callbacks(timeout_sec=0.002)
            except TimeoutException:
                return
            handler()
            handler.result()  # raises what the callback raised

    def publisher(self, topic, subscribers=1, node=None):
        """A publisher, once it has met its subscribers."""
        publisher = topic.publisher(node or self.node)
        self.until(lambda: publisher.get_subscription_count() >= subscribers)
        return publisher

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()


def children_of(process):
    lists = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for listed in lists for pid in listed.read_text().split()]


def running(pid):
    """Alive, and not a zombie that nobody has collected."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
