"""Starting and ending a node's process."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import TypeVar

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from xfly_core.errors import InputError
from xfly_core.processes import PARENT_VARIABLE
from xfly_core.ros import separation

GRACE = 3.0  # seconds that an orphan has to end by itself

Kind = TypeVar("Kind", bound=Node)


def now(node: Node) -> int:
    """The graph's time in nanoseconds: zero under `use_sim_time` until `/clock` is heard."""
    return node.get_clock().now().nanoseconds


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """A timer that also runs while simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def run(create: Callable[[], Kind], recover: Callable[[Kind, Exception], None] | None = None) -> int:
    """Spin a node until SIGINT, SIGTERM or its launcher's death; return the process's exit status.

    `destroy_node` is called while the node can still publish, so an override can say its last word.
    A callback ends the process by raising `SystemExit`, or `InputError` for one line and status 2.
    With `recover`, a callback's error goes there, and the node runs on.
    """
    # Nodes share cores, where torch's and numba's idle threads would spin and slow everything fivefold.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if PARENT_VARIABLE in os.environ:
        threading.Thread(target=_end_with, args=(int(os.environ[PARENT_VARIABLE]),), daemon=True).start()
    node, signals = None, []
    try:
        _initialise()
        _on_signal(lambda *_: sys.exit(0))  # loading may take long, and nothing is moving yet
        with separation.scouted():
            node = create()
        separation.mark(node)
        _on_signal(lambda number, _: signals.append(number))
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        wall_timer(node, 0.2, lambda: None)  # lets Python see a signal; a timeout would cost in each spin
        checked = 0.0
        while not signals:
            if time.monotonic() - checked > separation.PERIOD:
                checked = time.monotonic()
                separation.check(node)
            try:
                executor.spin_once()
            except Exception as error:
                if recover is None:
                    raise
                recover(node, error)
    except (InputError, OSError) as error:
        print(" ".join(str(error).splitlines()), file=sys.stderr)
        return 2
    finally:
        _on_signal(signal.SIG_IGN)
        if node is not None:  # `shutdown` would also call the `destroy_node` of one that is half built
            node.destroy_node()
            rclpy.shutdown()
    return 0


def _initialise() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # a parameter file or a remapping that ROS cannot read
        raise InputError(str(error).partition(", at /")[0]) from None


def _on_signal(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE)
    os._exit(1)
