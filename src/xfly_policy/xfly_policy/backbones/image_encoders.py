"""Frozen image encoders. Each turns (B, 3, S, S) pixels into (B, width, S / 16, S / 16) features."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, ImageProcessingMixin, ResNetModel
from transformers.models.resnet.modeling_resnet import ResNetShortCut

from xfly_core.errors import require
from xfly_policy.backbones.hub import from_disk_first, pretrained, whole_model

PATCH = 16  # pixels: the stride of a ResNet's third stage
IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # the mean and standard deviation of each channel
TRANSFORMERS = ("vit", "dinov2", "dinov2_with_registers", "siglip", "siglip_vision_model")


class ResNetStages(nn.Module):
    """The first three stages."""

    statistics = IMAGENET

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__()
        resnet = whole_model(ResNetModel, name, dtype=torch.float32)
        _fold_batch_norms(resnet)
        if device.type == "cuda":
            suit_tensor_cores(resnet)
        self.early = nn.Sequential(resnet.embedder, *resnet.encoder.stages[:2])
        self.late = resnet.encoder.stages[2]
        self.width = sum(resnet.config.hidden_sizes[1:3])

    def forward(self, pixels: Tensor) -> Tensor:
        texture = self.early(pixels)  # stride 8
        return 4 * torch.cat([self.late(texture), F.avg_pool2d(texture, 2)], dim=1)  # to about unit size


class VisionTransformer(nn.Module):
    """The last layer's patch tokens. Frames are resized so that any patch size gives the same grid."""

    def __init__(self, name: str, config: Any) -> None:
        super().__init__()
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
    config = pretrained(AutoConfig, name)
    if config.model_type == "resnet":
        return ResNetStages(name, device)
    known = config.model_type in TRANSFORMERS
    require(
        known,
        f"{name} is a {config.model_type} model; the image encoder must be a ResNet, ViT, DINOv2 or SigLIP",
    )
    return VisionTransformer(name, config)


def suit_tensor_cores(resnet: ResNetModel) -> None:
    """Rearrange a ResNet whose batch norms are folded. Its features stay the same."""
    resnet.set_submodule("embedder", DeepStem(resnet.embedder.embedder.convolution, resnet.embedder.pooler))
    for shortcut in list(resnet.modules()):
        # cuDNN picks a slow kernel for a 1 x 1 convolution that strides, so the pixels are skipped before it.
        if isinstance(shortcut, ResNetShortCut):
            skip = nn.AvgPool2d(1, shortcut.convolution.stride[0])
            shortcut.convolution.stride = 1, 1
            shortcut.set_submodule("convolution", nn.Sequential(skip, shortcut.convolution))


class DeepStem(nn.Module):
    """A ResNet's first convolution, 7 x 7 at stride 2, as the 4 x 4 one that gives the same on 2 x 2 blocks.

    Tensor cores work on 16 channels at a time, and are mostly idle on 3. The bias and the ReLU come after
    the max pool, where there is a quarter as much to do.
    """

    def __init__(self, stem: nn.Conv2d, pool: nn.MaxPool2d) -> None:
        super().__init__()
        self.weight = nn.Parameter(
            F.pad(F.pixel_unshuffle(F.pad(stem.weight, (1, 0, 1, 0)), 2), (0, 0, 0, 0, 0, 4))
        )
        self.bias, self.pool = cast(Tensor, stem.bias), pool

    def forward(self, pixels: Tensor) -> Tensor:
        blocks = F.pad(F.pixel_unshuffle(pixels, 2), (2, 1, 2, 1, 0, 4))
        pooled = self.pool(F.conv2d(blocks.contiguous(memory_format=torch.channels_last), self.weight))
        return F.relu(pooled + self.bias[:, None, None])


def _fold_batch_norms(resnet: nn.Module) -> None:
    for layer in list(resnet.modules()):
        convolution, norm = getattr(layer, "convolution", None), getattr(layer, "normalization", None)
        if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            layer.convolution = nn.utils.fuse_conv_bn_eval(convolution, norm)
            layer.normalization = nn.Identity()
