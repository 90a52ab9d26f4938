"""Gaps in the setpoint stream on a loaded machine: `python benchmarks/setpoints.py`.

The policy, the follower and the bridge fly the default task on the wall clock, again and again, beside
processes that keep every core busy. A gap is timed where an autopilot would see it: in a subscriber.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack

import numpy as np
from std_msgs.msg import String

from xfly_core.processes import started
from xfly_core.ros import messages, topics
from xfly_policy.graph import Graph
from xfly_policy.ros.monitor import Monitor, watching
from xfly_sim_bridge.embedded.splits import default_task

REST = 3.0  # seconds between missions


def time_gaps(monitor: Monitor, seconds: float) -> dict[str, list[float]]:
    """Milliseconds before each setpoint, by the state of the mission."""
    task, gaps, last = default_task(), defaultdict(list), 0.0
    instructions, resets = topics.INSTRUCTION.publisher(monitor.node), topics.RESET.publisher(monitor.node)

    def on_setpoint(_: bytes) -> None:
        nonlocal last
        before, last = last, time.monotonic()
        if before:
            gaps[monitor.status.state].append((last - before) * 1e3)

    def spin_for(duration: float) -> None:
        until = time.monotonic() + duration
        while time.monotonic() < until:
            monitor.spin()

    topics.SETPOINT.subscribe(monitor.node, on_setpoint, raw=True)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        monitor.spin()
        if monitor.status.ended:
            spin_for(REST)
            resets.publish(messages.pose_message(task.start, 0, ""))
            spin_for(0.5)
            instructions.publish(String(data=task.instruction))
            spin_for(0.5)
    return gaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=45)
    parser.add_argument("--busy", type=int, default=2 * (os.cpu_count() or 1), help="processes that spin")
    options = parser.parse_args()

    graph = Graph(use_sim_time="false", namespace=f"setpoints_{os.getpid()}")
    with watching(graph) as monitor, ExitStack() as stack:
        nodes = [stack.enter_context(started(node)) for node in graph.nodes()]
        while monitor.status.state != "flying":
            if any(node.poll() is not None for node in nodes):
                sys.exit("a node has ended")
            monitor.spin()
        for _ in range(options.busy):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill
            )
        gaps = time_gaps(monitor, options.seconds)

    print(f"{options.seconds:g} s beside {options.busy} busy processes on {os.cpu_count()} cores")
    for state, times in {**gaps, "all": np.concatenate(list(gaps.values()))}.items():
        median, high, longest = np.percentile(times, [50, 99, 100])
        print(f"{state:8} {len(times):5} gaps: median {median:.1f}, 99% {high:.1f}, longest {longest:.1f} ms")


if __name__ == "__main__":
    main()
