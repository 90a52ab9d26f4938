"""A checkpoint is a folder: `config.json`, and the trainable weights in `weights.safetensors`."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from xfly_core.camera import Camera
from xfly_core.errors import InputError, require
from xfly_core.files import atomic, write_json
from xfly_policy.config import BackboneConfig, NetworkConfig, PolicyConfig

FORMAT = 1
CONFIG, WEIGHTS = "config.json", "weights.safetensors"
SHIPPED = Path(__file__).with_name("shipped")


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
        version = fields.pop("format")
        require(version == FORMAT, f"it has format {version}, and this X-Fly reads {FORMAT}; upgrade X-Fly")
        return PolicyConfig(
            BackboneConfig(**fields.pop("backbone")),
            NetworkConfig(**fields.pop("network")),
            camera=Camera(**fields.pop("camera")),
            **{name: tuple(fields.pop(name)) for name in ("control_scale", "fov_range", "pitch_range")},
            **fields,
        )
    except KeyError as error:
        raise InputError(f"{folder / CONFIG} lacks the field {error}") from None
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / CONFIG} cannot be read: {error}") from None


def read_weights(folder: Path) -> dict[str, Tensor]:
    try:
        weights = load_file(folder / WEIGHTS)
    except (SafetensorError, FileNotFoundError) as error:
        raise InputError(f"{folder / WEIGHTS} cannot be read: {error}") from None
    require(all_finite(weights), f"{folder / WEIGHTS} holds weights that are not finite")
    return weights


def fingerprint(folder: Path) -> str:
    """Differs wherever the weights or the config do."""
    return hashlib.sha256((folder / CONFIG).read_bytes() + (folder / WEIGHTS).read_bytes()).hexdigest()[:16]


def all_finite(weights: dict[str, Tensor]) -> bool:
    return all(bool(torch.isfinite(weight).all()) for weight in weights.values())
