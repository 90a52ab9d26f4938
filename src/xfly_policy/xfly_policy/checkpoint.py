"""A checkpoint is a folder: `config.json`, and the trainable weights in `weights.safetensors`."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xfly_core.errors import InputError, require
from xfly_core.files import atomic, write_json
from xfly_core.validation import validated
from xfly_policy.config import PolicyConfig

if TYPE_CHECKING:  # a config is read without torch
    from torch import Tensor

FORMAT = 2
CONFIG, WEIGHTS = "config.json", "weights.safetensors"
LANDMARK = "landmark:"  # among the weights, before the name of one that was learned on a site
MANIFEST = "export.json"  # in an exported folder, which has graphs in place of the weights
BUNDLED = {name: Path(__file__).with_name(name) for name in ("shipped", "open")}


def _format_1_to_2(fields: dict[str, Any]) -> dict[str, Any]:
    if isinstance(fields.get("network"), dict):
        fields["network"].setdefault("controller_time_ratio", 1)
    ending = {"give_up_above": 0.5, "least_match": 0.0, "stops_at_rest": False, "hover_bias": 0.0}
    return {"reads": "instructions", **ending, **fields}


# Each turns the fields of `config.json` into the next format's, which must fly exactly as they did.
MIGRATIONS = [_format_1_to_2]


def folder_of(name: Path | str | None) -> Path:
    """The checkpoint that a user names: a folder, or a bundled one. The default is `shipped`."""
    return BUNDLED.get(str(name or "shipped")) or Path(str(name)).expanduser()


def is_exported(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def files_of(folder: Path) -> list[Path]:
    """Those that flight reads."""
    return sorted(folder.iterdir()) if is_exported(folder) else [folder / CONFIG, folder / WEIGHTS]


def write_config(folder: Path, config: PolicyConfig) -> None:
    write_json(folder / CONFIG, {"format": FORMAT, **asdict(config)})


def write_checkpoint(folder: Path, config: PolicyConfig, weights: dict[str, "Tensor"]) -> None:
    from safetensors.torch import save

    require(not folder.exists(), f"{folder} exists already, and a checkpoint is never overwritten")
    require(all_finite(weights), f"the weights are not finite, so {folder} was not written")
    with atomic(folder) as scratch:
        write_config(scratch, config)
        (scratch / WEIGHTS).write_bytes(save({name: weight.contiguous() for name, weight in weights.items()}))


def read_config(folder: Path) -> PolicyConfig:
    require((folder / CONFIG).is_file(), f"{folder} is not a checkpoint: it has no {CONFIG}")
    try:
        fields = json.loads((folder / CONFIG).read_bytes())
        require(
            isinstance(fields, dict) and "format" in fields, "it has no `format`, so X-Fly did not write it"
        )
        version = fields.pop("format")
        readable = version in range(1, FORMAT + 1)
        require(readable, f"it has format {version!r}, and this X-Fly reads 1 to {FORMAT}; upgrade X-Fly")
        for migrate in MIGRATIONS[int(version) - 1 :]:
            fields = migrate(fields)
        _require_every_field(asdict(PolicyConfig()), fields, "")
        return validated(PolicyConfig, fields)
    except ValueError as error:
        raise InputError(f"{folder / CONFIG} cannot be read: {error}") from None


def read_weights(folder: Path) -> dict[str, "Tensor"]:
    from safetensors import SafetensorError
    from safetensors.torch import load_file

    require(
        not is_exported(folder), f"{folder} is an export, which only flies; name the checkpoint behind it"
    )
    try:
        weights = load_file(folder / WEIGHTS)
    except (SafetensorError, OSError) as error:
        raise InputError(f"{folder / WEIGHTS} cannot be read: {error}") from None
    require(all_finite(weights), f"{folder / WEIGHTS} holds weights that are not finite")
    return weights


def fingerprint(folder: Path) -> str:
    """Differs wherever the weights or the config do."""
    weights = folder / (MANIFEST if is_exported(folder) else WEIGHTS)
    return hashlib.sha256((folder / CONFIG).read_bytes() + weights.read_bytes()).hexdigest()[:16]


def all_finite(weights: dict[str, "Tensor"]) -> bool:
    return all(bool(weight.isfinite().all()) for weight in weights.values())


def _require_every_field(expected: dict[str, Any], fields: dict[str, Any], prefix: str) -> None:
    """None may be left to its default: the weights could fit, and fly wrongly."""
    for name, inner in expected.items():
        require(name in fields, f"it lacks the field `{prefix}{name}`")
        if isinstance(inner, dict) and isinstance(fields[name], dict):
            _require_every_field(inner, fields[name], f"{prefix}{name}.")
