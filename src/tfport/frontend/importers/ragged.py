"""Ragged tensors: flat values, and for each ragged axis the splits between its rows."""

from tfport import ops
from tfport.frontend.importers.counting import bins_by_row
from tfport.frontend.importers.segments import segment_count, segment_sizes
from tfport.frontend.importers.sparse import densified
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, as_shape, as_size, imports, int32
from tfport.ir import Dim, Value, dims


def _splits(lengths: Value) -> Value:
    return ops.running_sum(ops.pad_axis(lengths, 0, 1, 0))


def _total(splits: Value) -> Dim:
    return as_size(ops.pick(splits, 0, splits.shape[0] - 1))


def _owners(splits: Value, total: Dim) -> Value:
    """The row of each element."""
    return ops.running_sum(segment_sizes(splits, total)) - 1


def _columns(splits: Value, owners: Value) -> Value:
    return ops.iota(owners.shape[0]) - ops.gather(splits, owners, axis=0)


def _nested_coordinates(levels: list[Value], count: Dim) -> tuple[Value, list[Dim]]:
    """The coordinates of `count` flat values, and the shape that just holds them."""
    sizes = [levels[0].shape[0] - 1]
    coordinates = ops.unsqueeze(ops.iota(sizes[0]), 1)
    totals = [*(splits.shape[0] - 1 for splits in levels[1:]), count]
    for splits, total in zip(levels, totals, strict=True):
        owners = _owners(splits, total)
        columns = _columns(splits, owners)
        outer = ops.gather(coordinates, owners, axis=0)
        coordinates = ops.join([outer, ops.unsqueeze(columns, 1)], 1)
        sizes.append(segment_count(columns))
    return coordinates, sizes


@imports("RaggedRange")
def ragged_range(node: Source, *bounds: Value) -> list[Value]:
    rows = dims.broadcast([(1,), *(x.shape for x in bounds)])
    starts, limits, deltas = (ops.broadcast_to(x, rows) for x in bounds)
    if starts.dtype.kind == "f":
        lengths = ops.ceil((limits - starts) / deltas)
    else:
        lengths = -((starts - limits) // deltas)
    splits = _splits(ops.maximum(int32(lengths), 0))
    owners = _owners(splits, _total(splits))
    first, step = (ops.gather(x, owners, axis=0) for x in (starts, deltas))
    values = first + ops.astype(_columns(splits, owners), step.dtype) * step
    return [ops.astype(splits, node.dtype("Tsplits", ops.INT64)), values]


@imports("RaggedGather")
def ragged_gather(_: Source, *inputs: Value) -> list[Value]:
    *levels, values, indices = inputs
    results = [
        ops.iota(dims.product(indices.shape[:axis]) + 1) * indices.shape[axis]
        for axis in range(1, indices.rank)
    ]
    picks = int32(ops.flatten(indices))
    for level in map(int32, levels):
        starts = ops.gather(level, picks, axis=0)
        splits = _splits(ops.gather(level, picks + 1, axis=0) - starts)
        owners = _owners(splits, _total(splits))
        picks = ops.gather(starts, owners, axis=0) + _columns(splits, owners)
        results.append(splits)
    results = [ops.astype(splits, levels[0].dtype) for splits in results[not indices.rank :]]
    return [*results, ops.gather(values, picks, axis=0)]


@imports("RaggedTensorToSparse")
def ragged_to_sparse(_: Source, *inputs: Value) -> list[Value]:
    *splits, values = inputs
    levels = list(map(int32, splits))
    for axis in range(1, values.rank):
        levels.append(ops.iota(dims.product(values.shape[:axis]) + 1) * values.shape[axis])
    coordinates, sizes = _nested_coordinates(levels, values.size)
    shape = ops.astype([*sizes[: len(splits) + 1], *values.shape[1:]], ops.INT64)
    return [ops.astype(coordinates, ops.INT64), ops.flatten(values), shape]


@imports("RaggedTensorToTensor")
def ragged_to_tensor(
    node: Source, shape: Value, values: Value, default: Value, *partitions: Value
) -> Value:
    levels: list[Value] = []
    rows: Dim = 0
    for kind, given in zip(node.attr("row_partition_types"), map(int32, partitions), strict=True):
        if kind == "FIRST_DIM_SIZE":
            rows = as_size(given)
        elif kind == "ROW_SPLITS":
            levels.append(given)
            rows = _total(given)
        elif kind == "VALUE_ROWIDS":
            levels.append(_splits(segment_sizes(given, rows)))
            rows = given.shape[0]
        else:
            raise Unsupported(f"has rows that are given as {kind}")
    coordinates, sizes = _nested_coordinates(levels, values.shape[0])
    whole = (*sizes, *values.shape[1:])
    if not shape.rank or shape.size == 0:
        return densified(coordinates, values, whole, default)
    wanted = as_shape(ops.select(shape < 0, ops.astype(whole, shape.dtype), shape))
    room = tuple(map(dims.maximum, whole, wanted))
    if room[len(sizes) :] != values.shape[1:] and values.is_static:
        raise Unsupported("pads the inner axes of its values")
    dense = densified(coordinates, values, (*room[: len(sizes)], *values.shape[1:]), default)
    return ops.window(dense, [0] * dense.rank, wanted)


@imports("RaggedBincount")
def ragged_bincount(node: Source, splits: Value, ids: Value, size: Value, weights: Value) -> Value:
    owners = _owners(int32(splits), ids.shape[0])
    return bins_by_row(node, owners, splits.shape[0] - 1, ids, size, weights)
