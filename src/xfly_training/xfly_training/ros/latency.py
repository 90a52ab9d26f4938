"""The policy node's time to get ready, its memory, and its time to a chunk from an instruction or an image.

This process plays the camera, the pose and a follower that finishes each chunk at once.
"""

import os
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import require
from xfly_core.geometry import CHUNK
from xfly_core.missions import Progress
from xfly_core.options import World
from xfly_core.processes import started
from xfly_core.ros import messages, topics
from xfly_core.ros.nodes import now
from xfly_policy.graph import Graph, fast_dds_profile
from xfly_policy.language.planner import plan
from xfly_policy.language.plans import Visit
from xfly_policy.mission.control import IDLE
from xfly_policy.mission.settings import SHIPPED
from xfly_policy.ros.monitor import Monitor, watching
from xfly_sim_bridge.simulator import Views
from xfly_sim_bridge.worlds import open_world

SIZE = (640, 480)
CAMERA = Camera(4 / 3, 106)
PERIOD = 0.1  # seconds between images
FRESH = 1.1  # seconds after which the node has forgotten an image
DECISIONS = 4  # in each mission, after the first
NEAR_END = -6  # the pose of a route from which its last landmark is straight ahead


def _missions(count: int) -> list[tuple[str, np.ndarray]]:
    """Instructions, each with a frame that shows its landmark, so that a learned decision is due at once."""
    world, missions = open_world(World()), []
    city = world.simulator()
    for task in world.tasks("val", count, 0):
        visits = [step for step in plan(task.instruction).steps if isinstance(step, Visit)]
        pose = task.poses[NEAR_END:][:1]
        frames = city.render(Views.through([CAMERA], [task.scene], pose, np.zeros(1, int), SIZE))
        missions += [(f"Fly to the {visit.landmark}.", frames.rgb[0]) for visit in visits[-1:]]
    return missions


class _Vehicle:
    def __init__(self, monitor: Monitor, spin: Callable[[], None]) -> None:
        self._monitor, self._node, self._spin = monitor, monitor.node, spin
        sources = topics.IMAGE, topics.CAMERA_INFO, topics.POSE, topics.PROGRESS, topics.REQUEST
        publishers = [topic.publisher(self._node) for topic in sources]
        self._image, self._info, self._pose, self._progress, self._request = publishers
        while not all(publisher.get_subscription_count() for publisher in publishers):
            spin()
        self._node.create_timer(0.01, lambda: None)
        self._pixels = np.empty(0)
        self._next_image = 0.0
        self._published: dict[int, float] = {}  # when each image was, by its stamp
        self._reported = Progress()

    def fly(self, instruction: str, pixels: np.ndarray) -> tuple[float, list[float]]:
        """Seconds from the instruction to the first chunk, and from each later image to its chunk."""
        monitor, mission = self._monitor, uuid.uuid4().hex
        self._pixels, settled = pixels, time.perf_counter() + FRESH
        self._run(until=lambda: time.perf_counter() > settled)

        def await_chunk(number: int) -> None:
            def answered() -> bool:
                return monitor.status.mission == mission and (
                    monitor.decisions >= number or monitor.status.ended
                )

            self._run(until=answered)

        asked = time.perf_counter()
        self._request.publish(messages.request_message(mission, instruction))
        self._run(until=lambda: monitor.status.mission == mission and monitor.status.state != "waiting")
        self._sense()  # only an image from now on is decided on, and the camera's period is not the node's
        await_chunk(1)
        require(monitor.decisions, f"the policy does not fly: {monitor.status.reason}")
        first, later = time.perf_counter() - asked, []
        for number in range(2, DECISIONS + 2):
            self._report(Progress(mission, monitor.chunks[-1].stamp, CHUNK))
            await_chunk(number)
            if monitor.decisions < number:
                break
            later.append(time.perf_counter() - self._published[monitor.chunks[-1].stamp])
        return first, later

    def _run(self, until: Callable[[], bool]) -> None:
        while not until():
            if self._monitor.status.mission != self._reported.mission:
                self._report(Progress(self._monitor.status.mission))
            if time.perf_counter() >= self._next_image:
                self._sense()
            self._spin()

    def _report(self, progress: Progress) -> None:
        self._reported = progress
        self._progress.publish(messages.progress_message(progress, now(self._node)))

    def _sense(self) -> None:
        self._report(self._reported)
        stamp = now(self._node)
        self._pose.publish(messages.pose_message(np.array([0, 0, 30, 0]), stamp, "map"))
        self._info.publish(messages.camera_info_message(CAMERA, SIZE, stamp, "camera"))
        self._pixels[-32:] += 1  # so that no frame comes twice
        message = messages.image_message(self._pixels, stamp, "camera")
        self._published[stamp] = time.perf_counter()
        self._image.publish(message)
        self._next_image = self._published[stamp] + PERIOD


def time_node(checkpoint: Path | None, device: str, missions: int = 12) -> dict[str, float]:
    """In a namespace of its own, so that no vehicle on this machine hears the made-up mission."""
    camera_only = fast_dds_profile()
    os.environ.update(camera_only, ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    graph = Graph(
        sim="none", checkpoint=str(checkpoint or SHIPPED), device=device, namespace=f"bench_{os.getpid()}"
    )
    flown = _missions(missions)
    with TemporaryFile() as log, watching(graph) as monitor, ExitStack() as stack:
        for name in camera_only:  # its 32 MB of shared memory would count as the node's
            del os.environ[name]
        policy = stack.enter_context(started(graph.nodes()[0], log))

        def spin() -> None:
            require(policy.poll() is None, f"the policy node ended with status {policy.returncode}")
            monitor.spin()

        began = time.perf_counter()
        while monitor.status.reason != IDLE:
            spin()
        ready = time.perf_counter() - began
        vehicle = _Vehicle(monitor, spin)
        firsts, laters = zip(*(vehicle.fly(*mission) for mission in flown), strict=True)
        memory = dict(line.split(":") for line in Path(f"/proc/{policy.pid}/status").read_text().splitlines())
    peak = int(memory["VmHWM"].split()[0]) * 1024 / 1e6
    median, p95 = np.percentile(1e3 * np.concatenate(laters), [50, 95]).tolist()
    first = 1e3 * float(np.median(firsts))
    return {"ready_seconds": ready, "peak_mb": peak, "first_ms": first, "median_ms": median, "p95_ms": p95}
