"""AirSim and Cosys-AirSim, each through its own client, with OpenFly's frame and camera."""

import asyncio
import math
from contextlib import ExitStack, closing
from types import ModuleType
from typing import Any

import cv2
import numpy as np

from xfly_sim_bridge.remote.connection import BadFrame, CameraRequest, import_client
from xfly_sim_bridge.remote.endpoints import Endpoint

CAMERA = "front_custom"
CAMERA_BELOW_BODY = 1.0  # metres
FIRST_COSYS_VERSION = 3  # of the RPC server; AirSim's is 1
MAX_DRIFT = 0.5, math.radians(10)  # physics moves the vehicle between a teleport and its picture

CameraPose = tuple[np.ndarray, np.ndarray]  # position and (w, x, y, z) orientation, in AirSim's frame


class AirSimConnection:
    DEFAULT_ENDPOINT = "127.0.0.1:41451"

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        rpc = import_client("msgpackrpc")
        # The RPC library runs on the thread's event loop, and leaves timers and failed tasks on it.
        loop = asyncio.new_event_loop()
        loop.set_exception_handler(lambda _loop, _context: None)
        asyncio.set_event_loop(loop)
        with ExitStack() as opened:
            opened.callback(import_client("tornado.ioloop").IOLoop.current().close)
            self._is_cosys = _server_version(rpc, endpoint, timeout) >= FIRST_COSYS_VERSION
            self._api = import_client("cosysairsim" if self._is_cosys else "airsim")
            self._client = self._api.MultirotorClient(endpoint.host, endpoint.port, timeout)
            opened.callback(self._client.client.close)
            self._client.enableApiControl(True)
            self._fov = math.nan
            try:
                self._set_fov(90.0)
            except rpc.error.RPCError as error:
                raise ConnectionError(f"it has no camera `{CAMERA}` to set: {error}") from None
            self._opened = opened.pop_all()
        self._sensor_aspect = 16 / 9  # until a reply says otherwise
        self._wanted: CameraPose = np.full(3, np.nan), np.full(4, np.nan)
        self._previous = self._wanted

    def aim(self, view: CameraRequest) -> None:
        position = view.position * (1, -1, -1)
        roll, pitch, yaw = map(math.radians, (view.roll, view.camera.pitch, -view.yaw))
        if self._is_cosys:
            turn = self._api.euler_to_quaternion(roll, pitch, yaw)
        else:
            turn = self._api.to_quaternion(pitch, roll, yaw)
        self._client.moveByVelocityBodyFrameAsync(0, 0, 0, 0.02)  # a teleport keeps the old velocity
        self._client.simSetVehiclePose(self._api.Pose(self._api.Vector3r(*position.tolist()), turn), True)
        w, x, y, z = orientation = _wxyz(turn)
        down = np.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
        self._previous, self._wanted = self._wanted, (position + CAMERA_BELOW_BODY * down, orientation)

    def look(self, view: CameraRequest) -> np.ndarray:
        # The picture's size is fixed in the server's settings, so the lens is opened until the view fits.
        half_width, half_height = view.camera.half_extent
        lens = max(half_width, half_height * self._sensor_aspect)
        self._set_fov(math.degrees(2 * math.atan(lens)))
        request = self._api.ImageRequest(CAMERA, self._api.ImageType.Scene, False, False)
        replies = self._client.simGetImages([request])
        if not replies or not replies[0].width * replies[0].height:
            raise BadFrame("its pictures are empty")
        (reply,) = replies
        if reply.width / reply.height != self._sensor_aspect:
            self._sensor_aspect = reply.width / reply.height
            raise BadFrame("its pictures keep changing shape")
        self._check_fresh((reply.camera_position.to_numpy_array(), _wxyz(reply.camera_orientation)))
        pixels = np.frombuffer(reply.image_data_uint8, np.uint8).reshape(reply.height, reply.width, -1)
        left = round(reply.width / 2 * (1 - half_width / lens))
        top = round(reply.height / 2 * (1 - half_height * self._sensor_aspect / lens))
        cropped = pixels[top : reply.height - top, left : reply.width - left]
        resized = cv2.resize(cropped, view.size, interpolation=cv2.INTER_AREA)
        return resized[..., :3] if self._is_cosys else resized[..., 2::-1]

    def close(self) -> None:
        self._opened.close()

    def _set_fov(self, fov: float) -> None:
        if fov != self._fov:
            self._client.simSetCameraFov(CAMERA, fov)
            self._fov = fov

    def _check_fresh(self, seen: CameraPose) -> None:
        """A teleport shows only at the next render tick. Until then pictures are from the pose before."""
        miss = _gap(seen, self._wanted)
        nearer_to_previous = (_gap(seen, self._previous) / MAX_DRIFT).sum() < (miss / MAX_DRIFT).sum()
        if nearer_to_previous or not (miss <= MAX_DRIFT).all():
            raise BadFrame(
                f"its camera stays {miss[0]:.1f} m and {math.degrees(miss[1]):.0f} degrees from where it was "
                f"sent (`{CAMERA}` must look ahead from {CAMERA_BELOW_BODY:g} m below the body)"
            )


def _server_version(rpc: ModuleType, endpoint: Endpoint, timeout: float) -> int:
    with closing(rpc.Client(rpc.Address(endpoint.host, endpoint.port), timeout=timeout)) as session:
        try:
            return session.call("getServerVersion")
        except rpc.error.TransportError:
            raise ConnectionError("it takes no connection") from None


def _wxyz(quaternion: Any) -> np.ndarray:
    return np.array([quaternion.w_val, quaternion.x_val, quaternion.y_val, quaternion.z_val])


def _gap(a: CameraPose, b: CameraPose) -> np.ndarray:
    """Metres and radians between two poses."""
    chord = np.minimum(np.linalg.norm(a[1] - b[1]), np.linalg.norm(a[1] + b[1]))
    return np.array([np.linalg.norm(a[0] - b[0]), 4 * np.arcsin(chord / 2)])
