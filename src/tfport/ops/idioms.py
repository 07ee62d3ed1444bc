"""Short compositions of operations that importers, passes and decompositions share.

Unlike the operations themselves, these take negative axes.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, Operand, ShapeError, Value, constant, current, dims
from tfport.ops.dtypes import INT32
from tfport.ops.layout import with_dim


def axis_of(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ShapeError(f"a tensor of rank {rank} has no axis {axis}")
    return axis % rank


def astype(x: Operand, dtype: np.dtype) -> Value:
    value = current().operand(x)
    return value if value.dtype == dtype else ops.cast(value, to=dtype)


def full(shape: Sequence[Dim], fill: float | np.generic, dtype: np.dtype) -> Value:
    return ops.broadcast_to(constant(fill, dtype), list(shape))


def clamp(x: Operand, low: Operand, high: Operand) -> Value:
    return ops.minimum(ops.maximum(x, low), high)


def unsqueeze(x: Value, axis: int) -> Value:
    return ops.expand_dims(x, axes=(axis_of(axis, x.rank + 1),))


def append_axes(x: Value, count: int) -> Value:
    return ops.expand_dims(x, axes=tuple(range(x.rank, x.rank + count))) if count else x


def merge_axes(x: Value, first: int, count: int) -> Value:
    if count == 1:
        return x
    merged = dims.product(x.shape[first : first + count])
    return ops.reshape(x, [*x.shape[:first], merged, *x.shape[first + count :]])


def flatten(x: Value) -> Value:
    return x if x.rank == 1 else ops.reshape(x, [-1])


def move_axis(x: Value, source: int, destination: int) -> Value:
    order = list(range(x.rank))
    order.insert(axis_of(destination, x.rank), order.pop(axis_of(source, x.rank)))
    return x if order == sorted(order) else ops.transpose(x, perm=tuple(order))


def join(parts: Sequence[Value], axis: int) -> Value:
    if not parts:
        raise ShapeError("there is nothing to join")
    return ops.concat(*parts, axis=axis_of(axis, parts[0].rank)) if len(parts) > 1 else parts[0]


def stack(parts: Sequence[Value], axis: int = 0) -> Value:
    return join([unsqueeze(part, axis) for part in parts], axis)


def unstack(x: Value, axis: int, count: int) -> list[Value]:
    axis = axis_of(axis, x.rank)
    if x.is_tracked or count == 1:
        dims.same(x.shape[axis], count, "the sizes of a tensor and its parts")
        return [pick(x, axis, index) for index in range(count)]
    parts = ops.split.many(x, axis=axis, sizes=(1,) * count)
    return [ops.squeeze(part, axes=(axis,)) for part in parts]


def narrow(x: Value, axis: int, start: Dim, length: Dim) -> Value:
    """`length` elements from `start` on one axis, which must all be there."""
    axis = axis_of(axis, x.rank)
    begin = with_dim((0,) * x.rank, axis, start)
    return ops.window(x, begin, with_dim(x.shape, axis, length))


def pick(x: Value, axis: int, index: Dim) -> Value:
    if not isinstance(index, int):
        return ops.gather(x, index, axis=axis_of(axis, x.rank))
    return ops.squeeze(narrow(x, axis, index, 1), axes=(axis_of(axis, x.rank),))


def flip(x: Value, axes: Iterable[int]) -> Value:
    flipped = {axis_of(axis, x.rank) for axis in axes}
    strides = tuple(-1 if axis in flipped else 1 for axis in range(x.rank))
    begin = [0 if step > 0 else ops.END for step in strides]
    return (
        ops.slice(x, begin, [ops.END * step for step in strides], strides=strides) if flipped else x
    )


def pad_axis(x: Value, axis: int, before: Dim, after: Dim, fill: float | np.generic = 0) -> Value:
    border: list[Operand] = [(0, 0)] * x.rank
    border[axis] = (before, after)
    return ops.pad(x, border, x.dtype.type(fill))


def positions_along(x: Value, axis: int) -> Value:
    """0, 1, ... along one axis, shaped to broadcast against `x`."""
    return append_axes(ops.iota(x.shape[axis]), x.rank - 1 - axis_of(axis, x.rank))


def true_positions(mask: Value) -> Value:
    return astype(flatten(ops.nonzero(flatten(mask))), INT32)


def gather_batched(x: Value, indices: Value, axis: int, batch_axes: int) -> Value:
    """A gather in which the first `batch_axes` of the data and of the indices go together."""
    if not batch_axes:
        return ops.gather(x, indices, axis=axis)
    rows = merge_axes(move_axis(x, axis, batch_axes), 0, batch_axes + 1)
    batch = indices.shape[:batch_axes]
    offsets = ops.reshape(ops.iota(dims.product(batch)) * x.shape[axis], batch)
    result = ops.gather(rows, indices + append_axes(offsets, indices.rank - batch_axes), axis=0)
    picked, skipped = (
        range(batch_axes, indices.rank),
        range(indices.rank, indices.rank + axis - batch_axes),
    )
    perm = (*range(batch_axes), *skipped, *picked, *range(skipped.stop, result.rank))
    return ops.transpose(result, perm=perm)


def masked_segments(
    reduce: Op, rows: Value, ids: Value, count: Dim, neutral: float | np.generic
) -> Value:
    """Reduces the rows with each id below `count`, in memory for count times the rows."""
    member = append_axes(ops.equal(unsqueeze(ops.iota(count), 1), ids), rows.rank - 1)
    return reduce(ops.select(member, rows, rows.dtype.type(neutral)), axes=(1,), keepdims=False)


def along(reduce: Op, x: Value, *axes: int, keepdims: bool = False) -> Value:
    listed = tuple(sorted(axis_of(axis, x.rank) for axis in axes))
    return reduce(x, axes=listed, keepdims=keepdims) if axes else x


def running_sum(x: Value, axis: int = 0, *, exclusive: bool = False) -> Value:
    return ops.cumsum(x, axis=axis_of(axis, x.rank), exclusive=exclusive, reverse=False)


def rising_order(keys: Value) -> Value:
    """The positions that sort the last axis, with equal keys in order."""
    return ops.top_k.many(-keys, keys.shape[-1])[1]


def round_away(x: Value) -> Value:
    """C's round, which takes halves away from zero."""
    size = ops.absolute(x)
    whole = ops.floor(size)
    whole = ops.select(size - whole < 0.5, whole, whole + 1)
    return ops.select(x < 0, -whole, whole)


def counts_up(indices: Value) -> bool:
    """Whether these are known to be 0, 1, ... n - 1."""
    if not indices.is_constant:
        return indices.op is ops.iota
    return indices.rank == 1 and np.array_equal(indices.array, np.arange(indices.static_shape[0]))
