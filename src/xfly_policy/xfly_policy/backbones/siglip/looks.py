"""The two ways that the model looks: over a whole frame, and closely at a part of it."""

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.candidates import Candidates, cut_out
from xfly_policy.backbones.siglip.quadtree import GRID, SIDES, cell_centres, tile
from xfly_policy.backbones.siglip.tower import PATCH, Tower, patches_of

LIKENESS_DEPTHS = (5, 10)  # tokens that are alike after these many blocks lie on one thing
LIKENESS_WEIGHT = 2.5
SMOOTHING_REACH = 2.5  # cells: the deviation of a Gaussian
OUTLIER_NORM = 2.5  # times the median: such a token holds notes on the frame, and nothing of its patch
CROP_PATCHES = 9  # along each side. More is no better, since a crop is enlarged from few pixels.
FOCUS = 0.2  # of a crop's side: the deviation of the Gaussian that draws the pooling to the blob


def survey(tower: Tower, pixels: Tensor) -> Tensor:
    """(B, 3, 448, 448) frames to (B, cells, width): a unit embedding of what each cell shows."""
    tiling = tile(pixels)
    positions = torch.cat([tower.positions(side) for side in SIDES])
    tokens = tower.project(tiling.patches) + positions[tiling.places]
    features = []
    for depth, block in enumerate(tower.blocks[:-1], 1):  # the last block blurs what lies where
        tokens = block(tokens)
        if depth in LIKENESS_DEPTHS:
            standard = F.layer_norm(tokens, tokens.shape[-1:])
            features.append(F.normalize(standard - standard.mean(dim=1, keepdim=True), dim=-1))

    # Each token takes the mean embedding of those that are near it and like it.
    joined = torch.cat(features, dim=-1)
    centres = torch.cat([cell_centres(pixels.device, side) for side in SIDES])[tiling.places]
    affinity = (
        LIKENESS_WEIGHT * joined @ joined.mT - 0.5 * (torch.cdist(centres, centres) / SMOOTHING_REACH) ** 2
    )
    norms = tokens.norm(dim=-1)
    outliers = norms > OUTLIER_NORM * norms.median(dim=1, keepdim=True).values
    weights = affinity.masked_fill(outliers[:, None], -torch.inf).softmax(dim=-1)
    smoothed = F.normalize(weights @ tower.head.each(tokens), dim=-1)
    return smoothed.take_along_dim(tiling.of_cell[..., None], dim=1)


def inspect(tower: Tower, pixels: Tensor, candidates: Candidates) -> Tensor:
    """(B, K, width): a unit embedding of each candidate, seen as a photograph of its own."""
    crops, middles = cut_out(pixels, candidates, CROP_PATCHES * PATCH)
    tokens = tower.project(patches_of(crops.flatten(0, 1))) + tower.positions(CROP_PATCHES)
    for block in tower.blocks:
        tokens = block(tokens)
    from_middle = cell_centres(pixels.device, CROP_PATCHES) / GRID - middles.flatten(0, 1)[:, None]
    focus = -0.5 * (from_middle / FOCUS).square().sum(dim=-1)
    return tower.head.pooled(tokens, focus).unflatten(0, crops.shape[:2])
