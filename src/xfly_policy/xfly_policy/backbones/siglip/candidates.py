"""Picks a map's strongest blobs, and cuts them out of the frame for a closer look."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.quadtree import GRID, cell_centres

CANDIDATES = 2
BLOB_DEPTH = 1.4  # a blob is the cells whose logit is within this of its peak's
BLOB_REACH = 4.0  # cells: the deviation of a Gaussian about the peak, which keeps other blobs out
CROP_SIDES = (5.0, 16.0)  # cells: the least and the most


class Candidates(NamedTuple):
    centres: Tensor  # (B, K, 2): the column and row of each crop's middle, in cells
    sizes: Tensor  # (B, K, 2): its width and height, which make a square of the scene
    covers: Tensor  # (B, K, cells) bool: the cells that it answers for


def strongest_blobs(logits: Tensor, aspect: float | Tensor) -> Candidates:
    """Of (B, cells) maps."""
    cells = cell_centres(logits.device)
    stretch = aspect ** logits.new_tensor([0.5, -0.5])  # undoes the frame's squashing
    found = []
    for _ in range(CANDIDATES):
        peak, strongest = logits.max(dim=1)
        from_peak = cells - cells[strongest, None]
        nearness = torch.exp(-(from_peak * stretch).square().sum(dim=-1) / (2 * BLOB_REACH**2))
        weights = nearness * (1 + (logits - peak[:, None]) / BLOB_DEPTH).clamp(min=0)
        weights = F.normalize(weights, p=1, dim=1)[..., None]
        centre = (weights * cells).sum(dim=1)
        from_centre = cells - centre[:, None]
        deviation = (weights * (from_centre * stretch).square()).sum(dim=1).amax(dim=1).sqrt()
        size = ((4 * deviation + 2).clamp(*CROP_SIDES)[:, None] / stretch).clamp(max=GRID)
        in_crop = (from_centre.abs() <= 0.4 * size[:, None]).all(dim=-1)
        covers = in_crop | (from_peak.abs() <= 1).all(dim=-1)
        found.append((centre, size, covers))
        logits = logits.masked_fill(covers, -1e3)
    return Candidates(*(torch.stack(part, dim=1) for part in zip(*found, strict=True)))


def cut_out(pixels: Tensor, candidates: Candidates, side: int) -> tuple[Tensor, Tensor]:
    """(B, K, 3, side, side) crops, kept inside the frames, and where in each (0 to 1) its blob lies."""
    sizes = candidates.sizes
    corners = torch.minimum((candidates.centres - sizes / 2).clamp(min=0), GRID - sizes)
    steps = (torch.arange(side, device=pixels.device) + 0.5) / side
    within = torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=-1)
    points = corners[:, :, None, None] + sizes[:, :, None, None] * within
    stacked = F.grid_sample(
        pixels, points.flatten(1, 2) * 2 / GRID - 1, "bicubic", padding_mode="border", align_corners=False
    )
    return stacked.unflatten(2, (-1, side)).transpose(1, 2), (candidates.centres - corners) / sizes
