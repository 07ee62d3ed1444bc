"""Ops that pick elements by their values."""

from tfport import ops
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, imports, int32, known_ints, scalar
from tfport.ir import Value


@imports("Where")
def where(_: Source, x: Value) -> Value:
    mask = ops.astype(x, ops.BOOL)
    return ops.nonzero(mask) if x.rank else ops.narrow(ops.nonzero(ops.flatten(mask)), 1, 0, 0)


@imports("TopK", "TopKV2")
def top_k(node: Source, x: Value, *k: Value) -> list[Value]:
    values, indices = ops.top_k.many(x, int32(scalar(k[0])) if k else node.required("k", int))
    return [values, ops.astype(indices, node.dtype("index_type", ops.INT32))]


@imports("Unique", "UniqueV2", "UniqueWithCounts", "UniqueWithCountsV2")
def unique(node: Source, x: Value, *axis: Value) -> list[Value]:
    if axis and known_ints(axis[0], "axis") and x.rank > 1:
        raise Unsupported("finds distinct slices, and only distinct elements are supported")
    values, positions = ops.unique.many(x)
    ones = ops.full(x.shape, 1, ops.INT32)
    counts = ops.scatter_add(ops.unsqueeze(positions, 1), ones, values.shape)
    return [values, *(ops.astype(v, node.dtype("out_idx", ops.INT32)) for v in (positions, counts))]
