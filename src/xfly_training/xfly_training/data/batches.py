"""What one training step reads, and where it comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from xfly_policy.backbones.base import SlowTokens
from xfly_policy.model.motion import Motion, keyframe_steps, observe_motion
from xfly_policy.model.network import Fused
from xfly_policy.policy import Policy


class Hints(NamedTuple):
    """Targets that only a task with legs has. They teach the network where to look, and are never inputs."""

    legs: Tensor  # (B, 2): legs done, and legs to come after this one
    waypoint: Tensor  # (B, 3): the end of this leg, in the body frame
    to_goal: Tensor  # (B,) metres
    words: Tensor | None  # (G, LEGS, WORDS) bool: each leg's turn, climb and landmark, hashed
    landmark: Tensor | None  # (B, patches): the share of each that shows this leg's landmark
    depth: Tensor | None  # (B, patches, 16) metres


@dataclass(frozen=True)
class Batch:
    """B = G W observations with their labels. Each W in a run share an instruction and its keyframes."""

    instructions: list[str]  # (G,)
    keyframes: Tensor | None  # (G, K, S, S, 3), prepared, at `motion.keyframe_steps`; None if K is 0
    images: Tensor  # (B, S, S, 3), prepared
    tracks: np.ndarray  # (B, T, 4): poses from the start up to at least `steps`
    steps: np.ndarray  # (B,)
    controls: np.ndarray  # (B, 8, 4), metres and radians
    stop: np.ndarray  # (B,) bool
    hints: Hints | None = None


class Source(Protocol):
    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        """G = `contexts` runs of W = `windows`. The same seed gives the same ones."""
        ...


Mixture = Sequence[tuple[Source, float]]  # each with its share of a batch


def observe(policy: Policy, windows: Batch) -> tuple[Tensor, SlowTokens, Motion]:
    """What the network would be given, had `Pilot` flown these tracks."""
    backbone = policy.backbone
    taken, counts = keyframe_steps(windows.steps, policy.config)
    counts = counts[:: len(windows.steps) // len(windows.instructions)]
    with torch.no_grad(), policy.autocast():
        fast = backbone.fast(windows.images)
        keyframes = None if windows.keyframes is None else backbone.keyframe_tokens(windows.keyframes, counts)
        slow = backbone.slow(backbone.tokenize(windows.instructions), keyframes, counts)
    return (
        fast,
        slow,
        observe_motion(windows.tracks, windows.steps, taken[:, -1], policy.config, policy.device),
    )


def perceive(policy: Policy, windows: Batch) -> Fused:
    """Call it under autocast."""
    fast, slow, motion = observe(policy, windows)
    return policy.network.fuse(fast, policy.network.read(slow), motion)
