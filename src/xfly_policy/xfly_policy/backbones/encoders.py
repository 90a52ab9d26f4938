"""The `lite` backbone: an image encoder, and the first layers of a text encoder."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_core.errors import require
from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.backbones.image_encoders import PATCH, load_image_encoder
from xfly_policy.backbones.model_files import read_tokenizer
from xfly_policy.backbones.text_encoders import Bert, load_text_encoder
from xfly_policy.backbones.tokens import word_tokens
from xfly_policy.config import BackboneConfig
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.devices import to_device

SWATCH = 4  # pixels averaged into one raw colour; ImageNet features alone blur beige into grey


class Encoders(Backbone):
    def __init__(self, config: BackboneConfig, device: torch.device) -> None:
        super().__init__(config, device)
        require(config.image_size % PATCH == 0, f"image_size {config.image_size} is no multiple of {PATCH}")
        self.image = load_image_encoder(config.model, device).requires_grad_(False).eval()
        self.image.to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.mean, self.std = 255 * torch.tensor(self.image.statistics, device=device)

        assert config.text_model is not None
        self.text = load_text_encoder(config.text_model, config.layer).requires_grad_(False).eval()
        self.text.to(device, self.dtype)
        self.tokenizer = read_tokenizer(config.text_model)
        self.markers = self.tokenizer.encode("").ids  # before and after every text
        require(
            len(self.markers) == 2, f"the tokenizer of {config.text_model} does not mark a text's two ends"
        )

        self.fast_tokens = (config.image_size // PATCH) ** 2
        self.fast_width = self.image.width + 3 * (PATCH // SWATCH) ** 2
        self.slow_width = self.text.width
        self.launch_bound = device.type == "cuda" and isinstance(self.text, Bert)
        self._encode = self.encode

    def accelerate(self, accelerator: Accelerator) -> None:
        super().accelerate(accelerator)
        self._encode = accelerator.replayed(self.encode)

    def tokenize(self, instructions: Sequence[str]) -> list[list[int]]:
        return word_tokens(instructions, self.tokenizer)

    def fast(self, images: Tensor) -> Tensor:
        pixels = ((images - self.mean) / self.std).to(self.dtype).permute(0, 3, 1, 2)
        colour = F.pixel_unshuffle(F.avg_pool2d(pixels, SWATCH), PATCH // SWATCH)
        return torch.cat([part.flatten(2).mT for part in (self.image(pixels), colour)], dim=-1)

    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        lengths = np.array([len(row) + 2 for row in tokens])
        mask = np.arange(self.padded(lengths.max())) < lengths[:, None]
        first, last = self.markers
        ids = np.full(mask.shape, self.text.padding, np.int64)
        ids[mask] = [token for row in tokens for token in (first, *row, last)]
        text_mask = to_device(mask, self.device)
        return SlowTokens(self._encode(to_device(ids, self.device), text_mask), text_mask)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.text(ids, mask)
