"""Rewrites an operation for a kernel that takes fewer axes, by merging axes that go together."""

import itertools
from collections.abc import Callable, Hashable, Sequence

from tfport import ops
from tfport.ir import Node, Op, Shape, Value, dims


def can_lower(op: Op) -> bool:
    return op.kind == "elementwise" or op in _REWRITES


def lowered(node: Node, rank: int) -> Value | Sequence[Value] | None:
    rewrite = _elementwise if node.op.kind == "elementwise" else _REWRITES.get(node.op)
    return rewrite(node, rank) if rewrite else None


def _viewed(x: Value, shape: Sequence[dims.Dim]) -> Value:
    """A size that is not known to be at least zero would be taken for a -1, and solved for."""
    return ops.reshape(x, [dims.maximum(size, 0) for size in shape])


def _runs(axes: Sequence[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    return [list(run) for _, run in itertools.groupby(axes, key)]


def _merged(shape: Shape, runs: list[list[int]]) -> list[dims.Dim]:
    return [dims.product(shape[axis] for axis in run) for run in runs]


def _elementwise(node: Node, rank: int) -> Value:
    whole = node.output.shape
    shapes = [(1,) * (len(whole) - x.rank) + x.shape for x in node.inputs]

    def pattern(axis: int) -> Hashable:
        is_clear = all(shape[axis] in (1, whole[axis]) for shape in shapes)
        return tuple(shape[axis] == 1 for shape in shapes) if is_clear else axis

    runs = _runs([axis for axis, dim in enumerate(whole) if dim != 1], pattern)
    if len(runs) <= rank:
        pairs = zip(node.inputs, shapes, strict=True)
        inputs = [_viewed(x, _merged(shape, runs)) if x.rank else x for x, shape in pairs]
    else:
        inputs = [ops.flatten(ops.broadcast_to(x, whole)) if x.rank else x for x in node.inputs]
    return _viewed(node.again(*inputs), whole)


def _transpose(node: Node, rank: int) -> Value:
    (x,), perm = node.inputs, node.attrs["perm"]
    kept = [axis for axis in perm if x.shape[axis] != 1]
    runs = _runs(kept, lambda axis: sorted(kept).index(axis) - kept.index(axis))
    if len(runs) <= rank:
        order = tuple(map(sorted(runs).index, runs))
        x = ops.transpose(_viewed(x, _merged(x.shape, sorted(runs))), perm=order)
        return _viewed(x, node.output.shape)
    shape, present = x.shape, sorted(runs)
    for place, run in enumerate(runs):  # bring one run into place at a time, at rank 4
        at = present.index(run)
        parts = [present[:place], present[place:at], [run], present[at + 1 :]]
        if at > place:
            x = _viewed(x, [dims.product(_merged(shape, part)) for part in parts])
            x = ops.transpose(x, perm=(0, 2, 1, 3))
            present.insert(place, present.pop(at))
    return _viewed(x, node.output.shape)


def _axis_by_axis(node: Node, _: int) -> Value:
    """For slices and borders, each on a view [before, axis, after]."""
    x, shape = node.inputs[0], node.inputs[0].shape
    for axis in range(x.rank):
        before, after = dims.product(shape[:axis]), dims.product(shape[axis + 1 :])
        view = _viewed(x, [before, shape[axis], after])
        if node.op is ops.window:
            part = ops.narrow(view, 1, node.inputs[1].dims[axis], node.inputs[2].dims[axis])
        elif node.op is ops.slice:
            begin, end = (bound.dims[axis] for bound in node.inputs[1:])
            strides = (1, node.attrs["strides"][axis], 1)
            part = ops.slice(view, [0, begin, 0], [ops.END, end, ops.END], strides=strides)
        else:
            border = [(0, 0), ops.borders(node.inputs[1])[axis], (0, 0)]
            part = node.again(view, border, *node.inputs[2:])
        x, shape = part, ops.with_dim(shape, axis, part.shape[1])
    return _viewed(x, shape)


def _around_axis(node: Node, _: int) -> Value:
    (x,), axis = node.inputs, node.attrs["axis"]
    rest = [dims.product(x.shape[axis + 1 :])] if axis < x.rank - 1 else []
    view = _viewed(x, [dims.product(x.shape[:axis]), x.shape[axis], *rest])
    return _viewed(node.again(view, axis=1), node.output.shape)


def _on_one_axis(node: Node, _: int) -> Sequence[Value]:
    """For joins, splits and gathers, on views [before, axis, after]."""
    axis = node.attrs["axis"]

    def view(x: Value) -> Value:
        sizes = (x.shape[:axis], x.shape[axis : axis + 1], x.shape[axis + 1 :])
        return _viewed(x, list(map(dims.product, sizes)))

    if node.op is ops.gather:
        inputs = [view(node.inputs[0]), ops.flatten(node.inputs[1])]
    else:
        inputs = list(map(view, node.inputs))
    results = node.op.many(*inputs, **(node.attrs | {"axis": 1}))
    return [_viewed(new, old.shape) for new, old in zip(results, node.outputs, strict=True)]


def _reduction(node: Node, _: int) -> Value:
    x, axes = node.inputs[0], node.attrs["axes"]
    runs = _runs(range(x.rank), lambda axis: axis in axes)
    sizes = _merged(x.shape, runs)
    for index, run in enumerate(runs):
        if run[0] in axes:
            view = [dims.product(sizes[:index]), sizes[index], dims.product(sizes[index + 1 :])]
            x, sizes[index] = node.op(_viewed(x, view), axes=(1,), keepdims=True), 1
    return _viewed(x, node.output.shape)


def _repeated(node: Node, _: int) -> Value:
    """For tiles and broadcasts, an axis at a time, on a view [before, 1, the rest]."""
    x, whole = node.inputs[0], node.output.shape
    shape = (1,) * (len(whole) - x.rank) + x.shape
    for axis, size in enumerate(whole):
        if shape[axis] != size:
            view = _viewed(x, [dims.product(whole[:axis]), 1, dims.product(shape[axis:])])
            x = ops.tile(view, [1, size // dims.maximum(shape[axis], 1), 1])
    return _viewed(x, whole)


def _top_k(node: Node, _: int) -> Sequence[Value]:
    x, count = node.inputs
    results = ops.top_k.many(ops.merge_axes(x, 0, x.rank - 1), count)
    return [_viewed(result, node.output.shape) for result in results]


def _matmul(node: Node, _: int) -> Value:
    batch = node.output.shape[:-2]
    a, b = (
        ops.merge_axes(ops.broadcast_to(x, [*batch, *x.shape[-2:]]), 0, len(batch))
        if x.rank > 2
        else x
        for x in node.inputs[:2]
    )
    return _viewed(node.again(a, b, *node.inputs[2:]), node.output.shape)


_REWRITES: dict[Op, Callable[[Node, int], Value | Sequence[Value]]] = {
    **dict.fromkeys((ops.concat, ops.split, ops.gather), _on_one_axis),
    **dict.fromkeys(ops.REDUCTIONS, _reduction),
    **dict.fromkeys((ops.tile, ops.broadcast_to), _repeated),
    ops.top_k: _top_k,
    ops.transpose: _transpose,
    **dict.fromkeys((ops.window, ops.slice, ops.pad, ops.mirror_pad), _axis_by_axis),
    **dict.fromkeys(
        (ops.softmax, ops.log_softmax, ops.cumsum, ops.argmax, ops.argmin), _around_axis
    ),
    **dict.fromkeys((ops.matmul, ops.dense), _matmul),
}
