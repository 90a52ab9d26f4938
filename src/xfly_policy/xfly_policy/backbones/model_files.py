"""Reads a frozen model's files straight from the disk, since importing `transformers` takes seconds.

What is not there, or not in the usual layout, is left to `hub.py`, which fetches it or says what is wrong.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor


def read_model_config(name: str, needed: Iterable[str]) -> dict[str, Any]:
    """With the `needed` fields, if its type has them."""
    with suppress(ValueError, OSError):
        config = json.loads(_on_disk(name, "config.json").read_bytes())
        if {"model_type", *needed} <= set(config):
            return config
    from transformers import AutoConfig

    from xfly_policy.backbones.hub import pretrained

    return pretrained(AutoConfig, name).to_dict()


def read_model_weights(name: str, kind: str, shapes: dict[str, tuple[int, ...]]) -> dict[str, Tensor]:
    """The weights of these names and shapes. A file with a task's head has its `kind` before each name."""
    with suppress(SafetensorError, OSError):
        stored = load_file(_on_disk(name, "model.safetensors"))
        weights = {key.removeprefix(f"{kind}."): weight for key, weight in stored.items()}
        if all(key in weights and weights[key].shape == shape for key, shape in shapes.items()):
            return {key: weights[key].float() for key in shapes}
    from transformers import AutoModel

    from xfly_policy.backbones.hub import whole_model

    weights = whole_model(AutoModel, name).state_dict()
    return {key: weights[key].float() for key in shapes}


def read_tokenizer(name: str) -> Tokenizer:
    """It neither pads nor cuts."""
    try:
        tokenizer = Tokenizer.from_file(str(_on_disk(name, "tokenizer.json")))
    except Exception:  # `tokenizers` raises nothing narrower
        from transformers import AutoTokenizer

        from xfly_policy.backbones.hub import pretrained

        tokenizer = pretrained(AutoTokenizer, name).backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def _on_disk(name: str, file: str) -> Path:
    """In the folder of that name, or in the hub's cache."""
    if Path(name).is_dir():
        return Path(name, file)
    with suppress(ValueError):  # no name that the hub allows
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached)
    raise FileNotFoundError(file)
