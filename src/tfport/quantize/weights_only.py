"""fp16 and dynamic range: weights are stored in fewer bits, and activations stay float."""

from collections.abc import Collection

import numpy as np

from tfport import ops
from tfport.ir import Graph, Grid, Node, Value
from tfport.ops.quantization import on_grid
from tfport.passes.integer import IntegerForm
from tfport.passes.replay import replay
from tfport.quantize import roles, rounding
from tfport.quantize.outcome import Quantized

_HALF = Grid(ops.FLOAT16)
_FEWEST_ELEMENTS = {"fp16": 128, "dynamic": 1024}  # below these, too little is saved
_WEIGHTS = {**dict.fromkeys(roles.LAYERS, (1,)), ops.matmul: (0, 1), ops.gather: (0,)}
_WEIGHTS |= dict.fromkeys((ops.lstm, ops.gru), (1, 2))


def quantize_weights(
    graph: Graph, mode: str, form: IntegerForm, kept: Collection[str], notes: set[str]
) -> Quantized:
    marked: dict[tuple[Value, int | None], Value] = {}

    def smaller(node: Node, x: Value) -> Value:
        if x.grid or not x.is_constant or x.dtype != ops.FLOAT32 or x.rank < 2:
            return x
        if np.prod(x.static_shape) < _FEWEST_ELEMENTS[mode]:
            return x
        per_channel = node.op is ops.conv or (node.op is ops.dense and form.dense_per_channel)
        axis = roles.filter_axis(node) if per_channel and mode == "dynamic" else None
        if (x, axis) not in marked:
            w = x.array
            if max(w.max(), -w.min()) <= np.finfo(np.float16 if mode == "fp16" else w.dtype).max:
                grid = _HALF if mode == "fp16" else rounding.weight_grid(w, axis)
                marked[x, axis] = on_grid(x, grid)
            else:
                marked[x, axis] = x
                notes.add(f"the weights of {node.origin} stay float32, as some are out of range")
        return marked[x, axis]

    def rule(node: Node) -> tuple[Value, ...] | None:
        if node.origin in kept or node.output.rank > 4:
            return None
        places = _WEIGHTS[node.op]
        inputs = tuple(smaller(node, x) if i in places else x for i, x in enumerate(node.inputs))
        return None if inputs == node.inputs else node.op.many(*inputs, **node.attrs)

    mapped: dict[Value, Value] = {}
    result = replay(graph, {op: [rule] for op in _WEIGHTS}, mapped=mapped)
    pairs = ((node, mapped[node.output].node) for node in graph.nodes if node.op in _WEIGHTS)
    nodes = {old for old, new in pairs if new and any(x.grid for x in new.inputs)}
    if not any(x.grid for x in marked.values()):
        notes.add(f"the model has no weights that {mode} would make smaller")
    return Quantized(result, graph, mapped, nodes)
