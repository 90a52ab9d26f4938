"""The paper's recovery label: from where the learner is, back onto the expert's route within one chunk."""

import numpy as np

from xfly_core.geometry import CHUNK, controls_between, wrap_angle


def recovery_label(routes: np.ndarray, cursors: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """(N, 8, 4) controls for learners at (N, 4) poses, whose (N,) cursors count the controls they have flown.

    The (N, T, 4) routes repeat their last pose up to T. The cursor is never moved to the nearest point,
    which on a route that crosses itself could belong to another part of the instruction.
    """
    ahead = np.minimum(cursors[:, None] + np.arange(CHUNK + 1), routes.shape[1] - 1)
    expert = routes[np.arange(len(routes))[:, None], ahead]
    offset = poses - expert[:, 0]
    offset[:, 3] = wrap_angle(offset[:, 3])
    q = np.linspace(0, 1, CHUNK + 1)[:, None]
    return controls_between(expert + offset[:, None] * (1 - 3 * q**2 + 2 * q**3))
