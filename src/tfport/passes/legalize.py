"""Rewrites a graph into what a target has kernels for: operations, dtypes and ranks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.errors import UnsupportedError
from tfport.ir import Graph, Node, Op, Rules, ShapeError, Value
from tfport.ir.builder import HIGHEST_RANK
from tfport.ir.op import OPS
from tfport.passes import ranks, simplify, transposes
from tfport.passes.replay import combine, replay


class Kernel(NamedTuple):
    """The dtypes of data that a kernel takes, its highest rank, and any further condition."""

    dtypes: Collection[np.dtype]
    rank: int = HIGHEST_RANK
    accepts: Callable[[Node], bool] | None = None


_WIDER = {
    ops.BOOL: (ops.INT32, ops.INT64),
    **dict.fromkeys((ops.INT8, ops.UINT8, ops.INT16, ops.UINT16), (ops.INT32, ops.INT64)),
    ops.INT32: (ops.INT64,),
    ops.UINT32: (ops.INT64,),
    ops.UINT64: (ops.INT64,),
    ops.FLOAT16: (ops.FLOAT32,),
    ops.FLOAT64: (ops.FLOAT32,),
}
# uint64 fits int64 only where the top bit is not read as a sign.
_ORDERED = {ops.less, ops.less_equal, ops.div, ops.floor_div, ops.floor_mod, ops.maximum}
_ORDERED |= {ops.minimum, ops.reduce_max, ops.reduce_min, ops.argmax, ops.argmin, ops.top_k}
_ORDERED |= {ops.absolute, ops.sign, ops.shift_right, ops.max_pool}
_DATA_INPUTS = {ops.select: (1, 2), ops.pad: (0, 2), ops.scatter: (0, 2), ops.scatter_add: (1,)}
_DATA_INPUTS |= {ops.matmul: (0, 1), ops.update_window: (0, 1)}
_DATA_INPUTS |= dict.fromkeys((ops.dense, ops.conv, ops.conv_transpose), (0, 1, 2))


def data_inputs(node: Node) -> Sequence[int]:
    """The inputs that share the dtype which a kernel is chosen by."""
    if node.op in _DATA_INPUTS:
        return _DATA_INPUTS[node.op]
    return range(len(node.inputs) if node.op.kind == "elementwise" or node.op is ops.concat else 1)


def data_type(node: Node) -> np.dtype:
    return node.inputs[data_inputs(node)[0]].dtype


def wrapping_cast(node: Node) -> Value | None:
    """A rule for runtimes that clamp a float to a narrow integer, where TensorFlow wraps it."""
    (x,), to = node.inputs, node.output.dtype
    if x.dtype.kind == "f" and to.kind in "iu" and to.itemsize < 4:
        return ops.astype(ops.astype(x, ops.INT32), to)
    return None


def legalize(
    graph: Graph, name: str, kernels: Mapping[Op, Kernel], rules: Rules, notes: set[str]
) -> Graph:
    """`rules` are the target's own rewrites, which see each node before the general ones."""

    def widened(node: Node, kernel: Kernel) -> list[Value] | None:
        dtype = data_type(node)
        wide = next((other for other in _WIDER.get(dtype, ()) if other in kernel.dtypes), None)
        if wide is None or (dtype == ops.UINT64 and node.op in _ORDERED):
            return None
        if dtype.kind == "f":
            notes.add(f"{dtype} is computed in float32")
        data = data_inputs(node)
        inputs = [ops.astype(x, wide) if i in data else x for i, x in enumerate(node.inputs)]
        results = node.op.many(*inputs, **node.attrs)
        return [ops.astype(new, old.dtype) for new, old in zip(results, node.outputs, strict=True)]

    def fit(node: Node) -> Value | Sequence[Value] | None:
        kernel = kernels.get(node.op)
        result: Value | Sequence[Value] | None = None
        if kernel and (not kernel.accepts or kernel.accepts(node)):
            if data_type(node) not in kernel.dtypes:
                result = widened(node, kernel)
            elif max(node.inputs[0].rank, node.output.rank) > kernel.rank:
                result = ranks.lowered(node, kernel.rank)
            else:
                return None
        try:
            if result is None and node.op.decompose:
                result = node.op.decompose(*node.inputs, **node.attrs)
        except ShapeError as error:
            missing[f"{node.op.name} ({error})"] = node.origin
            return None
        if result is None:
            missing[f"{node.op.name} on {node.inputs[data_inputs(node)[0]]}"] = node.origin
        return result

    missing: dict[str, str] = {}
    merges = {ops.transpose: [transposes.merge]}
    result = replay(
        graph,
        combine(
            simplify.RULES,
            merges,
            rules,
            {
                op: [fit]
                for op in OPS.values()
                if op not in (ops.branch, ops.loop, ops.trained_range)
            },
        ),
    )
    if missing:
        lines = "".join(f"\n  {what}, at {origin}" for what, origin in missing.items())
        raise UnsupportedError(
            f"{name} has no way to compute:{lines}\n"
            "End the model before those nodes with --output, or try another target."
        )
    return result
