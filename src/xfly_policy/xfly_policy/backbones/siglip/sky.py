"""Open sky is bright and smooth, reaches the top of the frame, and looks like sky to the model.

The model cannot say so cell by cell, since it keeps its notes on the whole frame in the sky's tokens.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.quadtree import GRID, fine_detail
from xfly_policy.backbones.siglip.tower import PATCH

# The value at which a cell is not sky, and the one at which it surely is. Pixels are from -1 to 1.
SHARPEST_DETAIL = (0.2, 0.11)  # clouds' edges are softer than those of things
BLUE = (0.0, 0.25)  # even a grey or an orange sky has much of it
LIKENESS = (-1.5, -0.5)  # the mean similarity to the words for sky


def sky_chance(pixels: Tensor, likeness: Tensor) -> Tensor:
    """(B, GRID, GRID), from (B, 3, 448, 448) frames and their cells' similarity to the words for sky."""
    smooth = _ramp(F.max_pool2d(fine_detail(pixels), PATCH), *SHARPEST_DETAIL)
    bright = _ramp(F.avg_pool2d(pixels[:, 2], PATCH), *BLUE)
    plain = _reached_from_above(smooth * bright)
    # A pale roof that fills the top of the frame is as plain, so the plain cells vote on what they are.
    vote = (plain * likeness).sum(dim=(1, 2)) / plain.sum(dim=(1, 2)).clamp(min=1e-3)
    return plain * _ramp(vote, *LIKENESS)[:, None, None]


def _reached_from_above(chance: Tensor) -> Tensor:
    """No cell keeps more than the best of the five above it."""
    rows = [chance[:, 0]]
    for row in range(1, GRID):
        above = F.max_pool1d(rows[-1], 5, stride=1, padding=2)
        rows.append(torch.minimum(chance[:, row], above))
    return torch.stack(rows, dim=1)


def _ramp(values: Tensor, zero_at: float, one_at: float) -> Tensor:
    return ((values - zero_at) / (one_at - zero_at)).clamp(0, 1)
