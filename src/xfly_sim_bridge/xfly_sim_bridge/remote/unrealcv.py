"""Unreal scenes through the `unrealcv` client, with OpenFly's frame and cameras."""

import math
import select
import socket
import time
from contextlib import ExitStack, suppress

import cv2
import numpy as np

from xfly_sim_bridge.remote.connection import BadFrame, CameraRequest, import_client
from xfly_sim_bridge.remote.endpoints import Endpoint

OPENFLY_FILM = 1920, 1080
VISIBLE_MOVE = 50, 50, 50, 2, 2, 2  # centimetres and degrees after which a picture must differ
UNIX_SOCKET = (
    "/tmp/unrealcv_{port}.socket"  # on Linux, all that the server hears once its TCP client has left
)
LOOK_AGAIN = 0.1  # seconds
_NO_GREETING = (
    "it sent no greeting. UnrealCV serves one client at a time, and on Linux only one over TCP: "
    "restart the scene, or see docs/simulators.md"
)


class UnrealCvConnection:
    DEFAULT_ENDPOINT = "127.0.0.1:9000"

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        unrealcv = import_client("unrealcv")
        self._framing = unrealcv.SocketMessage
        self._client = unrealcv.Client((endpoint.host, endpoint.port))
        # The client's own `connect` and batched `request` can wait for ever, so it is given a socket with
        # a time limit, and is read from this thread.
        self._client.sock = _open_socket(endpoint, timeout)
        try:
            if not (self._framing.ReceivePayload(self._client.sock) or b"").startswith(b"connected"):
                raise ConnectionError(_NO_GREETING)
        except Exception:
            self.close()
            raise
        self._film = 0, 0
        self._pose = self._last_pose = np.zeros(6)
        self._last_png = b""

    def aim(self, view: CameraRequest) -> None:
        # Views as wide as OpenFly's are drawn as large as its recorded frames, and so look the same.
        width, aspect = view.size[0], view.camera.aspect
        film = OPENFLY_FILM if math.isclose(aspect, 16 / 9, rel_tol=0.01) else (width, round(width / aspect))
        if film != self._film:
            if len(str(self._request("vget /cameras")[0]).split()) < 2:
                self._request("vset /cameras/spawn")
            self._request(f"vset /camera/1/size {film[0]} {film[1]}")
            self._film = film
        self._pose = np.array([*view.position * (100, -100, 100), view.camera.pitch, -view.yaw, view.roll])
        numbers = [f"{number:.12f}" for number in self._pose]  # the server reads no exponents
        # Camera 0 is the player, around whom the world is loaded. A batch takes one game tick.
        self._request(
            *(f"vset /camera/{camera}/location {' '.join(numbers[:3])}" for camera in (0, 1)),
            *(f"vset /camera/{camera}/rotation {' '.join(numbers[3:])}" for camera in (0, 1)),
            f"vset /camera/1/fov {view.camera.fov:.6f}",
        )

    def look(self, view: CameraRequest) -> np.ndarray:
        (png,) = self._request("vget /camera/1/lit png")
        if not isinstance(png, bytes):
            raise BadFrame("its pictures are empty")
        bgr = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)
        if bgr is None or bgr.shape[1::-1] != self._film:
            raise BadFrame(f"its pictures are no PNGs of {self._film[0]}x{self._film[1]}")
        # A reply carries no pose. It is stale if the camera has moved and the picture, unless blank, has not.
        move = abs(self._pose - self._last_pose)
        if move.any() and png == self._last_png and (bgr != bgr[0, 0]).any():
            if (move <= VISIBLE_MOVE).all():
                self._last_pose = self._pose  # so small a move may not show: ask only once more
            raise BadFrame("its picture stays the same when the camera moves")
        self._last_pose, self._last_png = self._pose, png
        return cv2.resize(bgr, view.size, interpolation=cv2.INTER_AREA)[..., ::-1]

    def close(self) -> None:
        self._client.disconnect()

    def _request(self, *commands: str) -> list[str | bytes]:
        """Send all the commands, then read their replies: text, or the bytes of a picture."""
        client, replies = self._client, []
        for number, command in enumerate(commands, client.recv_message_id):
            if not client.send(f"{number}:{command}".encode()):
                raise ConnectionError("it hung up")
        for _ in commands:
            if (message := self._framing.ReceivePayload(client.sock)) is None:
                raise ConnectionError("it hung up or timed out")
            replies.append(client.raw_message_handler(message))
            client.recv_message_id += 1
        for command, reply in zip(commands, replies, strict=True):
            if isinstance(reply, str) and reply.startswith("error"):
                self._film = 0, 0  # the camera may be gone, so the next aim sets it up again
                raise BadFrame(f"it answered `{command}` with `{reply}`")
        return replies


def _open_socket(endpoint: Endpoint, timeout: float) -> socket.socket:
    """The socket on which the server speaks. After it has moved, TCP still connects but is silent."""
    deadline = time.monotonic() + timeout
    if moved := _unix_socket(endpoint, timeout):
        return moved
    with ExitStack() as unused:
        tcp = unused.enter_context(socket.create_connection((endpoint.host, endpoint.port), timeout))
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while not select.select([tcp], [], [], LOOK_AGAIN)[0]:
            if moved := _unix_socket(endpoint, timeout):  # it had not yet noticed that its last client left
                return moved
            if time.monotonic() > deadline:
                raise ConnectionError(_NO_GREETING)
        unused.pop_all()
        return tcp


def _unix_socket(endpoint: Endpoint, timeout: float) -> socket.socket | None:
    if endpoint.is_local:
        with ExitStack() as unused, suppress(OSError):  # an ended scene leaves its file behind
            unix = unused.enter_context(socket.socket(socket.AF_UNIX))
            unix.settimeout(timeout)
            unix.connect(UNIX_SOCKET.format(port=endpoint.port))
            unused.pop_all()
            return unix
    return None
