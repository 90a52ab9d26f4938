"""Loopback servers that speak AirSim's and UnrealCV's protocols, draw the embedded city and misbehave.

They follow the upstream servers: the same framing, argument lists, fields, axes and error replies. They
share no code with `xfly_sim_bridge.remote`, and no code with the clients.
"""

import contextlib
import re
import socket
import struct
import threading
import time
from collections import deque
from pathlib import Path
from typing import ClassVar

import cv2
import msgpack
import numpy as np
from transforms3d.euler import quat2euler
from transforms3d.quaternions import rotate_vector

from xfly_sim_bridge.embedded.simulator import EmbeddedSimulator
from xfly_sim_bridge.simulator import Views

CITY = "city_grid_1"
LIGHT = 0
drawing = threading.Lock()  # Numba's default thread pool takes one caller at a time


class HangUp(Exception):
    pass


class StandIn:
    """Each picture asked for first takes a fault from `faults`, or else `lasting_fault`:

    `stale` (from the pose before), `empty`, `hang` (no reply, ever), `drop` (the connection closes) or
    `die` (the server ends). None is a good picture.
    """

    def __init__(self, scene=CITY, port=0, delay=0.0):
        self.scene, self.delay = scene, delay  # seconds that a picture takes
        self.faults, self.lasting_fault = deque(), None
        self.calls, self.pictures = [], 0
        self.meeting = None  # a barrier at which the next picture waits
        self._city = EmbeddedSimulator()
        self._sockets = [socket.create_server(("127.0.0.1", port))]
        self.port = self._sockets[0].getsockname()[1]
        self.endpoint = f"127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def draw(self, position, yaw, pitch, roll, fov, size):
        """Metres in the city's frame, and degrees as `Views` has them."""
        pose, lens = np.array([[*position, np.radians(yaw)]]), np.array([[pitch], [roll], [fov]])
        with drawing:
            views = Views([self.scene], pose, *lens, np.array([LIGHT]), *size, size[0] / size[1])
            return self._city.render(views).rgb[0]

    def next_fault(self, peer):
        fault = self.faults.popleft() if self.faults else self.lasting_fault
        meeting, self.meeting = self.meeting, None
        self.pictures += 1
        time.sleep(self.delay)
        if meeting:
            meeting.wait()
        if fault == "die":
            self.close()
        while fault == "hang" and peer.recv(4096):
            pass
        if fault in ("hang", "drop", "die"):
            raise HangUp
        return fault

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                peer = self._next_peer(self._sockets[0])
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve_until_closed, args=(peer,), daemon=True).start()

    def _next_peer(self, listener):
        peer, _ = listener.accept()
        self._sockets.append(peer)
        return peer

    def _serve_until_closed(self, peer):
        with peer, contextlib.suppress(OSError, HangUp):
            self.serve(peer)


class AirSim(StandIn):
    """AirSim 1.8 with OpenFly's settings: `front_custom` hangs 1 m below the body.

    The vehicle's origin is 1 m above the street, so a level camera sees what the embedded one does.
    """

    sim = "airsim"
    VERSION, CHANNELS = 1, "BGR"
    REQUEST_FIELDS = frozenset({"camera_name", "image_type", "pixels_as_float", "compress"})
    ARGUMENTS: ClassVar = {
        "getServerVersion": 0,
        "enableApiControl": 2,
        "moveByVelocityBodyFrame": 7,
        "simSetVehiclePose": 3,
        "simSetCameraFov": 4,
        "simGetImages": 3,
    }

    def __init__(self, *, size=(224, 224), camera="front_custom", mount=(0, 0, 1), **options):
        self.size, self.camera, self.mount, self.fov = size, camera, mount, 90.0
        self.pose = self.shown = np.zeros(3), np.array([1.0, 0, 0, 0])
        super().__init__(**options)

    def serve(self, peer):
        unpacker = msgpack.Unpacker()
        while data := peer.recv(65536):
            unpacker.feed(data)
            for _, number, method, arguments in unpacker:
                self.calls.append((method, arguments))
                try:
                    if self.ARGUMENTS.get(method) != len(arguments):
                        raise LookupError(f"no function '{method}' with {len(arguments)} argument(s)")
                    reply = [None, getattr(self, method)(peer, *arguments)]
                except LookupError as error:
                    reply = [f"rpclib: {error}", None]
                peer.sendall(msgpack.packb([1, number, *reply], use_single_float=True))

    def getServerVersion(self, peer):
        return self.VERSION

    def enableApiControl(self, peer, enabled, vehicle):
        pass

    def moveByVelocityBodyFrame(self, peer, *arguments):
        return True

    def simSetVehiclePose(self, peer, pose, ignore_collision, vehicle):
        position = np.array([pose["position"][f"{axis}_val"] for axis in "xyz"])
        self.pose = position, np.array([pose["orientation"][f"{axis}_val"] for axis in "wxyz"])

    def simSetCameraFov(self, peer, camera, fov, *vehicle):
        if camera != self.camera:
            raise LookupError("function 'simSetCameraFov' threw an exception: map::at")
        self.fov = fov

    def simGetImages(self, peer, requests, *vehicle):
        (request,) = requests
        assert request.keys() == self.REQUEST_FIELDS
        assert (request["camera_name"], request["image_type"], request["compress"]) == (self.camera, 0, False)
        fault = self.next_fault(peer)
        if fault != "stale":
            self.shown = self.pose
        body, turn = self.shown
        x, y, z = eye = body + rotate_vector(self.mount, turn)
        roll, pitch, yaw = np.degrees(quat2euler(turn))
        rgb = self.draw((x, -y, 1 - z), -yaw, pitch, roll, self.fov, self.size)
        pixels = np.dstack([rgb, np.full(rgb.shape[:2], 255, np.uint8)])
        pixels = pixels[..., ["RGBA".index(channel) for channel in self.CHANNELS]]
        width, height = (0, 0) if fault == "empty" else self.size
        return [
            {
                **request,
                "image_data_uint8": pixels[:height].tobytes() or b"\0",
                "image_data_float": [0.0],
                "camera_position": dict(zip(("x_val", "y_val", "z_val"), eye.tolist(), strict=True)),
                "camera_orientation": {f"{axis}_val": float(v) for axis, v in zip("wxyz", turn, strict=True)},
                "time_stamp": time.time_ns(),
                "message": "",
                "width": width,
                "height": height,
            }
        ]


class FourChannelAirSim(AirSim):
    CHANNELS = "BGRA"


class Cosys(AirSim):
    VERSION, CHANNELS = 4, "RGB"
    REQUEST_FIELDS = AirSim.REQUEST_FIELDS | {"annotation_name"}
    ARGUMENTS: ClassVar = AirSim.ARGUMENTS | {"simSetCameraFov": 3, "simGetImages": 2}  # no `external`


class UnrealCv(StandIn):
    """As on Linux, it serves one TCP client. Then it hears only its Unix socket, and TCP is silent."""

    sim = "unrealcv"
    MAGIC = 0x9E2B83C1
    NUMBERS = r"((?: [-+]?\d*[.]?\d+)+)"

    def __init__(self, **options):
        self.cameras, self.png = [self._new_camera()], b""
        self.clients, self._unix_file = 0, None
        super().__init__(**options)

    def close(self):
        super().close()
        if self._unix_file:
            self._unix_file.unlink(missing_ok=True)
            self._unix_file = None

    def _accept(self):
        with contextlib.suppress(OSError):
            peer = self._next_peer(self._sockets[0])
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._serve_until_closed(peer)
            if self._sockets[0].fileno() < 0:
                return
            self._unix_file = Path(f"/tmp/unrealcv_{self.port}.socket")
            listener = socket.create_server(str(self._unix_file), family=socket.AF_UNIX)
            self._sockets.append(listener)
            while self._sockets[0].fileno() >= 0:
                self._serve_until_closed(self._next_peer(listener))
        self.close()

    def serve(self, peer):
        self.clients += 1
        with peer.makefile("rb") as stream:
            self._send(peer, b"connected to City")
            while len(header := stream.read(8)) == 8:
                magic, length = struct.unpack("<II", header)
                assert magic == self.MAGIC
                number, _, command = stream.read(length).decode().partition(":")
                self.calls.append(command)
                self._send(peer, f"{number}:".encode() + self._answer(peer, command))

    def _send(self, peer, payload):
        peer.sendall(struct.pack("<II", self.MAGIC, len(payload)) + payload)

    def _new_camera(self):
        return {"location": [0, 0, 0], "rotation": [0, 0, 0], "fov": [90], "size": [640, 480]}

    def _answer(self, peer, command):
        if command == "vget /cameras":
            return b"FusionCamSensor " * len(self.cameras)
        if command == "vset /cameras/spawn":
            self.cameras.append(self._new_camera())
            return b"FusionCameraActor_0"
        setting = re.fullmatch(rf"vset /camera/(\d+)/(location|rotation|fov|size){self.NUMBERS}", command)
        known = setting or re.fullmatch(r"vget /camera/(\d+)/lit png", command)
        if not known:
            return f"error No handler found for URI '{command}'".encode()
        if int(known[1]) >= len(self.cameras):
            return b"error Invalid sensor id"
        camera = self.cameras[int(known[1])]
        if setting:
            camera[setting[2]] = [float(number) for number in setting[3].split()]
            return b"ok"
        fault = self.next_fault(peer)
        if fault is None:
            (x, y, z), (pitch, yaw, roll), size = camera["location"], camera["rotation"], camera["size"]
            rgb = self.draw((x / 100, -y / 100, z / 100), -yaw, pitch, roll, *camera["fov"], np.int64(size))
            self.png = cv2.imencode(".png", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA))[1].tobytes()
        return b"" if fault == "empty" else self.png
