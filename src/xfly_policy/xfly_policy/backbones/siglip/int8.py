"""Linear layers in 8-bit integers, which a CPU with VNNI multiplies four times as fast as floats."""

import numpy as np
import torch
from torch import Tensor

from xfly_core.compiled import cached_njit

_kernel = cached_njit(fastmath=True, error_model="numpy", nogil=True)
_f32 = np.float32


class Int8Linear:
    """Each output's weights have their own scale, and each token its own range, so nothing is calibrated.

    Inputs are rounded only up to `limit`. The excess, which must be rare, is multiplied as floats.
    """

    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool = False, limit: float = 1e9) -> None:
        scale = weight.abs().amax(dim=1).clamp(min=1e-12) / 127
        rounded = (weight / scale[:, None]).round_()
        self.weight = rounded.to(torch.int8).T.contiguous()  # (inputs, outputs)
        self.total = rounded.sum(dim=1).numpy()  # the product with an input of ones
        self.scale = scale.numpy()
        self.bias = bias.clone().numpy()
        self.gelu = gelu
        self.limit = _f32(limit)

    def __call__(self, tokens: Tensor) -> Tensor:
        rows = tokens.reshape(-1, tokens.shape[-1]).float().contiguous().numpy()
        levels = torch.empty(rows.shape, dtype=torch.int8)
        step, middle = _quantise(rows, self.limit, levels.numpy())
        products = torch._int_mm(levels, self.weight)
        layer = self.weight.numpy(), self.total, self.scale, self.bias, self.limit, self.gelu
        _restore(products.numpy(), rows, step, middle, *layer)
        return products.view(torch.float32).unflatten(0, tokens.shape[:-1])


@_kernel
def _quantise(rows: np.ndarray, limit: np.float32, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fill `levels`, so that each row, cut off at the limit, is about its `middle + step * levels`."""
    steps = np.empty(len(rows), _f32)
    middles = np.empty(len(rows), _f32)
    for row in range(len(rows)):
        values, out = rows[row], levels[row]
        low, high = _extremes(values)
        high = min(high, limit)
        step = max(high - low, _f32(1e-12)) / _f32(253)
        middle = np.rint((high + low) / (_f32(2) * step)) * step  # 0 is the commonest input, and stays exact
        per_step = _f32(1) / step
        for column in range(len(values)):
            kept = min(values[column], high)
            out[column] = np.int32(np.rint((kept - middle) * per_step))
        steps[row] = step
        middles[row] = middle
    return steps, middles


@_kernel
def _extremes(values: np.ndarray) -> tuple[np.float32, np.float32]:
    """The least and greatest of these and 0. It compares bits: only a search of integers is vectorised."""
    bits = values.view(np.int32)
    most_negative = np.uint32(1 << 31)
    most_positive = np.int32(0)
    for index in range(len(bits)):
        most_negative = max(most_negative, np.uint32(bits[index]))
        most_positive = max(most_positive, bits[index])
    return np.uint32(most_negative).view(_f32), np.int32(most_positive).view(_f32)


@_kernel
def _restore(
    products: np.ndarray,
    rows: np.ndarray,
    steps: np.ndarray,
    middles: np.ndarray,
    weight: np.ndarray,
    total: np.ndarray,
    scale: np.ndarray,
    bias: np.ndarray,
    limit: np.float32,
    gelu: bool,
) -> None:
    """Overwrite int32 products with the float32 outputs that they stand for."""
    sums = np.empty(products.shape[1], _f32)
    for row in range(len(products)):
        product, step, middle = products[row], steps[row], middles[row]
        for column in range(len(sums)):
            sums[column] = _f32(product[column]) * step + total[column] * middle
        _add_excess(rows[row], limit, weight, sums)
        out = product.view(_f32)
        for column in range(len(sums)):
            value = sums[column] * scale[column] + bias[column]
            out[column] = _gelu(value) if gelu else value


@_kernel
def _add_excess(values: np.ndarray, limit: np.float32, weight: np.ndarray, sums: np.ndarray) -> None:
    _, high = _extremes(values)
    if high <= limit:
        return
    for index in range(len(values)):
        if values[index] > limit:
            excess = values[index] - limit
            weights = weight[index]
            for column in range(len(sums)):
                sums[column] += excess * _f32(weights[column])


@_kernel
def _gelu(x: np.float32) -> np.float32:
    """GELU's tanh form. The tanh is Lambert's continued fraction, which is vectorised and good to 1e-4."""
    angle = x * (_f32(0.7978846) + _f32(0.0356774) * x * x)
    angle = min(max(angle, _f32(-4.97)), _f32(4.97))
    square = angle * angle
    above = _f32(135135) + square * (_f32(17325) + square * (_f32(378) + square))
    below = _f32(135135) + square * (_f32(62370) + square * (_f32(3150) + square * _f32(28)))
    return _f32(0.5) * x * (_f32(1) + angle * above / below)
