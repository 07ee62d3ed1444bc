"""Reductions of the rows that share an id, and scatters, which are the same by coordinates."""

import numpy as np

from tfport import ops
from tfport.frontend.importers.shapes import parts_of
from tfport.frontend.registry import Source, as_shape, as_size, imports, int32
from tfport.ir import Dim, Shape, Value, constant, dims

_MOST_MASKED = 1 << 16
_OPERATIONS = {
    "Max": (ops.maximum, ops.reduce_max),
    "Min": (ops.minimum, ops.reduce_min),
    "Prod": (ops.mul, ops.reduce_prod),
}


def segment_sums(rows: Value, ids: Value, count: Dim) -> Value:
    """Rows whose id is not below `count`, or is negative, are dropped."""
    places = ops.unsqueeze(ops.select((ids >= 0) & (ids < count), ids, count), 1)
    return ops.narrow(ops.scatter_add(places, rows, [count + 1, *rows.shape[1:]]), 0, 0, count)


def segment_sizes(ids: Value, count: Dim) -> Value:
    return segment_sums(ops.full(ids.shape, 1, ops.INT32), ids, count)


def segment_count(ids: Value) -> Dim:
    """One more than the highest id."""
    return as_size(ops.along(ops.reduce_max, ops.pad_axis(ids + 1, 0, 0, 1), 0))


def _neutral(kind: str, dtype: np.dtype) -> np.generic:
    return dtype.type(1) if kind == "Prod" else ops.neutral_extreme(dtype, kind == "Min")


def _by_doubling(kind: str, rows: Value, ids: Value, count: Dim) -> Value:
    """Sorts the rows, then combines each with the one 1, 2, 4... before it in its segment."""
    neutral = ops.full((1, *rows.shape[1:]), _neutral(kind, rows.dtype), rows.dtype)
    rows, ids = ops.join([neutral, rows], 0), ops.pad_axis(ops.maximum(ids, -1), 0, 1, 0, -2)
    order, length = ops.rising_order(ids), ids.shape[0]
    ids, place = ops.gather(ids, order, axis=0), ops.iota(length)

    def step(distance: Value, partial: Value) -> tuple[Value, list[Value]]:
        earlier = ops.maximum(place - distance, 0)
        joins = ops.append_axes(ops.equal(ops.gather(ids, earlier, axis=0), ids), rows.rank - 1)
        combined = _OPERATIONS[kind][0](partial, ops.gather(partial, earlier, axis=0))
        combined = ops.reshape(ops.select(joins, combined, partial), partial.shape)
        return distance * 2 < length, [distance * 2, combined]

    start = [constant(1, ops.INT32), ops.gather(rows, order, axis=0)]
    _, scanned = ops.repeat_while(constant(True), start, step)
    is_last = ops.not_equal(ids, ops.narrow(ops.pad_axis(ids, 0, 0, 1, -3), 0, 1, length))
    return ops.gather(scanned, segment_sums(ops.select(is_last, place, 0), ids, count), axis=0)


def reduce_segments(kind: str, rows: Value, ids: Value, count: Dim) -> Value:
    """An empty segment gives the neutral element, or zero for a mean."""
    if kind in _OPERATIONS:
        if dims.at_most(count * rows.size, _MOST_MASKED):
            neutral = _neutral(kind, rows.dtype)
            return ops.masked_segments(_OPERATIONS[kind][1], rows, ids, count, neutral)
        return _by_doubling(kind, rows, ids, count)
    sums = segment_sums(rows, ids, count)
    if kind == "Sum":
        return sums
    sizes = ops.astype(ops.maximum(segment_sizes(ids, count), 1), rows.dtype)
    return sums / ops.append_axes(ops.sqrt(sizes) if kind == "SqrtN" else sizes, rows.rank - 1)


@imports(*(f"Segment{kind}" for kind in ("Sum", "Mean", *_OPERATIONS)))
def segment(node: Source, rows: Value, ids: Value) -> Value:
    kind, ids = node.op.removeprefix("Segment"), int32(ids)
    count = segment_count(ids)
    result = reduce_segments(kind, rows, ids, count)
    if kind not in ("Max", "Min"):
        return result
    return ops.select(ops.append_axes(segment_sizes(ids, count) > 0, rows.rank - 1), result, 0)


@imports(*(f"UnsortedSegment{kind}" for kind in ("Sum", *_OPERATIONS)))
@imports(*(f"Segment{kind}V2" for kind in ("Sum", *_OPERATIONS)))
def counted_segment(node: Source, x: Value, ids: Value, count: Value) -> Value:
    kind = node.op.partition("Segment")[2].removesuffix("V2")
    rows = ops.merge_axes(x, 0, ids.rank)
    result = reduce_segments(kind, rows, int32(ops.flatten(ids)), as_size(count))
    if kind in ("Max", "Min") and x.dtype.kind == "f":
        return _OPERATIONS[kind][0](result, ops.extremes(x.dtype)[kind == "Min"])
    return result


@imports(*(f"SparseSegment{kind}" for kind in ("Sum", "Mean", "SqrtN")))
@imports(*(f"SparseSegment{kind}WithNumSegments" for kind in ("Sum", "Mean", "SqrtN")))
def sparse_segment(node: Source, x: Value, picks: Value, ids: Value, *count: Value) -> Value:
    kind = node.op.removeprefix("SparseSegment").removesuffix("WithNumSegments")
    segments = as_size(count[0]) if count else segment_count(int32(ids))
    return reduce_segments(kind, ops.gather(x, int32(picks), axis=0), int32(ids), segments)


def _scattered_rows(indices: Value, updates: Value, shape: Shape) -> tuple[Value, Value, Dim]:
    """The updates as rows, their ids (-1 if outside `shape`), and the number of ids."""
    indices = int32(ops.unsqueeze(indices, 1) if indices.rank == 1 else indices)
    depth = len(shape) - updates.rank + indices.rank - 1
    if isinstance(indices.shape[-1], int):
        depth = indices.shape[-1]
    count = dims.product(indices.shape[:-1])
    rows = ops.reshape(updates, [count, *shape[depth:]])
    if not depth:
        return rows, ops.full([count], 0, ops.INT32), 1
    indices = ops.reshape(indices, [count, depth])
    inside = ops.along(ops.reduce_all, (indices >= 0) & (indices < shape[:depth]), 1)
    return rows, ops.select(inside, ops.flat_index(indices, shape), -1), dims.product(shape[:depth])


@imports("ScatterNd")
def scatter_nd(_: Source, indices: Value, updates: Value, shape: Value) -> Value:
    sizes = as_shape(shape)
    return ops.reshape(segment_sums(*_scattered_rows(indices, updates, sizes)), sizes)


@imports(*(f"TensorScatter{kind}" for kind in ("Add", "Sub", "Max", "Min")))
@imports("ScatterNdNonAliasingAdd")
def tensor_scatter(node: Source, x: Value, indices: Value, updates: Value) -> Value:
    kind = node.op[-3:]
    parts = _scattered_rows(indices, updates, x.shape)
    change = ops.reshape(reduce_segments(kind if kind in _OPERATIONS else "Sum", *parts), x.shape)
    return {"Add": ops.add, "Sub": ops.sub, "Max": ops.maximum, "Min": ops.minimum}[kind](x, change)


@imports("TensorScatterUpdate")
def tensor_scatter_update(_: Source, x: Value, indices: Value, updates: Value) -> Value:
    rows, ids, count = _scattered_rows(indices, updates, x.shape)
    target = ops.pad_axis(ops.reshape(x, [count, *rows.shape[1:]]), 0, 1, 0)
    updated = ops.scatter(target, ops.unsqueeze(ids + 1, 1), rows)
    return ops.reshape(ops.narrow(updated, 0, 1, count), x.shape)


@imports("InplaceUpdate", "InplaceAdd", "InplaceSub")
def inplace(node: Source, x: Value, ids: Value, rows: Value) -> Value:
    ids %= x.shape[0]
    if node.op == "InplaceUpdate":
        return ops.scatter(x, ops.unsqueeze(ids, 1), rows)
    return x + segment_sums(rows if node.op == "InplaceAdd" else -rows, ids, x.shape[0])


@imports("DynamicPartition")
def dynamic_partition(node: Source, x: Value, ids: Value) -> list[Value]:
    rows = ops.merge_axes(x, 0, ids.rank)
    members = (
        ops.equal(ids, part) for part in range(parts_of(node.required("num_partitions", int)))
    )
    return [ops.gather(rows, ops.true_positions(member), axis=0) for member in members]


@imports("DynamicStitch", "ParallelDynamicStitch")
def dynamic_stitch(_: Source, *inputs: Value) -> Value:
    indices, parts = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    pairs = zip(parts, indices, strict=True)
    rows = ops.join([ops.merge_axes(part, 0, places.rank) for part, places in pairs], 0)
    ids = ops.join([ops.flatten(places) for places in indices], 0)
    unwritten = ops.full([segment_count(ids)], 0, ops.INT32)
    sources = ops.scatter(unwritten, ops.unsqueeze(ids, 1), ops.iota(ids.shape[0]))
    return ops.gather(rows, sources, axis=0)
