"""Frozen models that turn a frame into fast tokens, and keyframes and an instruction into slow tokens."""

import pkgutil
from typing import TYPE_CHECKING

from xfly_policy.config import BACKBONES, BackboneConfig

if TYPE_CHECKING:  # an export reads its words with modules of this package, and has no torch
    import torch

    from xfly_policy.backbones.base import Backbone


def load_backbone(config: BackboneConfig, device: "torch.device") -> "Backbone":
    return pkgutil.resolve_name(BACKBONES[config.kind].backbone)(config, device)
