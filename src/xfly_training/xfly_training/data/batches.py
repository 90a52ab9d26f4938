"""What one training step reads, and where it comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from xfly_policy.model.motion import keyframe_steps
from xfly_policy.model.network import Observation, observe_motion
from xfly_policy.policy import Policy


class Hints(NamedTuple):
    """Targets that only a task with legs has. They teach the network where to look, and are never inputs."""

    legs: Tensor  # (B, 2): legs done, and legs to come after this one
    waypoint: Tensor  # (B, 3): the end of this leg, in the body frame
    to_goal: Tensor  # (B,) metres
    words: Tensor | None  # (G, LEGS, WORDS) bool: each leg's turn, climb and landmark, hashed
    landmark: Tensor | None  # (B, patches): the share of each that shows this leg's landmark
    depth: Tensor | None  # (B, patches, 16) metres


class SearchTargets(NamedTuple):
    """Targets for a policy that searches. They are never inputs."""

    absent: Tensor  # (B,) bool: the thing named is not there
    looked: Tensor  # (B,) bool: the look round is over
    landmark: Tensor  # (B, 3): its centre, forward and left, and its radius, in metres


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
    search: SearchTargets | None = None


class Source(Protocol):
    def draw(self, seed: Sequence[int], contexts: int, windows: int) -> Batch:
        """G = `contexts` runs of W = `windows`. The same seed gives the same ones."""
        ...


Mixture = Sequence[tuple[Source, float]]  # each with its share of a batch


def observe(policy: Policy, batch: Batch) -> Observation:
    """What the network would be given, had `Pilot` flown these tracks."""
    backbone = policy.backbone
    run = len(batch.steps) // len(batch.instructions)
    taken, counts = keyframe_steps(batch.steps, policy.config)
    counts = counts[::run]
    tokens = backbone.tokenize(batch.instructions)
    with torch.no_grad(), policy.autocast():
        frame = backbone.look(batch.images, [row for row in tokens for _ in range(run)])
        keyframes = None
        if batch.keyframes is not None:
            keyframes = backbone.keyframe_tokens(batch.keyframes, counts, tokens)
        slow = backbone.slow(tokens, keyframes, counts)
    return Observation(
        frame, slow, observe_motion(batch.tracks, batch.steps, taken, policy.config, policy.device)
    )


@torch.no_grad()
def predict(policy: Policy, batch: Batch, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (B, 8, 4) controls and the (B,) chances of STOP that a pilot would give, from unit noise."""
    frame, slow, motion = observe(policy, batch)
    with policy.autocast():
        chunk, heads = policy.sample_actions(
            frame, policy.read(slow), motion, policy.scaled_noise(noise), None
        )
    return policy.controls(chunk), heads.stop_logit.cpu().double().sigmoid().numpy() * (batch.steps > 0)
