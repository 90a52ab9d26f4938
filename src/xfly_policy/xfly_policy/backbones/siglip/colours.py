"""Checks a phrase's colour words against the pixels. The model often lends one thing's colour to the next."""

import re

import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.quadtree import GRID

# Each colour's middle hue and how far to each side it reaches, in degrees, then its least and greatest
# chroma and brightness. They are wide, for light, haze and weathering, and they overlap as the words do.
_RANGES = {
    "red": (0, 28, 0.14, 1, 0.2, 1),
    "orange": (24, 18, 0.22, 1, 0.45, 1),
    "brown": (22, 28, 0.05, 0.45, 0.12, 0.7),
    "beige": (38, 25, 0.05, 0.3, 0.5, 1),
    "yellow": (52, 16, 0.2, 1, 0.5, 1),
    "green": (120, 62, 0.06, 1, 0.12, 1),
    "turquoise": (180, 28, 0.12, 1, 0.35, 1),
    "blue": (212, 35, 0.14, 1, 0.22, 1),
    "purple": (280, 38, 0.1, 1, 0.2, 1),
    "pink": (340, 35, 0.1, 1, 0.5, 1),
    "white": (0, 180, 0, 0.13, 0.68, 1),
    "grey": (0, 180, 0, 0.11, 0.25, 0.8),
    "black": (0, 180, 0, 0.14, 0, 0.4),
}
_ALIASES = {
    "gray": "grey",
    "silver": "grey",
    "dark": "black",
    "gold": "yellow",
    "golden": "yellow",
    "cream": "beige",
    "tan": "beige",
    "violet": "purple",
    "teal": "turquoise",
    "cyan": "turquoise",
}
_HUE_EDGE, _EDGE = 8.0, 0.04  # a range fades out over this many degrees, and this much of the rest


def colours_in(phrase: str) -> list[str]:
    """ "Dark" is a colour in "dark roof", but not in "dark red roof"."""
    words = [_ALIASES.get(word, word) for word in re.findall(r"[a-z]+", phrase.lower())]
    shaded = [
        word == "black" and after in _RANGES for word, after in zip(words, [*words[1:], ""], strict=False)
    ]
    return [word for word, skip in zip(words, shaded, strict=True) if word in _RANGES and not skip]


def colour_shares(pixels: Tensor, colours: list[str]) -> Tensor:
    """The share of each cell in each colour: (3, H, W) from -1 to 1, to (colours, GRID, GRID)."""
    red, green, blue = rgb = F.avg_pool2d(pixels, 2) / 2 + 0.5
    brightness = rgb.amax(dim=0)
    chroma = brightness - rgb.amin(dim=0)
    hue = torch.atan2(3**0.5 * (green - blue), 2 * red - green - blue).rad2deg()
    ranges = pixels.new_tensor([_RANGES[colour] for colour in colours]).view(-1, 6)
    middle, reach, least_chroma, most_chroma, darkest, brightest = ranges.T[..., None, None]
    off_hue = ((hue - middle + 180) % 360 - 180).abs()
    fits = _within(off_hue, -180, reach, _HUE_EDGE)
    fits = fits * _within(chroma, least_chroma, most_chroma, _EDGE)
    fits = fits * _within(brightness, darkest, brightest, _EDGE)
    return F.adaptive_avg_pool2d(fits, GRID)


def _within(values: Tensor, low: Tensor | float, high: Tensor, edge: float) -> Tensor:
    """1 inside a range, falling to 0 at `edge` outside it."""
    return (1 + torch.minimum(values - low, high - values) / edge).clamp(0, 1)
