"""OpenFly's conventions: its discrete actions, the dense route that they stand for, and its cameras."""

import numpy as np

from xfly_core.camera import Camera
from xfly_core.errors import InputError
from xfly_core.geometry import MAX_STEP, MAX_TURN, distance, poses_after, wrap_angle

STOP, FORWARD, TURN_LEFT, TURN_RIGHT, UP, DOWN, LEFT, RIGHT, FORWARD_6M, FORWARD_9M = range(10)
TAKE_OFF, LAND = -1, -2
REPLAY_TOLERANCE = 0.05  # metres; real routes meet 0.01, and files are sometimes rounded

# Each action's control, and how often it is flown before and after the pose that its row holds.
_ACTIONS = {
    STOP: ((0, 0, 0, 0), 0, 0),
    FORWARD: ((MAX_STEP, 0, 0, 0), 0, 1),
    TURN_LEFT: ((0, 0, 0, MAX_TURN), 0, 1),
    TURN_RIGHT: ((0, 0, 0, -MAX_TURN), 0, 1),
    UP: ((0, 0, MAX_STEP, 0), 0, 1),
    DOWN: ((0, 0, -MAX_STEP, 0), 0, 1),
    LEFT: ((0, MAX_STEP, 0, 0), 0, 1),
    RIGHT: ((0, -MAX_STEP, 0, 0), 0, 1),
    FORWARD_6M: ((MAX_STEP, 0, 0, 0), 1, 1),
    FORWARD_9M: ((MAX_STEP, 0, 0, 0), 2, 1),
    LAND: ((0, 0, -MAX_STEP, 0), 1, 0),  # last, so that negative ids index from the end
    TAKE_OFF: ((0, 0, MAX_STEP, 0), 0, 1),
}
_CONTROL, _BEFORE, _AFTER = (np.array(column) for column in zip(*_ACTIONS.values(), strict=True))
_LEVEL, _HIGH, _SPLAT = (Camera(16 / 9, 90.0, pitch) for pitch in (0.0, -45.0, -40.0))
_RECORDED_SPLAT = Camera(4 / 3, 89.93, -40.0)  # 1436 x 1077 pixels, with a focal length of 718.861


def densify(actions: np.ndarray, positions: np.ndarray, start_yaw: float) -> tuple[np.ndarray, np.ndarray]:
    """The dense poses from an annotation's first row to its last, and each row's index among them.

    The heading comes from the turn actions, since some routes' stored yaw is out of step with them.
    """
    if unknown := set(actions.tolist()) - _ACTIONS.keys():
        raise InputError(f"`action` holds {min(unknown)}, which is no OpenFly action")
    before, after = _BEFORE[actions], _AFTER[actions]
    before[0] = after[-1] = 0
    rows = np.cumsum(before + after) - after
    start = np.append(positions[0], wrap_angle(start_yaw))
    poses = np.vstack([start, poses_after(start, np.repeat(_CONTROL[actions], before + after, axis=0))])
    errors = distance(poses[rows], positions)
    if errors.max() > REPLAY_TOLERANCE:
        row = int(np.argmax(errors > REPLAY_TOLERANCE))
        raise InputError(f"`action` leads {errors[row]:.2f} m away from `pos[{row}]`")
    poses[-1, :3] = positions[-1]  # the scored goal, to the last digit
    return poses, rows


def frames_before_start(first_action: int) -> int:
    """How many of a route's recorded frames precede `pos[0]`, where tasks start."""
    return int(_BEFORE[first_action])


def nearest_actions(controls: np.ndarray) -> np.ndarray:
    """For (..., 4) controls, the single-step actions most like them. A hover counts as forward."""
    scale = np.array([MAX_STEP, MAX_STEP, MAX_STEP, MAX_TURN]) ** 2
    return FORWARD + np.argmax(controls @ (_CONTROL[FORWARD : RIGHT + 1] / scale).T, axis=-1)


def camera_of(name: str) -> Camera:
    """The camera that an `image_path` implies: that of OpenFly's evaluator, or else the default one."""
    if not name.startswith("env_"):
        return Camera()
    if name.startswith("env_gs_"):
        return _SPLAT
    return _HIGH if "high" in name else _LEVEL


def recording_camera(name: str, listed: Camera) -> Camera:
    """The camera that took a route's frames. OpenFly's generator never tilts it, as its evaluator does."""
    if not name.startswith("env_") or listed != camera_of(name):
        return listed
    return _RECORDED_SPLAT if name.startswith("env_gs_") else _LEVEL


def domain_of(name: str) -> str:
    """The engine behind an `image_path`: `airsim`, `ue`, `gs` or `game`; for other scenes, their name."""
    scene = name.partition("/")[0]
    return scene.split("_")[1] if scene.startswith("env_") else scene
