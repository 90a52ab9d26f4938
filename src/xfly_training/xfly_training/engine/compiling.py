"""Keeps a GPU busy while it trains a small network: fused kernels, replayed as CUDA graphs."""

import functools
import gc
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.fx.experimental import _config as shapes

from xfly_policy.backbones.encoders import Encoders
from xfly_policy.model.controller import Controller
from xfly_policy.model.layers import Block
from xfly_policy.policy import Policy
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


def launch_bound(policy: Policy) -> bool:
    return policy.device.type == "cuda" and isinstance(policy.backbone, Encoders)


def replayed_inference(policy: Policy, function: Callable[..., Any]) -> Callable[..., Any]:
    def wanted(batch: int) -> bool:
        return batch % ROUND_BATCH == 0 and batch <= LARGEST_REPLAYED and not torch.is_grad_enabled()

    return CudaGraphed(function, wanted=wanted) if launch_bound(policy) else function


def replayed_training(policy: Policy, function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that runs its own backward pass, into gradients that stay where they are."""
    if not launch_bound(policy):
        return function
    gc.collect()  # the graphs of an earlier stage hold gigabytes
    return CudaGraphed(function, wanted=lambda batch: batch >= WORTH_COMPILING)


def compile_blocks(policy: Policy) -> None:
    for block in policy.network.modules():
        if isinstance(block, Block) and launch_bound(policy):
            block.forward = compiled(block.forward, any_length=True)  # type: ignore[method-assign]


def _compile_sampling(controller: Controller) -> None:
    """A flow step is a hundred tiny kernels. Its backward pass would not repay the time to compile it."""
    warnings.filterwarnings("ignore", "TensorFloat32")  # the velocity is in full precision on purpose
    plain, fused = controller.velocity, compiled(controller.velocity, any_length=True)

    def velocity(*arguments: Any) -> Tensor:
        return plain(*arguments) if torch.is_grad_enabled() else fused(*arguments)

    controller.velocity = velocity  # type: ignore[method-assign, assignment]


def accelerate(policy: Policy) -> None:
    """Worth its minute of compiling only where the network, not a VLM, is the cost."""
    if not launch_bound(policy):
        return
    torch._dynamo.config.recompile_limit = 32  # a block has more forms than the default allows
    shapes.use_duck_shape = False  # a batch that happens to equal the width is not tied to it
    backbone, network = policy.backbone, policy.network
    backbone.length_step = TEXT_LENGTH_STEP
    backbone.fast = compiled(backbone.fast)  # type: ignore[method-assign]
    compile_blocks(policy)
    _compile_sampling(network.controller)
    for owner, name in (
        (backbone, "fast"),
        (backbone, "encode"),
        (network, "read"),
        (policy, "condition"),
        (network.controller, "sample"),
    ):
        setattr(owner, name, replayed_inference(policy, getattr(owner, name)))
