"""From a function of tensors to an ONNX graph.

It uses torch's TorchScript tracer, which takes 2 s for the network and its flow steps where `torch.export`
takes 30. A tracer fixes whatever Python decides from a shape, so `checking.py` tries other shapes.
"""

import io
import shutil
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from xfly_training.export.stand_ins import FIXED_SHAPES, STAND_INS

OPSET = 20  # the first with Gelu; ONNX Runtime has read it since 1.17


class Traceable(NamedTuple):
    function: Callable[..., list[Tensor]]
    inputs: dict[str, Tensor]  # examples, in the function's order
    any_length: tuple[str, ...] = ()  # the inputs whose second axis may have any length


class _WithStandIns(TorchFunctionMode):
    def __init__(self, stand_ins: dict[Any, Callable[..., Any]]) -> None:
        super().__init__()
        self.stand_ins = stand_ins

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        return self.stand_ins.get(function, function)(*arguments, **(options or {}))


class _NotingWeights(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.weights: dict[int, Tensor] = {}

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), options: Any = None) -> Any:
        if function in (F.linear, F.embedding, F.conv2d):
            self.weights[id(arguments[1])] = arguments[1]
        return function(*arguments, **(options or {}))


class _Module(nn.Module):
    """It owns the function's weights. The tracer would take minutes over as many constants."""

    def __init__(self, traceable: Traceable, weights: Iterable[Tensor]) -> None:
        super().__init__()
        self.traceable = traceable
        for index, weight in enumerate(weights):
            self.register_buffer(f"weight_{index}", weight)

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        with _WithStandIns({} if self.traceable.any_length else FIXED_SHAPES), _WithStandIns(STAND_INS):
            return self.traceable.function(*inputs)


@torch.no_grad()
def trace(traceable: Traceable) -> onnx.ModelProto:
    function, inputs, any_length = traceable
    examples = tuple(example.clone() for example in inputs.values())
    with _NotingWeights() as noted:
        function(*examples)  # what it caches becomes a constant
    file: Any = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _Module(traceable, noted.weights.values()).eval(),
            examples,
            file,
            input_names=list(inputs),
            dynamic_axes={name: {1: "length"} for name in any_length},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    _keep_every_input(model.graph, inputs)
    _gather_weights(model.graph)
    return model


def save(model: onnx.ModelProto, file: Path) -> None:
    """With its weights in a file beside it, which ONNX Runtime maps into memory."""
    weights = file.with_suffix(".weights")
    onnx.save(model, file, save_as_external_data=True, location=weights.name)
    if weights.exists():
        shutil.copymode(file, weights)  # it is written for its owner alone


def _keep_every_input(graph: onnx.GraphProto, inputs: dict[str, Tensor]) -> None:
    """The tracer drops those that are never read, but a graph is called with all of them."""
    kept = {each.name: each for each in graph.input}
    unread = onnx.TensorProto.FLOAT, None
    every = [kept.get(name) or onnx.helper.make_tensor_value_info(name, *unread) for name in inputs]
    del graph.input[:]
    graph.input.extend(every)


def _gather_weights(graph: onnx.GraphProto) -> None:
    """Turn constant nodes into initialisers, with one for all that are equal, as in the flow's steps."""
    first_named: dict[tuple, str] = {}
    renamed: dict[str, str] = {}
    others = []
    outputs = {output.name for output in graph.output}
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
        if node.op_type != "Constant" or node.output[0] in outputs:
            others.append(node)
            continue
        value = node.attribute[0].t
        key = value.data_type, tuple(value.dims), value.raw_data
        if key not in first_named:
            value.name = first_named[key] = node.output[0]
            graph.initializer.append(value)
        renamed[node.output[0]] = first_named[key]
    del graph.node[:]
    graph.node.extend(others)
