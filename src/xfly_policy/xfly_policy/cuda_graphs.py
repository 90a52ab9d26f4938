"""CUDA graphs for a batch of one, where launching the kernels takes longer than running them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor | None]
    outputs: Any


class Replayed:
    """A pure function of tensors, recorded once for each shape. The first argument is the batch.

    The function must neither wait for the GPU nor copy from the host. Larger batches, and arguments
    that are not tensors, call it as it is.
    """

    def __init__(self, function: Callable[..., Any], compiled: bool = False) -> None:
        self.function = function
        self.recorded = torch.compile(function) if compiled else function
        self.recordings: dict[tuple, Recording] = {}
        self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, *arguments: Any) -> Any:
        leaves = tree_leaves(arguments)
        if len(arguments[0]) > 1 or not all(leaf is None or isinstance(leaf, Tensor) for leaf in leaves):
            return self.function(*arguments)
        shapes = tuple(None if leaf is None else leaf.shape for leaf in leaves)
        if shapes not in self.recordings:
            self.recordings[shapes] = self._record(_copied(arguments))
        graph, inputs, outputs = self.recordings[shapes]
        for fixed, given in zip(inputs, leaves, strict=True):
            if fixed is not None:
                fixed.copy_(given)
        graph.replay()
        return _copied(outputs)  # the next replay, of any shape, may overwrite these

    def _record(self, arguments: tuple) -> Recording:
        graph, device = torch.cuda.CUDAGraph(), arguments[0].device
        stream = _side_stream(device)
        torch.cuda.synchronize(device)
        with torch.no_grad(), torch.cuda.stream(stream):
            self.recorded(*arguments)  # compiles, tunes and plans
            with torch.cuda.graph(graph, self.pool, stream):
                outputs = self.recorded(*arguments)
        return Recording(graph, tree_leaves(arguments), outputs)


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all recordings, because cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)


def _copied(tensors: Any) -> Any:
    return tree_map_only(Tensor, lambda tensor: tensor.clone(memory_format=torch.contiguous_format), tensors)
