"""ROS messages from plain values; `xfly_core.message_values` reads them back. Stamps are nanoseconds."""

import array
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
from builtin_interfaces.msg import Duration, Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Transform, Twist, Vector3
from nav_msgs.msg import Path
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint
from transforms3d.euler import euler2quat

from xfly_core.camera import Camera
from xfly_core.frames import Axes
from xfly_core.missions import SECOND, AutopilotState, Chunk, Progress, Reference, Request, Status

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def header(stamp: int, frame: str = "") -> Header:
    return Header(stamp=Time(sec=stamp // SECOND, nanosec=stamp % SECOND), frame_id=frame)


def _quaternion(yaw: float, pitch: float = 0.0, roll: float = 0.0) -> Quaternion:
    w, x, y, z = map(float, euler2quat(roll, pitch, yaw))
    return Quaternion(x=x, y=y, z=z, w=w)


def pose_message(
    pose: np.ndarray, stamp: int, frame: str, pitch: float = 0.0, roll: float = 0.0
) -> PoseStamped:
    """Pitch and roll are radians about the body's left and forward axes: positive pitch lowers the nose."""
    x, y, z, yaw = map(float, pose)
    return PoseStamped(
        header=header(stamp, frame),
        pose=Pose(position=Point(x=x, y=y, z=z), orientation=_quaternion(yaw, pitch, roll)),
    )


def setpoint_message(setpoint: np.ndarray, stamp: int, frame: str, frames: Axes) -> PoseStamped:
    """An upright setpoint in the axes of the poses whose `frame` it carries."""
    if frames.world == "enu":
        return pose_message(setpoint, stamp, frame)
    position, rotation = frames.as_sent(setpoint)
    point = Point(**dict(zip("xyz", position.tolist(), strict=True)))
    quaternion = Quaternion(**dict(zip("wxyz", rotation.tolist(), strict=True)))
    return PoseStamped(header=header(stamp, frame), pose=Pose(position=point, orientation=quaternion))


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


def request_message(mission: str, instruction: str, age: float = 0.0) -> DiagnosticArray:
    return diagnostics_message("xfly/request", OK, instruction, vars(Request(mission, instruction, age)), 0)


def status_level(status: Status) -> bytes:
    return {"holding": WARN, "aborted": ERROR}.get(status.state, OK)


def status_message(status: Status, stamp: int) -> DiagnosticArray:
    return diagnostics_message("xfly/status", status_level(status), status.state, asdict(status), stamp)


def progress_message(progress: Progress, stamp: int) -> DiagnosticArray:
    level = ERROR if progress.aborted else WARN if progress.reason else OK
    return diagnostics_message("xfly/progress", level, progress.reason, vars(progress), stamp)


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


def autopilot_message(state: AutopilotState, stamp: int) -> DiagnosticArray:
    level = WARN if state.reason else OK
    return diagnostics_message("xfly/autopilot", level, state.reason or state.mode, vars(state), stamp)


def reference_message(reference: Reference, stamp: int, frame: str) -> MultiDOFJointTrajectory:
    point = MultiDOFJointTrajectoryPoint(
        transforms=[Transform(translation=_vector(reference.pose), rotation=_quaternion(reference.pose[3]))],
        velocities=[
            Twist(linear=_vector(reference.velocity), angular=Vector3(z=float(reference.velocity[3])))
        ],
        accelerations=[Twist(linear=_vector(reference.acceleration))],
    )
    return MultiDOFJointTrajectory(
        header=header(stamp, frame), joint_names=[reference.mission], points=[point]
    )


def _vector(values: np.ndarray) -> Vector3:
    return Vector3(x=float(values[0]), y=float(values[1]), z=float(values[2]))
