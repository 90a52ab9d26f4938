"""Opens a VLM by hub name or folder, as far as the layer that is read."""

from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoTokenizer

from xfly_core.errors import InputError, require
from xfly_policy.backbones.base import pretrained
from xfly_policy.backbones.families import FAMILIES


class Parts(NamedTuple):
    model: Any  # the tower and the decoder, with no LM head
    tokenizer: Any
    image_processor: Any


def layers_needed(layer: int, depth: int) -> int:
    require(-depth <= layer < depth, f"there is no layer {layer} in a decoder of {depth} layers")
    return layer % depth + 1


def load_parts(name: str, dtype: torch.dtype, layer: int = -1) -> Parts:
    """On the CPU. The weights of later layers and of the LM head are never read."""
    try:
        config = pretrained(AutoConfig, name)
        require(
            config.model_type in FAMILIES, f"its type is {config.model_type}, not {' or '.join(FAMILIES)}"
        )
        decoder = config.text_config
        decoder.num_hidden_layers = layers_needed(layer, decoder.num_hidden_layers)
        if hasattr(decoder, "layer_types"):
            decoder.layer_types = decoder.layer_types[: decoder.num_hidden_layers]
        model, found = pretrained(AutoModel, name, config=config, dtype=dtype, output_loading_info=True)
        missing = sorted(found["missing_keys"])  # these were made up at random
        require(not missing, f"it lacks {len(missing)} weights, such as {', '.join(missing[:1])}")
        tokenizer = pretrained(AutoTokenizer, name)
        return Parts(model, tokenizer, pretrained(FAMILIES[config.model_type].processor, name))
    except (ValueError, SafetensorError) as error:
        raise InputError(f"{name} cannot be the backbone: {str(error).splitlines()[0]}") from None
