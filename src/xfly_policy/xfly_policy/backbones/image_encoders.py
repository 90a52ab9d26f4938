"""Frozen image encoders. Each turns (B, 3, S, S) pixels into (B, width, S / 16, S / 16) features."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_core.errors import require
from xfly_policy.backbones.model_files import read_model_config
from xfly_policy.backbones.resnet import ResNetStages

PATCH = 16  # pixels: the stride of a ResNet's third stage
TRANSFORMERS = ("vit", "dinov2", "dinov2_with_registers", "siglip", "siglip_vision_model")


class VisionTransformer(nn.Module):
    """The last layer's patch tokens. Frames are resized so that any patch size gives the same grid."""

    def __init__(self, name: str) -> None:
        from transformers import AutoConfig, AutoModel, ImageProcessingMixin

        from xfly_policy.backbones.hub import from_disk_first, pretrained, whole_model

        super().__init__()
        config = pretrained(AutoConfig, name)
        config = getattr(config, "vision_config", config)
        self.model = whole_model(AutoModel, name, config=config, dtype=torch.float32)
        self.patch, self.width = config.patch_size, config.hidden_size
        processor = from_disk_first(ImageProcessingMixin.get_image_processor_dict, name)[0]
        self.statistics = processor["image_mean"], processor["image_std"]

    def forward(self, pixels: Tensor) -> Tensor:
        side = pixels.shape[-1] // PATCH
        if self.patch != PATCH:
            pixels = F.interpolate(pixels.float(), side * self.patch, mode="bicubic", antialias=True).to(
                pixels.dtype
            )
        tokens = self.model(pixels, interpolate_pos_encoding=True).last_hidden_state
        patches = tokens[:, -side * side :]  # class and register tokens come first
        return F.layer_norm(patches, (self.width,)).mT.unflatten(2, (side, side))


def load_image_encoder(name: str, device: torch.device) -> ResNetStages | VisionTransformer:
    kind = read_model_config(name, ())["model_type"]
    if kind == "resnet":
        return ResNetStages(name, for_tensor_cores=device.type == "cuda")
    require(
        kind in TRANSFORMERS,
        f"{name} is a {kind} model; the image encoder must be a ResNet, ViT, DINOv2 or SigLIP",
    )
    return VisionTransformer(name)
