"""Opens SigLIP 2 by hub name or folder."""

from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer, SiglipModel

from xfly_core.errors import InputError, require
from xfly_policy.backbones.hub import pretrained


def load_siglip(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer. The weights stay mapped from their file, so unread ones take no memory."""
    try:
        config = pretrained(AutoConfig, name)
        require(config.model_type == "siglip", f"its type is {config.model_type}, not siglip")
        model, found = pretrained(
            SiglipModel, name, config=config, dtype=torch.float32, output_loading_info=True
        )
        missing = sorted(found["missing_keys"])  # these were made up at random
        require(not missing, f"it lacks {len(missing)} weights, such as {', '.join(missing[:1])}")
        return model.requires_grad_(False), pretrained(AutoTokenizer, name)
    except (ValueError, SafetensorError) as error:
        raise InputError(f"{name} cannot be the backbone: {str(error).splitlines()[0]}") from None
