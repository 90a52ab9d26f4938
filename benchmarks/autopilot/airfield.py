"""A running graph, missions on it, and what was measured of each."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from ground_station import GroundStation
from std_srvs.srv import SetBool, Trigger

from xfly_core.errors import require
from xfly_core.geometry import SUCCESS_RADIUS, distance
from xfly_core.missions import SECOND, Chunk
from xfly_core.processes import started
from xfly_core.ros import messages, topics
from xfly_core.tasks import Task
from xfly_policy.follower.chunk_path import coast_end
from xfly_policy.follower.settings import FollowerSettings
from xfly_policy.graph import Graph
from xfly_policy.ros.monitor import Monitor, watching

HEIGHT, LOWEST = 45.0, 35.0  # metres; missions descend by less than 30
NODE_OPTIONS = {
    "policy": {"threads": 1},
    "camera": {"announce_task": False, "view_file": ""},
    "bridge": {"announce_task": False, "view_file": "", "patience": 60.0},
}


@dataclass(frozen=True)
class Outcome:
    task: str
    ending: str  # stop, collision, or the reason for the abort
    success: bool
    seconds: float  # from the first decision to the end
    holds: list[str]
    path_error: float  # the greatest, in metres
    top_speed: float  # m/s
    top_estimated_speed: float


class Airfield:
    def __init__(
        self, graph: Graph, monitor: Monitor, stack: ExitStack, station: GroundStation | None
    ) -> None:
        self.monitor, self.station = monitor, station
        self.track: dict[int, np.ndarray] = {}  # the present mission's poses, by stamp
        self._top_speeds, self._holds = np.zeros(2), set()  # the true speed, and the estimated
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.processes: dict[str, subprocess.Popen] = {}
        for node in graph.nodes():
            options = {**node.parameters, **NODE_OPTIONS.get(node.name, {})}
            self.processes[node.name] = stack.enter_context(
                started(replace(node, parameters=options), self._log)
            )
        self._reset, self._request = (
            topics.RESET.publisher(monitor.node),
            topics.REQUEST.publisher(monitor.node),
        )
        self._abort = monitor.node.create_client(Trigger, topics.ABORT_SERVICE)
        self.until(lambda: monitor.status.reason.name == "idle" and self._reset.get_subscription_count())
        self.until(lambda: monitor.pose is not None and self._abort.service_is_ready())
        if station and not graph.harmless:
            self._enable(station)

    def _enable(self, station: GroundStation) -> None:
        """Only the ground station has seen that the vehicle is simulated, so it must be the same one."""
        self.wait(1)
        same = distance(self.monitor.pose, station.estimate.pose) < 1
        require(same, "the graph's vehicle is not the one that the ground station sees")
        enable = self.monitor.node.create_client(SetBool, topics.ENABLE_SERVICE)
        self.until(enable.service_is_ready)
        self.until(enable.call_async(SetBool.Request(data=True)).done)

    def spin(self) -> None:
        monitor = self.monitor
        monitor.spin()
        if monitor.status.state == "holding":
            self._holds.add(monitor.status.reason.name)
        if monitor.time in self.track or monitor.pose is None:
            return
        self.track[monitor.time] = monitor.pose
        if self.station:
            self.station.listen()
            self._top_speeds = np.maximum(self._top_speeds, (self.station.true_speed, self.station.speed))

    def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self.spin()
            if any(process.poll() is not None for process in self.processes.values()):
                self._log.seek(0)
                sys.exit(self._log.read().decode())

    def wait(self, seconds: float) -> None:
        end = self.monitor.time + seconds * SECOND
        self.until(lambda: self.monitor.time >= end)

    def abort(self) -> None:
        self._abort.call_async(Trigger.Request())

    def begin(self, task: Task) -> None:
        monitor, mission = self.monitor, f"{task.name}@{self.monitor.time}"
        if self.station:
            if self.station.estimate.pose[2] < LOWEST:
                self.station.take_over()
                self.station.climb_to(HEIGHT)
            self.station.hand_over()
            self.until(lambda: self.station.speed < 0.3)
        self.wait(0.3)
        self._reset.publish(messages.pose_message(task.start, 0, task.scene))
        self.until(lambda: distance(monitor.place, task.start) < 2 and not monitor.collided)
        self.wait(0.5)
        self.track, self._top_speeds, self._holds = {}, np.zeros(2), set()
        self.wait(0.2)
        self._request.publish(messages.request_message(mission, task.instruction))
        self.until(lambda: monitor.status.mission == mission)

    def fly(self, task: Task) -> Outcome:
        monitor = self.monitor
        self.begin(task)
        self.until(lambda: monitor.status.ended or monitor.collided)
        chunks = monitor.chunks if monitor.decisions else []
        seconds = (monitor.time - chunks[0].stamp) / SECOND if chunks else 0.0
        self.until(lambda: monitor.finished or monitor.collided)
        ending = "collision" if monitor.collided else monitor.status.reason or "stop"
        success = ending == "stop" and bool(distance(monitor.place, task.goal) < SUCCESS_RADIUS)
        error = path_error(chunks, self.track)
        outcome = Outcome(
            task.name, str(ending), success, seconds, sorted(self._holds), error, *self._top_speeds.tolist()
        )
        if not monitor.status.ended:
            self.abort()
            self.until(lambda: monitor.status.ended)
        return outcome


@contextmanager
def airfield(graph: Graph, station: GroundStation | None = None) -> Iterator[Airfield]:
    with watching(graph) as monitor, ExitStack() as stack:
        field = Airfield(graph, monitor, stack, station)
        if station:
            stack.callback(setattr, station, "idle", station.idle)
            station.idle = field.spin
        yield field


def path_error(chunks: list[Chunk], track: dict[int, np.ndarray]) -> float:
    """The vehicle's greatest distance from the chunk that it flew and the one before, each with its coast."""
    stamps, poses = np.array(list(track)), np.array(list(track.values()))
    lines = []
    for chunk in chunks:
        planned = np.vstack([poses[np.abs(stamps - chunk.stamp).argmin()], chunk.poses])
        lines.append(np.vstack([planned, coast_end(planned, FollowerSettings())])[:, :3])
    worst = 0.0
    for index, (start, end) in enumerate(pairwise([*(chunk.stamp for chunk in chunks), stamps[-1] + 1])):
        flown = poses[(start <= stamps) & (stamps < end), :3]
        gaps = [distance_to_line(flown, line) for line in lines[max(index - 1, 0) : index + 1]]
        worst = max(worst, np.min(gaps, axis=0).max(initial=0))
    return float(worst)


def distance_to_line(points: np.ndarray, line: np.ndarray) -> np.ndarray:
    """(N,) from (N, 3) points to an (M, 3) polyline."""
    steps, offsets = np.diff(line, axis=0), points[:, None] - line[:-1]
    shares = (offsets * steps).sum(axis=2) / np.maximum((steps**2).sum(axis=1), 1e-9)
    return np.linalg.norm(offsets - shares.clip(0, 1)[..., None] * steps, axis=2).min(axis=1)
