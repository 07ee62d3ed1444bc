"""Reductions, scans and searches."""

from tfport import ops
from tfport.ir import Node, dims
from tfport.ops import BOOL, FLOAT32, INT32, INT64
from tfport.targets.onnx.graphs import Scope, Tensor
from tfport.targets.onnx.kernels.rows import (
    FLOATS,
    NUMBERS,
    emits,
)
from tfport.targets.onnx.suppression import listed_nms


def _reduce(out: Scope, name: str, node: Node, x: Tensor | None = None) -> Tensor:
    since, keepdims = 13 if name == "ReduceSum" else 18, node.attrs["keepdims"]
    data = x or node.inputs[0]
    return out.add_with_axes(name, data, node.attrs["axes"], since, keepdims=keepdims)


emits(ops.reduce_prod, dtypes=FLOATS)(lambda out, node: _reduce(out, "ReduceProd", node))
emits(ops.reduce_max, dtypes=NUMBERS)(lambda out, node: _reduce(out, "ReduceMax", node))
emits(ops.reduce_min, dtypes=NUMBERS)(lambda out, node: _reduce(out, "ReduceMin", node))


@emits(ops.reduce_sum, dtypes=NUMBERS)
def _sum(out: Scope, node: Node) -> Tensor:
    """An int32 sum would saturate where TensorFlow's wraps."""
    if node.output.dtype != INT32:
        return _reduce(out, "ReduceSum", node)
    return out.add("Cast", _reduce(out, "ReduceSum", node, out.int64(node.inputs[0])), to=INT32)


def _has_elements(mean: Node) -> bool:
    """ReduceMean gives 0 for none, and TensorFlow NaN."""
    sizes = (mean.inputs[0].shape[axis] for axis in mean.attrs["axes"])
    return _is_global_pool(mean) or all(dims.at_most(1, size) for size in sizes)


@emits(ops.reduce_mean, dtypes=FLOATS, accepts=_has_elements)
def _mean(out: Scope, node: Node) -> Tensor:
    """onnxruntime keeps its blocked layout through a pool, and not through a reduction."""
    (x,), axes = node.inputs, node.attrs["axes"]
    if not _is_global_pool(node):
        return _reduce(out, "ReduceMean", node)
    pooled = out.add("GlobalAveragePool", x)
    return pooled if node.attrs["keepdims"] else out.add_with_axes("Squeeze", pooled, axes)


def _is_global_pool(mean: Node) -> bool:
    """Whether this averages the pixels of what a spatial operation made."""
    (x,) = mean.inputs
    if (x.rank, mean.attrs["axes"], x.dtype) != (4, (2, 3), FLOAT32):
        return False
    while x.node and (x.node.op.kind == "elementwise" or x.op is ops.concat):
        x = max(x.node.inputs, key=lambda operand: (not operand.is_constant, operand.rank))
    return x.node is not None and "channels_first" in x.node.attrs


@emits(ops.argmax, ops.argmin, dtypes={*FLOATS, INT32})
def _arg_extreme(out: Scope, node: Node) -> Tensor:
    name = "ArgMax" if node.op is ops.argmax else "ArgMin"
    places = out.add(name, *node.inputs, axis=node.attrs["axis"], keepdims=0)
    return out.narrowed(places, node.output)


@emits(ops.cumsum, dtypes=NUMBERS)
def _cumsum(out: Scope, node: Node) -> Tensor:
    flags = {flag: node.attrs[flag] for flag in ("exclusive", "reverse")}
    return out.add("CumSum", node.inputs[0], node.attrs["axis"], **flags)


@emits(ops.softmax, ops.log_softmax, dtypes=FLOATS)
def _softmax(out: Scope, node: Node) -> Tensor:
    (x,), axis, last = node.inputs, node.attrs["axis"], node.output.rank - 1
    name = "Softmax" if node.op is ops.softmax else "LogSoftmax"
    if axis == last or out.opset >= 13:
        return out.add(name, x, axis=axis)
    swap = [{axis: last, last: axis}.get(a, a) for a in range(x.rank)]
    return out.add("Transpose", out.add(name, out.transposed(x, (*swap,)), axis=last), perm=swap)


@emits(ops.nonzero, dtypes={BOOL})
def _nonzero(out: Scope, node: Node) -> Tensor:
    return out.add("Transpose", out.add("NonZero", *node.inputs), perm=(1, 0))


@emits(ops.unique, dtypes={FLOAT32, INT64})
def _unique(out: Scope, node: Node) -> list[Tensor]:
    values, _, places = out.add_many("Unique", 3, *node.inputs, sorted=0)
    return [values, out.narrowed(places, node.outputs[1])]


@emits(ops.top_k, dtypes=NUMBERS)
def _top_k(out: Scope, node: Node) -> list[Tensor]:
    x, count = node.inputs
    values, places = out.add_many("TopK", 2, x, out.sizes(count), axis=x.rank - 1)
    return [values, out.narrowed(places, node.outputs[1])]


@emits(ops.nms)
def _nms(out: Scope, node: Node) -> Tensor:
    boxes, scores, limit, *thresholds = node.inputs
    rows = out.add(
        "NonMaxSuppression",
        out.add_with_axes("Unsqueeze", boxes, [0]),
        out.add_with_axes("Unsqueeze", scores, [0, 1]),
        out.sizes(limit),
        *(ops.flatten(x) if x.is_constant else out.add("Reshape", x, [1]) for x in thresholds),
    )
    return out.narrowed(out.add("Gather", rows, 2, axis=1), node.output)


@emits(listed_nms)
def _listed_nms(out: Scope, node: Node) -> Tensor:
    return out.add("NonMaxSuppression", *node.inputs)
