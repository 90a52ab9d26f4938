"""Covers a frame with a fixed number of patches: small ones where it has detail, and large ones elsewhere."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.tower import PATCH, patches_of

GRID = 28  # cells along each side of a map; a cell is one of the smallest patches
SIDES = (GRID, GRID // 2, GRID // 4)  # patches along a frame's side, at each size
LARGE_SPLIT = 36  # of the 49 large patches, this many are split into four
MEDIUM_SPLIT = 82  # and this many of those again, which makes 403 patches in place of 784


class Tiling(NamedTuple):
    patches: Tensor  # (B, N, 3 * PATCH * PATCH), each shrunk to the model's patch size
    places: Tensor  # (B, N): the index of each among all small patches, then all medium and all large ones
    of_cell: Tensor  # (B, GRID * GRID): which of the N covers each cell


def tile(pixels: Tensor) -> Tiling:
    """Of (B, 3, 448, 448) frames."""
    detail = F.avg_pool2d(fine_detail(pixels), PATCH)
    medium_detail = F.max_pool2d(detail, 2) + F.avg_pool2d(detail, 2)
    large_is_split = _doubled(_greatest(F.max_pool2d(medium_detail, 2), LARGE_SPLIT))
    medium_is_split = _doubled(_greatest(medium_detail.where(large_is_split, -1), MEDIUM_SPLIT))

    counts = [side * side for side in SIDES]
    small, medium, large = torch.arange(sum(counts), device=pixels.device).split(counts)
    place = torch.where(large_is_split, medium.view(SIDES[1], -1), _doubled(large.view(SIDES[2], -1)))
    place = torch.where(medium_is_split, small.view(GRID, -1), _doubled(place)).flatten(1)

    used = place.new_zeros(len(place), sum(counts)).scatter_(1, place, 1)
    places = used.nonzero()[:, 1].view(len(place), -1)
    levels = pixels, F.avg_pool2d(pixels, 2), F.avg_pool2d(pixels, 4)
    every = torch.cat([patches_of(level) for level in levels], dim=1)
    patches = every.take_along_dim(places[..., None], dim=1)
    return Tiling(patches, places, used.cumsum(dim=1).gather(1, place) - 1)


def fine_detail(pixels: Tensor) -> Tensor:
    """(B, H, W): how much each pixel's brightness would change if the frame were halved."""
    grey = pixels.mean(dim=1, keepdim=True)
    blurred = F.interpolate(F.avg_pool2d(grey, 2), scale_factor=2, mode="bilinear")
    return (grey - blurred).abs()[:, 0]


def cell_centres(device: torch.device, side: int = GRID) -> Tensor:
    """(side * side, 2): the column and row, in cells, of the middle of each patch of one size."""
    steps = (torch.arange(side, device=device) + 0.5) * GRID / side
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1).flatten(0, 1)


def _greatest(values: Tensor, count: int) -> Tensor:
    """Marks the `count` greatest in each of (B, H, W) maps."""
    flat = values.flatten(1)
    marks = torch.zeros_like(flat, dtype=torch.bool)
    return marks.scatter_(1, flat.topk(count).indices, True).view_as(values)


def _doubled(grid: Tensor) -> Tensor:
    return grid.repeat_interleave(2, dim=-1).repeat_interleave(2, dim=-2)
