"""Ops that count, rank or search for values."""

import numpy as np

from tfport import ops
from tfport.frontend.importers.segments import segment_sizes, segment_sums
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, as_size, imports, int32
from tfport.ir import Dim, ShapeError, Value, constant

_LONGEST_SCANNED = 32


def insertion_points(rows: Value, values: Value, after_equals: bool) -> Value:
    """Where values [batch, m] belong in sorted rows [batch, n]."""

    def precedes(element: Value, value: Value) -> Value:
        return ~(value < element) if after_equals else element < value

    length = rows.shape[1]
    if not isinstance(length, int) or length <= _LONGEST_SCANNED:
        before = precedes(ops.unsqueeze(rows, 1), ops.unsqueeze(values, 2))
        return ops.along(ops.reduce_sum, int32(before), 2)
    found = ops.full(values.shape, 0, ops.INT32)
    for bit in reversed(range(length.bit_length())):
        probe = ops.minimum(found + (1 << bit), length)
        element = ops.gather_batched(rows, probe - 1, 1, 1)
        found = ops.select(precedes(element, values), probe, found)
    return found


@imports("LowerBound", "UpperBound")
def search_sorted(node: Source, rows: Value, values: Value) -> Value:
    points = insertion_points(rows, values, node.op == "UpperBound")
    return ops.astype(points, node.dtype("out_type", ops.INT32))


@imports("Bucketize")
def bucketize(node: Source, x: Value) -> Value:
    dtype = x.dtype if x.dtype.kind == "f" else ops.FLOAT32
    boundaries = constant([node.attr("boundaries", [])], dtype)
    values = ops.reshape(ops.astype(x, dtype), [1, x.size])
    return ops.reshape(insertion_points(boundaries, values, True), x.shape)


def _bins(node: Source, ids: Value, weights: Value, count: Dim) -> Value:
    """Empty weights count as ones."""
    ids, is_binary = ops.flatten(ids), node.attr("binary_output", False)
    if is_binary or weights.size == 0:
        sizes = segment_sizes(ids, count)
        return ops.astype(sizes > 0 if is_binary else sizes, weights.dtype)
    weights = ops.flatten(weights)
    if not weights.is_static:
        weights = ops.narrow(ops.pad_axis(weights, 0, 0, ids.size, 1), 0, 0, ids.size)
    return segment_sums(weights, ids, count)


def bins_by_row(
    node: Source, owners: Value, rows: Dim, ids: Value, size: Value, weights: Value
) -> Value:
    count, ids = as_size(size), int32(ids)
    places = ops.select(ids < count, owners * count + ids, -1)
    return ops.reshape(_bins(node, places, weights, rows * count), [rows, count])


@imports("Bincount", "DenseBincount")
def bincount(node: Source, ids: Value, size: Value, weights: Value) -> Value:
    if node.op == "DenseBincount" and ids.rank == 2:
        return bins_by_row(node, ops.positions_along(ids, 0), ids.shape[0], ids, size, weights)
    return _bins(node, int32(ids), weights, as_size(size))


@imports("SparseBincount")
def sparse_bincount(
    node: Source, indices: Value, ids: Value, shape: Value, size: Value, weights: Value
) -> Value:
    if shape.static_shape == (1,):
        return _bins(node, int32(ids), weights, as_size(size))
    owners, rows = int32(ops.pick(indices, 1, 0)), as_size(ops.pick(shape, 0, 0))
    return bins_by_row(node, owners, rows, ids, size, weights)


def _bin_edges(low: float, high: float, count: int, dtype: np.dtype) -> np.ndarray:
    """The least number of each bin but the first, by bisection on the kernel's own formula."""
    below, edges = np.full(count - 1, low), np.full(count - 1, high)
    for _ in range(100):
        middle = (below + edges) / 2
        reaches = (middle - low) / (high / count - low / count) >= np.arange(1, count)
        below, edges = np.where(reaches, below, middle), np.where(reaches, middle, edges)
    if dtype.kind != "f":
        return np.ceil(edges).astype(dtype)
    rounded = edges.astype(dtype)
    return np.where(rounded < edges, np.nextafter(rounded, dtype.type(np.inf)), rounded)


@imports("HistogramFixedWidth")
def histogram(node: Source, x: Value, limits: Value, bins: Value) -> Value:
    count, x = as_size(bins), ops.reshape(x, [1, x.size])
    if limits.is_constant and isinstance(count, int) and count > 1:
        least, most = map(float, limits.array)
        if not -np.inf < least < most < np.inf:
            raise ShapeError(f"its range runs from {least} to {most}")
        ids = insertion_points(constant([_bin_edges(least, most, count, x.dtype)]), x, True)
    else:
        low, high = ops.unstack(ops.astype(limits, ops.FLOAT64), 0, 2)
        offsets = (ops.astype(x, ops.FLOAT64) - low) / (high / count - low / count)
        ids = int32(ops.clamp(offsets, 0, count - 1))
    return ops.astype(segment_sizes(ops.flatten(ids), count), node.dtype("dtype", ops.INT32))


@imports("InTopK", "InTopKV2")
def in_top_k(node: Source, scores: Value, targets: Value, *k: Value) -> Value:
    targets = int32(targets)
    inside = ops.clamp(targets, 0, scores.shape[1] - 1)
    own = ops.gather_batched(scores, ops.unsqueeze(inside, 1), 1, 1)
    better = ops.along(ops.reduce_sum, int32(scores > own), 1)
    is_finite = ops.along(ops.reduce_all, ops.absolute(scores) < np.inf, 1)
    return (
        (better < (int32(k[0]) if k else node.required("k", int)))
        & is_finite
        & ops.equal(targets, inside)
    )


@imports("NthElement")
def nth_element(node: Source, x: Value, n: Value) -> Value:
    place = as_size(n) if node.attr("reverse", False) else x.shape[-1] - 1 - as_size(n)
    return ops.pick(ops.top_k.many(x, place + 1)[0], -1, place)


@imports("ApproxTopK")
def approximate_top_k(node: Source, x: Value) -> list[Value]:
    if not node.attr("aggregate_to_topk", True):
        raise Unsupported("gives unsorted candidates, whose number depends on the device")
    axis, sign = node.attr("reduction_dimension", -1), 1 if node.attr("is_max_k", True) else -1
    values, indices = ops.top_k.many(ops.move_axis(x, axis, -1) * sign, node.required("k", int))
    return [ops.move_axis(result, -1, axis) for result in (values * sign, indices)]


@imports("InvertPermutation")
def invert_permutation(_: Source, x: Value) -> Value:
    inverse = ops.scatter_add(ops.unsqueeze(int32(x), 1), ops.iota(x.shape[0]), x.shape)
    return ops.astype(inverse, x.dtype)


@imports("ListDiff")
def list_diff(node: Source, x: Value, removed: Value) -> list[Value]:
    kept = ops.true_positions(
        ~ops.along(ops.reduce_any, ops.equal(ops.unsqueeze(x, 1), removed), 1)
    )
    return [ops.gather(x, kept, axis=0), ops.astype(kept, node.dtype("out_idx", ops.INT32))]


def steps_of(sizes: Value) -> Value:
    """How far apart neighbours on each axis are, in a row-major tensor of these sizes."""
    return ops.cumprod(sizes, axis=0, exclusive=True, reverse=True)


@imports("UnravelIndex")
def unravel_index(_: Source, flat: Value, sizes: Value) -> Value:
    return flat // ops.append_axes(steps_of(sizes), flat.rank) % ops.append_axes(sizes, flat.rank)


@imports("CTCGreedyDecoder")
def ctc_greedy_decoder(node: Source, logits: Value, lengths: Value) -> list[Value]:
    logits = ops.move_axis(logits, 0, 1)
    batch, time, classes = logits.shape
    blank, best = node.attr("blank_index", -1), ops.argmax(logits, axis=2, to=ops.INT32)
    is_live = ops.iota(time) < ops.unsqueeze(lengths, 1)
    emits = is_live & ops.not_equal(best, blank + classes if blank < 0 else blank)
    if node.attr("merge_repeated", False):
        emits &= ops.not_equal(best, ops.narrow(ops.pad_axis(best, 1, 1, 0, -1), 1, 0, time))
    places = ops.true_positions(emits)
    columns = ops.flatten(ops.running_sum(int32(emits), 1, exclusive=True))
    longest = ops.along(ops.reduce_max, ops.along(ops.reduce_sum, int32(emits), 1), 0)
    sparse = [
        ops.stack([places // time, ops.gather(columns, places, axis=0)], 1),
        ops.gather(ops.flatten(best), places, axis=0),
        ops.astype([batch, longest], ops.INT32),
    ]
    scores = ops.select(is_live, ops.along(ops.reduce_max, logits, 2), 0)
    cost = -ops.along(ops.reduce_sum, scores, 1, keepdims=True)
    return [*(ops.astype(part, ops.INT64) for part in sparse), cost]
