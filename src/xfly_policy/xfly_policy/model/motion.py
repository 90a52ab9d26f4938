"""What the network knows of its own motion: a pure function of the poses flown so far.

Everything is relative to an earlier pose of the same flight, and per control, never per second.
"""

import functools
import math
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from xfly_core.geometry import CHUNK, CONTROL_BUDGET, relative
from xfly_policy.config import PolicyConfig

if TYPE_CHECKING:
    from torch import Tensor

HISTORY = 8  # controls
TRAIL = CONTROL_BUDGET // CHUNK  # chunks
MAX_RUNS = 5  # runs of forward flight that are counted apart
FAR = 16  # forward steps in one unit of a long distance
EGO_WIDTH, ANCHOR_WIDTH, HISTORY_WIDTH, TRAIL_WIDTH, PROGRESS_WIDTH = 10, 6, 5, 10, MAX_RUNS + 8
_WIDTHS = EGO_WIDTH, ANCHOR_WIDTH, HISTORY * HISTORY_WIDTH, TRAIL * TRAIL_WIDTH, PROGRESS_WIDTH
FEW_ROWS = 16  # for so few, plain Python is done before Numba has been imported


class Motion(NamedTuple):
    ego: "Tensor"  # (B, 10)
    anchor: "Tensor"  # (B, 6): the pose change since the slow cache was made, and last the cache's age
    history: "Tensor"  # (B, 8, 5): the last controls, each with a 1; all zero in an empty slot
    trail: "Tensor"  # (B, 16, 10): earlier chunks, the newest first; all zero before the start
    progress: "Tensor"  # (B, 13): the flight so far, in sum
    keyframes: "Tensor"  # (B, K, 5): each one's pose in the body frame, with a 1; all zero in a spare slot

    @classmethod
    def unpack(cls, features: "Tensor", keyframes: "Tensor") -> "Motion":
        """From the fields of a `PackedMotion`, as tensors."""
        ego, anchor, history, trail, progress = features.split(_WIDTHS, dim=1)
        history, trail = history.unflatten(1, (HISTORY, -1)), trail.unflatten(1, (TRAIL, -1))
        return cls(ego, anchor, history, trail, progress, keyframes)


class PackedMotion(NamedTuple):
    """A `Motion` in host memory, as float32."""

    features: np.ndarray  # (B, ...): all its fields but the last, end to end
    keyframes: np.ndarray  # (B, K, 5)


def keyframe_steps(steps: np.ndarray, config: PolicyConfig, k: int = CHUNK) -> tuple[np.ndarray, np.ndarray]:
    """The (B, K) steps of the keyframes in use at each step, oldest first, and (B,) how many are real.

    A keyframe is taken at the first anchor that is a period past the last one. Spare slots repeat the newest.
    """
    period, slots = -(-config.backbone.keyframe_period // k) * k, max(config.backbone.keyframes, 1)
    newest = steps[:, None] // period * (config.backbone.keyframes > 0)
    oldest = np.maximum(newest - slots + 1, 0)
    return period * np.minimum(oldest + np.arange(slots), newest), (newest - oldest + 1)[:, 0]


def pack_motion(
    tracks: np.ndarray, steps: np.ndarray, taken: np.ndarray, config: PolicyConfig
) -> PackedMotion:
    """Motion at (B,) steps along (B, T, 4) tracks, whose later poses are never read.

    The keyframes were `taken` at (B, K) steps, as `keyframe_steps` lists them.
    """
    cache_steps = np.ascontiguousarray(taken[:, -1])
    ages = (steps - cache_steps) / config.backbone.keyframe_period * (config.backbone.keyframes > 0)
    work_out = _features if len(tracks) <= FEW_ROWS else _compiled_features()
    features = work_out(
        np.ascontiguousarray(tracks, float), steps, cache_steps, ages, np.array(config.control_scale)
    )
    return PackedMotion(features, _keyframe_poses(tracks, steps, taken).astype(np.float32))


@functools.cache
def _compiled_features() -> Callable[..., np.ndarray]:
    if not find_spec("numba"):  # the flight-only install
        return _features
    from numba.extending import register_jitable

    from xfly_core.compiled import cached_njit

    for helper in _runs, _move, _long_move, _put:
        register_jitable(helper)
    return cached_njit()(_features)


def _keyframe_poses(tracks: np.ndarray, steps: np.ndarray, taken: np.ndarray) -> np.ndarray:
    rows = np.arange(len(tracks))[:, None]
    poses = relative(tracks[rows, steps[:, None]], tracks[rows, taken])
    real = (np.diff(taken, prepend=-1) > 0)[..., None]
    return np.concatenate([poses * real, real], axis=-1)


def _features(
    tracks: np.ndarray, steps: np.ndarray, cache_steps: np.ndarray, ages: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Each row is the fields of `Motion`, end to end."""
    features = np.zeros((len(tracks), sum(_WIDTHS)), np.float32)
    stride = max(scale[0], scale[1], scale[2])
    for row in range(len(tracks)):
        track, now, out = tracks[row], steps[row], features[row]
        x, y, z, turn = _move(track, now - 1, now)
        at = _put(out, 0, (x / scale[0], y / scale[1], z / scale[2], math.sin(turn), math.cos(turn)))
        at = _put(out, at, (math.sqrt(x * x + y * y + z * z) / stride, turn / scale[3]))
        from_start = _long_move(track, 0, now, stride)
        at = _put(out, at, from_start[:3])
        at = _put(out, at, (*_long_move(track, cache_steps[row], now, stride), ages[row]))

        for end in range(now - HISTORY + 1, now + 1):
            if end > 0:
                x, y, z, turn = _move(track, end - 1, end)
                _put(out, at, (x / scale[0], y / scale[1], z / scale[2], turn / scale[3], 1.0))
            at += HISTORY_WIDTH
        for end in range(now, now - TRAIL * CHUNK, -CHUNK):
            if end > 0:
                x, y, z, turn = _move(track, end - CHUNK, end)
                chunk = (
                    x / CHUNK / scale[0],
                    y / CHUNK / scale[1],
                    z / CHUNK / scale[2],
                    2 * turn / CHUNK / scale[3],
                )
                _put(out, at, (*_long_move(track, now, end - CHUNK, stride), *chunk, 1.0))
            at += TRAIL_WIDTH

        halts, last_halt, run = _runs(track, now, scale[0] / 2)
        out[at + min(halts, MAX_RUNS - 1)] = 1
        _, _, z, turn = _move(track, last_halt - 1, now)
        at = _put(out, at + MAX_RUNS, (1.0 * (run == 0), 1.0 * (now == 0), run / FAR, now / (2 * FAR)))
        _put(out, at, (z / (CHUNK * scale[2]), turn, *from_start[3:]))
    return features


def _runs(track: np.ndarray, now: int, least_step: float) -> tuple[int, int, int]:
    """How often forward flight has halted, when it last did, and the forward steps since.

    Turns and climbs halt it, so these tell which clause of the instruction is being flown.
    """
    halts = last_halt = run = 0
    for step in range(1, now + 1):
        east, north = track[step, 0] - track[step - 1, 0], track[step, 1] - track[step - 1, 1]
        if east * east + north * north > least_step**2:
            run += 1
        elif run:
            halts, last_halt, run = halts + 1, step, 0
    return halts, last_halt, run


def _move(track: np.ndarray, first: int, last: int) -> tuple[float, float, float, float]:
    """`geometry.relative` between two steps. One before the start is the start."""
    origin, pose = track[max(first, 0)], track[max(last, 0)]
    cos, sin, east, north = math.cos(origin[3]), math.sin(origin[3]), pose[0] - origin[0], pose[1] - origin[1]
    turn = (pose[3] - origin[3] + math.pi) % (2 * math.pi) - math.pi
    return cos * east + sin * north, cos * north - sin * east, pose[2] - origin[2], turn


def _long_move(
    track: np.ndarray, first: int, last: int, stride: float
) -> tuple[float, float, float, float, float]:
    x, y, z, turn = _move(track, first, last)
    return x / (FAR * stride), y / (FAR * stride), 4 * z / (FAR * stride), math.sin(turn), math.cos(turn)


def _put(out: np.ndarray, at: int, values: tuple[float, ...]) -> int:
    for offset, value in enumerate(values):
        out[at + offset] = value
    return at + len(values)
