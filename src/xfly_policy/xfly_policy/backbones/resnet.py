"""The first three stages of a ResNet in the hub's layout, with its batch norms folded."""

from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from xfly_core.errors import require
from xfly_policy.backbones.model_files import read_model_config, read_model_weights

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # the mean and standard deviation of each channel
FIELDS = ("embedding_size", "hidden_sizes", "depths", "layer_type", "hidden_act", "downsample_in_first_stage")
BOTTLENECK = 4  # times narrower than its layer


class ResNetStages(nn.Module):
    statistics = IMAGENET

    def __init__(self, name: str, for_tensor_cores: bool) -> None:
        super().__init__()
        config = read_model_config(name, FIELDS)
        require(config["hidden_act"] == "relu", f"{name} cannot be the backbone: its activation is not ReLU")
        with torch.device("meta"):
            stem = NormedConvolution(3, config["embedding_size"], 7, stride=2)
            stages = [_stage(config, index) for index in range(3)]
        _load(name, stem, stages)
        self.stem: nn.Module = nn.Sequential(stem, nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.early, self.late = nn.Sequential(*stages[:2]), stages[2]
        self.width = sum(config["hidden_sizes"][1:3])
        if for_tensor_cores:  # the features stay the same
            self.stem = DeepStem(stem.convolution, nn.MaxPool2d(3, 2, 1))
            for stage in stages:
                cast(Residual, stage[0]).skip_before_shortcut()

    def forward(self, pixels: Tensor) -> Tensor:
        texture = self.early(self.stem(pixels))  # stride 8
        return 4 * torch.cat([self.late(texture), F.avg_pool2d(texture, 2)], dim=1)  # to about unit size


class NormedConvolution(nn.Module):
    def __init__(self, inputs: int, outputs: int, size: int, stride: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
        self.normalization: Any = nn.BatchNorm2d(outputs)

    def fold(self) -> None:
        self.convolution = nn.utils.fuse_conv_bn_eval(self.convolution.eval(), self.normalization.eval())
        del self.normalization

    def forward(self, features: Tensor) -> Tensor:
        return self.convolution(features)


class Residual(nn.Module):
    def __init__(self, config: dict[str, Any], inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        narrow = outputs // BOTTLENECK
        first, second = (stride, 1) if config.get("downsample_in_bottleneck") else (1, stride)
        if config["layer_type"] == "basic":
            shapes = [(inputs, outputs, 3, stride), (outputs, outputs, 3, 1)]
        else:
            shapes = [(inputs, narrow, 1, first), (narrow, narrow, 3, second), (narrow, outputs, 1, 1)]
        self.layer = nn.ModuleList(NormedConvolution(*shape) for shape in shapes)
        reshapes = inputs != outputs or stride != 1
        self.shortcut: nn.Module = (
            NormedConvolution(inputs, outputs, 1, stride) if reshapes else nn.Identity()
        )

    def skip_before_shortcut(self) -> None:
        """cuDNN picks a slow kernel for a 1 x 1 convolution that strides, so pixels are skipped before it."""
        if isinstance(self.shortcut, NormedConvolution):
            convolution = self.shortcut.convolution
            self.shortcut = nn.Sequential(nn.AvgPool2d(1, convolution.stride[0]), convolution)
            convolution.stride = 1, 1

    def forward(self, features: Tensor) -> Tensor:
        *inner, last = self.layer
        change = features
        for convolution in inner:
            change = F.relu(convolution(change))
        return F.relu(last(change) + self.shortcut(features))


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


def _stage(config: dict[str, Any], index: int) -> nn.Sequential:
    inputs, outputs = [config["embedding_size"], *config["hidden_sizes"]][index : index + 2]
    stride = 2 if index or config["downsample_in_first_stage"] else 1
    others = (Residual(config, outputs, outputs, 1) for _ in range(config["depths"][index] - 1))
    return nn.Sequential(Residual(config, inputs, outputs, stride), *others)


def _load(name: str, stem: nn.Module, stages: list[nn.Sequential]) -> None:
    parts = {"embedder.embedder.": stem} | {f"encoder.stages.{i}.layers.": s for i, s in enumerate(stages)}
    shapes = {
        key: tuple(weight.shape)
        for prefix, part in parts.items()
        for key, weight in part.state_dict(prefix=prefix).items()
        if not key.endswith("num_batches_tracked")
    }
    weights = read_model_weights(name, "resnet", shapes)
    for prefix, part in parts.items():
        own = {key.removeprefix(prefix): weight for key, weight in weights.items() if key.startswith(prefix)}
        part.load_state_dict(own, strict=False, assign=True)
        for layer in list(part.modules()):
            if isinstance(layer, NormedConvolution):
                layer.fold()
