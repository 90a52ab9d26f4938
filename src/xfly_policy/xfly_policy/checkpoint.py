"""A checkpoint is a folder: `config.json`, and the trainable weights in `weights.safetensors`."""

import hashlib
import json
import math
from dataclasses import asdict, is_dataclass
from pathlib import Path
from typing import Any, Literal, get_args, get_origin, get_type_hints

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from xfly_core.errors import InputError, require
from xfly_core.files import atomic, write_json
from xfly_policy.config import PolicyConfig

FORMAT = 2
CONFIG, WEIGHTS = "config.json", "weights.safetensors"
BUNDLED = {name: Path(__file__).with_name(name) for name in ("shipped", "open")}
_CALLED = {
    int: "a whole number",
    float: "a finite number",
    bool: "true or false",
    str: "text",
    type(None): "null",
}


def _format_1_to_2(fields: dict[str, Any]) -> dict[str, Any]:
    return {"reads": "instructions", "give_up_above": 0.5, **fields}


# Each turns the fields of `config.json` into the next format's, which must fly exactly as they did.
MIGRATIONS = [_format_1_to_2]


def folder_of(name: Path | str | None) -> Path:
    """The checkpoint that a user names: a folder, or a bundled one. The default is `shipped`."""
    return BUNDLED.get(str(name or "shipped")) or Path(str(name)).expanduser()


def write_checkpoint(folder: Path, config: PolicyConfig, weights: dict[str, Tensor]) -> None:
    require(not folder.exists(), f"{folder} exists already, and a checkpoint is never overwritten")
    require(all_finite(weights), f"the weights are not finite, so {folder} was not written")
    with atomic(folder) as scratch:
        write_json(scratch / CONFIG, {"format": FORMAT, **asdict(config)})
        (scratch / WEIGHTS).write_bytes(save({name: weight.contiguous() for name, weight in weights.items()}))


def read_config(folder: Path) -> PolicyConfig:
    require((folder / CONFIG).is_file(), f"{folder} is not a checkpoint: it has no {CONFIG}")
    try:
        fields = json.loads((folder / CONFIG).read_bytes())
        require(
            isinstance(fields, dict) and "format" in fields, "it has no `format`, so X-Fly did not write it"
        )
        version = _typed(fields.pop("format"), int, "format")
        readable = 1 <= version <= FORMAT
        require(readable, f"it has format {version}, and this X-Fly reads 1 to {FORMAT}; upgrade X-Fly")
        for migrate in MIGRATIONS[version - 1 :]:
            fields = migrate(fields)
        return _usable(_built(PolicyConfig, fields, ""))
    except ValueError as error:
        raise InputError(f"{folder / CONFIG} cannot be read: {error}") from None


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        weights = load_file(folder / WEIGHTS)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{folder / WEIGHTS} cannot be read: {error}") from None
    require(all_finite(weights), f"{folder / WEIGHTS} holds weights that are not finite")
    return weights


def fingerprint(folder: Path) -> str:
    """Differs wherever the weights or the config do."""
    return hashlib.sha256((folder / CONFIG).read_bytes() + (folder / WEIGHTS).read_bytes()).hexdigest()[:16]


def all_finite(weights: dict[str, Tensor]) -> bool:
    return all(bool(torch.isfinite(weight).all()) for weight in weights.values())


def _built(kind: Any, fields: dict[str, Any], prefix: str) -> Any:
    """A config's dataclass. No field may be left to its default: the weights could fit, and fly wrongly."""
    kinds = get_type_hints(kind)
    for name in kinds | fields:
        require(name in fields, f"it lacks the field `{prefix}{name}`")
        require(
            name in kinds, f"it has the unknown field `{prefix}{name}`; a newer X-Fly may have written it"
        )
    return kind(**{name: _typed(fields[name], kinds[name], prefix + name) for name in kinds})


def _typed(value: Any, kind: Any, name: str) -> Any:
    origin, options = get_origin(kind), get_args(kind)
    if is_dataclass(kind) or origin is dict:
        require(isinstance(value, dict), f"`{name}` must be an object, not {value!r:.40}")
        return value if origin is dict else _built(kind, value, f"{name}.")
    if origin in (tuple, list):
        require(isinstance(value, list), f"`{name}` must be a list, not {value!r:.40}")
        return origin(_typed(item, options[0], f"{name}[{index}]") for index, item in enumerate(value))
    if kind is float:
        fits = type(value) is int or (type(value) is float and math.isfinite(value))
    else:
        fits = value in options if origin is Literal else type(value) in (options or (kind,))
    wanted = " or ".join(_CALLED.get(option, option) for option in options or (kind,))
    require(fits, f"`{name}` must be {wanted}, not {value!r:.40}")
    return value


def _usable(config: PolicyConfig) -> PolicyConfig:
    backbone = config.backbone
    require(backbone.text_model or backbone.kind != "encoders", "encoders need a `backbone.text_model`")
    for name in "fov_range", "pitch_range":
        require(len(getattr(config, name)) == 2, f"`{name}` must be two numbers")
    return config
