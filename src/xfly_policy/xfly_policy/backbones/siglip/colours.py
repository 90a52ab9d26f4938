"""Checks a phrase's colour words against the pixels. The model often lends one thing's colour to the next."""

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.quadtree import GRID

_HUE_EDGE, _EDGE = 8.0, 0.04  # a range fades out over this many degrees, and this much of the rest


def colour_shares(pixels: Tensor, ranges: Tensor) -> Tensor:
    """The share of each cell in each of `colour_ranges`: (3, H, W) from -1 to 1, to (colours, GRID, GRID)."""
    red, green, blue = rgb = F.avg_pool2d(pixels, 2) / 2 + 0.5
    brightness = rgb.amax(dim=0)
    chroma = brightness - rgb.amin(dim=0)
    hue = torch.atan2(3**0.5 * (green - blue), 2 * red - green - blue).rad2deg()
    middle, reach, least_chroma, most_chroma, darkest, brightest = ranges.T[..., None, None]
    off_hue = ((hue - middle + 180) % 360 - 180).abs()
    fits = _within(off_hue, -180, reach, _HUE_EDGE)
    fits = fits * _within(chroma, least_chroma, most_chroma, _EDGE)
    fits = fits * _within(brightness, darkest, brightest, _EDGE)
    return F.adaptive_avg_pool2d(fits, GRID)


def _within(values: Tensor, low: Tensor | float, high: Tensor, edge: float) -> Tensor:
    """1 inside a range, falling to 0 at `edge` outside it."""
    return (1 + torch.minimum(values - low, high - values) / edge).clamp(0, 1)
