"""The `lite` backbone: an image encoder, and the first layers of a text encoder."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from transformers import AutoConfig, AutoModel, AutoTokenizer

from xfly_core.errors import require
from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.backbones.hub import layers_needed, pretrained, whole_model
from xfly_policy.backbones.image_encoders import PATCH, load_image_encoder
from xfly_policy.config import BackboneConfig
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.devices import to_device

SWATCH = 4  # pixels averaged into one raw colour; ImageNet features alone blur beige into grey
TEXT_ENCODERS = ("bert", "distilbert", "roberta", "xlm-roberta", "mpnet")


class Encoders(Backbone):
    def __init__(self, config: BackboneConfig, device: torch.device) -> None:
        super().__init__(config, device)
        require(config.image_size % PATCH == 0, f"image_size {config.image_size} is no multiple of {PATCH}")
        self.image = load_image_encoder(config.model, device).requires_grad_(False).eval()
        self.image.to(device, self.dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.mean, self.std = 255 * torch.tensor(self.image.statistics, device=device)

        assert config.text_model is not None
        text = pretrained(AutoConfig, config.text_model)
        kinds = f"the text encoder must be {', '.join(TEXT_ENCODERS)}"
        require(
            text.model_type in TEXT_ENCODERS, f"{config.text_model} is a {text.model_type} model; {kinds}"
        )
        text.num_hidden_layers = layers_needed(
            min(config.layer, text.num_hidden_layers - 1), text.num_hidden_layers
        )
        self.text = whole_model(AutoModel, config.text_model, config=text, dtype=self.dtype)
        self.text.requires_grad_(False).to(device)
        self.tokenizer = pretrained(AutoTokenizer, config.text_model)

        self.fast_tokens = (config.image_size // PATCH) ** 2
        self.fast_width = self.image.width + 3 * (PATCH // SWATCH) ** 2
        self.slow_width = text.hidden_size
        self.launch_bound = device.type == "cuda" and text.model_type == "bert"
        self._encode = self.encode

    def accelerate(self, accelerator: Accelerator) -> None:
        super().accelerate(accelerator)
        self._encode = accelerator.replayed(self.encode)

    def fast(self, images: Tensor) -> Tensor:
        pixels = ((images - self.mean) / self.std).to(self.dtype).permute(0, 3, 1, 2)
        colour = F.pixel_unshuffle(F.avg_pool2d(pixels, SWATCH), PATCH // SWATCH)
        return torch.cat([part.flatten(2).mT for part in (self.image(pixels), colour)], dim=-1)

    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        lengths = np.array([len(row) + 2 for row in tokens])
        mask = np.arange(self.padded(lengths.max())) < lengths[:, None]
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        ids = np.full(mask.shape, self.tokenizer.pad_token_id, np.int64)
        ids[mask] = [token for row in tokens for token in (first, *row, last)]
        text_mask = to_device(mask, self.device)
        return SlowTokens(self._encode(to_device(ids, self.device), text_mask), text_mask)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        if self.text.config.model_type != "bert":
            return self.text(ids, attention_mask=mask.long()).last_hidden_state
        # The layers are called directly because the model's own mask check would wait for the GPU.
        embedded = self.text.embeddings(ids)
        return self.text.encoder(embedded, attention_mask=mask[:, None, None]).last_hidden_state
