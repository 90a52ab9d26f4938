"""What every trainable network offers: an observation in; tokens for the flow controller, and heads, out."""

from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from xfly_policy.backbones.base import SlowTokens
from xfly_policy.config import PolicyConfig
from xfly_policy.model.controller import Controller
from xfly_policy.model.layers import KVCache
from xfly_policy.model.motion import Motion, PackedMotion, pack_motion
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.devices import to_device


class Observation(NamedTuple):
    """All that a network sees, for B = G W frames. Each W in a run share an instruction and keyframes."""

    frame: Tensor  # (B, fast_tokens, fast_width): the backbone's tokens of the current frame
    slow: SlowTokens  # its reading of the G instructions and their keyframes
    motion: Motion


def observe_motion(
    tracks: np.ndarray, steps: np.ndarray, taken: np.ndarray, config: PolicyConfig, device: torch.device
) -> Motion:
    """`pack_motion`, as a network takes it."""
    return motion_on(device, pack_motion(tracks, steps, taken, config))


def motion_on(device: torch.device, packed: PackedMotion) -> Motion:
    return Motion.unpack(to_device(packed.features, device), to_device(packed.keyframes, device))


class ReadOut(IntEnum):
    """The first tokens of the fused sequence."""

    ACTION = 0
    WAYPOINT = 1
    STOP = 2
    DIRECTION = 3
    CHUNK = 4


class SlowCache(NamedTuple):
    """All that is kept of the slow path between refreshes, for G instructions."""

    navigation: list[KVCache]  # one per fusion block
    observation: Tensor | None  # (G, ...): what is kept of the keyframes
    words: Tensor | None = None  # (G, LEGS, WORDS) logits, in training only: what is said of each leg

    def rows(self, index: Tensor) -> "SlowCache":
        navigation = [
            KVCache(kv[index], None if mask is None else mask[index]) for kv, mask in self.navigation
        ]
        return SlowCache(navigation, None if self.observation is None else self.observation[index])


class Fused(NamedTuple):
    tokens: Tensor  # (B, S, width): what the controller reads
    patches: Tensor | None = None  # (B, fast_tokens, width), in training only, where no bank has pooled them
    words: Tensor | None = None  # the cache's
    whereabouts: Tensor | None = None  # (B, 2, ranges, bearings): see `map_network`
    best_match: Tensor | None = None  # (B,): see `Heads`


class Heads(NamedTuple):
    """What a network says besides its chunk. Only one that searches gives the last three."""

    stop_logit: Tensor  # (B,)
    give_up_logit: Tensor | None = None  # (B,): that the thing named is not there
    landmark: Tensor | None = None  # (B, 3): where it is, forward and left, and its radius, in metres
    best_match: Tensor | None = None  # (B,): the strongest match in any map that it remembers


class Network(nn.Module, ABC):
    controller: Controller
    stop_head: nn.Sequential

    def forward(self, observation: Observation) -> Fused:
        return self.encode(observation.frame, self.read(observation.slow), observation.motion)

    @abstractmethod
    def read(self, slow: SlowTokens) -> SlowCache:
        """The part of `forward` that a flight need not repeat until its next keyframe."""

    @abstractmethod
    def encode(self, frame: Tensor, cache: SlowCache, motion: Motion) -> Fused:
        """The rest of `forward`."""

    @abstractmethod
    def accelerate(self, accelerator: Accelerator) -> None: ...

    def heads(self, fused: Fused) -> Heads:
        return Heads(self.stop_logit(fused))

    def stop_logit(self, fused: Fused) -> Tensor:
        return read_logit(self.stop_head, fused)


def read_logit(head: nn.Module, fused: Fused) -> Tensor:
    """(B,) from the STOP read-out token, in full precision."""
    with torch.autocast(fused.tokens.device.type, enabled=False):
        return head(fused.tokens[:, ReadOut.STOP].float())[:, 0]
