"""Rearrangements whose axes or strides are only known at run time."""

from collections.abc import Sequence

from tfport import ops
from tfport.frontend.registry import as_shape, as_size, int32, scalar
from tfport.ir import Dim, Value


def _axis(axis: Value, rank: int) -> Value:
    return int32(scalar(axis)) % rank


def _around(x: Value, axis: Value) -> Value:
    """As [the axes before, the axis, the axes after]."""
    side = ops.sign(ops.iota(x.rank) - axis)
    sizes = ops.select(ops.equal(side, [[-1], [0], [1]]), ops.shape(x), 1)
    return ops.reshape(x, as_shape(ops.along(ops.reduce_prod, sizes, 1)))


def _restored(part: Value, like: Value, axis: Value) -> Value:
    sizes = ops.select(ops.equal(ops.iota(like.rank), axis), part.shape[1], ops.shape(like))
    return ops.reshape(part, as_shape(sizes))


def expand_dims(x: Value, axis: Value) -> Value:
    place, new = ops.iota(x.rank + 1), _axis(axis, x.rank + 1)
    sources = ops.select(ops.equal(place, new), x.rank, place - int32(place > new))
    return ops.reshape(x, as_shape(ops.gather([*x.shape, 1], sources, axis=0)))


def transpose(x: Value, perm: Value) -> Value:
    if x.rank < 2:
        return x
    perm = ops.reshape(int32(perm), [x.rank]) % x.rank
    steps = ops.cumprod(ops.shape(x), axis=0, exclusive=True, reverse=True)
    places = ops.full((), 0, ops.INT32)
    for axis, size in enumerate(as_shape(ops.gather(ops.shape(x), perm, axis=0))):
        step = ops.gather(steps, ops.pick(perm, 0, axis), axis=0)
        places = ops.unsqueeze(places, axis) + ops.iota(size) * step
    return ops.gather(ops.flatten(x), places, axis=0)


def concat(parts: Sequence[Value], axis: Value) -> Value:
    along = _axis(axis, parts[0].rank)
    return _restored(ops.join([_around(x, along) for x in parts], 1), parts[0], along)


def split(x: Value, axis: Value, count: int) -> list[Value]:
    along = _axis(axis, x.rank)
    whole = _around(x, along)
    each = whole.shape[1] // count
    return [_restored(ops.narrow(whole, 1, part * each, each), x, along) for part in range(count)]


def strided(x: Value, axis: int, bounds: list[Dim], stride: Dim) -> Value:
    size, given, step = x.shape[axis], ops.astype(bounds, ops.INT32), ops.astype(stride, ops.INT32)
    lowest = -int32(step < 0)
    ends = ops.clamp(given + ops.select(given < 0, size, 0), lowest, lowest + size)
    start, stop = ops.unstack(ends, 0, 2)
    return ops.gather(x, ops.iota(as_size(-((start - stop) // step))) * step + start, axis=axis)
