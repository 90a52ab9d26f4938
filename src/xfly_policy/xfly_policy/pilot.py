"""The one way from observation to motion: a batch of flights, each with its memory.

The policy node flies a batch of one. Training and evaluation fly thousands.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from xfly_core.errors import require
from xfly_core.geometry import CHUNK, CONTROL_BUDGET, poses_after
from xfly_policy.model.layers import KVCache
from xfly_policy.model.motion import keyframe_steps, observe_motion
from xfly_policy.model.network import SlowCache
from xfly_policy.runtime.devices import to_device

if TYPE_CHECKING:
    from xfly_policy.policy import Policy

Sampler = Callable[[Tensor, list[KVCache]], Tensor]  # noise and the controller's memories to a scaled chunk


@dataclass(frozen=True)
class Decision:
    controls: np.ndarray  # (B, 8, 4)
    poses: np.ndarray  # (B, 8, 4): where those controls lead, in the world
    stop_logit: np.ndarray  # (B,)
    stop_probability: np.ndarray  # (B,): zero at the first decision, which may not be STOP
    stop: np.ndarray  # (B,) bool: the chance of having stopped by now has reached one half


class Pilot:
    def __init__(
        self,
        policy: "Policy",
        instructions: Sequence[str],
        starts: np.ndarray,
        seeds: Sequence[int],
        k: int = CHUNK,
    ) -> None:
        """Begin B flights at (B, 4) poses, each with a seed for its noise, deciding every k controls."""
        require(1 <= k <= CHUNK, f"k must be from 1 to {CHUNK}, not {k}")
        self.policy, self.k = policy, k
        self.tokens = policy.backbone.tokenize(instructions)
        self.tracks = np.array(starts, dtype=float)[:, None]  # (B, step + 1, 4)
        shape = CONTROL_BUDGET // k + 1, CHUNK, 4
        self.noise = np.stack(
            [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
        )
        self.still_flying = np.ones(len(starts))  # the chance of no STOP so far
        self.keyframes: Tensor | None = None  # (B, K, fast_tokens, fast_width)
        self.cache: SlowCache | None = None
        self.cache_step = 0

    @property
    def step(self) -> int:
        """Controls flown."""
        return self.tracks.shape[1] - 1

    @torch.no_grad()
    def decide(self, images: Tensor, sampler: Sampler | None = None) -> Decision:
        """Decide at the last pose, from its prepared frames."""
        policy, config = self.policy, self.policy.config
        noise = config.noise_scale * self.noise[:, self.step // self.k % self.noise.shape[1]]
        with policy.autocast():
            fast = policy.backbone.fast(images)
            cache = self._slow_cache(fast)
            steps = np.full(len(fast), self.step)
            motion = observe_motion(
                self.tracks, steps, np.full_like(steps, self.cache_step), config, policy.device
            )
            chunk, logit = policy.steer(fast, cache, motion, to_device(noise, policy.device), sampler)
        logit = logit.cpu().double()
        probability = logit.sigmoid().numpy() * (self.step > 0)
        self.still_flying = self.still_flying * (1 - probability)
        controls = chunk.cpu().numpy() * np.array(config.control_scale)
        poses = poses_after(self.tracks[:, -1], controls)
        return Decision(controls, poses, logit.numpy(), probability, self.still_flying <= 0.5)

    def advance(self, executed: np.ndarray) -> None:
        """Note the (B, n, 4) poses really reached. The last is where the next frame is taken."""
        self.tracks = np.concatenate([self.tracks, executed], axis=1)

    def keep(self, rows: np.ndarray) -> None:
        """Forget all flights but these."""
        index = to_device(rows, self.policy.device)
        self.tokens = [self.tokens[row] for row in rows]
        self.tracks, self.noise, self.still_flying = (
            self.tracks[rows],
            self.noise[rows],
            self.still_flying[rows],
        )
        self.keyframes = None if self.keyframes is None else self.keyframes[index]
        self.cache = self.cache and self.cache.rows(index)

    def _slow_cache(self, fast: Tensor) -> SlowCache:
        """The cache, made anew if this frame is a keyframe."""
        steps, counts = keyframe_steps(np.array([self.step]), self.policy.config, self.k)
        if self.cache is None or steps[0, -1] > self.cache_step:
            if self.policy.config.backbone.keyframes:
                earlier = [] if self.keyframes is None else [self.keyframes]
                self.keyframes = torch.cat([*earlier, fast[:, None]], dim=1)[:, -counts[0] :]
            slow = self.policy.backbone.slow(self.tokens, self.keyframes, counts.repeat(len(fast)))
            self.cache, self.cache_step = self.policy.network.read(slow), self.step
        return self.cache
