"""The `open` backbone: a frame and a phrase become a small map of where the thing named shows.

Both paths give these maps: the fast one of the current frame, the slow one of the keyframes.
"""

import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.camera import Camera
from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.backbones.map_layout import CHANNELS, COLOUR, LENS, SIDE
from xfly_policy.backbones.siglip.phrases import Query
from xfly_policy.backbones.tokens import phrase_from, phrase_tokens
from xfly_policy.runtime.devices import to_device
from xfly_policy.runtime.preparation import lenses_of
from xfly_policy.runtime.resizing import resize

if TYPE_CHECKING:
    from xfly_policy.backbones.siglip.finder import LandmarkFinder

AT_ONCE = 64  # frames in one pass of the model


class LandmarkMaps(Backbone):
    fast_tokens, fast_width, slow_width = SIDE**2, CHANNELS, CHANNELS
    searches = True
    windows_per_gigabyte = 16
    int8 = True  # whether the finder may multiply integers, where that is faster

    @functools.cached_property
    def finder(self) -> "LandmarkFinder":
        """Loaded when first needed, since the sketch world's frames come with their maps."""
        from xfly_policy.backbones.siglip.finder import LandmarkFinder

        return LandmarkFinder(self.config.model, self.device, self.int8, self.known_landmarks)

    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]:
        return phrase_tokens(instructions)

    def prepare(self, images: Tensor, cameras: Sequence[Camera] | None, trained: Camera) -> Tensor:
        """Nothing is cropped: the whole frame is squashed to a square, and every pixel carries the lens."""
        lenses = to_device(lenses_of(images, cameras, trained), self.device)
        if images.shape[-1] == 3:
            images = resize(images, self.config.image_size, self.resample).half() / 255
        return with_lenses(images.half(), lenses.half())

    def frame_size(self, camera: Camera, trained: Camera) -> tuple[int, int]:
        return self.config.image_size, self.config.image_size

    def look(self, images: Tensor, tokens: Sequence[list[int]]) -> Tensor:
        if images.shape[-1] == CHANNELS:
            return images.flatten(1, 2)
        cells = images.new_empty(len(images), SIDE**2, CHANNELS)
        half_width, half_height, _ = images[:, 0, 0, LENS].float().cpu().numpy().T
        aspects = (half_width / half_height).round(2)
        for aspect in np.unique(aspects).tolist():
            alike = np.flatnonzero(aspects == aspect)
            for rows in np.array_split(alike, math.ceil(len(alike) / AT_ONCE)):
                pixels = (255 * images[rows, ..., COLOUR].float()).round().to(torch.uint8)
                lenses = images[rows, 0, 0, LENS].float()
                queries = self.finder.queries([phrase_from(tokens[row]) for row in rows])
                with torch.autocast(self.device.type, enabled=False):
                    cells[rows] = self.cells(pixels, lenses, aspect, queries).to(cells)
        return cells

    def cells(self, pixels: Tensor, lenses: Tensor, aspect: float | Tensor, queries: Query) -> Tensor:
        """(B, cells, CHANNELS), of (B, S, S, 3) uint8 frames of one aspect, and their (B, 3) lenses."""
        colours = F.adaptive_avg_pool2d(pixels.permute(0, 3, 1, 2).float(), SIDE) / 255
        maps = torch.cat([colours, self.finder.find(pixels, aspect, queries)], dim=1)
        return with_lenses(maps.permute(0, 2, 3, 1), lenses).flatten(1, 2)

    def keyframe_tokens(self, images: Tensor, counts: np.ndarray, tokens: Sequence[list[int]]) -> Tensor:
        if images.shape[-1] == CHANNELS:
            return images.flatten(2, 3)
        return super().keyframe_tokens(images, counts, tokens)

    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        """The phrase is in the maps already, so there is no text to pass on."""
        assert keyframes is not None
        no_text = keyframes.new_zeros(len(keyframes), 0, CHANNELS)
        return SlowTokens(no_text, no_text[..., 0].bool(), keyframes.flatten(1, 2))


def with_lenses(images: Tensor, lenses: Tensor) -> Tensor:
    """Put the (B or 1, 3) lenses before the channels of (B, H, W, C) images."""
    return torch.cat([lenses[:, None, None].expand(*images.shape[:3], -1), images], dim=-1)
