"""The baseline: a VLM called as `transformers` documents it, whole and from pixels each time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from xfly_policy.backbones.base import Backbone, SlowTokens
from xfly_policy.backbones.compiling import any_attention
from xfly_policy.backbones.loading import Parts
from xfly_policy.backbones.vlm import Vlm


class Stock(Backbone):
    """It reads the frames that it was last shown, so the time of the model's processor is not counted."""

    def __init__(self, ours: Vlm, parts: Parts) -> None:
        super().__init__(ours.config, ours.device)
        self.fast_tokens, self.fast_width, self.slow_width = (
            ours.fast_tokens,
            ours.fast_width,
            ours.slow_width,
        )
        self.frame, self.resample = ours.family.frame, ours.resample
        self.tokenizer, self.processor = parts.tokenizer, parts.image_processor
        self.model = parts.model.to(self.device).eval().requires_grad_(False)
        self.qwen = self.model.config.model_type == "qwen3_5"

    def show(self, images: np.ndarray, keyframes: np.ndarray) -> None:
        """(B, S, S, 3) frames for `fast`, and (G, K, S, S, 3) for `slow`."""
        self.images, self.keyframes = self._processed(images[:, None]), self._processed(keyframes)

    def fast(self, images: Tensor) -> Tensor:
        with torch.autocast(self.device.type, enabled=False), any_attention():
            states = self.model.get_image_features(**self.images, return_dict=True).last_hidden_state
        if self.qwen:  # from squares of four patches to rows
            half = round(self.fast_tokens**0.5) // 2
            states = states.view(-1, half, half, 2, 2, self.fast_width).transpose(2, 3)
        return states.reshape(len(images), self.fast_tokens, self.fast_width)

    def keyframe_tokens(self, images: Tensor, counts: np.ndarray, tokens: Sequence[list[int]]) -> Tensor:
        return images  # `slow` runs the tower itself

    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        prefix = self.frame * int(counts[0])
        ids = pad_sequence([torch.tensor(prefix + row) for row in tokens], True, -1).to(self.device)
        real, pictured = ids >= 0, ids == self.model.config.image_token_id
        with torch.autocast(self.device.type, enabled=False), any_attention():
            states = self.model(
                input_ids=ids * real,
                attention_mask=real,
                use_cache=False,
                output_hidden_states=True,
                **self.keyframes,
                **({"mm_token_type_ids": pictured.int()} if self.qwen else {}),
            ).hidden_states[1:][self.config.layer]
        return SlowTokens(states[:, len(prefix) :], real[:, len(prefix) :], states[:, pictured[0]])

    def _processed(self, frames: np.ndarray) -> dict[str, Any]:
        whole = (
            {}
            if self.qwen
            else {"do_image_splitting": False, "max_image_size": {"longest_edge": frames.shape[2]}}
        )
        inputs = self.processor([list(row) for row in frames], do_resize=False, return_tensors="pt", **whole)
        return dict(inputs.to(self.device, self.dtype))
