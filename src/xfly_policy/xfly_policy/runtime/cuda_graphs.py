"""CUDA graphs, for work whose kernels take longer to launch than to run."""

import functools
import gc
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

MOST_RECORDINGS = 128  # of one function


class CapturedGraph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor | None]
    outputs: Any


class CudaGraphed:
    """A function of tensors, recorded once for each shape. The first tensor is the batch.

    The function must neither wait for the GPU nor copy from the host, and it may change other tensors only
    in place. A batch size that is not `wanted`, or an argument that is no tensor, calls it as it is.
    """

    recording = False  # one that is being recorded takes in those that it calls

    def __init__(
        self,
        function: Callable[..., Any],
        compiled: bool = False,
        wanted: Callable[[int], bool] = lambda batch: batch == 1,
    ) -> None:
        self.function, self.wanted = function, wanted
        self.recorded = torch.compile(function) if compiled else function
        self.recordings: dict[tuple, CapturedGraph] = {}
        self.pool = torch.cuda.graph_pool_handle()

    def __call__(self, *arguments: Any) -> Any:
        leaves = tree_leaves(arguments)
        tensors = all(leaf is None or isinstance(leaf, Tensor) for leaf in leaves)
        if CudaGraphed.recording or not tensors or not self.wanted(len(leaves[0])):
            return self.function(*arguments)
        shapes = tuple(None if leaf is None else (leaf.shape, leaf.dtype) for leaf in leaves)
        if shapes not in self.recordings:
            room = len(self.recordings) < MOST_RECORDINGS
            return self._run_and_record(shapes, _copied(arguments)) if room else self.function(*arguments)
        graph, inputs, outputs = self.recordings[shapes]
        for fixed, given in zip(inputs, leaves, strict=True):
            if fixed is not None:
                fixed.copy_(given)
        graph.replay()
        return _copied(outputs)  # the next replay, of any shape, may overwrite these

    def _run_and_record(self, shapes: tuple, arguments: tuple) -> Any:
        graph, inputs = torch.cuda.CUDAGraph(), tree_leaves(arguments)
        stream = _side_stream(inputs[0].device)
        torch.cuda.synchronize(inputs[0].device)
        CudaGraphed.recording = True
        try:
            with torch.cuda.stream(stream):
                result = _copied(self.recorded(*arguments))  # also compiles, tunes and plans
                gc.disable()  # freeing an old graph would spoil the recording
                with torch.cuda.graph(graph, self.pool, stream):
                    outputs = self.recorded(*arguments)
        finally:
            CudaGraphed.recording = False
            gc.enable()
        self.recordings[shapes] = CapturedGraph(graph, inputs, outputs)
        return result


@functools.cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all recordings, because cuBLAS keeps a workspace for each stream."""
    return torch.cuda.Stream(device)


def _copied(tensors: Any) -> Any:
    return tree_map_only(Tensor, lambda tensor: tensor.clone(memory_format=torch.contiguous_format), tensors)
