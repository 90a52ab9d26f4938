"""Compiles a VLM layer by layer. Layers of one kind share their code, so three are compiled in all."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from importlib.util import find_spec
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, fx, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers.utils.import_utils import is_torchdynamo_exporting

from xfly_core.errors import require

# By default the compiler stores a sum of four taps in fp32, only to read it again.
FUSE_WIDELY = {
    "realize_opcount_threshold": 100,
    "realize_reads_threshold": 16,
    "realize_acc_reads_threshold": 16,
}


def compile_layers(tower: nn.ModuleList, decoder: nn.ModuleList) -> None:
    """Each is compiled at its first call, for any length and for any batch above one."""
    require(
        find_spec("fla") or not any(hasattr(layer, "linear_attn") for layer in decoder),
        "on a GPU this model needs the kernels of flash-linear-attention: pip install fla-core",
    )
    # Up to torch 2.11 the compiler takes this to be true, and `transformers` then shuns those kernels.
    torch.compiler.assume_constant_result(is_torchdynamo_exporting)
    for layer in *tower, *decoder:
        layer.forward = torch.compile(layer.forward, backend=_fusing_convolutions)
    for layer in decoder:
        layer.register_forward_pre_hook(_any_size, with_kwargs=True)


def any_attention() -> AbstractContextManager[None]:
    """Lets torch choose cuDNN's too. That is the fastest, where shapes are as few as a tower's."""
    kernels = "CUDNN_ATTENTION", "FLASH_ATTENTION", "EFFICIENT_ATTENTION", "MATH"
    return sdpa_kernel([getattr(SDPBackend, kernel) for kernel in kernels])


def _any_size(_: nn.Module, arguments: tuple[Tensor], options: dict[str, Any]) -> None:
    """Spares the compiler a first version that fits one batch and length only."""
    for tensor in *arguments, *options["position_embeddings"]:
        torch._dynamo.maybe_mark_dynamic(tensor, [0, 1])


def _fusing_convolutions(graph: fx.GraphModule, inputs: list[Tensor]) -> Callable[..., Any]:
    """Inductor, with linear attention's convolution and its activation as one kernel, channels last."""
    inductor: Callable[..., Any] = torch._dynamo.lookup_backend("inductor")
    if not graph.graph.find_nodes(op="call_function", target=F.conv1d):
        return inductor(graph, inputs)
    rewritten: dict[Any, Any] = {F.conv1d: depthwise_convolution, F.silu: _silu_channels_last}
    for node in graph.graph.nodes:
        node.target = rewritten.get(node.target, node.target)
    graph.recompile()
    return inductor(graph, inputs, config_patches=FUSE_WIDELY)


def _silu_channels_last(signal: Tensor, inplace: bool = False) -> Tensor:
    return F.silu(signal.mT).mT


def depthwise_convolution(
    signal: Tensor, weight: Tensor, bias: None, padding: int, groups: int, dilation: int = 1
) -> Tensor:
    """`F.conv1d` with a filter for each channel, as shifted sums. Its own kernel would transpose twice."""
    assert bias is None and weight.shape[:2] == (groups, 1)
    padded, taps = F.pad(signal.mT, (0, 0, padding, padding)).float(), weight[:, 0].T
    length = padded.shape[1] - dilation * (len(taps) - 1)
    shifted = [padded.narrow(1, dilation * index, length) * tap for index, tap in enumerate(taps)]
    return sum(shifted[1:], shifted[0]).to(signal.dtype).mT
