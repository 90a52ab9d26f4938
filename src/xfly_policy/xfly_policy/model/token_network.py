"""The paper's fast-slow network over a backbone's tokens: query banks, fusion, the controller and heads."""

from typing import cast

import torch
from torch import Tensor, nn

from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.config import NetworkConfig
from xfly_policy.model import motion as own
from xfly_policy.model.controller import Controller
from xfly_policy.model.layers import Block, QueryBank, embedding, mlp, sinusoids
from xfly_policy.model.network import Fused, Network, ReadOut, SlowCache
from xfly_policy.runtime.acceleration import Accelerator

ACTIONS = 8  # stop, forward, turn left, turn right, up, down, left, right
LEGS = 5  # counted apart, before and after the current one
DEPTHS = 16  # per patch
WORDS = 128  # buckets that the words which describe a leg are hashed into


class TokenNetwork(Network):
    def __init__(self, config: NetworkConfig, backbone: Backbone) -> None:
        super().__init__()
        self.config = config
        width = config.width

        def blocks(count: int, cross: bool) -> nn.ModuleList:
            return nn.ModuleList(
                Block(width, config.heads, config.mlp_ratio, config.dropout, cross) for _ in range(count)
            )

        def bank() -> QueryBank | None:
            return QueryBank(config.queries, width, config.heads) if config.queries else None

        def slow_input() -> nn.Module:
            return nn.Sequential(nn.LayerNorm(backbone.slow_width), nn.Linear(backbone.slow_width, width))

        self.text_input, self.text_blocks = slow_input(), blocks(config.text_blocks, cross=False)
        self.text_norm, self.navigation_bank = nn.LayerNorm(width), bank()
        if backbone.config.keyframes:
            self.keyframe_input = slow_input()
            self.observation_bank = QueryBank(config.queries, width, config.heads)
            self.age = nn.Linear(1, width)  # its bias types the observation tokens
        self.frame_input, self.frame_bank = nn.Linear(backbone.fast_width, width), bank()
        self.patch_place = nn.Parameter(_patch_places(backbone.fast_tokens, width))
        self.frame_type = embedding(width)

        self.ego = mlp(own.EGO_WIDTH, width // 2, width)
        self.anchor = nn.Linear(own.ANCHOR_WIDTH, width)
        self.history, self.history_place = nn.Linear(own.HISTORY_WIDTH, width), embedding(own.HISTORY, width)
        if config.trail:
            self.trail, self.trail_place = (
                mlp(own.TRAIL_WIDTH, width // 4, width),
                embedding(own.TRAIL, width),
            )
            self.progress = mlp(own.PROGRESS_WIDTH, width // 2, width)
        self.read_outs = embedding(1, len(ReadOut), width, std=1.0)

        self.fusion, self.fusion_norm = blocks(config.blocks, cross=True), nn.LayerNorm(width)
        self.controller = Controller(config)
        self.stop_head = mlp(width, width // 4, 1)

        # Only training reads these.
        self.action_head = nn.Linear(width, ACTIONS)
        self.waypoint_head = nn.Linear(width, 3)
        self.leg_head = nn.Linear(width, 2 * LEGS)
        self.goal_head = nn.Linear(width, 1)
        self.patch_head = nn.Linear(width, 1 + DEPTHS)
        if config.text_blocks:
            self.word_head = nn.Linear(width, 1 + LEGS + WORDS)

    def accelerate(self, accelerator: Accelerator) -> None:
        for block in *self.text_blocks, *self.fusion:
            cast(Block, block).accelerate(accelerator)
        self.controller.accelerate(accelerator)

    def read(self, slow: SlowTokens) -> SlowCache:
        text, mask = self.text_input(slow.text), cast(Tensor | None, slow.text_mask)
        if self.text_blocks:
            order = torch.arange(text.shape[1], device=text.device)
            text = text + 0.5 * sinusoids(order, self.config.width, longest=200).to(text.dtype)
        for block in self.text_blocks:
            text = block(text, mask)
        text = self.text_norm(text)
        words = self._words_by_leg(text, slow.text_mask) if self.training and self.text_blocks else None
        if self.navigation_bank:
            text, mask = self.navigation_bank(text, mask), None
        navigation = [cast(Block, block).cross_attention.key_values(text, mask) for block in self.fusion]
        if slow.images is None:
            return SlowCache(navigation, None, words)
        observation = self.observation_bank(self.keyframe_input(slow.images), slow.image_mask)
        return SlowCache(navigation, observation, words)

    def encode(self, frame: Tensor, cache: SlowCache, motion: own.Motion) -> Fused:
        return self._fuse(frame, cache, motion, keep_patches=self.training)

    def patch_logits(self, frame: Tensor, cache: SlowCache, motion: own.Motion) -> Tensor:
        """(B, patches) log odds that each shows the landmark. Only a network without query banks can tell."""
        patches = self._fuse(frame, cache, motion, keep_patches=True).patches
        return self.patch_head(patches)[..., 0].float()

    def _fuse(self, frame: Tensor, cache: SlowCache, motion: own.Motion, keep_patches: bool) -> Fused:
        frame = self.frame_input(frame)
        dtype = frame.dtype
        frame = frame + self.patch_place.to(dtype)
        if self.frame_bank:
            frame = self.frame_bank(frame) + self.frame_type
        parts = [
            self.read_outs.expand(len(frame), -1, -1),
            self.ego(motion.ego)[:, None],
            self.anchor(motion.anchor)[:, None],
            self.history(motion.history) + self.history_place,
        ]
        if self.config.trail:
            parts.append(self.trail(motion.trail) + self.trail_place)
        if cache.observation is not None:
            observation = cache.observation.repeat_interleave(len(frame) // len(cache.observation), dim=0)
            parts.append(observation + self.age(motion.anchor[:, None, -1:]))
        tokens = torch.cat([part.to(dtype) for part in (*parts, frame)], dim=1)
        # So that every patch can look up the clause being flown, from the first block on.
        if self.config.trail:
            tokens = tokens + self.progress(motion.progress)[:, None]
        # Unpooled patches are read by the next block and by training's hints, never by the controller.
        others = tokens.shape[1] - frame.shape[1]
        last_wanted = None if self.frame_bank or keep_patches else others
        for block, memory in zip(self.fusion, cache.navigation, strict=True):
            tokens = block(tokens, None, memory, last_wanted if block is self.fusion[-1] else None)
        with torch.autocast(tokens.device.type, enabled=False):
            norm = self.fusion_norm
            tokens = torch.layer_norm(
                tokens, norm.normalized_shape, norm.weight.to(dtype), norm.bias.to(dtype)
            )
        if self.frame_bank or not keep_patches:
            return Fused(tokens, None, cache.words)
        tokens, patches = tokens.split([others, frame.shape[1]], dim=1)
        return Fused(tokens, patches, cache.words)

    def _words_by_leg(self, text: Tensor, mask: Tensor) -> Tensor:
        """Each token votes for words and for the leg it belongs to, if any; so it learns its clause."""
        leg, word = self.word_head(text).float().split([1 + LEGS, WORDS], dim=-1)
        with torch.autocast(text.device.type, enabled=False):
            belongs = leg.softmax(dim=-1)[..., 1:] * mask[..., None]
            return torch.log(belongs.mT @ (word - 5).clamp(max=10).exp() + 1e-6)


def _patch_places(patches: int, width: int) -> Tensor:
    """(patches, width) waves along the rows and columns of a square: where the learned places start."""
    along = sinusoids(torch.arange(round(patches**0.5)), width // 2, longest=20)
    rows, columns = torch.broadcast_tensors(along[:, None], along[None, :])
    return 0.5 * torch.cat([rows, columns], dim=-1).flatten(0, 1)
