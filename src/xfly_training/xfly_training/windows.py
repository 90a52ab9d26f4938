"""What one training step reads, and where it comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from xfly_policy.motion import keyframe_steps, observe_motion
from xfly_policy.network import Fused
from xfly_policy.policy import Policy


@dataclass(frozen=True)
class Hints:
    """Targets that only a task with legs has. They teach the network where to look, and are never inputs."""

    legs: np.ndarray  # (B, 2): legs done, and legs to come after this one
    words: np.ndarray  # (G, LEGS, WORDS) bool: each leg's turn, climb and landmark, hashed
    waypoint: np.ndarray  # (B, 3): the end of this leg, in the body frame
    to_goal: np.ndarray  # (B,) metres
    landmark: Tensor | None  # (B, patches): the share of each that shows this leg's landmark
    depth: Tensor | None  # (B, patches, 16) metres


@dataclass(frozen=True)
class Windows:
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
    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Windows:
        """G = `contexts` runs of W = `windows`. The same seed gives the same ones."""
        ...


Mixture = Sequence[tuple[Source, float]]  # each with its share of a batch


def perceive(
    policy: Policy, windows: Windows, history_dropout: float = 0.0, text_noise: float = 0.0
) -> Fused:
    """What `Pilot` would make of these observations, had it flown their tracks. Call it under autocast."""
    backbone, network = policy.backbone, policy.network
    taken, counts = keyframe_steps(windows.steps, policy.config)
    with torch.no_grad():
        counts = counts[:: len(windows.steps) // len(windows.instructions)]
        keyframes = None if windows.keyframes is None else backbone.keyframe_tokens(windows.keyframes, counts)
        slow = backbone.slow(backbone.tokenize(windows.instructions), keyframes, counts)
        fast = backbone.fast(windows.images)
    if text_noise:  # so that a word near a known one is read like it
        size = text_noise * slow.text.std(dim=-1, keepdim=True) * torch.rand_like(slow.text[:, :1, :1])
        slow = slow._replace(text=slow.text + size * torch.randn_like(slow.text))
    motion = observe_motion(windows.tracks, windows.steps, taken[:, -1], policy.config, policy.device)
    if history_dropout:
        kept = torch.rand_like(motion.history[..., :1]) >= history_dropout
        motion = motion._replace(history=motion.history * kept)
    return network.fuse(fast, network.read(slow), motion)
