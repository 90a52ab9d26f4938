"""What the network knows of its own motion: a pure function of the poses flown so far.

Everything is relative to an earlier pose of the same flight, and per control, never per second.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from xfly_core.geometry import CHUNK, CONTROL_BUDGET, controls_between, relative
from xfly_policy.config import PolicyConfig
from xfly_policy.devices import to_device

HISTORY = 8  # controls
TRAIL = CONTROL_BUDGET // CHUNK  # chunks
MAX_RUNS = 5  # runs of forward flight that are counted apart
FAR = 16  # forward steps in one unit of a long distance
EGO_WIDTH, ANCHOR_WIDTH, HISTORY_WIDTH, TRAIL_WIDTH, PROGRESS_WIDTH = 10, 6, 5, 10, MAX_RUNS + 8


class Motion(NamedTuple):
    ego: Tensor  # (B, 10)
    anchor: Tensor  # (B, 6): the pose change since the slow cache was made, and last the cache's age
    history: Tensor  # (B, 8, 5): the last controls, each with a 1; all zero in an empty slot
    trail: Tensor  # (B, 16, 10): earlier chunks, the newest first; all zero before the start
    progress: Tensor  # (B, 13): the flight so far, in sum


def keyframe_steps(steps: np.ndarray, config: PolicyConfig, k: int = CHUNK) -> tuple[np.ndarray, np.ndarray]:
    """The (B, K) steps of the keyframes in use at each step, oldest first, and (B,) how many are real.

    A keyframe is taken at the first anchor that is a period past the last one. Spare slots repeat the newest.
    """
    period, slots = -(-config.backbone.keyframe_period // k) * k, max(config.backbone.keyframes, 1)
    newest = steps[:, None] // period * (config.backbone.keyframes > 0)
    oldest = np.maximum(newest - slots + 1, 0)
    return period * np.minimum(oldest + np.arange(slots), newest), (newest - oldest + 1)[:, 0]


def observe_motion(
    tracks: np.ndarray, steps: np.ndarray, cache_steps: np.ndarray, config: PolicyConfig, device: torch.device
) -> Motion:
    """Motion at (B,) steps along (B, T, 4) tracks, whose later poses are never read."""
    scale = np.array(config.control_scale, np.float32)
    far = FAR * scale[:3].max() / np.array([1, 1, 4], np.float32)
    rows = np.arange(len(tracks))

    def poses_at(when: np.ndarray) -> np.ndarray:
        """(B, n) steps to poses near the origin, where floats are exact enough, and several times faster."""
        return (tracks[rows[:, None], np.maximum(when, 0)] - tracks[:, :1] * [1, 1, 1, 0]).astype(np.float32)

    def earlier(controls_ago: np.ndarray) -> np.ndarray:
        return poses_at(steps[:, None] - controls_ago)

    start, cached, now = poses_at(np.column_stack([0 * steps, cache_steps, steps])).swapaxes(0, 1)

    def long_move(move: np.ndarray) -> np.ndarray:
        return np.concatenate([move[..., :3] / far, np.sin(move[..., 3:]), np.cos(move[..., 3:])], -1)

    recent = controls_between(earlier(np.arange(HISTORY, -1, -1)))
    flown = (steps[:, None] >= np.arange(HISTORY, 0, -1))[..., None]
    history = np.concatenate([recent / scale, flown], axis=-1)

    last, from_start = recent[:, -1], long_move(relative(start, now))
    speed = np.linalg.norm(last[:, :3], axis=-1) / scale[:3].max()
    turn = last[:, 3]
    ego = np.column_stack(
        [last[:, :3] / scale[:3], np.sin(turn), np.cos(turn), speed, turn / scale[3], from_start[:, :3]]
    )

    age = (steps - cache_steps) / config.backbone.keyframe_period * (config.backbone.keyframes > 0)
    anchor = np.column_stack([long_move(relative(cached, now)), age])

    ago = CHUNK * np.arange(TRAIL + 1)
    anchors = earlier(ago)
    chunks = relative(anchors[:, 1:], anchors[:, :-1]) / (CHUNK * scale / np.array([1, 1, 1, 2], np.float32))
    begun = (steps[:, None] > ago[:-1])[..., None]
    trail = begun * np.concatenate(
        [long_move(relative(now[:, None], anchors[:, 1:])), chunks, begun], axis=-1
    )

    progress = _progress(tracks, steps, scale, from_start)
    return Motion(*(to_device(part, device) for part in (ego, anchor, history, trail, progress)))


def _progress(tracks: np.ndarray, steps: np.ndarray, scale: np.ndarray, from_start: np.ndarray) -> np.ndarray:
    """Counts runs of forward flight. Turns and climbs part them, so they tell which clause is being flown."""
    east, north = (np.diff(tracks[:, : steps.max() + 1, axis]) for axis in (0, 1))
    index = np.arange(1, east.shape[1] + 1, dtype=np.int16)  # the step that each move ends at
    past = index <= steps[:, None]
    cruising = past & (east * east + north * north > (scale[0] / 2) ** 2)
    halts = past[:, 1:] & cruising[:, :-1] & ~cruising[:, 1:]
    last_halt = (halts * index[1:]).max(axis=1, initial=0)
    this_run = np.count_nonzero(cruising & (index > last_halt[:, None]), axis=1)
    rows = np.arange(len(tracks))
    since_halt = relative(tracks[rows, np.maximum(last_halt - 1, 0)], tracks[rows, steps])
    return np.column_stack(
        [
            np.eye(MAX_RUNS)[np.minimum(halts.sum(axis=1), MAX_RUNS - 1)],
            this_run == 0,
            steps == 0,
            this_run / FAR,
            steps / (2 * FAR),
            since_halt[:, 2] / (CHUNK * scale[2]),
            since_halt[:, 3],
            from_start[:, 3:],
        ]
    )
