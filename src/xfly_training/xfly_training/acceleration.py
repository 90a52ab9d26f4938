"""Compiles the few functions in which training on a GPU spends its time."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from xfly_policy.layers import Block
from xfly_policy.policy import Policy

WORTH_COMPILING = 64  # rows in a batch


def compiled(function: Callable[..., Tensor], any_length: bool = False) -> Callable[..., Tensor]:
    """Compiled for large GPU batches, and untouched elsewhere. The batch is the first argument."""

    @functools.cache
    def fast() -> Callable[..., Tensor]:
        return torch.compile(function, dynamic=any_length or None)

    @functools.wraps(function)
    def either(batch: Tensor, *others: Any) -> Tensor:
        if not batch.is_cuda or len(batch) < WORTH_COMPILING:
            return function(batch, *others)
        for tensor in batch, *others:
            if isinstance(tensor, Tensor) and tensor.dim() == batch.dim() and not any_length:
                torch._dynamo.maybe_mark_dynamic(tensor, 0)
        return fast()(batch, *others)

    return either


def accelerate(policy: Policy) -> None:
    """Worth its minute of compiling only where the network, not a VLM, is the cost."""
    if policy.device.type != "cuda" or policy.config.backbone.kind != "encoders":
        return
    torch.backends.cuda.enable_cudnn_sdp(False)  # it plans for a good part of a second at each new shape
    policy.backbone.fast = compiled(policy.backbone.fast)  # type: ignore[method-assign, assignment]
    for block in policy.network.modules():
        if isinstance(block, Block):
            block.forward = compiled(block.forward, any_length=True)  # type: ignore[method-assign]
