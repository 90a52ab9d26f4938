"""SigLIP's text tower. It stays on the CPU, mapped from its file: only a few rows of its table are read."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from xfly_policy.backbones.siglip.phrases import PROMPT_TOKENS


class TextTower:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model = model
        self.tokenizer = tokenizer

    def embed(self, prompts: list[str]) -> np.ndarray:
        """(prompts, width) unit embeddings."""
        return self.encode(torch.tensor(self.tokenize(prompts))).numpy()

    def tokenize(self, prompts: list[str]) -> list[list[int]]:
        return self.tokenizer(
            prompts,
            padding="max_length",
            max_length=PROMPT_TOKENS,
            truncation=True,
            split_special_tokens=True,
        ).input_ids

    def encode(self, ids: Tensor) -> Tensor:
        return F.normalize(self.model(ids).pooler_output, dim=-1)
