"""Loads frozen models by hub name or folder, and only whole."""

from collections.abc import Callable
from typing import Any

from safetensors import SafetensorError
from transformers.utils import logging

from xfly_core.errors import InputError, require

NEVER_RUN = ("pooler.", "num_batches_tracked")  # weights that a file may lack


def pretrained(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, for a config, a tokenizer or a processor."""
    return from_disk_first(kind.from_pretrained, name, **options)


def whole_model(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained` for a model. `transformers` would make up any missing weight at random."""
    try:
        model, found = pretrained(kind, name, output_loading_info=True, **options)
    except (SafetensorError, RuntimeError) as error:  # a file cut short; weights of another shape
        raise InputError(f"{name} cannot be the backbone: {str(error).splitlines()[0]}") from None
    missing = sorted(key for key in found["missing_keys"] if not any(part in key for part in NEVER_RUN))
    require(
        not missing,
        f"{name} cannot be the backbone: it lacks {len(missing)} weights, such as {''.join(missing[:1])}",
    )
    return model


def from_disk_first(load: Callable[..., Any], name: str, **options: Any) -> Any:
    """From the disk when it can: a drone in the field has no network to wait for."""
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        return _with_vocabulary(load(name, local_files_only=True, **options))
    except (OSError, ValueError):  # some tokenizers raise the latter for missing files
        try:
            return _with_vocabulary(load(name, **options))
        except OSError as error:
            raise InputError(
                f"the model {name} is not on this machine and could not be fetched: {error}"
            ) from None
        except ValueError as error:
            raise InputError(f"{name} cannot be the backbone: {str(error).splitlines()[0]}") from None


def layers_needed(layer: int, depth: int) -> int:
    require(-depth <= layer < depth, f"there is no layer {layer} in a decoder of {depth} layers")
    return layer % depth + 1


def _with_vocabulary(loaded: Any) -> Any:
    """A tokenizer loads without its files if its model's are there, and then takes every word as unknown."""
    if hasattr(loaded, "all_special_tokens") and loaded.vocab_size <= len(loaded.all_special_tokens):
        raise OSError("its tokenizer has no vocabulary")
    return loaded
