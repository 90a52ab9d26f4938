"""Opens SigLIP 2 by hub name or folder."""

from typing import Any

import torch
from transformers import AutoConfig, AutoTokenizer, SiglipModel

from xfly_core.errors import require
from xfly_policy.backbones.hub import pretrained, whole_model


def load_siglip(name: str) -> tuple[Any, Any]:
    """The model and its tokenizer. The weights stay mapped from their file, so unread ones take no memory."""
    config = pretrained(AutoConfig, name)
    kind = config.model_type
    require(kind == "siglip", f"{name} cannot be the backbone: its type is {kind}, not siglip")
    model = whole_model(SiglipModel, name, config=config, dtype=torch.float32)
    return model.requires_grad_(False), pretrained(AutoTokenizer, name)
