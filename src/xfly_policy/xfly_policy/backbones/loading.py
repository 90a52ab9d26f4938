"""Opens a VLM by hub name or folder, as far as the layer that is read."""

from typing import Any, NamedTuple

import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from xfly_core.errors import require
from xfly_policy.backbones.families import FAMILIES
from xfly_policy.backbones.hub import layers_needed, pretrained, whole_model


class Parts(NamedTuple):
    model: Any  # the tower and the decoder, with no LM head
    tokenizer: Any
    image_processor: Any


def load_parts(name: str, dtype: torch.dtype, layer: int = -1) -> Parts:
    """On the CPU. The weights of later layers and of the LM head are never read."""
    config = pretrained(AutoConfig, name)
    wanted = " or ".join(FAMILIES)
    require(
        config.model_type in FAMILIES,
        f"{name} cannot be the backbone: its type is {config.model_type}, not {wanted}",
    )
    decoder = config.text_config
    decoder.num_hidden_layers = layers_needed(layer, decoder.num_hidden_layers)
    if hasattr(decoder, "layer_types"):
        decoder.layer_types = decoder.layer_types[: decoder.num_hidden_layers]
    model = whole_model(AutoModel, name, config=config, dtype=dtype)
    return Parts(
        model, pretrained(AutoTokenizer, name), pretrained(FAMILIES[config.model_type].processor, name)
    )
