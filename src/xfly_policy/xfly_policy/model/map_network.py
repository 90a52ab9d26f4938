"""The network of `open`: from a memory of landmark maps to the tokens that the controller and heads read.

    maps, poses -> `ray_memory` -> convolutions -> whereabouts -> fusion blocks -> controller, STOP, give up

Whereabouts are two planes over the grid, seen from above: the logit that the landmark's centre is at each
place, and the log of its radius if it is.
"""

import functools
import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.backbones.map_layout import LENS, MATCH
from xfly_policy.config import NetworkConfig
from xfly_policy.model import ray_memory as grid
from xfly_policy.model.controller import Controller
from xfly_policy.model.layers import Block, embedding, mlp
from xfly_policy.model.motion import EGO_WIDTH, Motion
from xfly_policy.model.network import Fused, Heads, Network, ReadOut, SlowCache, read_logit
from xfly_policy.runtime.acceleration import Accelerator

DILATIONS = (1, 2, 1, 3)  # of the convolution blocks, in turn
TILE = (4, 4)  # rings and columns of the grid in one token
SUMMARY_WIDTH = 9  # see `_summary`
PLACE_WIDTH = 8  # see `_place`
USUAL_RADIUS = 10.0  # metres


class GridBlock(nn.Module):
    """A residual convolution. The whole grid's mean and peak reach each place, to tell it of the rest."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.norm = nn.LayerNorm(width)
        self.near = nn.Conv2d(width, width, 3, padding=(dilation, 0), dilation=dilation)
        self.far = nn.Linear(2 * width, width)
        self.out = nn.Linear(width, width)

    def forward(self, places: Tensor) -> Tensor:
        """(B, ranges, bearings, width)."""
        normed = self.norm(places).to(places.dtype)
        wrapped = torch.cat([normed[:, :, -self.dilation :], normed, normed[:, :, : self.dilation]], dim=2)
        near = self.near(wrapped.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        peak = normed.flatten(1, 2).max(dim=1).values  # compiled in bf16, `amax` has a gradient of NaN
        far = self.far(torch.cat([normed.mean(dim=(1, 2)), peak], dim=-1))
        return places + self.out(F.gelu(near + far[:, None, None]))


class MapNetwork(Network):
    points: Tensor

    def __init__(self, config: NetworkConfig, backbone: Backbone) -> None:
        super().__init__()
        width, narrow = config.width, config.width // 2
        self.cells = backbone.fast_tokens
        self.register_buffer("points", grid.grid_points(torch.device("cpu")), persistent=False)
        self.grid_input = nn.Linear(grid.STATISTICS * len(grid.HEIGHTS), narrow)
        self.grid_summary = mlp(SUMMARY_WIDTH + EGO_WIDTH, narrow, narrow)
        self.grid_place = embedding(grid.RANGES, grid.BEARINGS, narrow, std=0.02)
        self.ring = embedding(grid.RANGES, 1, narrow)
        self.grid_blocks = nn.Sequential(*(GridBlock(narrow, dilation) for dilation in DILATIONS))
        self.grid_norm = nn.LayerNorm(narrow)
        self.whereabouts = nn.Linear(narrow, 2)

        self.tiles = nn.Conv2d(narrow, width, TILE, stride=TILE)
        self.tile_place = embedding(grid.RANGES * grid.BEARINGS // math.prod(TILE), width)
        self.state = mlp(SUMMARY_WIDTH + EGO_WIDTH + PLACE_WIDTH + narrow, 2 * width, width)
        self.read_outs = embedding(1, len(ReadOut), width, std=1.0)
        self.fusion = nn.Sequential(
            *(
                Block(width, config.heads, config.mlp_ratio, config.dropout, False)
                for _ in range(config.blocks)
            )
        )
        self.fusion_norm = nn.LayerNorm(width)
        self.controller = Controller(config)
        self.stop_head = mlp(width, width // 2, 1)
        self.give_up_head = mlp(width, width // 2, 1)
        self._recall_in_training, self._convolve_in_training = grid.recall, self.grid_blocks.forward

    def accelerate(self, accelerator: Accelerator) -> None:
        """Only for training steps, which have one shape. A flight's changes with each keyframe."""
        self._recall_in_training = accelerator.compiled(grid.recall)
        self._convolve_in_training = accelerator.compiled(self.grid_blocks.forward)

    def read(self, slow: SlowTokens) -> SlowCache:
        assert slow.images is not None
        return SlowCache([], slow.images.unflatten(1, (-1, self.cells)))

    def encode(self, frame: Tensor, cache: SlowCache, motion: Motion) -> Fused:
        assert cache.observation is not None
        keyframes = cache.observation.repeat_interleave(len(frame) // len(cache.observation), dim=0)
        poses = motion.keyframes[:, : keyframes.shape[1]]
        recall = self._recall_in_training if self.training else grid.recall
        convolve = self._convolve_in_training if self.training else self.grid_blocks
        with torch.no_grad(), torch.autocast(frame.device.type, enabled=False):
            memory = recall(frame, keyframes, poses, self.points)
            summary = torch.cat([_summary(frame, keyframes, poses), motion.ego], dim=-1)

        places = self.grid_input(memory.permute(0, 2, 3, 1))
        places = places + (self.grid_place + self.ring).to(places.dtype)
        places = convolve(places + self.grid_summary(summary)[:, None, None])
        places = self.grid_norm(places).to(places.dtype)
        whereabouts = self.whereabouts(places).permute(0, 3, 1, 2).float()

        # The likeliest place is worked out, not learned, so that the controller need only steer.
        weights, chance = _around_peak(whereabouts.detach())
        there = (weights[..., None] * places).sum(dim=(1, 2))
        place = _place(_landmark(whereabouts.detach(), weights), chance)
        state = self.state(torch.cat([summary, place, there], dim=-1))
        tiles = self.tiles(places.permute(0, 3, 1, 2)).flatten(2).mT + self.tile_place
        tokens = self.fusion(torch.cat([self.read_outs + state[:, None], tiles], dim=1))
        read_outs = self.fusion_norm(tokens[:, : len(ReadOut)])
        return Fused(read_outs, whereabouts=whereabouts, best_match=_best_match(frame, keyframes, poses))

    def heads(self, fused: Fused) -> Heads:
        assert fused.whereabouts is not None
        landmark = _landmark(fused.whereabouts, _around_peak(fused.whereabouts)[0])
        return Heads(self.stop_logit(fused), read_logit(self.give_up_head, fused), landmark, fused.best_match)


def _best_match(frame: Tensor, keyframes: Tensor, poses: Tensor) -> Tensor:
    earlier = keyframes[..., MATCH].amax(dim=2).float() * poses[..., 4]
    return torch.maximum(earlier.amax(dim=1), frame[..., MATCH].amax(dim=1).float())


def _summary(frame: Tensor, keyframes: Tensor, poses: Tensor) -> Tensor:
    """(B, SUMMARY_WIDTH): the lens, how far the flight has come and turned, and its best matches."""
    half_width, half_height, pitch = frame[:, 0, LENS].float().unbind(-1)
    real = poses[..., 4]
    turns = (poses[..., 3].diff(dim=1) + math.pi) % (2 * math.pi) - math.pi
    turned = (turns * real[:, 1:]).sum(dim=1)
    peaks = grid.match_level(keyframes[..., MATCH].amax(dim=2).float()) * real
    columns = [
        half_width.atan(),
        half_height.atan(),
        pitch,
        real.sum(dim=1) / 8,
        (real.sum(dim=1) * half_width.atan() / 2).clamp(max=3),
        ((turned + 2 * half_width.atan()) / math.pi).clamp(max=3),  # 2 once it has seen all round
        peaks.amax(dim=1),
        peaks.sum(dim=1) / real.sum(dim=1),
        grid.match_level(frame[..., MATCH].amax(dim=1).float()),
    ]
    return torch.stack(columns, dim=-1)


def _around_peak(whereabouts: Tensor) -> tuple[Tensor, Tensor]:
    """The likeliest neighbourhood: (B, ranges, bearings) weights that add up to 1, and its (B,) chance.

    A mean over the whole grid would lie between two candidates, where there is nothing.
    """
    chances = whereabouts[:, 0].flatten(1).softmax(dim=1)
    with torch.autocast(chances.device.type, enabled=False):
        neighbours = _neighbours(chances.device)
        chance, peak = (chances @ neighbours).max(dim=1)
    weights = chances * neighbours[peak] / chance[:, None]
    return weights.view_as(whereabouts[:, 0]), chance


@functools.cache
def grid_places(device: torch.device) -> Tensor:
    """(ranges x bearings, 2): forward and left."""
    return grid.grid_points(device)[: grid.RANGES * grid.BEARINGS, :2]


@functools.cache
def _neighbours(device: torch.device) -> Tensor:
    """(places, places): 1 where two could be guesses at the same thing. Range is less sure than bearing."""
    places = grid_places(device)
    ranges = places.norm(dim=1)
    ratios = (ranges[:, None] / ranges).log().abs()
    in_line = F.normalize(places) @ F.normalize(places).T > math.cos(math.radians(12))
    return ((torch.cdist(places, places) < 15) | (in_line & (ratios < 0.45))).float()


def _landmark(whereabouts: Tensor, weights: Tensor) -> Tensor:
    """(B, 3): forward, left and radius, in metres."""
    centre = (weights.flatten(1)[..., None] * grid_places(weights.device)).sum(dim=1)
    radius = USUAL_RADIUS * (weights * whereabouts[:, 1]).sum(dim=(1, 2)).exp()
    return torch.cat([centre, radius[:, None]], dim=-1)


def _place(landmark: Tensor, chance: Tensor) -> Tensor:
    """(B, PLACE_WIDTH): the landmark in numbers of about unit size."""
    forward, left, radius = landmark.unbind(-1)
    bearing, metres = torch.atan2(left, forward), torch.hypot(forward, left)
    columns = [
        bearing,
        (4 * bearing).clamp(-2, 2),
        bearing.cos(),
        metres / 60,
        (metres / 15).clamp(max=3),
        ((metres - radius) / 15).clamp(-1, 3),
        (radius / 15).clamp(max=4),
        2 * chance,
    ]
    return torch.stack(columns, dim=-1)
