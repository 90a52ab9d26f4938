"""Times a decision, from frames in host memory to chunks in host memory."""

import copy
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch

from xfly_core.geometry import CHUNK
from xfly_policy.pilot import Pilot
from xfly_policy.policy import Policy
from xfly_training.bench.stock import Stock

CAMERA_FRAME = (480, 640)  # for `lite`; a VLM is timed at its own size
FEWEST_TIMES = 3  # so that one pause cannot move the median


class Size(NamedTuple):
    batch: int = 1
    keyframes: int = 4
    tokens: int = 128


def median_seconds(work: Callable[[], object], seconds: float) -> float:
    """Repeat for about this long, after one call that is not counted. The work waits for its own results."""
    work()
    times: list[float] = []
    while len(times) < FEWEST_TIMES or sum(times) < seconds:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def random_frames(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


def random_tokens(rows: int, length: int) -> list[list[int]]:
    return np.random.default_rng(0).integers(100, 256, (rows, length)).tolist()


def time_flight(policy: Policy, size: Size, seconds: float = 2.0) -> dict[str, float]:
    """Milliseconds for the whole batch. A refresh is what a keyframe adds to a decision."""
    backbone, config = policy.backbone, policy.config.backbone
    frames = random_frames(size.batch, *((config.image_size,) * 2 if config.keyframes else CAMERA_FRAME))
    pilot = Pilot(policy, ["Hover."] * size.batch, np.zeros((size.batch, 4)), range(size.batch))
    pilot.tokens = random_tokens(size.batch, size.tokens)
    if isinstance(backbone, Stock):
        backbone.show(frames, frames[:, None].repeat(size.keyframes, axis=1))
    if size.keyframes > 1:
        pilot.advance(np.zeros((size.batch, (size.keyframes - 1) * config.keyframe_period, 4)))
        pilot.keyframe_steps = [slot * config.keyframe_period for slot in range(size.keyframes - 1)]
        pilot.keyframes = [policy.look(policy.prepare(frames), pilot.tokens)] * (size.keyframes - 1)

    flying = pilot

    def decide_at_keyframe() -> None:
        nonlocal flying
        flying = copy.copy(pilot)
        flying.decide(policy.prepare(frames))

    at_keyframe = 1e3 * median_seconds(decide_at_keyframe, seconds / 2)
    decision = 1e3 * median_seconds(lambda: flying.decide(policy.prepare(frames)), seconds / 2)
    refresh = at_keyframe - decision
    waypoint = decision / CHUNK + (refresh / config.keyframe_period if config.keyframes else 0)
    return {"decision_ms": decision, "refresh_ms": refresh, "waypoint_ms": waypoint}


def differences(ours: Policy, stock: Stock, size: Size) -> dict[str, float]:
    """The norm of each feature's difference from the stock model's, over the norm of that."""
    side = ours.config.backbone.image_size
    frames, tokens = random_frames(1, size.keyframes, side, side), random_tokens(1, size.tokens)
    stock.show(frames[:, -1], frames)
    images, counts = ours.prepare(frames[0]), np.array([size.keyframes])
    fast = torch.cat([ours.backbone.fast(image) for image in images.split(1)])  # as in flight
    slow, expected = ours.backbone.slow(tokens, fast[None], counts), stock.slow(tokens, None, counts)
    pairs = {
        "frame": (fast[-1:], stock.fast(images[-1:])),
        "keyframes": (slow.images, expected.images),
        "instruction": (slow.text[:, : size.tokens], expected.text),
    }
    return {name: relative_error(*pair) for name, pair in pairs.items()}  # type: ignore[arg-type]


def relative_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    return float((found.float() - expected.float()).norm() / expected.float().norm())
