"""The time from publishing "stop" until the setpoint rests and the status says so, while the policy is busy.

python benchmarks/stopping.py                      # on the wall clock, deciding after every control
python benchmarks/stopping.py --checkpoint open
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
from std_msgs.msg import String

from xfly_core.geometry import distance
from xfly_core.message_values import read_pose
from xfly_core.processes import started
from xfly_core.ros import messages, topics
from xfly_policy.graph import Graph
from xfly_policy.ros.monitor import Monitor, watching
from xfly_sim_bridge.embedded.splits import default_task


def time_stops(monitor: Monitor, until: Callable[[Callable[[], object]], None], count: int) -> np.ndarray:
    """(count, 2) seconds until the last setpoint that moved, and until the status."""
    task, node, random = default_task(), monitor.node, np.random.default_rng(0)
    words, requests, resets = (t.publisher(node) for t in (topics.INSTRUCTION, topics.REQUEST, topics.RESET))
    setpoints: list[tuple[float, np.ndarray]] = []
    topics.SETPOINT.subscribe(node, lambda message: setpoints.append((time.monotonic(), read_pose(message))))

    def wait(seconds: float) -> None:
        end = time.monotonic() + seconds
        until(lambda: time.monotonic() > end)

    def one_stop(mission: str) -> tuple[float, float]:
        resets.publish(messages.pose_message(task.start, 0, ""))
        wait(0.5)
        requests.publish(messages.request_message(mission, task.instruction))
        until(lambda: monitor.status.mission == mission and distance(monitor.pose, task.start) > 3)
        wait(random.uniform(0, 1))
        said = time.monotonic()
        words.publish(String(data="stop"))
        until(lambda: monitor.status.reason.name == "cancelled")
        told = time.monotonic()
        wait(1)
        moving = [when for when, pose in setpoints if distance(pose, setpoints[-1][1]) > 0]
        return max(moving[-1] - said, 0), told - said

    until(lambda: monitor.status.reason.name == "idle" and setpoints and words.get_subscription_count() == 2)
    return np.array([one_stop(f"mission {number}") for number in range(count)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", default="")
    parser.add_argument("--count", type=int, default=20)
    options = parser.parse_args()

    namespace = f"stopping_{os.getpid()}"
    graph = Graph(checkpoint=options.checkpoint, k=1, use_sim_time="false", namespace=namespace)
    *nodes, bridge = graph.nodes()
    nodes.append(replace(bridge, parameters={**bridge.parameters, "announce_task": False}))
    with watching(graph) as monitor, ExitStack() as stack:
        processes = [stack.enter_context(started(node)) for node in nodes]

        def until(condition: Callable[[], object]) -> None:
            while not condition():
                if any(process.poll() is not None for process in processes):
                    sys.exit("a node has ended")
                monitor.spin()

        seconds = time_stops(monitor, until, options.count)
    for name, times in zip(("setpoint at rest", "status"), seconds.T * 1e3, strict=True):
        print(
            f"{name}: median {np.median(times):.0f} ms, longest {times.max():.0f} ms, of {len(times)} stops"
        )


if __name__ == "__main__":
    main()
