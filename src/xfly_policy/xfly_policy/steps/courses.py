"""Courses: (N, 4) world poses, each one control from the last. The start is not among them."""

import math

import numpy as np

from xfly_core.geometry import MAX_STEP, MAX_TURN, distance, rotate, wrap_angle
from xfly_policy.language.plans import Move

IN_VIEW = math.radians(20)  # off the nose: the depth brake sees a path in this direction
SAME_PLACE = 1.0  # metres


def turning(start: np.ndarray, radians: float) -> np.ndarray:
    """A turn in place, of any size."""
    count = math.ceil(abs(radians) / MAX_TURN - 1e-9)
    poses = np.tile(start, (count, 1))
    poses[:, 3] = wrap_angle(start[3] + np.linspace(0, radians, count + 1)[1:])
    return poses


def facing(start: np.ndarray, yaw: float) -> np.ndarray:
    return turning(start, float(wrap_angle(yaw - start[3])))


def straight(start: np.ndarray, position: np.ndarray) -> np.ndarray:
    """A straight line, with no change of heading."""
    count = math.ceil(distance(start, position) / MAX_STEP - 1e-9)
    return np.linspace(start, np.append(position[:3], start[3]), count + 1)[1:]


def through(start: np.ndarray, positions: np.ndarray, last_yaw: float) -> np.ndarray:
    """Straight lines through (N, 3) positions. It faces along each, since the depth brake looks ahead."""
    poses = [start]
    for position in positions:
        east, north, up = position[:3] - poses[-1][:3]
        heading = math.atan2(north, east)
        sideways = math.hypot(east, north) > max(0.3, 0.3 * abs(up))
        if sideways and abs(wrap_angle(heading - poses[-1][3])) > IN_VIEW:
            poses.extend(facing(poses[-1], heading))
        poses.extend(straight(poses[-1], position))
    poses.extend(facing(poses[-1], last_yaw))
    return np.reshape(poses[1:], (-1, 4))


def moving(start: np.ndarray, move: Move) -> np.ndarray:
    target = start[:3] + rotate(np.array([move.forward, move.left, move.up]), start[3])
    return through(start, target[None], start[3])


def retracing(start: np.ndarray, path: np.ndarray) -> np.ndarray:
    """Back along a (N, 4) path to its first pose, leaving out its loops and its pauses."""
    positions, index = [], len(path) - 1
    while index > 0:
        earliest = int(np.argmax(distance(path, path[index]) < SAME_PLACE))
        index = max(earliest - 1, 0)
        positions.append(path[index, :3])
    return through(start, np.array(positions or [path[0, :3]]), path[0, 3])
