"""Sparse tensors: coordinates [n, rank], n values, and the dense shape."""

from tfport import ops
from tfport.frontend.importers.counting import steps_of
from tfport.frontend.importers.segments import reduce_segments, segment_sizes, segment_sums
from tfport.frontend.registry import Source, as_shape, as_size, imports, int32, known_ints
from tfport.ir import Shape, Value, dims


def _coordinates(indices: Value, rank: int) -> Value:
    return ops.reshape(int32(indices), [indices.shape[0] if indices.rank else 1, rank])


def _flat_positions(indices: Value, shape: Value) -> Value:
    """In int64, as the dense tensor is never made and may be huge."""
    return ops.along(ops.reduce_sum, indices * steps_of(shape), 1)


def _rows(order: Value, *parts: Value) -> list[Value]:
    return [ops.gather(part, order, axis=0) for part in parts]


def densified(indices: Value, values: Value, shape: Shape, default: Value) -> Value:
    """The coordinates may cover only the leading axes."""
    return ops.scatter(ops.broadcast_to(default, shape), indices, values)


@imports("SparseToDense")
def sparse_to_dense(_: Source, indices: Value, shape: Value, values: Value, fill: Value) -> Value:
    sizes = as_shape(shape)
    places = _coordinates(indices, len(sizes))
    return densified(places, ops.broadcast_to(values, places.shape[:1]), sizes, fill)


@imports("SparseTensorDenseAdd")
def dense_add(_: Source, indices: Value, values: Value, __: Value, x: Value) -> Value:
    return x + ops.scatter_add(_coordinates(indices, x.rank), values, x.shape)


@imports("SparseTensorDenseMatMul")
def dense_matmul(node: Source, indices: Value, values: Value, shape: Value, x: Value) -> Value:
    outer = int(node.attr("adjoint_a", False))
    rows, columns = (int32(ops.pick(indices, 1, axis)) for axis in (outer, 1 - outer))
    x = ops.move_axis(x, 0, 1) if node.attr("adjoint_b", False) else x
    terms = ops.gather(x, columns, axis=0) * ops.unsqueeze(values, 1)
    return segment_sums(terms, rows, as_size(ops.pick(shape, 0, outer)))


@imports("SparseDenseCwiseAdd", "SparseDenseCwiseMul", "SparseDenseCwiseDiv")
def with_dense(node: Source, indices: Value, values: Value, _: Value, x: Value) -> Value:
    if x.rank:
        own = ops.narrow(int32(indices), 1, indices.shape[1] - x.rank, x.rank)
        x = ops.gather_nd(x, ops.minimum(own, ops.shape(x) - 1))
    return {"Add": ops.add, "Mul": ops.mul, "Div": ops.div}[node.op[-3:]](values, x)


@imports("SparseReshape")
def reshape(_: Source, indices: Value, shape: Value, wanted: Value) -> list[Value]:
    given = ops.absolute(ops.along(ops.reduce_prod, wanted, 0))
    rest = ops.along(ops.reduce_prod, shape, 0) // ops.maximum(given, 1)
    sizes = ops.select(wanted < 0, rest, wanted)
    flat = ops.unsqueeze(_flat_positions(indices, shape), 1)
    divisors = ops.maximum(sizes, 1)
    return [flat // steps_of(divisors) % divisors, sizes]


@imports("SparseReorder")
def reorder(_: Source, indices: Value, values: Value, shape: Value) -> list[Value]:
    return _rows(ops.rising_order(_flat_positions(indices, shape)), indices, values)


@imports("SparseFillEmptyRows")
def fill_empty_rows(
    _: Source, indices: Value, values: Value, shape: Value, default: Value
) -> list[Value]:
    count = as_size(ops.pick(shape, 0, 0))
    is_empty = ops.equal(segment_sizes(int32(ops.pick(indices, 1, 0)), count), 0)
    added = ops.pad_axis(ops.nonzero(is_empty), 1, 0, indices.shape[1] - 1)
    all_indices = ops.join([indices, added], 0)
    all_values = ops.join([values, ops.broadcast_to(default, added.shape[:1])], 0)
    order = ops.rising_order(int32(ops.pick(all_indices, 1, 0)))
    moved_to = ops.astype(ops.narrow(ops.rising_order(order), 0, 0, values.shape[0]), ops.INT64)
    return [*_rows(order, all_indices, all_values), is_empty, moved_to]


@imports("SparseSlice")
def slice_(
    _: Source, indices: Value, values: Value, shape: Value, start: Value, size: Value
) -> list[Value]:
    sizes, moved = ops.clamp(shape - start, 0, size), indices - start
    kept = ops.true_positions(ops.along(ops.reduce_all, (moved >= 0) & (moved < sizes), 1))
    return [*_rows(kept, moved, values), sizes]


@imports("SparseConcat")
def concat(node: Source, *inputs: Value) -> list[Value]:
    count = len(inputs) // 3
    shapes = inputs[2 * count :]
    rank = shapes[0].shape[0]
    is_joined = ops.equal(ops.iota(rank), node.required("concat_dim", int) % rank)
    moved, offset = [], shapes[0] * 0
    for indices, shape in zip(inputs, shapes, strict=False):
        moved.append(indices + offset)
        offset += ops.select(is_joined, shape, 0)
    sizes = ops.select(is_joined, offset, shapes[0])
    values = ops.join(inputs[count : 2 * count], 0)
    return [*reorder(node, ops.join(moved, 0), values, sizes), sizes]


@imports("SparseReduceSum", "SparseReduceMax")
def reduce(node: Source, indices: Value, values: Value, shape: Value, axes: Value) -> Value:
    whole = as_shape(shape)
    reduced = {ops.axis_of(axis, len(whole)) for axis in known_ints(axes, "axes")}
    sizes = tuple(1 if axis in reduced else size for axis, size in enumerate(whole))
    stays = [int(axis not in reduced) for axis in range(len(whole))]
    ids, count = (
        ops.flat_index(_coordinates(indices, len(whole)) * stays, sizes),
        dims.product(sizes),
    )
    result = reduce_segments(node.op[-3:], values, ids, count)
    result = ops.reshape(ops.select(segment_sizes(ids, count) > 0, result, 0), sizes)
    if node.attr("keep_dims", False):
        return result
    return ops.squeeze(result, axes=tuple(sorted(reduced)))


@imports("SparseSoftmax")
def softmax(node: Source, indices: Value, values: Value, shape: Value) -> Value:
    indices, values = reorder(node, indices, values, shape)
    last = ops.pick(shape, 0, shape.shape[0] - 1)
    rows, ids = ops.unique.many(_flat_positions(indices, shape) // last)

    def by_row(kind: str, x: Value) -> Value:
        return ops.gather(reduce_segments(kind, x, ids, rows.shape[0]), ids, axis=0)

    weights = ops.exp(values - by_row("Max", values))
    return weights / by_row("Sum", weights)
