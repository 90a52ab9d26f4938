"""The policy node's time to get ready, its memory, and the time from a 640x480 image to its chunk.

This process plays the camera, the pose and a follower that finishes each chunk at once.
"""

import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.missions import Progress
from xfly_core.processes import started
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now
from xfly_policy.graph import Graph, fast_dds_profile
from xfly_policy.mission.settings import SHIPPED
from xfly_policy.ros.monitor import Monitor, watching

SIZE = (640, 480)
PERIOD = 0.1  # seconds between images
INSTRUCTION = "Fly to the tall red building with vertical stripes."  # one step, so each decision is learned


def _latencies(monitor: Monitor, spin: Callable[[], None], decisions: int) -> np.ndarray:
    """Seconds from publishing an image to receiving the chunk that was decided on it."""
    node, random = monitor.node, np.random.default_rng(0)
    sources = topics.IMAGE, topics.CAMERA_INFO, topics.POSE, topics.PROGRESS, topics.REQUEST
    image, info, pose, progress, request = publishers = [topic.publisher(node) for topic in sources]
    while not all(publisher.get_subscription_count() for publisher in publishers):
        spin()

    published: dict[int, float] = {}
    latencies: list[float] = []

    def spin_until(deadline: float) -> None:
        while time.perf_counter() < deadline:
            spin()
            if monitor.chunks and (sent := published.pop(monitor.chunks[-1].stamp, None)):
                latencies.append(time.perf_counter() - sent)

    node.create_timer(0.01, lambda: None)
    mission = uuid.uuid4().hex
    while len(latencies) < decisions:
        if monitor.status.mission != mission:
            request.publish(messages.request_message(mission, INSTRUCTION))
        elif monitor.status.ended:
            require(monitor.decisions, f"the policy does not fly: {monitor.status.reason}")
            mission = uuid.uuid4().hex
        chunk = monitor.chunks[-1].stamp if monitor.decisions else 0
        progress.publish(messages.progress_message(Progress(monitor.status.mission, chunk, 8), now(node)))
        pixels = random.integers(0, 256, (SIZE[1], SIZE[0], 3), np.uint8)
        spin_until(time.perf_counter() + 0.01)
        stamp = now(node)
        pose.publish(messages.pose_message(np.array([0, 0, 30, 0]), stamp, "map"))
        info.publish(messages.camera_info_message(Camera(4 / 3, 106), SIZE, stamp, "camera"))
        message = messages.image_message(pixels, stamp, "camera")
        published[stamp] = began = time.perf_counter()
        image.publish(message)
        spin_until(began + PERIOD)
    return np.array(latencies)


def time_node(checkpoint: Path | None, device: str, decisions: int = 200) -> dict[str, float]:
    """In a namespace of its own, so that no vehicle on this machine hears the made-up mission."""
    os.environ.update(fast_dds_profile(), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    graph = Graph(
        sim="none", checkpoint=str(checkpoint or SHIPPED), device=device, namespace=f"bench_{os.getpid()}"
    )
    with TemporaryFile() as log, watching(graph) as monitor, started(graph.nodes()[0], log) as policy:

        def spin() -> None:
            require(policy.poll() is None, f"the policy node ended with status {policy.returncode}")
            monitor.spin()

        began = time.perf_counter()
        while not monitor.status.reason:
            spin()
        ready = time.perf_counter() - began
        median, p95 = np.percentile(_latencies(monitor, spin, decisions) * 1e3, [50, 95]).tolist()
        memory = dict(line.split(":") for line in Path(f"/proc/{policy.pid}/status").read_text().splitlines())
    peak = int(memory["VmHWM"].split()[0]) * 1024 / 1e6
    return {"ready_seconds": ready, "peak_mb": peak, "median_ms": median, "p95_ms": p95}
