"""Frozen models that turn a frame into fast tokens, and keyframes and an instruction into slow tokens."""

import pkgutil

import torch

from xfly_policy.backbones.base import Backbone
from xfly_policy.config import BACKBONES, BackboneConfig


def load_backbone(config: BackboneConfig, device: torch.device) -> Backbone:
    return pkgutil.resolve_name(BACKBONES[config.kind].backbone)(config, device)
