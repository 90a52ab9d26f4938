"""Puts the large matrices of a traced transformer into 8 bits. Nothing is calibrated.

`store_matrices_in_8_bits` makes a graph a quarter of the size, which still multiplies floats, as suits a GPU.
`multiply_in_8_bits` makes its twin for a CPU, on the same weights.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LARGE = 500_000  # weights in a matrix
RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own operators
# A few of an MLP's activations reach the hundreds, while most of its output comes from those below 1.
LEAST_GELU, ACTIVATION_LIMIT = -0.17, 3.0
LEVELS, SCALES, RESTORED = ".levels", ".scales", ".restored"  # after a matrix's name


class _Rewriter:
    """Collects a graph's new nodes, in order."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.nodes: list[onnx.NodeProto] = []
        self._taken = {name for node in graph.node for name in (*node.input, *node.output)}

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: object) -> str:
        output = output or self._new_name(operator)
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def constant(self, value: np.ndarray | np.generic, name: str = "") -> str:
        name = name or self._new_name("constant")
        self.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def finish(self) -> None:
        """Nodes and weights that no output needs are dropped."""
        needed, kept = {output.name for output in self.graph.output}, []
        for node in reversed(self.nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        del self.graph.node[:]
        self.graph.node.extend(reversed(kept))
        for index in reversed(range(len(self.graph.initializer))):
            if self.graph.initializer[index].name not in needed:
                del self.graph.initializer[index]

    def _new_name(self, stem: str) -> str:
        name = f"{stem}.{len(self._taken)}"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name


def store_tables_in_8_bits(model: onnx.ModelProto) -> None:
    """Each word gets its own scale."""
    new, large = _Rewriter(model.graph), _large_weights(model)
    for node in model.graph.node:
        if node.op_type == "Gather" and node.input[0] in large:
            table, ids = node.input
            levels, scales = _round(new, large[table], axis=1)
            rows = new.add("Cast", new.add("Gather", levels, ids), to=TensorProto.FLOAT)
            new.add("Mul", rows, new.add("Gather", scales, ids), output=node.output[0])
        else:
            new.nodes.append(node)
    new.finish()


def store_matrices_in_8_bits(model: onnx.ModelProto) -> None:
    """Each output of a layer gets its own scale."""
    new, large = _Rewriter(model.graph), _large_weights(model)
    restored: dict[str, str] = {}
    in_blocks = False  # the layer that embeds patches comes before any norm, and stays whole
    for node in model.graph.node:
        in_blocks |= node.op_type == "LayerNormalization"
        if node.op_type == "MatMul" and node.input[1] in large and in_blocks:
            name = node.input[1]
            if name not in restored:
                levels, scales = _round(new, large[name], axis=0)
                floats = new.add("Cast", levels, to=TensorProto.FLOAT)
                restored[name] = new.add("Mul", floats, scales, output=name + RESTORED)
            node.input[1] = restored[name]
        new.nodes.append(node)
    new.finish()


def multiply_in_8_bits(model: onnx.ModelProto) -> None:
    """For a graph that `store_matrices_in_8_bits` has rewritten. Its weights need not be loaded."""
    new = _Rewriter(model.graph)
    activations: set[str] = set()  # the outputs of a GELU
    for node in model.graph.node:
        if node.op_type == "Gelu" or (node.op_type == "Cast" and node.input[0] in activations):
            activations.add(node.output[0])
        if node.op_type == "MatMul" and node.input[1].endswith(RESTORED):
            tokens, name = node.input[0], node.input[1].removesuffix(RESTORED)
            product = _clipped_product if tokens in activations else _product
            new.add("Identity", product(new, tokens, name + LEVELS, name + SCALES), output=node.output[0])
        else:
            new.nodes.append(node)
    new.finish()
    model.opset_import.append(helper.make_opsetid(RUNTIME, 1))


def _large_weights(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    floats = (weight for weight in model.graph.initializer if weight.data_type == TensorProto.FLOAT)
    return {
        weight.name: weight for weight in floats if len(weight.dims) == 2 and np.prod(weight.dims) >= LARGE
    }


def _round(new: _Rewriter, weight: onnx.TensorProto, axis: int) -> tuple[str, str]:
    values = numpy_helper.to_array(weight)
    scales = np.maximum(np.abs(values).max(axis=axis, keepdims=True), 1e-12) / 127
    levels = np.rint(values / scales).astype(np.int8)
    scales = scales[0] if axis == 0 else scales
    return new.constant(levels, weight.name + LEVELS), new.constant(scales, weight.name + SCALES)


def _product(new: _Rewriter, tokens: str, levels: str, scales: str) -> str:
    """Each token is first brought to the same size, or a few huge ones would leave the rest no levels."""
    sizes = new.add("ReduceMax", new.add("Abs", tokens), new.constant(np.array([-1])))
    sizes = new.add("Max", sizes, new.constant(np.float32(1e-12)))
    product = new.add("DynamicQuantizeMatMul", new.add("Div", tokens, sizes), levels, scales, domain=RUNTIME)
    return new.add("Mul", product, sizes)


def _clipped_product(new: _Rewriter, tokens: str, levels: str, scales: str) -> str:
    """After a GELU, whose outputs are rounded only up to a limit. The rare excess is multiplied as floats."""
    step = (ACTIVATION_LIMIT - LEAST_GELU) / 255
    zero = round(-LEAST_GELU / step)
    limit = new.constant(np.float32((255 - zero) * step))
    grid = new.constant(np.float32(step)), new.constant(np.uint8(zero))
    rounded = new.add("QuantizeLinear", tokens, *grid)
    product = new.add("MatMulIntegerToFloat", rounded, levels, grid[0], scales, grid[1], domain=RUNTIME)

    rows = new.add("Flatten", tokens, axis=-1)
    peaks = new.add("ReduceMax", rows, new.constant(np.array([0])), keepdims=0)
    over = new.add(
        "Squeeze", new.add("NonZero", new.add("Greater", peaks, limit)), new.constant(np.array([0]))
    )
    excess = new.add("Relu", new.add("Sub", new.add("Gather", tokens, over, axis=-1), limit))
    weights = new.add("Cast", new.add("Gather", levels, over), to=TensorProto.FLOAT)
    return new.add("Add", product, new.add("MatMul", excess, new.add("Mul", weights, scales)))
