"""Conversion between ROS messages and plain values. Stamps are integer nanoseconds."""

import array
import math
from collections.abc import Mapping
from dataclasses import asdict, fields
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, Vector3
from nav_msgs.msg import Odometry, Path
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint
from transforms3d.euler import euler2quat, quat2euler

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.missions import SECOND, Chunk, Progress, Status

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
Report = TypeVar("Report", Status, Progress)


def nanoseconds(time: Time | Duration) -> int:
    return time.sec * SECOND + time.nanosec


def stamp_of(message: Any) -> int:
    return nanoseconds(message.header.stamp)


def header(stamp: int, frame: str = "") -> Header:
    return Header(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame)


def _quaternion(yaw: float, pitch: float = 0.0, roll: float = 0.0) -> Quaternion:
    w, x, y, z = map(float, euler2quat(roll, pitch, yaw))
    return Quaternion(x=x, y=y, z=z, w=w)


def _pose(position: Point | Vector3, rotation: Quaternion) -> np.ndarray:
    place, turn = (position.x, position.y, position.z), (rotation.w, rotation.x, rotation.y, rotation.z)
    require(all(map(math.isfinite, place)), "the position is NaN or infinite")
    require(all(map(math.isfinite, turn)), "the orientation is NaN or infinite")
    require(any(turn), "the orientation is the unset quaternion (0, 0, 0, 0)")
    require(0.5 < math.hypot(*turn) < 2, "the orientation is not a unit quaternion")
    return np.array([*place, quat2euler(turn)[2]])


def pose_message(
    pose: np.ndarray, stamp: int, frame: str, pitch: float = 0.0, roll: float = 0.0
) -> PoseStamped:
    """Pitch and roll are radians about the body's left and forward axes: positive pitch lowers the nose."""
    x, y, z, yaw = map(float, pose)
    return PoseStamped(
        header=header(stamp, frame),
        pose=Pose(position=Point(x=x, y=y, z=z), orientation=_quaternion(yaw, pitch, roll)),
    )


def read_pose(message: PoseStamped | Odometry) -> np.ndarray:
    """(x, y, z, yaw). `InputError` names a NaN or an unset quaternion."""
    pose = message.pose.pose if isinstance(message, Odometry) else message.pose
    return _pose(pose.position, pose.orientation)


def path_message(poses: np.ndarray, stamp: int, frame: str) -> Path:
    return Path(header=header(stamp, frame), poses=[pose_message(pose, stamp, frame) for pose in poses])


def chunk_message(chunk: Chunk) -> MultiDOFJointTrajectory:
    points = []
    for (x, y, z, yaw), time in zip(chunk.poses.tolist(), chunk.times.tolist(), strict=True):
        sec, nanosec = divmod(round(time * SECOND), SECOND)
        points.append(
            MultiDOFJointTrajectoryPoint(
                transforms=[Transform(translation=Vector3(x=x, y=y, z=z), rotation=_quaternion(yaw))],
                time_from_start=Duration(sec=sec, nanosec=nanosec),
            )
        )
    return MultiDOFJointTrajectory(
        header=header(chunk.stamp, chunk.frame), joint_names=[chunk.mission], points=points
    )


def read_chunk(message: MultiDOFJointTrajectory) -> Chunk:
    """The chunk as sent, of any length. `InputError` names a point that is missing or not finite."""
    require(message.joint_names, "no mission is named in joint_names")
    require(all(point.transforms for point in message.points), "a point has no transform")
    poses = [_pose(point.transforms[0].translation, point.transforms[0].rotation) for point in message.points]
    times = np.array([nanoseconds(point.time_from_start) / SECOND for point in message.points])
    return Chunk(
        message.joint_names[0], stamp_of(message), message.header.frame_id, np.reshape(poses, (-1, 4)), times
    )


def diagnostics_message(
    name: str, level: bytes, summary: str, values: Mapping[str, object], stamp: int
) -> DiagnosticArray:
    """One status. On `/diagnostics`, its name is the node's fully qualified name."""
    pairs = [
        KeyValue(key=key, value=str(value).lower() if isinstance(value, bool) else str(value))
        for key, value in values.items()
    ]
    status = DiagnosticStatus(level=level, name=name, message=summary, hardware_id="xfly", values=pairs)
    return DiagnosticArray(header=header(stamp), status=[status])


def status_level(status: Status) -> bytes:
    return {"holding": WARN, "aborted": ERROR}.get(status.state, OK)


def status_message(status: Status, stamp: int) -> DiagnosticArray:
    return diagnostics_message("xfly/status", status_level(status), status.state, asdict(status), stamp)


def progress_message(progress: Progress, stamp: int) -> DiagnosticArray:
    level = ERROR if progress.aborted else WARN if progress.reason else OK
    return diagnostics_message("xfly/progress", level, progress.reason, vars(progress), stamp)


def _read_report(kind: type[Report], message: DiagnosticArray) -> Report:
    require(message.status, "the message holds no status")
    texts = {pair.key: pair.value for pair in message.status[0].values}
    values: dict[str, Any] = {}
    for entry in fields(kind):
        if (text := texts.get(entry.name)) is not None:
            try:
                values[entry.name] = text == "true" if entry.type is bool else type(entry.default)(text)
            except ValueError:
                raise InputError(f"{entry.name} must be a whole number, not {text!r}") from None
    return kind(**values)


def read_status(message: DiagnosticArray) -> Status:
    return _read_report(Status, message)


def read_progress(message: DiagnosticArray) -> Progress:
    return _read_report(Progress, message)


def image_message(pixels: np.ndarray, stamp: int, frame: str) -> Image:
    """(H, W, 3) uint8 as `rgb8`, or (H, W) float32 metres as `32FC1`."""
    height, width = pixels.shape[:2]
    data = array.array("B")  # the one type that rclpy takes without visiting each byte
    data.frombytes(np.ascontiguousarray(pixels).data.cast("B"))
    encoding = "rgb8" if pixels.ndim == 3 else "32FC1"
    message = Image(header=header(stamp, frame), height=height, width=width, encoding=encoding)
    message.step, message.data = len(data) // height, data
    return message


def camera_info_message(camera: Camera, size: tuple[int, int], stamp: int, frame: str) -> CameraInfo:
    width, height = size
    half_width, half_height = camera.half_extent
    fx, fy, cx, cy = width / 2 / half_width, height / 2 / half_height, (width - 1) / 2, (height - 1) / 2
    return CameraInfo(
        header=header(stamp, frame),
        width=width,
        height=height,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r=np.eye(3).ravel(),
        p=[fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
    )
