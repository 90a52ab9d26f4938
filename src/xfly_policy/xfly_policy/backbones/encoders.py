"""The `lite` backbone: the first stages of a ResNet, and the first layers of a sentence encoder."""

from collections.abc import Sequence
from typing import cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import BertModel, BertTokenizer, ResNetModel
from transformers.models.resnet.modeling_resnet import ResNetShortCut

from xfly_core.errors import require
from xfly_policy.backbones.base import Backbone, SlowTokens, pretrained
from xfly_policy.config import BackboneConfig
from xfly_policy.runtime.devices import to_device

PATCH = 16  # pixels: the stride of the ResNet's third stage
SWATCH = 4  # pixels averaged into one raw colour; ImageNet features alone blur beige into grey
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Encoders(Backbone):
    def __init__(self, config: BackboneConfig, device: torch.device) -> None:
        super().__init__(config, device)
        require(config.image_size % PATCH == 0, f"image_size {config.image_size} is no multiple of {PATCH}")
        resnet = pretrained(ResNetModel, config.model, dtype=torch.float32)
        _fold_batch_norms(resnet)
        if device.type == "cuda":
            suit_tensor_cores(resnet)
        self.early = nn.Sequential(resnet.embedder, *resnet.encoder.stages[:2])
        self.late = resnet.encoder.stages[2]
        resnet.requires_grad_(False).to(device, self.dtype, memory_format=torch.channels_last)
        self.mean, self.std = 255 * torch.tensor([IMAGENET_MEAN, IMAGENET_STD], device=device)

        assert config.text_model is not None
        self.text = pretrained(BertModel, config.text_model, add_pooling_layer=False, dtype=self.dtype)
        self.text.encoder.layer = self.text.encoder.layer[: config.layer + 1 or None]
        self.text.requires_grad_(False).to(device)
        self.tokenizer = pretrained(BertTokenizer, config.text_model)

        self.fast_tokens = (config.image_size // PATCH) ** 2
        self.fast_width = sum(resnet.config.hidden_sizes[1:3]) + 3 * (PATCH // SWATCH) ** 2
        self.slow_width = self.text.config.hidden_size

    def fast(self, images: Tensor) -> Tensor:
        pixels = ((images - self.mean) / self.std).to(self.dtype).permute(0, 3, 1, 2)
        texture = self.early(pixels)  # stride 8
        colour = F.pixel_unshuffle(F.avg_pool2d(pixels, SWATCH), PATCH // SWATCH)
        maps = 4 * self.late(texture), 4 * F.avg_pool2d(texture, 2), colour  # to about unit size
        return torch.cat([part.flatten(2).transpose(1, 2) for part in maps], dim=-1)

    def slow(self, tokens: Sequence[list[int]], keyframes: Tensor | None, counts: np.ndarray) -> SlowTokens:
        lengths = np.array([len(row) + 2 for row in tokens])
        mask = np.arange(self.padded(lengths.max())) < lengths[:, None]
        first, last = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = [token for row in tokens for token in (first, *row, last)]
        text_mask = to_device(mask, self.device)
        return SlowTokens(self.encode(to_device(ids, self.device), text_mask), text_mask)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        """The layers are called directly because the model's own mask check would wait for the GPU."""
        return self.text.encoder(
            self.text.embeddings(ids), attention_mask=mask[:, None, None]
        ).last_hidden_state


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
