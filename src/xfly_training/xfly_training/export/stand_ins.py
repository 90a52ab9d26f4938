"""Torch functions that the tracer cannot put into ONNX, each written with others that it can."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def _unflatten(tensor: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """The tracer's own version forgets the rank."""
    dim %= tensor.dim()
    return tensor.reshape(*tensor.shape[:dim], *sizes, *tensor.shape[dim + 1 :])


def _median(tensor: Tensor, dim: int, keepdim: bool = False) -> Any:
    middle = (int(tensor.shape[dim]) - 1) // 2
    lower_half = tensor.topk(middle + 1, dim, largest=False)
    values, indices = (
        part.narrow(dim, middle, 1) if keepdim else part.select(dim, middle) for part in lower_half
    )
    return torch.return_types.median((values, indices))


def _take_along_dim(tensor: Tensor, indices: Tensor, dim: int) -> Tensor:
    sizes = list(tensor.shape)
    sizes[dim] = indices.shape[dim]
    return tensor.gather(dim, indices.expand(sizes))


def _scatter_(tensor: Tensor, dim: int, index: Tensor, value: float) -> Tensor:
    values = torch.full_like(index, float(value), dtype=torch.float32).to(tensor.dtype)
    return tensor.copy_(tensor.scatter(dim, index, values))


def _repeat_interleave(tensor: Tensor, repeats: int, dim: int) -> Tensor:
    """The tracer's own version changes `dim` in place, and with it every equal constant of the graph."""
    dim %= tensor.dim()
    before, after = tensor.shape[:dim], tensor.shape[dim + 1 :]
    return torch.stack([tensor] * int(repeats), dim + 1).reshape(*before, -1, *after)


def _diff(tensor: Tensor, dim: int) -> Tensor:
    last = tensor.transpose(dim, -1)
    return (last[..., 1:] - last[..., :-1]).transpose(dim, -1)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    """The tracer's own version gives NaN at the origin, which is every grey pixel's hue."""
    angle = (y / x.where(x != 0, 1e-30)).atan()
    return torch.where(x < 0, angle + torch.where(y < 0, -math.pi, math.pi), angle)


def _any_rank(pool: Callable[..., Tensor], rank: int) -> Callable[..., Tensor]:
    """ONNX pools only batches."""

    def pooled(tensor: Tensor, *sizes: Any, **options: Any) -> Tensor:
        if tensor.dim() == rank:
            return pool(tensor, *sizes, **options)
        return pool(tensor[None], *sizes, **options)[0]

    return pooled


def _adaptive_avg_pool2d(tensor: Tensor, side: int) -> Tensor:
    height, width = map(int, tensor.shape[-2:])
    assert height % side == width % side == 0
    return F.avg_pool2d(tensor, (height // side, width // side))


def _linear(tensor: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Always a MatMul, which `quantising.py` looks for. The tracer's own version is at times a Gemm."""
    product = tensor @ weight.t()
    return product if bias is None else product + bias


def _fixed_shape(tensor: Tensor) -> tuple[int, ...]:
    return tuple(int(size) for size in tensor.shape)


def _fixed_view(tensor: Tensor, *sizes: Any) -> Tensor:
    """So that the shape is known again after `nonzero`."""
    return tensor.reshape(_fixed_shape(tensor.view(*sizes)))


STAND_INS: dict[Any, Callable[..., Any]] = {
    Tensor.mT.__get__: lambda tensor: tensor.transpose(-1, -2),  # type: ignore[attr-defined]
    Tensor.unflatten: _unflatten,
    Tensor.median: _median,
    Tensor.take_along_dim: _take_along_dim,
    Tensor.scatter_: _scatter_,
    Tensor.repeat_interleave: _repeat_interleave,
    Tensor.view_as: lambda tensor, other: tensor.reshape(other.shape),
    Tensor.diff: _diff,
    Tensor.rad2deg: lambda radians: radians * (180 / math.pi),
    Tensor.square: lambda tensor: tensor * tensor,  # ONNX's Pow is slow
    torch.atan2: _atan2,
    torch.hypot: lambda x, y: (x * x + y * y).sqrt(),
    F.linear: _linear,
    F.avg_pool2d: _any_rank(F.avg_pool2d, 4),
    F.max_pool2d: _any_rank(F.max_pool2d, 4),
    F.max_pool1d: _any_rank(F.max_pool1d, 3),
    F.adaptive_avg_pool2d: _any_rank(_adaptive_avg_pool2d, 4),
}
# For a graph whose inputs have one shape. The tracer would work out every size as the graph runs.
FIXED_SHAPES: dict[Any, Callable[..., Any]] = {
    Tensor.shape.__get__: _fixed_shape,  # type: ignore[attr-defined]
    Tensor.view: _fixed_view,
}
