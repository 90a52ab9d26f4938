"""A recording's poses and frames as the importers pass them on, and the axes that its poses are in."""

from dataclasses import dataclass

import numpy as np

from xfly_core.errors import InputError, require
from xfly_core.frames import Axes, Body, World, find_frames, named_world, rotation_matrices

FORWARD_SHARE = 0.6  # of its level travel, a vehicle must fly ahead for that to show where its nose is
GROUND = 1.0  # metres from zero at which a vehicle may stand
SWINGING = np.radians(10)  # a pitch that varies by more, while the heading does not, may be the heading


@dataclass(frozen=True, eq=False)
class PoseTrack:
    name: str  # of the topic or the file
    stamps: np.ndarray  # (N,) seconds, rising
    poses: np.ndarray  # (N, 4), upright
    frames: np.ndarray | None = None  # (N,) changes with the name of the pose's frame
    resets: np.ndarray | None = None  # (N,) changes where the estimator says that it was reset


@dataclass(frozen=True, eq=False)
class FrameTrack:
    stamps: np.ndarray  # (M,) seconds on the poses' clock, rising
    places: np.ndarray  # (M,) where its source finds each picture


def upright_poses(rows: np.ndarray, frames: Axes) -> np.ndarray:
    """Rows that open with x, y, z and a quaternion, as (N, 4) upright poses."""
    return frames.upright(rows[:, :3], rotation_matrices(rows[:, 3:7]))[:, :4]


def recorded_frames(
    rows: np.ndarray,
    world: str,
    body: str,
    topic: str = "",
    world_axes: World | None = None,
    body_axes: Body | None = None,
) -> Axes:
    """The frames of such rows: those that the user gives, or else as names, gravity and the motion tell."""
    if body_axes:
        return Axes(world_axes or named_world(world, topic) or "enu", body_axes)
    rotations = rotation_matrices(rows[:, 3:7])
    try:
        frames = find_frames(rotations, world_axes or world, body, topic)
        require(
            frames != Axes() or not _turns_about_a_level_axis(frames.upright(rows[:, :3], rotations)),
            f"the pose in frame {world!r} pitches but never turns, so that frame's z may not be up",
        )
    except InputError as error:
        frames = Axes("enu", "optical")
        if not (frames.fit(rotations) and flies_ahead(upright_poses(rows, frames)) > FORWARD_SHARE):
            raise InputError(f"{error}; --world-axes and --body-axes say what they are") from None
    return frames


def require_above_ground(poses: np.ndarray) -> None:
    """NED poses under a plain name look upright, but their take-off leads into the ground."""
    heights = poses[np.isfinite(poses[:, 2]), 2]
    sinks = len(heights) and abs(heights[0]) < GROUND and heights.max() < GROUND
    require(
        not (sinks and np.median(heights) < -2 * GROUND),
        "the pose starts at a height of zero and flies below it, as if z pointed down; "
        "give --world-axes ned if it does, and --world-axes enu if not",
    )


def flies_ahead(poses: np.ndarray) -> float:
    """The share of the level travel that is forward: 1 with the nose ahead, and -1 in reverse."""
    poses = poses[:: max(len(poses) // 200, 1)]  # noise adds nothing to long strides
    moves, yaw = np.diff(poses[:, :2], axis=0), poses[:-1, 3]
    forward = moves[:, 0] * np.cos(yaw) + moves[:, 1] * np.sin(yaw)
    return float(forward.sum() / max(np.linalg.norm(moves, axis=1).sum(), 1e-9))


def _turns_about_a_level_axis(states: np.ndarray) -> bool:
    """As in a y-up world, or that of a camera's first picture, where level flight reads as a steep climb."""
    yaw, pitch = np.unwrap(states[:, 3]).std(), states[:, 4].std()
    extent = np.ptp(states[:, :3], axis=0)
    return bool(pitch > max(SWINGING, 3 * yaw) and extent[2] > max(extent[:2]) / 4)
