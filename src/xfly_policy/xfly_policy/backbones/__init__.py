"""Frozen models that turn a frame into fast tokens, and keyframes and an instruction into slow tokens."""

import torch

from xfly_policy.backbones.base import Backbone
from xfly_policy.config import BackboneConfig


def load_backbone(config: BackboneConfig, device: torch.device) -> Backbone:
    if config.kind == "encoders":
        from xfly_policy.backbones.encoders import Encoders

        return Encoders(config, device)
    from xfly_policy.backbones.vlm import Vlm

    return Vlm(config, device)
