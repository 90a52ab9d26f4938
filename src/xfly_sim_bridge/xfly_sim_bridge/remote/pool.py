"""A `Simulator` made of servers. Those of one scene share its views; a thread keeps each one connected."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_sim_bridge.remote.connection import BadFrame, CameraRequest, CameraServer
from xfly_sim_bridge.remote.endpoints import Endpoint, require_shown
from xfly_sim_bridge.simulator import Frames, Views

TIMEOUT = 10.0  # seconds for a reply, and for a scene's last server to come back
ASKS, ASKS_PER_AIM = 8, 4  # for one view on one connection
RECONNECT_PAUSE = 0.2  # seconds
# A server is given views only once it has shown that its camera follows.
TRIAL_VIEWS = [
    CameraRequest(np.array([0.0, 0.0, 150.0]), 0, 0, Camera(pitch=pitch), (64, 64)) for pitch in (-45, 0)
]

Connect = Callable[[Endpoint, float], CameraServer]
log = logging.getLogger(__name__)


@dataclass
class _Job:
    view: CameraRequest
    pixels: np.ndarray  # its place in the batch
    attempts_left: int
    drawn: bool = False

    @property
    def is_over(self) -> bool:
        return self.drawn or not self.attempts_left


@dataclass
class _Server:
    endpoint: Endpoint
    down_since: float = math.inf  # infinite while it works, and during the first attempt to connect
    fault: str = ""
    is_reported: bool = False
    job: _Job | None = None  # the one that it is drawing


@dataclass
class _Scene:
    servers: list[_Server] = field(default_factory=list)
    waiting: deque[_Job] = field(default_factory=deque)


class RemoteSimulator:
    def __init__(self, connect: Connect, endpoints: Sequence[Endpoint], timeout: float = TIMEOUT) -> None:
        self._connect, self._timeout = connect, timeout
        self._changed = threading.Condition()  # guards the scenes, their servers and their jobs
        self._closed = threading.Event()
        self._scenes: dict[str | None, _Scene] = {}
        self._in_contact = False  # some server has given frames
        self._threads = []
        servers = [_Server(endpoint) for endpoint in endpoints]
        for server in servers:
            scene = self._scenes.setdefault(server.endpoint.scene, _Scene())
            scene.servers.append(server)
            self._threads.append(threading.Thread(target=self._serve, args=(scene, server), daemon=True))
            self._threads[-1].start()
        self._await_first_contact(servers)

    def render(self, views: Views) -> Frames:
        rgb = np.zeros((len(views.poses), views.height, views.width, 3), np.uint8)
        scenes = self._scenes_named(views.scenes)
        finite = np.isfinite(np.column_stack([views.poses, views.pitch, views.roll, views.fov])).all(axis=1)
        jobs = {
            item: _Job(_view_of(views, item), rgb[item], attempts_left=len(scenes[item].servers) + 2)
            for item in np.flatnonzero(finite).tolist()
        }
        with self._changed:
            for item, job in jobs.items():
                scenes[item].waiting.append(job)
            self._changed.notify_all()
            for item, job in jobs.items():
                while not job.is_over and not self._is_lost(scenes[item]):
                    self._changed.wait(RECONNECT_PAUSE)
                if not job.is_over:
                    self._give_up(scenes[item])
        return Frames(rgb, np.array([item not in jobs or not jobs[item].drawn for item in range(len(rgb))]))

    def collides(self, scenes: Sequence[str], paths: np.ndarray) -> np.ndarray:
        """OpenFly's benchmark checks no collisions."""
        return np.zeros((len(paths), paths.shape[1] - 1), bool)

    def close(self) -> None:
        self._closed.set()
        with self._changed:
            self._changed.notify_all()
        deadline = time.monotonic() + 1  # a thread on a hung server ends by itself, at its timeout
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _await_first_contact(self, servers: list[_Server]) -> None:
        with self._changed:
            while not self._in_contact:
                if all(server.fault for server in servers):
                    self._closed.set()
                    raise InputError(f"no simulator gives frames. {servers[0].endpoint}: {servers[0].fault}")
                self._changed.wait()

    def _scenes_named(self, names: Sequence[str]) -> list[_Scene]:
        require_shown(names, self._scenes)
        for name in set(names) - self._scenes.keys():
            self._scenes[name] = self._scenes.pop(None)
        return [self._scenes[name] for name in names]

    def _is_lost(self, scene: _Scene) -> bool:
        return all(time.monotonic() - server.down_since > self._timeout for server in scene.servers)

    def _give_up(self, scene: _Scene) -> None:
        while scene.waiting:
            scene.waiting.pop().attempts_left = 0

    def _serve(self, scene: _Scene, server: _Server) -> None:
        while not self._closed.is_set():
            try:
                with closing(self._connect(server.endpoint, self._timeout)) as connection:
                    # Bad pictures cost no connection, since a server may not grant another.
                    while not self._closed.is_set():
                        try:
                            self._draw(scene, server, connection)
                        except BadFrame as error:
                            self._report_down(scene, server, error)
            except Exception as error:  # the clients raise errors of many kinds
                self._report_down(scene, server, error)

    def _draw(self, scene: _Scene, server: _Server, connection: CameraServer) -> None:
        for view in TRIAL_VIEWS:
            _fetch(connection, view)
        self._report_up(server)
        while job := self._next_job(scene):
            server.job = job
            job.pixels[:] = _fetch(connection, job.view)
            with self._changed:
                job.drawn, server.job = True, None
                self._changed.notify_all()

    def _next_job(self, scene: _Scene) -> _Job | None:
        with self._changed:
            self._changed.wait_for(lambda: scene.waiting or self._closed.is_set())
            return None if self._closed.is_set() else scene.waiting.popleft()

    def _report_up(self, server: _Server) -> None:
        with self._changed:
            if server.is_reported:
                log.warning("simulator %s is back", server.endpoint)
            server.down_since, server.is_reported, self._in_contact = math.inf, False, True
            self._changed.notify_all()

    def _report_down(self, scene: _Scene, server: _Server, error: Exception) -> None:
        """Hand the server's view back to its scene, and pause."""
        fault = str(error) or type(error).__name__
        with self._changed:
            job, server.job = server.job, None
            if self._in_contact and not server.is_reported:
                log.warning("simulator %s failed, reconnecting: %s", server.endpoint, fault)
                server.is_reported = True
            server.down_since = min(server.down_since, time.monotonic())
            server.fault = fault
            if job:
                job.attempts_left -= 1
                if job.attempts_left:
                    scene.waiting.appendleft(job)
            self._changed.notify_all()
        self._closed.wait(RECONNECT_PAUSE)


def _view_of(views: Views, item: int) -> CameraRequest:
    aspect = np.broadcast_to(views.aspect, len(views.poses))[item]
    camera = Camera(float(aspect), float(views.fov[item]), float(views.pitch[item]))
    pose = views.poses[item].astype(float)
    return CameraRequest(
        pose[:3], math.degrees(pose[3]), float(views.roll[item]), camera, (views.width, views.height)
    )


def _fetch(connection: CameraServer, view: CameraRequest) -> np.ndarray:
    """The view's picture at its size, asked for again while it comes stale or empty."""
    asks = 0
    while True:
        if asks % ASKS_PER_AIM == 0:
            connection.aim(view)
        try:
            return connection.look(view)
        except BadFrame:
            asks += 1
            if asks == ASKS:
                raise
            time.sleep(0.005 * (asks - 1))
