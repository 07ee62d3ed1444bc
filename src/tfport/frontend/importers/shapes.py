"""Ops that read shapes, make tensors from them, or rearrange whole tensors."""

import functools
import itertools

import numpy as np

from tfport import ops
from tfport.frontend.importers import late_axes
from tfport.frontend.importers.arithmetic import along_chosen_axis
from tfport.frontend.items import Complex, Item, Unsupported
from tfport.frontend.registry import (
    Source,
    imports,
    int32,
    known,
    known_int,
    known_ints,
    scalar,
)
from tfport.ir import Dim, ShapeError, Value, constant, dims


def _shaped(x: Item) -> Value:
    return x.real if isinstance(x, Complex) else x


@imports("Shape", "ShapeN", takes="items")
def shape(node: Source, *items: Item) -> list[Value]:
    return [ops.astype(ops.shape(_shaped(x)), node.dtype("out_type", ops.INT32)) for x in items]


@imports("Size", takes="items")
def size(node: Source, x: Item) -> Value:
    return ops.astype(_shaped(x).size, node.dtype("out_type", ops.INT32))


@imports("Rank", takes="items")
def rank(_: Source, x: Item) -> Value:
    return constant(_shaped(x).rank, ops.INT32)


@imports("BroadcastArgs")
def broadcast_args(_: Source, a: Value, b: Value) -> Value:
    return ops.astype(dims.broadcast([a.dims, b.dims]), a.dtype)


@imports("Reshape")
def reshape(_: Source, x: Value, shape: Value) -> Value:
    return ops.reshape(x, int32(ops.flatten(shape)))


@imports("ExpandDims")
def expand_dims(_: Source, x: Value, axis: Value) -> Value:
    if not axis.is_constant:
        return late_axes.expand_dims(x, axis)
    return ops.unsqueeze(x, known_int(axis, "axis"))


@imports("Squeeze")
def squeeze(node: Source, x: Value) -> Value:
    axes = {ops.axis_of(axis, x.rank) for axis in node.attr("squeeze_dims", ())}
    if not axes:
        axes = {axis for axis, size in enumerate(x.shape) if size == 1}
        if not x.is_static:
            node.session.notes.add(
                f"{node.node.name} squeezes every axis of size 1; dynamic axes are always kept"
            )
    return ops.squeeze(x, axes=tuple(sorted(axes))) if axes else x


@imports("Transpose", "ConjugateTranspose")
def transpose(_: Source, x: Value, perm: Value) -> Value:
    if not perm.is_constant:
        return late_axes.transpose(x, perm)
    axes = known_ints(perm, "permutation")
    return ops.transpose(x, perm=tuple(ops.axis_of(axis, x.rank) for axis in axes))


@imports("Concat", "ConcatV2")
def concat(node: Source, *inputs: Value) -> Value:
    axis, parts = (inputs[0], inputs[1:]) if node.op == "Concat" else (inputs[-1], inputs[:-1])
    if not axis.is_constant:
        return late_axes.concat(parts, axis)
    return ops.join([x if x.rank else ops.flatten(x) for x in parts], known_int(axis, "axis"))


@imports("ParallelConcat")
def parallel_concat(_: Source, *parts: Value) -> Value:
    return ops.join(parts, 0)


@imports("Pack")
def pack(node: Source, *parts: Value) -> Value:
    return ops.stack(parts, node.attr("axis", 0))


def parts_of(count: int) -> int:
    if not 0 <= count <= 100_000:
        raise Unsupported(f"has {count} outputs, and the limit is 100,000")
    return count


@imports("Unpack")
def unpack(node: Source, x: Value) -> list[Value]:
    return ops.unstack(x, node.attr("axis", 0), parts_of(node.required("num", int)))


def _split(x: Value, axis: int, sizes: list[Dim]) -> list[Value]:
    if dims.is_static(sizes) and not x.is_tracked:
        return list(ops.split.many(x, axis=axis, sizes=tuple(sizes)))
    ends = itertools.accumulate(sizes)
    return [ops.narrow(x, axis, end - size, size) for end, size in zip(ends, sizes, strict=True)]


@imports("Split")
def split(node: Source, axis: Value, x: Value) -> list[Value]:
    if not axis.is_constant:
        return late_axes.split(x, axis, parts_of(node.required("num_split", int)))
    along, count = (
        ops.axis_of(known_int(axis, "axis"), x.rank),
        parts_of(node.required("num_split", int)),
    )
    return _split(x, along, [x.shape[along] // count] * count)


@imports("SplitV")
def split_v(_: Source, x: Value, sizes: Value, axis: Value) -> list[Value]:
    along, listed = ops.axis_of(known_int(axis, "axis"), x.rank), int32(sizes)
    given = ops.reduce_sum(ops.maximum(listed, 0), axes=(0,), keepdims=False)
    rest = ops.sub(x.shape[along], given)
    return _split(x, along, list(ops.select(listed < 0, rest, listed).dims))


@imports("Tile")
def tile(_: Source, x: Value, multiples: Value) -> Value:
    return ops.tile(x, int32(multiples)) if x.rank else x


@imports("BroadcastTo")
def broadcast_to(_: Source, x: Value, shape: Value) -> Value:
    return ops.broadcast_to(x, int32(ops.flatten(shape)))


@imports("Fill")
def fill(_: Source, shape: Value, value: Value) -> Value:
    return ops.broadcast_to(scalar(value), int32(ops.flatten(shape)))


@imports("Empty")
def empty(node: Source, shape: Value) -> Value:
    return ops.full(shape.dims, 0, node.dtype("dtype"))


@imports("ZerosLike", "OnesLike")
def filled_like(node: Source, x: Value) -> Value:
    return ops.broadcast_to(constant(node.op == "OnesLike", x.dtype), ops.shape(x))


@imports("Range")
def range_(_: Source, *bounds: Value) -> Value:
    start, limit, delta = map(scalar, bounds)
    if delta.is_constant and not delta.array:
        raise ShapeError("the step is zero")
    span, step = ops.absolute(limit - start), ops.absolute(delta)
    if start.dtype.kind == "f":
        count = ops.ceil(span / step)
    elif delta.is_constant:  # without the absolute value, a symbolic count stays simple
        count = ((limit - start if delta.array > 0 else start - limit) + step - 1) // step
    else:
        count = (span + step - 1) // step
    (length,) = int32(count).dims
    steps = ops.astype(ops.iota(length), start.dtype)
    is_plain = start.is_constant and delta.is_constant and (start.array, delta.array) == (0, 1)
    return steps if is_plain else steps * delta + start


@imports("LinSpace")
def lin_space(_: Source, start: Value, stop: Value, count: Value) -> Value:
    (length,) = count.dims
    step = (stop - start) / dims.maximum(length - 1, 1)
    return ops.astype(ops.iota(length), start.dtype) * step + start


@imports("Pad", "PadV2")
def pad(_: Source, x: Value, paddings: Value, *fill: Value) -> Value:
    return (
        ops.pad(x, int32(paddings), scalar(fill[0]) if fill else x.dtype.type(0)) if x.rank else x
    )


@imports("MirrorPad")
def mirror_pad(node: Source, x: Value, paddings: Value) -> Value:
    reflect = node.required("mode", str) == "REFLECT"
    return ops.mirror_pad(x, int32(paddings), reflect=reflect) if x.rank else x


@imports("Reverse")
def reverse(_: Source, x: Value, flags: Value) -> Value:
    return ops.flip(x, np.flatnonzero(known(flags, "axes")).tolist())


@imports("ReverseV2")
def reverse_v2(_: Source, x: Value, axes: Value) -> Value:
    if axes.is_constant or not axes.is_static:
        return ops.flip(x, known_ints(axes, "axes"))
    for axis in ops.unstack(axes, 0, axes.static_shape[0]):
        x = along_chosen_axis(x, axis, functools.partial(lambda y, at: ops.flip(y, [at]), x))
    return x


@imports("ReverseSequence")
def reverse_sequence(node: Source, x: Value, lengths: Value) -> Value:
    batch, time = (ops.axis_of(node.attr(name, 0), x.rank) for name in ("batch_dim", "seq_dim"))
    order = (batch, time, *(axis for axis in range(x.rank) if axis not in (batch, time)))
    step, length = ops.iota(x.shape[time]), ops.unsqueeze(int32(lengths), 1)
    source = ops.select(step < length, length - 1 - step, step)
    result = ops.gather_batched(ops.transpose(x, perm=order), source, 1, 1)
    return ops.transpose(result, perm=tuple(map(order.index, range(x.rank))))


@imports("Roll")
def roll(_: Source, x: Value, shifts: Value, axes: Value) -> Value:
    for shift, listed in zip(shifts.dims, known_ints(axes, "axes"), strict=True):
        axis = ops.axis_of(listed, x.rank)
        length = x.shape[axis]
        x = ops.gather(x, (ops.iota(length) - shift) % dims.maximum(length, 1), axis=axis)
    return x


@imports("SpaceToBatchND", "BatchToSpaceND", "SpaceToBatch", "BatchToSpace")
def space_and_batch(node: Source, x: Value, *rest: Value) -> Value:
    op = ops.space_to_batch if node.op.startswith("Space") else ops.batch_to_space
    blocks = (
        known_ints(rest[0], "blocks") if len(rest) > 1 else (node.required("block_size", int),) * 2
    )
    return op(x, ops.reshape(int32(rest[-1]), [len(blocks), 2]), blocks=blocks)
