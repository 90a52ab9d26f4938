"""A memory of rays: what the frames so far have shown of each point of a grid around the vehicle.

Each point is projected into each frame's maps, so the lens and the pitch end here. A point that matches the
landmark from every side is on it. One that has looked the same from two places is on some surface, and one
that was seen against the sky is free. Nothing here is learned.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.map_layout import COLOUR, LENS, MATCH, SKY

# The grid, in the body frame. Bearings run anticlockwise from behind, so that the nose is in the middle.
BEARINGS = 64
RANGES = 16
NEAREST, GROWTH = 14.0, 1.2  # ring i lies NEAREST (GROWTH^i - 0.8) metres out: from 3 to 205
HEIGHTS = (14.0, 4.0, -3.0, -11.0, -20.0, -29.0, -39.0, -50.0, -62.0, -76.0)  # metres above the vehicle
STATISTICS = 11  # of each point
FAINTEST, SURE = -7.0, 3.0  # the logits of a match that are read as 0 and 1


def ring_range(ring: Tensor) -> Tensor:
    """Metres from the vehicle to a ring of the grid, or to a place between two."""
    return NEAREST * (GROWTH**ring - 0.8)


def ring_at(metres: Tensor) -> Tensor:
    return torch.log(metres / NEAREST + 0.8) / math.log(GROWTH)


def column_bearing(column: Tensor) -> Tensor:
    """Radians anticlockwise from the nose."""
    return (column / BEARINGS - 0.5) * 2 * math.pi


def grid_points(device: torch.device) -> Tensor:
    """(heights x ranges x bearings, 4): forward, left, up and 1."""
    heights = torch.tensor(HEIGHTS, device=device)[:, None, None]
    ranges = ring_range(torch.arange(RANGES, device=device))[:, None]
    bearings = column_bearing(torch.arange(BEARINGS, device=device))
    axes = ranges * bearings.cos(), ranges * bearings.sin(), heights, torch.ones_like(heights)
    return torch.stack(torch.broadcast_tensors(*axes), dim=-1).flatten(0, 2)


def projections(poses: Tensor, lenses: Tensor) -> Tensor:
    """(..., 3, 4) matrices from a point to (right x depth, down x depth, depth); a frame's edges are at 1.

    Each camera has a (..., 4) pose in the body frame, and a (..., 3) lens as `backbones.map_layout` has it.
    """
    half_width, half_height, pitch = lenses.unbind(-1)
    cos, sin = poses[..., 3].cos(), poses[..., 3].sin()
    right = torch.stack([sin, -cos, torch.zeros_like(cos)], dim=-1)
    down = torch.stack([cos * pitch.sin(), sin * pitch.sin(), -pitch.cos()], dim=-1)
    ahead = torch.stack([cos * pitch.cos(), sin * pitch.cos(), pitch.sin()], dim=-1)
    rotation = torch.stack([right / half_width[..., None], down / half_height[..., None], ahead], dim=-2)
    return torch.cat([rotation, -rotation @ poses[..., :3, None]], dim=-1)


def recall(frame: Tensor, keyframes: Tensor, poses: Tensor, points: Tensor) -> Tensor:
    """The grid as a (B, STATISTICS x heights, ranges, bearings) image.

    From the (B, cells, channels) maps of the current frame, and the (B, K, ...) ones of the keyframes.
    `poses` is `Motion.keyframes`, and `points` is `grid_points`.
    """
    real = poses[..., 4] > 0
    keyframes = torch.where(real[..., None, None], keyframes, frame[:, None])
    samples, seen, depth = _sample(keyframes, poses[..., :4], points)
    seen = seen * real[..., None]
    match, near_match, sky, colour = samples[:, :, 0], samples[:, :, 1], samples[:, :, 2], samples[:, :, 3:]

    views = seen.sum(dim=1)
    even = seen / views.clamp(min=1)[:, None]
    closeness = seen / (depth.square() + 20.0**2)  # a close look counts for more
    closeness = closeness / (closeness.sum(dim=1, keepdim=True) + 1e-12)
    mean_colour = (even[:, :, None] * colour).sum(dim=1, keepdim=True)
    colour_variance = (even * (colour - mean_colour).square().sum(dim=2)).sum(dim=1)
    best = (near_match * seen).amax(dim=1)
    worst = (near_match + 2 * (1 - seen)).amin(dim=1) * (views > 0)

    now, seen_now, _ = _sample(frame[:, None], torch.zeros_like(poses[:, :1, :4]), points)
    statistics = [
        views.log1p() / 2,
        (even * match).sum(dim=1),
        (closeness * near_match).sum(dim=1),
        best,
        worst,
        torch.exp(6 * (best - best.amax(dim=1, keepdim=True))),  # against the best match anywhere
        (sky * seen).amax(dim=1),
        (4 * colour_variance.sqrt()).clamp(max=2),
        seen_now[:, 0],
        seen_now[:, 0] * now[:, 0, 1],
        seen_now[:, 0] * now[:, 0, 2],
    ]
    return torch.cat(statistics, dim=1).unflatten(1, (-1, RANGES, BEARINGS))


def match_level(match: Tensor) -> Tensor:
    """Its logit, from 0 to a little over 1: faint matches differ as much as strong ones."""
    return ((match.logit(eps=1e-4) - FAINTEST) / (SURE - FAINTEST)).clamp(0, 1.3)


def _sample(maps: Tensor, poses: Tensor, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """What (B, K) frames show of P points: (B, K, 6, P) values, and (B, K, P) in frame or not, and depths."""
    maps, side = maps.float(), math.isqrt(maps.shape[2])
    projected = projections(poses, maps[:, :, 0, LENS]) @ points.T
    depth = projected[:, :, 2]
    places = projected[:, :, :2] / depth.clamp(min=1e-3)[:, :, None]
    seen = (places.abs().amax(dim=2) <= 1).float()

    planes = maps.flatten(0, 1).mT.unflatten(2, (side, side))
    match = match_level(planes[:, MATCH, None])
    near_match = F.max_pool2d(match, 3, stride=1, padding=1)  # so that no thin thing falls between points
    planes = torch.cat([match, near_match, planes[:, SKY, None], planes[:, COLOUR]], dim=1)
    places = places.flatten(0, 1).mT[:, None]
    samples = F.grid_sample(planes, places, padding_mode="border", align_corners=False)
    return samples[:, :, 0].unflatten(0, maps.shape[:2]), seen, depth
