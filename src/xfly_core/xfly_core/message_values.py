"""Plain values from messages, whether live or read from a bag. Stamps are integer nanoseconds."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from transforms3d.euler import quat2euler

from xfly_core.errors import InputError, require
from xfly_core.frames import pose_numbers, read_state
from xfly_core.missions import SECOND, AutopilotState, Chunk, Progress, Reference, Request, Status
from xfly_core.reasons import Reason

Report = TypeVar("Report", Request, Status, Progress, AutopilotState)
_READERS: dict[Any, Any] = {int: int, float: float, bool: "true".__eq__, Reason: Reason.read}


def nanoseconds(time: Any) -> int:
    return time.sec * SECOND + time.nanosec


def stamp_of(message: Any) -> int:
    return nanoseconds(message.header.stamp)


def _pose(position: Any, rotation: Any) -> np.ndarray:
    numbers = pose_numbers(position, rotation)
    return np.array([*numbers[:3], quat2euler(numbers[3:])[2]])


def read_pose(message: Any, topic: str = "") -> np.ndarray:
    """The upright (x, y, z, yaw) of a `PoseStamped` or an `Odometry`. `InputError` says why there is none."""
    return read_state(message, topic)[0][:4]


def read_chunk(message: Any) -> Chunk:
    """The chunk as sent, of any length. `InputError` names a point that is missing or not finite."""
    require(message.joint_names, "no mission is named in joint_names")
    require(all(point.transforms for point in message.points), "a point has no transform")
    poses = [_pose(point.transforms[0].translation, point.transforms[0].rotation) for point in message.points]
    times = np.array([nanoseconds(point.time_from_start) / SECOND for point in message.points])
    return Chunk(
        message.joint_names[0], stamp_of(message), message.header.frame_id, np.reshape(poses, (-1, 4)), times
    )


def _read_report(kind: type[Report], message: Any) -> Report:
    require(message.status, "the message holds no status")
    texts = {pair.key: pair.value for pair in message.status[0].values}
    values: dict[str, Any] = {}
    for entry in fields(kind):
        if (text := texts.get(entry.name)) is not None:
            try:
                values[entry.name] = _READERS.get(entry.type, str)(text)
            except ValueError:
                raise InputError(f"{entry.name} must be a number, not {text!r}") from None
    return kind(**values)


def read_request(message: Any) -> Request:
    return _read_report(Request, message)


def read_status(message: Any) -> Status:
    return _read_report(Status, message)


def read_progress(message: Any) -> Progress:
    return _read_report(Progress, message)


def read_autopilot(message: Any) -> AutopilotState:
    return _read_report(AutopilotState, message)


def read_reference(message: Any) -> Reference:
    require(message.joint_names and message.points, "the reference is empty")
    point = message.points[0]
    require(point.transforms and point.velocities and point.accelerations, "the reference is incomplete")
    pose = _pose(point.transforms[0].translation, point.transforms[0].rotation)
    speed, push = point.velocities[0], point.accelerations[0].linear
    velocity = np.array([speed.linear.x, speed.linear.y, speed.linear.z, speed.angular.z])
    acceleration = np.array([push.x, push.y, push.z])
    require(np.isfinite([*velocity, *acceleration]).all(), "the feed-forward is NaN or infinite")
    return Reference(message.joint_names[0], pose, velocity, acceleration)
