"""Keeps a GPU busy while it trains a small network: fused kernels, replayed as CUDA graphs."""

import functools
import gc
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental import _config as shapes

from xfly_policy.policy import Policy
from xfly_policy.runtime.acceleration import Accelerator
from xfly_policy.runtime.cuda_graphs import CudaGraphed

WORTH_COMPILING = 64  # rows in a batch
ROUND_BATCH = 16  # other sizes are the stragglers of a rollout, and seldom come again
LARGEST_REPLAYED = 1024  # beyond this, inference outlasts its launches
TEXT_LENGTH_STEP = 112  # so that nearly every batch of instructions has one shape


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


def replayed_inference(policy: Policy, function: Callable[..., Any]) -> Callable[..., Any]:
    def wanted(batch: int) -> bool:
        return batch % ROUND_BATCH == 0 and batch <= LARGEST_REPLAYED and not torch.is_grad_enabled()

    return CudaGraphed(function, wanted=wanted) if policy.backbone.launch_bound else function


def replayed_training(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that runs its own backward pass on a GPU, into gradients that stay where they are."""
    gc.collect()  # the graphs of an earlier stage hold gigabytes
    return CudaGraphed(function, wanted=lambda batch: batch >= WORTH_COMPILING)


def network_is_the_cost(policy: Policy) -> bool:
    """Only then is it worth a minute of compiling."""
    return policy.device.type == "cuda" and not policy.backbone.large


def accelerate(policy: Policy) -> None:
    if not network_is_the_cost(policy):
        return
    warnings.filterwarnings("ignore", "TensorFloat32")  # the velocity is in full precision on purpose
    torch._dynamo.config.recompile_limit = 32  # a block has more forms than the default allows
    shapes.use_duck_shape = False  # a batch that happens to equal the width is not tied to it
    policy.backbone.length_step = TEXT_LENGTH_STEP
    policy.accelerate(Accelerator(compiled, functools.partial(replayed_inference, policy)))
