"""Rules that remove work and keep results exactly. They may run beside any other rules."""

import numpy as np

from tfport import ops
from tfport.ir import Dim, Node, Shape, Value, constant, dims
from tfport.ir.op import OPS
from tfport.ir.weights import byte_size
from tfport.passes.replay import RuleSet, made_by, only_made_for

RULES = RuleSet()
RESHAPES = (ops.reshape, ops.squeeze, ops.expand_dims)
ELEMENTWISE = tuple(op for op in OPS.values() if op.kind == "elementwise")


def uniform(value: Value) -> np.generic | None:
    """The one number that a constant holds throughout."""
    array = value.constant
    if not isinstance(array, np.ndarray) or not array.size:
        return None
    first = array.flat[0]
    if array.size == 1 or not any(array.strides):
        return first
    same = first == array.flat[-1] and byte_size(value) <= 1 << 20 and (array == first).all()
    return first if same else None


def literal_shape(shape: Shape) -> list[Dim] | None:
    """A constant operand with which a reshape gives this shape."""
    target: list[Dim] = [dim if isinstance(dim, int) else -1 for dim in shape]
    return target if -1 not in target or (target.count(-1) == 1 and 0 not in target) else None


@RULES.on(*RESHAPES, ops.window, ops.pad, ops.mirror_pad, ops.tile, ops.broadcast_to)
def keeps_its_shape(node: Node) -> Value | None:
    return node.inputs[0] if node.output.shape == node.inputs[0].shape else None


@RULES.on(*RESHAPES)
def reshapes_a_reshape(node: Node) -> Value | None:
    inner = made_by(node.inputs[0], *RESHAPES)
    if inner is None:
        return None
    if inner.inputs[0].shape == node.output.shape:
        return inner.inputs[0]
    if node.op is ops.reshape:
        return ops.reshape(inner.inputs[0], node.inputs[1])
    target = literal_shape(node.output.shape)
    return None if target is None else ops.reshape(inner.inputs[0], target)


@RULES.on(ops.reshape)
def reshapes_to_a_known_shape(node: Node) -> Value | None:
    x, shape = node.inputs
    target = None if shape.is_constant else literal_shape(node.output.shape)
    return None if target is None else ops.reshape(x, target)


@RULES.on(ops.cast)
def casts_needlessly(node: Node) -> Value | None:
    (x,), to = node.inputs, node.output.dtype
    if x.dtype == to:
        return x
    inner = made_by(x, ops.cast)
    if inner is None:
        return None
    first = inner.inputs[0].dtype
    is_exact = np.can_cast(first, x.dtype) and first.itemsize < x.dtype.itemsize
    wraps_alike = x.dtype.kind != "f" or to.kind in "fb" or np.can_cast(first, to)
    return ops.astype(inner.inputs[0], to) if is_exact and wraps_alike else None


_NEUTRAL = {ops.add: 0, ops.sub: 0, ops.mul: 1, ops.div: 1, ops.power: 1}
_NEUTRAL |= {ops.logical_and: True, ops.logical_or: False}


@RULES.on(*_NEUTRAL)
def has_a_neutral_operand(node: Node) -> Value | None:
    a, b = node.inputs
    for x, other in [(a, b)] if node.op in (ops.sub, ops.div, ops.power) else [(a, b), (b, a)]:
        if other.is_constant and x.shape == node.output.shape:
            if uniform(other) == _NEUTRAL[node.op]:
                return x
    return None


@RULES.on(ops.floor_div)
def divides_integers_by_one(node: Node) -> Value | None:
    x, by = node.inputs
    return x if x.dtype.kind != "f" and not by.rank and uniform(by) == 1 else None


@RULES.on(*(op for op in ELEMENTWISE if op is not ops.atan2))  # TFLite spreads those out again
def broadcasts_by_itself(node: Node) -> Value | None:
    """An operand need not be spread out if the others give the result its shape."""
    for index, x in enumerate(node.inputs if len(node.inputs) > 1 else ()):
        if spread := made_by(x, ops.broadcast_to):
            smaller = spread.inputs[0]
        elif x.is_constant and byte_size(x) > 64 and (number := uniform(x)) is not None:
            smaller = constant(number)
        else:
            continue
        inputs = [*node.inputs[:index], smaller, *node.inputs[index + 1 :]]
        if dims.broadcast([operand.shape for operand in inputs]) == node.output.shape:
            return node.again(*inputs)
    return None


@RULES.on(ops.select)
def selects_one_side(node: Node) -> Value | None:
    condition, a, b = node.inputs
    side = a if a is b else None if (same := uniform(condition)) is None else a if same else b
    return side if side and side.shape == node.output.shape else None


@RULES.on(ops.logical_not, ops.neg)
def undoes_itself(node: Node) -> Value | None:
    inner = made_by(node.inputs[0], node.op)
    return inner.inputs[0] if inner else None


@RULES.on(ops.clip)
def clips_a_clip(node: Node) -> Value | None:
    inner = only_made_for(node.inputs[0], ops.clip)
    if inner is None:
        return None
    low, high = np.clip(
        [inner.attrs["low"], inner.attrs["high"]], *map(node.attrs.get, ("low", "high"))
    ).tolist()
    return ops.clip(inner.inputs[0], low=low, high=high)


@RULES.on(ops.concat)
def joins_fewer(node: Node) -> Value | None:
    axis = node.attrs["axis"]
    parts = tuple(x for x in node.inputs if x.shape[axis] != 0) or node.inputs[:1]
    return ops.join(parts, axis) if len(parts) == 1 or parts != node.inputs else None


@RULES.on(ops.split)
def splits_into_one(node: Node) -> tuple[Value, ...] | None:
    return node.inputs if len(node.outputs) == 1 else None


@RULES.on(ops.slice, ops.window, ops.matmul, ops.dense, ops.softmax, ops.log_softmax)
def gives_nothing(node: Node) -> Value | None:
    """Kernels mishandle these: XNNPACK reads a slice of size zero as the whole axis."""
    y = node.output
    sources = (s.origin[0] for dim in y.shape for s in dims.roots(dim) if s.origin)
    return ops.full(y.shape, 0, y.dtype) if 0 in y.shape and y not in sources else None


@RULES.on(ops.slice)
def slices_a_known_box(node: Node) -> Value | None:
    x, begin, end = node.inputs
    if set(node.attrs["strides"]) != {1} or not (begin.is_constant and end.is_constant):
        return None
    if not x.is_static:
        return keeps_its_shape(node)
    bounds = zip(x.static_shape, begin.dims, end.dims, strict=True)
    starts = [slice(start, stop).indices(size)[0] for size, start, stop in bounds]
    return ops.window(x, starts, node.output.shape)


@RULES.on(ops.window)
def has_constant_bounds(node: Node) -> Value | None:
    """A dynamic axis that is cut at a fixed distance from its end needs no size at run time."""
    x, begin, size = node.inputs
    if not begin.is_constant or size.is_constant:
        return None
    stops = [start + length for start, length in zip(begin.dims, size.dims, strict=True)]
    ends = [
        s if isinstance(s, int) else s - n or ops.END for s, n in zip(stops, x.shape, strict=True)
    ]
    if not dims.is_static(ends) or x.is_static:
        return None
    result = ops.slice(x, begin, ends, strides=(1,) * x.rank)
    return result if result.shape == node.output.shape else None


@RULES.on(ops.matmul)
def sums_nothing(node: Node) -> Value | None:
    result = node.output
    return ops.full(result.shape, 0, result.dtype) if node.inputs[0].shape[-1] == 0 else None


@RULES.on(ops.window)
def cuts_from_a_part(node: Node) -> Value | None:
    x, begin, size = node.inputs
    if not begin.is_constant:
        return None
    if (inner := made_by(x, ops.window)) and inner.inputs[1].is_constant:
        return ops.window(inner.inputs[0], begin + inner.inputs[1], size)
    if joined := made_by(x, ops.concat):
        axis = joined.attrs["axis"]
        start = begin.dims[axis]
        for part in joined.inputs:
            if isinstance(start, int) and start >= 0:
                if dims.at_most(start + node.output.shape[axis], part.shape[axis]):
                    return ops.window(part, ops.with_dim(begin.dims, axis, start), size)
            start -= part.shape[axis]
    return None


@RULES.on(ops.gather)
def gathers_a_range(node: Node) -> Value | None:
    (x, indices), axis = node.inputs, node.attrs["axis"]
    if indices.op is ops.iota and indices.shape[0] == x.shape[axis]:
        return x
    if not indices.is_constant or indices.rank > 1 or not indices.size or not x.is_static:
        return None
    listed = indices.array.ravel()
    first = int(listed[0])
    if (listed != np.arange(first, first + len(listed))).any():
        return None
    if not 0 <= first <= x.static_shape[axis] - len(listed) or (x.is_tracked and not indices.rank):
        return None
    return ops.reshape(ops.narrow(x, axis, first, len(listed)), node.output.shape)


@RULES.on(ops.update_window)
def updates_everything(node: Node) -> Value | None:
    x, update, _ = node.inputs
    return update if update.shape == x.shape else None


@RULES.on(ops.resize_bilinear, ops.resize_nearest)
def resizes_to_the_same_size(node: Node) -> Value | None:
    return keeps_its_shape(node)
