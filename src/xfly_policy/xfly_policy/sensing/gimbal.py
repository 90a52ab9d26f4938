"""Where a camera that may move on the body is, and where it looks."""

import math

import numpy as np
from transforms3d.euler import euler2mat

from xfly_core.errors import InputError
from xfly_core.frames import Axes

MAX_PAN = 30.0  # degrees. The vehicle flies where its nose points, so that must be in the picture
MAX_ELEVATION = 60.0  # degrees; beyond it, a frame's optical axes cannot be told from its body's
OPTICAL_AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # its columns are forward, left and up


def camera_state(body: np.ndarray, mount: np.ndarray) -> np.ndarray:
    """From the body's (6,) x, y, z, yaw, pitch and roll, and the camera's (4, 4) pose on it, the camera's.

    Drivers stamp images with an optical frame or with an x-forward one. Only one of them can look ahead.
    """
    yaw, pitch, roll = body[3:]
    attitude = euler2mat(roll, pitch, yaw)
    position, rotation = body[:3] + attitude @ mount[:3, 3], attitude @ mount[:3, :3]
    for optical in (rotation, rotation @ OPTICAL_AXES.T):
        state = Axes(body="optical").upright(position, optical)
        pan, nose_down, tilt = np.degrees([math.remainder(state[3] - yaw, math.tau), state[4], state[5]])
        if abs(pan) <= MAX_PAN and -MAX_ELEVATION <= nose_down <= 135 and abs(tilt) <= 60:
            return state
    raise InputError(
        f"by TF, the camera is not upright and within {MAX_PAN:g} degrees of the vehicle's heading"
    )
