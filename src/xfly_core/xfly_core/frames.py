"""Poses in any usual frames, as the upright ones that X-Fly works in: an ENU world and an FLU body (REP 103).

Names say what the frames are, and gravity settles the rest: a vehicle in flight is roughly upright.
"""

import math
import re
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from transforms3d.quaternions import mat2quat

from xfly_core.errors import InputError, require

World = Literal["enu", "ned"]
Body = Literal["flu", "frd", "optical"]

MAX_TILT = 55.0  # degrees; autopilots stop at 45
UPRIGHT_SHARE = 0.8  # of a flight's poses must be within that tilt
_LEANING = math.cos(math.radians(MAX_TILT))

# The columns are east, north and up, or forward, left and up, in the frame's own axes.
_WORLD_AXES = {"enu": np.eye(3), "ned": np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]])}
_BODY_AXES = {
    "flu": np.eye(3),
    "frd": np.diag([1.0, -1, -1]),
    "optical": np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]]),
}
_WORLD_WORDS: dict[str, World] = {"enu": "enu", "nwu": "enu", "flu": "enu", "ned": "ned", "frd": "ned"}
_BODY_WORDS: dict[str, Body] = {"optical": "optical", "frd": "frd", "ned": "frd"}
_UNLEVEL_WORLDS = {"optical", "ecef", "wgs", "lla", "neu"}  # z is not vertical, or the axes are left-handed


@dataclass(frozen=True)
class Axes:
    """The axes of a pose's world and of its body."""

    world: World = "enu"
    body: Body = "flu"

    def upright(self, positions: np.ndarray, rotations: np.ndarray) -> np.ndarray:
        """(..., 3) positions and (..., 3, 3) rotations as (..., 6): x, y, z, yaw, pitch and roll."""
        axes = self._axes(rotations)
        forward, left, up = axes[..., 0], axes[..., 1], axes[..., 2]
        if self.body == "optical":  # a camera may look straight down, but its rows stay level
            yaw = np.arctan2(-left[..., 0], left[..., 1])
            pitch = np.arctan2(-forward[..., 2], up[..., 2])
            roll = np.arcsin(left[..., 2].clip(-1, 1))
        else:
            yaw = np.arctan2(forward[..., 1], forward[..., 0])
            pitch = -np.arcsin(forward[..., 2].clip(-1, 1))
            roll = np.arctan2(left[..., 2], up[..., 2])
        return np.concatenate([positions @ _WORLD_AXES[self.world], np.stack([yaw, pitch, roll], -1)], -1)

    def as_sent(self, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An upright (x, y, z, yaw) as a position and a (w, x, y, z) quaternion in the sender's own world.

        The body is the one that belongs to that world: FLU in ENU, and FRD in NED.
        """
        cos, sin = math.cos(pose[3]), math.sin(pose[3])
        heading = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        world, body = _WORLD_AXES[self.world], _BODY_AXES["frd" if self.world == "ned" else "flu"]
        return world @ pose[:3], mat2quat(world @ heading @ body.T)

    def fit(self, rotations: np.ndarray) -> bool:
        """Whether the vehicle is upright, if these are its frames."""
        heights = self._axes(rotations)[..., 2, :]
        forward, left, up = heights[..., 0], heights[..., 1], heights[..., 2]
        upright = up > _LEANING
        if self.body == "optical":
            upright |= (forward < -_LEANING) & (abs(left) < _LEANING) & (up > -_LEANING)  # it looks down
        return bool(upright.mean() >= UPRIGHT_SHARE)

    def _axes(self, rotations: np.ndarray) -> np.ndarray:
        return _WORLD_AXES[self.world].T @ rotations @ _BODY_AXES[self.body]


def find_frames(rotations: np.ndarray, world: str, body: str = "", topic: str = "") -> Axes:
    """The frames of (..., 3, 3) rotations, from their names. `InputError` says why they are not certain."""
    require(
        not _UNLEVEL_WORLDS.intersection(words_in(world)),
        f"the pose's frame {world!r} is not level and right-handed, so up is unknown",
    )
    known_world = named_world(world, topic)
    known_body = _meaning(body, _BODY_WORDS)
    worlds: list[World] = [known_world or "enu"]
    bodies: list[Body] = [known_body or "flu"]
    # With one frame named, gravity tells the other's z. With neither, only REP 103's frames are taken.
    if known_body and not known_world:
        worlds.append("ned")
    if known_world and not known_body:
        bodies.append("frd")
    for frames in (Axes(world_axes, body_axes) for world_axes in worlds for body_axes in bodies):
        # An optical pose that looks along z is more often in the frame of its first picture than in NED.
        first_picture = frames == Axes("ned", "optical") and not known_world
        if frames.fit(rotations) and not first_picture:
            return frames
    raise InputError(_why_not_upright(rotations, world, body))


def named_world(world: str, topic: str = "") -> World | None:
    return _meaning(world, _WORLD_WORDS) or _meaning(topic, {"ned": "ned"})


def read_state(message: Any, topic: str = "") -> tuple[np.ndarray, Axes]:
    """The upright (x, y, z, yaw, pitch, roll) of a `PoseStamped` or an `Odometry`, and its own frames."""
    pose = message.pose.pose if hasattr(message.pose, "pose") else message.pose
    numbers = np.array(pose_numbers(pose.position, pose.orientation))
    rotation = rotation_matrices(numbers[3:])
    frames = find_frames(rotation, message.header.frame_id, getattr(message, "child_frame_id", ""), topic)
    return frames.upright(numbers[:3], rotation), frames


def pose_numbers(position: Any, rotation: Any) -> tuple[float, ...]:
    """A message's point and quaternion as (x, y, z, qw, qx, qy, qz), checked."""
    numbers = (position.x, position.y, position.z, rotation.w, rotation.x, rotation.y, rotation.z)
    check_pose(numbers)
    return numbers


def check_pose(numbers: tuple[float, ...]) -> None:
    """Refuse (x, y, z, qw, qx, qy, qz) that hold a NaN or an unset quaternion."""
    place, turn = numbers[:3], numbers[3:]
    require(all(map(math.isfinite, place)), "the position is NaN or infinite")
    require(all(map(math.isfinite, turn)), "the orientation is NaN or infinite")
    require(any(turn), "the orientation is the unset quaternion (0, 0, 0, 0)")
    require(0.5 < math.hypot(*turn) < 2, "the orientation is not a unit quaternion")


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """(4,) or (N, 4) quaternions, w first, as (3, 3) or (N, 3, 3) rotations."""
    w, x, y, z = quaternions.T
    columns = [
        [w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)],
        [2 * (x * y - w * z), w * w - x * x + y * y - z * z, 2 * (y * z + w * x)],
        [2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z],
    ]
    return (np.array(columns) / (w * w + x * x + y * y + z * z)).T


def words_in(name: str) -> list[str]:
    """`drone/odom_local_ned` and `worldNED` hold the word `ned`; `planned` does not."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _meaning(name: str, meanings: dict[str, Any]) -> Any:
    return next((meanings[word] for word in reversed(words_in(name)) if word in meanings), None)


def _why_not_upright(rotations: np.ndarray, world: str, body: str) -> str:
    names = f"frame {world!r}" + (f" and body {body!r}" if body else "")
    heights = rotations.reshape(-1, 3, 3)[:, 2].mean(axis=0)
    axis = int(np.argmax(abs(heights)))
    highest = f"{'+' if heights[axis] > 0 else '-'}{'xyz'[axis]}"
    likeness = {
        "-y": "its y axis points down, as an optical frame's does",
        "-z": "its z axis points down, as in an FRD body or an NED world",
        "+z": f"it leans by over {MAX_TILT:g} degrees, or the world's z is not vertical",
    }.get(highest, f"its {highest} axis points up")
    return f"the pose in {names} is not upright: {likeness}; X-Fly needs x forward and z up (ENU and FLU)"
