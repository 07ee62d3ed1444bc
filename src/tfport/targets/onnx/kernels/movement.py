"""Operations that give shapes, or only move elements."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value, dims
from tfport.ops import BOOL, INT32, INT64, UINT8
from tfport.passes.simplify import literal_shape, uniform
from tfport.passes.transposes import moves_nothing
from tfport.targets.onnx.graphs import Input, Scope, Tensor
from tfport.targets.onnx.kernels.rows import (
    ANY,
    NUMBERS,
    direct,
    emits,
)

direct(ops.concat, "Concat", ANY)
direct(ops.gather, "Gather", ANY)


@emits(ops.shape, dtypes=ANY)
def _shape(out: Scope, node: Node) -> Tensor:
    return out.narrowed(out.add("Shape", *node.inputs), node.output)


@emits(ops.iota, dtypes={INT32})
def _iota(out: Scope, node: Node) -> Tensor:
    (count,) = node.inputs
    limit = out.add("Squeeze", count) if count.rank else count
    return out.add("Range", np.int32(0), limit, np.int32(1))


@emits(ops.reshape, dtypes=ANY)
def _reshape(out: Scope, node: Node) -> Tensor:
    x, shape = node.inputs
    target = out.sizes(shape)
    may_be_zero = [axis for axis, dim in enumerate(shape.dims) if dim != -1]
    may_be_zero = [axis for axis in may_be_zero if not dims.at_most(1, shape.dims[axis])]
    if all(x.shape[axis : axis + 1] == (shape.dims[axis],) for axis in may_be_zero):
        return out.add("Reshape", x, target)
    if out.opset >= 14:
        return out.add("Reshape", x, target, allowzero=1)
    # A size of 0 copies the input's, so an empty input first gets its zeros on the same axes.
    column = out.add("Reshape", x, [-1] + [1] * (node.output.rank - 1))
    filled = out.add("Cast", out.add("Cast", target, to=BOOL), to=INT64)
    return out.add("Reshape", out.add("Expand", column, filled), target)


@emits(ops.squeeze, ops.expand_dims, dtypes=ANY)
def _squeeze(out: Scope, node: Node) -> Tensor:
    name = "Squeeze" if node.op is ops.squeeze else "Unsqueeze"
    return out.add_with_axes(name, node.inputs[0], node.attrs["axes"])


@emits(ops.transpose, dtypes=ANY)
def _transpose(out: Scope, node: Node) -> Tensor:
    (x,), perm = node.inputs, node.attrs["perm"]
    target = literal_shape(node.output.shape)
    if moves_nothing(x.shape, perm) and target and 0 not in target:
        return out.add("Reshape", x, target)  # type: ignore[arg-type]
    return out.add("Transpose", x, perm=perm)


@emits(ops.tile, dtypes=ANY - {ops.FLOAT16})
def _tile(out: Scope, node: Node) -> Tensor:
    return out.add("Tile", node.inputs[0], out.sizes(node.inputs[1]))


@emits(ops.broadcast_to, dtypes=ANY)
def _broadcast_to(out: Scope, node: Node) -> Tensor:
    x, shape = node.inputs
    if x.is_constant and x.size == 1:
        return out.add("ConstantOfShape", out.sizes(shape), value=x.array.reshape(1))
    return out.add("Expand", x, out.sizes(shape))


@emits(ops.split, dtypes=ANY, accepts=lambda node: 0 not in node.attrs["sizes"])
def _split(out: Scope, node: Node) -> list[Tensor]:
    (x,), axis, sizes = node.inputs, node.attrs["axis"], node.attrs["sizes"]
    if out.opset < 13:
        return out.add_many("Split", len(sizes), x, axis=axis, split=sizes)
    return out.add_many("Split", len(sizes), x, sizes, axis=axis)


def _cut_axes(whole: Value, part: Value) -> list[int]:
    return [axis for axis in range(whole.rank) if whole.shape[axis] != part.shape[axis]]


@emits(ops.window, dtypes=ANY)
def _window(out: Scope, node: Node) -> Tensor:
    x, begin, size = node.inputs
    axes = _cut_axes(x, node.output)
    starts, lengths = out.sizes(begin, axes), out.sizes(size, axes)
    if starts.constant and lengths.constant:
        return out.add("Slice", x, starts, starts.constant + lengths.constant, axes)
    return out.add("Slice", x, starts, out.add("Add", starts, lengths), axes)


@emits(ops.slice, dtypes=ANY)
def _slice(out: Scope, node: Node) -> Tensor:
    (x, begin, end), strides = node.inputs, node.attrs["strides"]
    bounds = enumerate(zip(begin.dims, end.dims, strides, strict=True))
    axes = [axis for axis, bound in bounds if bound != (0, ops.END, 1)]
    if not axes:
        return out.tensor(x)
    steps = [strides[axis] for axis in axes]
    return out.add("Slice", x, out.sizes(begin, axes), out.sizes(end, axes), axes, steps)


@emits(ops.update_window, dtypes=ANY, accepts=lambda node: len(_cut_axes(*node.inputs[:2])) == 1)
def _update_window(out: Scope, node: Node) -> Tensor:
    x, update, begin = node.inputs
    (axis,) = _cut_axes(x, update)
    places = out.sizes(begin, [axis])
    if update.shape[axis] != 1:
        length = out.add("Gather", out.add("Shape", update), axis)
        places = out.add("Add", out.add("Range", 0, length, 1), places)
    if axis == 0:
        return out.add("ScatterND", x, out.add_with_axes("Unsqueeze", places, [1]), update)
    return _scatter_along(out, x, places, update, axis)


def _scatter_along(
    out: Scope, x: Input, places: Tensor, updates: Value, axis: int, **attrs: str
) -> Tensor:
    line = out.add("Reshape", places, [-1 if a == axis else 1 for a in range(updates.rank)])
    indices = out.add("Expand", line, out.add("Shape", updates))
    return out.add("ScatterElements", x, indices, updates, axis=axis, **attrs)


@emits(ops.scatter, dtypes=ANY)
def _scatter(out: Scope, node: Node) -> Tensor:
    x, indices, updates = node.inputs
    return _scatter_along(out, x, out.int64(indices), updates, 0)


@emits(ops.scatter_add, dtypes=NUMBERS, since=16)
def _scatter_add(out: Scope, node: Node) -> Tensor:
    indices, updates, shape = node.inputs
    zeros = out.add("ConstantOfShape", out.sizes(shape), value=np.zeros(1, updates.dtype))
    return _scatter_along(out, zeros, out.int64(indices), updates, 0, reduction="add")


@emits(ops.gather_nd, dtypes=ANY)
def _gather_nd(out: Scope, node: Node) -> Tensor:
    return out.add("GatherND", node.inputs[0], out.int64(node.inputs[1]))


def _pads(out: Scope, paddings: Value) -> Tensor:
    """All the befores, then all the afters."""
    count = len(paddings.dims)
    return out.sizes(paddings, [*range(0, count, 2), *range(1, count, 2)])


@emits(ops.pad, dtypes={*NUMBERS, UINT8})
def _pad(out: Scope, node: Node) -> Tensor:
    x, paddings, fill = node.inputs
    return out.add("Pad", x, _pads(out, paddings), None if uniform(fill) == 0 else fill)


def _has_a_pad_mode(node: Node) -> bool:
    """A symmetric border of one element repeats the edge."""
    return node.attrs["reflect"] or set(node.inputs[1].dims) <= {0, 1}


@emits(ops.mirror_pad, dtypes={*NUMBERS, UINT8}, accepts=_has_a_pad_mode)
def _mirror_pad(out: Scope, node: Node) -> Tensor:
    x, paddings = node.inputs
    mode = "reflect" if node.attrs["reflect"] else "edge"
    return out.add("Pad", x, _pads(out, paddings), mode=mode)
