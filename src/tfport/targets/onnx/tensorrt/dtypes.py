"""Keeps tensors whose dtype TensorRT lacks in a wider one, from the inputs to the outputs."""

import numpy as np

from tfport import ops
from tfport.ir import Builder, Graph, Node, Op, Rules, Value, dims
from tfport.ir.op import OPS
from tfport.ops import FLOAT32, FLOAT64, INT32, INT64, UINT8
from tfport.passes.legalize import Kernel
from tfport.passes.replay import Replay, RuleSet, made_by
from tfport.targets.onnx import kernels
from tfport.targets.onnx.tensorrt.tables import Version

RULES = RuleSet()
_SHORT_INTEGERS = (ops.INT8, UINT8, ops.INT16, ops.UINT16)
_FIRST_WITH_UINT8, _FIRST_WITH_INT64 = (8, 5), (10, 0)


def _cast_like(name: str) -> Op:
    op = Op(name, lambda x, to: (to, x.shape), ops.cast.evaluate)
    kernels.direct(op, "Cast", kernels.ANY)
    return op


stands_for = _cast_like("stands_for")
"""A cast that changes no value. Its users take the wide tensor instead, which leaves it unused."""
edge_cast = _cast_like("edge_cast")
"""Between float32 and a uint8 input or output, which is all that TensorRT does with uint8."""
CASTS = dict.fromkeys((ops.cast, stands_for, edge_cast), Kernel(kernels.ANY))
"""Widening needs casts of every dtype. `limits` refuses those that are still in use afterwards."""


@RULES.on(ops.cast)
def stays_wide(node: Node) -> Value | None:
    (x,), to = node.inputs, node.output.dtype
    if inner := made_by(x, stands_for):
        return ops.astype(inner.inputs[0], to)
    if to == FLOAT64:
        return stands_for(ops.astype(x, FLOAT32), to=to)
    if to not in _SHORT_INTEGERS:
        return None
    wide, low = ops.astype(x, INT32), int(np.iinfo(to).min)
    if not np.can_cast(x.dtype, to):
        wide = (wide - low) % 256**to.itemsize + low
    return stands_for(wide, to=to)


@RULES.on(*(op for op in OPS.values() if op.kind == "view"), ops.window, ops.slice, ops.gather)
def moves_the_wide_tensor(node: Node) -> Value | None:
    inner = made_by(node.inputs[0], stands_for)
    return inner.again(node.again(inner.inputs[0], *node.inputs[1:])) if inner else None


def _at_edge(dtype: np.dtype, version: Version) -> np.dtype:
    if dtype == UINT8:
        return UINT8 if version >= _FIRST_WITH_UINT8 else FLOAT32
    if dtype in _SHORT_INTEGERS or (dtype == INT64 and version < _FIRST_WITH_INT64):
        return INT32
    return FLOAT32 if dtype == FLOAT64 else dtype


def _entering(x: Value, dtype: np.dtype) -> Value:
    x = edge_cast(x, to=FLOAT32) if x.dtype == UINT8 else x
    return ops.astype(x, dtype) if dtype in (x.dtype, INT64) else stands_for(x, to=dtype)


def _leaving(x: Value, dtype: np.dtype) -> Value:
    if dtype != UINT8:
        return ops.astype(x, dtype)
    return edge_cast(ops.astype(x, FLOAT32), to=UINT8)


def with_edges(graph: Graph, version: Version, rules: Rules) -> Graph:
    """A replay with `rules`, whose inputs and outputs have dtypes that this version takes."""
    with Builder(rules) as builder:
        fed = []
        for x in graph.inputs:
            shape = tuple(size if isinstance(size, int) else dims.unknown() for size in x.shape)
            fed.append(_entering(builder.input(_at_edge(x.dtype, version), shape), x.dtype))
        results = Replay().inline(graph, fed)
        return builder.finish([_leaving(x, _at_edge(x.dtype, version)) for x in results])


def edge_notes(graph: Graph, version: Version) -> set[str]:
    return {
        f"{x.dtype} {side} became {new} with the same values, which this TensorRT needs"
        for side, values in (("inputs", graph.inputs), ("outputs", graph.outputs))
        for x in values
        if (new := _at_edge(x.dtype, version)) != x.dtype
    }
