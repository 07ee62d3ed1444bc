"""Slices and gathers."""

from typing import NamedTuple

from tfport import ops
from tfport.frontend.importers import late_axes
from tfport.frontend.importers.arithmetic import along_chosen_axis
from tfport.frontend.registry import Source, imports, int32
from tfport.ir import Dim, ShapeError, Value, dims


@imports("Slice")
def slice_(_: Source, x: Value, begin: Value, size: Value) -> Value:
    if not x.rank:
        return x
    begin, size = int32(begin), int32(size)
    if not all(dims.at_most(0, length) for length in size.dims):
        rest = [whole - start for whole, start in zip(x.shape, begin.dims, strict=True)]
        size = ops.select(size < 0, rest, size)
    return ops.window(x, begin, size)


class Indexing(NamedTuple):
    """A StridedSlice: a slice of every axis, then single elements by axis, then new axes."""

    begin: list[Dim]
    end: list[Dim]
    strides: list[Dim]
    picks: dict[int, Dim]
    new_axes: list[int]

    def add(self, begin: Dim = 0, end: Dim = ops.END, stride: Dim = 1) -> None:
        self.begin.append(begin)
        self.end.append(end)
        self.strides.append(stride)


def _bounds(vector: Value) -> list[Dim]:
    return [max(-ops.END, min(n, ops.END)) if isinstance(n, int) else n for n in vector.dims]


def _indexing(node: Source, rank: int, begin: Value, end: Value, strides: Value) -> Indexing:
    entries = list(zip(_bounds(begin), _bounds(end), strides.dims, strict=True))
    no_begin, no_end, ellipsis, new, shrink = (
        {index for index in range(len(entries)) if node.attr(f"{name}_mask", 0) >> index & 1}
        for name in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    result = Indexing([], [], [], {}, [])
    spare = rank - len(entries) + len(new | ellipsis)
    if spare < 0 or len(ellipsis) > 1:
        raise ShapeError(f"{len(entries)} indices are too many for rank {rank}")
    for index, (start, stop, stride) in enumerate(entries):
        if index in ellipsis:
            for _ in range(spare):
                result.add()
        elif index in new:
            result.new_axes.append(len(result.begin) - len(result.picks) + len(result.new_axes))
        elif index in shrink:
            result.picks[len(result.begin)] = start
            result.add()
        elif stride == 0:
            raise ShapeError("a stride is zero")
        else:
            first, last = ops.select(ops.less(0, stride), [0, ops.END], [ops.END, -ops.END]).dims
            result.add(
                first if index in no_begin else start, last if index in no_end else stop, stride
            )
    while len(result.begin) < rank:
        result.add()
    return result


def _indexed(x: Value, indexing: Indexing) -> Value:
    for axis, stride in enumerate(indexing.strides):
        if not isinstance(stride, int):
            x = late_axes.strided(x, axis, [indexing.begin[axis], indexing.end[axis]], stride)
            indexing.begin[axis], indexing.end[axis], indexing.strides[axis] = 0, ops.END, 1
    if (set(indexing.begin), set(indexing.end), set(indexing.strides)) != ({0}, {ops.END}, {1}):
        if x.rank:
            x = ops.slice(x, indexing.begin, indexing.end, strides=tuple(indexing.strides))
    for axis, index in reversed(indexing.picks.items()):
        size = x.shape[axis]
        if not dims.at_most(0, index):
            index = index + size if isinstance(index, int) else index % size
        x = ops.pick(x, axis, index)
    return ops.expand_dims(x, axes=tuple(indexing.new_axes)) if indexing.new_axes else x


@imports("StridedSlice")
def strided_slice(node: Source, x: Value, *bounds: Value) -> Value:
    return _indexed(x, _indexing(node, x.rank, *bounds))


@imports("TensorStridedSliceUpdate")
def strided_slice_update(node: Source, x: Value, *rest: Value) -> Value:
    places = _indexed(ops.reshape(ops.iota(x.size), x.shape), _indexing(node, x.rank, *rest[:3]))
    updates = ops.flatten(ops.broadcast_to(rest[3], places.shape))
    flat = ops.scatter(ops.flatten(x), ops.reshape(places, [-1, 1]), updates)
    return ops.reshape(flat, x.shape)


@imports("Gather", "GatherV2")
def gather(node: Source, x: Value, indices: Value, *axis: Value) -> Value:
    batch_axes = node.attr("batch_dims", 0)
    batch_axes += indices.rank * (batch_axes < 0)

    def take(along: int) -> Value:
        return ops.gather_batched(x, int32(indices), max(along, batch_axes), batch_axes)

    return along_chosen_axis(x, axis[0], take) if axis else take(0)


@imports("GatherNd")
def gather_nd(_: Source, x: Value, indices: Value) -> Value:
    if indices.shape[-1] == 0:
        return ops.broadcast_to(x, [*indices.shape[:-1], *x.shape])
    return ops.gather_nd(x, int32(indices))


@imports("OneHot")
def one_hot(node: Source, indices: Value, depth: Value, on: Value, off: Value) -> Value:
    axis = ops.axis_of(node.attr("axis", -1), indices.rank + 1)
    indices = ops.unsqueeze(indices if indices.dtype == ops.INT64 else int32(indices), axis)
    classes = ops.append_axes(ops.iota(depth.dims[0]), indices.rank - 1 - axis)
    return ops.select(ops.equal(indices, ops.astype(classes, indices.dtype)), on, off)
