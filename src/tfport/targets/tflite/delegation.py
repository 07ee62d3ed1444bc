"""Keeps a file on XNNPACK, which in runtime 2.14 gives up any model that transposes integers."""

import math

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value, dims
from tfport.options import Options
from tfport.passes.fusion import LINEAR
from tfport.passes.replay import replay, would_change
from tfport.passes.transposes import moves_nothing
from tfport.targets.tflite.releases import FIRST_WITH_EXACT_INT32

_MOST_GATHERED = 1 << 12
_HALF = 1 << 16


def _fits_a_float(x: Value) -> bool:
    """Whether these are bytes, booleans or positions, however they were cast and moved."""
    while x.dtype.kind != "f" and x.dtype.itemsize > 2 and (node := x.node):
        if node.op in (ops.argmax, ops.argmin):
            return dims.at_most(node.inputs[0].shape[node.attrs["axis"]], 2**24)
        is_repeated = node.op is ops.concat and len(set(node.inputs)) == 1
        if not (node.op.kind == "view" or node.op is ops.cast or is_repeated):
            return False
        x = node.inputs[0]
    return x.dtype.kind in "bu" and x.dtype.itemsize <= 2


def _as_a_gather(node: Node) -> Value | None:
    (x,), perm = node.inputs, node.attrs["perm"]
    if x.dtype.kind == "f" or moves_nothing(x.shape, perm) or not x.is_static:
        return None
    if (size := math.prod(x.static_shape)) > _MOST_GATHERED:
        return None
    places = np.arange(size, dtype=np.int32).reshape(x.static_shape).transpose(perm).ravel()
    return ops.reshape(ops.gather(ops.flatten(x), places, axis=0), node.output.shape)


def _as_floats(node: Node) -> Value | None:
    (x,) = node.inputs

    def moved(part: Value) -> Value:
        return ops.astype(node.again(ops.astype(part, ops.FLOAT32)), x.dtype)

    if x.dtype.kind == "f" or moves_nothing(x.shape, node.attrs["perm"]):
        return None
    if x.dtype.itemsize <= 2 or _fits_a_float(x):
        return moved(x)
    return moved(x // _HALF) * _HALF + moved(x % _HALF) if x.dtype == ops.INT32 else None


def with_float_transposes(graph: Graph, options: Options) -> Graph:
    family, version = options.profile.family, options.profile.version
    if family == "micro" or (family == "tflite" and version < FIRST_WITH_EXACT_INT32[:2]):
        return graph
    # A quantiser would round the floats.
    rules = {ops.transpose: [_as_a_gather] if options.quantization else [_as_a_gather, _as_floats]}
    has_layers = any(node.op in LINEAR for node in graph.walk())
    return replay(graph, rules) if has_layers and would_change(graph, rules) else graph
