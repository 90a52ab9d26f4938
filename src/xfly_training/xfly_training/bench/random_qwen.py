"""Qwen3.5 with random weights. It takes the time of the real one, and needs no download."""

from typing import Any

import torch
from tokenizers.pre_tokenizers import ByteLevel
from transformers import AutoModel, Qwen3_5Config, Qwen3_5Tokenizer

from xfly_policy.backbones.families import Qwen
from xfly_policy.backbones.loading import Parts

# Qwen3.5-4B, where it differs from the defaults of `Qwen3_5Config`.
DECODER = {"hidden_size": 2560, "intermediate_size": 9216}
TOWER = {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096}
MARKERS = {
    "vision_start_token_id": "<|vision_start|>",
    "vision_end_token_id": "<|vision_end|>",
    "image_token_id": "<|image_pad|>",
    "video_token_id": "<|video_pad|>",
}


def random_qwen(
    device: torch.device, dtype: torch.dtype, decoder: dict[str, Any] = DECODER, tower: dict[str, Any] = TOWER
) -> Parts:
    """The same weights at each call. Its tokenizer makes one token of each byte."""
    letters = {letter: index for index, letter in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = Qwen3_5Tokenizer(vocab=letters, merges=[])
    tokenizer.add_tokens(list(MARKERS.values()), special_tokens=True)
    markers: dict[str, Any] = {name: tokenizer.convert_tokens_to_ids(text) for name, text in MARKERS.items()}
    config = Qwen3_5Config(
        text_config=dict(decoder),
        vision_config={**tower, "out_hidden_size": decoder["hidden_size"]},
        **markers,
    )
    torch.manual_seed(0)
    with device:
        model = AutoModel.from_config(config, dtype=dtype)
    processor = Qwen.processor(patch_size=16, image_mean=[0.5] * 3, image_std=[0.5] * 3)
    return Parts(model, tokenizer, processor)
