"""Rules that bring operations into the forms that ONNX's operators compute correctly."""

from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Dim, Node, Op, Value, dims
from tfport.ir.op import OPS
from tfport.ops import BOOL, INT32
from tfport.ops.reductions import neutral_extreme
from tfport.ops.windows import Pairs, explicit, no_padding, reach
from tfport.passes.legalize import wrapping_cast
from tfport.passes.replay import RuleSet
from tfport.targets.onnx import suppression

RULES = RuleSet()
RULES.update(suppression.RULES)
_MOST_FACTORS = 8


def _is_computable(dim: Dim, node: Node) -> bool:
    """Whether a size can be had without running the node, and without dividing by another."""
    if isinstance(dim, int):
        return True
    return all(
        all(_is_computable(operand, node) for operand in symbol.operands)
        and (symbol.kind != "floor_div" or dims.at_most(1, symbol.operands[1]))
        and not (symbol.origin and not symbol.kind and symbol.origin[0] in node.outputs)
        for symbol in dim.symbols()
    )


@RULES.on(*(op for op in OPS.values() if op is not ops.broadcast_to))
def always_empty(node: Node) -> list[Value] | None:
    """Reshape reads a size of 0 as "unchanged", and several kernels refuse one."""
    for x in node.outputs:
        if 0 not in x.shape or not all(_is_computable(dim, node) for dim in x.shape):
            return None
    return [ops.full(x.shape, 0, x.dtype) for x in node.outputs]


@RULES.on(ops.reshape)
def without_a_free_size(node: Node) -> Value | None:
    """A size of -1 has no solution beside one that turns out to be 0."""
    x, shape = node.inputs
    if shape.is_constant or -1 not in shape.dims:
        return None
    is_known = all(_is_computable(dim, node) for dim in node.output.shape)
    return ops.reshape(x, node.output.shape) if is_known else None


@RULES.on(*ops.REDUCTIONS, ops.squeeze, ops.expand_dims)
def over_no_axes(node: Node) -> Value | None:
    """To ONNX, no axes mean all of them."""
    return None if node.attrs["axes"] else node.inputs[0]


@RULES.on(ops.reduce_sum)
def exact_sum(node: Node) -> Value | None:
    """onnxruntime reduces integers as doubles, which int64 does not fit. Its scans are exact."""
    (x,) = node.inputs
    if x.dtype != ops.INT64:
        return None
    for axis in node.attrs["axes"]:
        sums = ops.cumsum(ops.pad_axis(x, axis, 0, 1), axis=axis, exclusive=False, reverse=True)
        x = ops.narrow(sums, axis, 0, 1)
    return x if node.attrs["keepdims"] else ops.squeeze(x, axes=node.attrs["axes"])


@RULES.on(ops.reduce_prod)
def exact_product(node: Node) -> Value | None:
    """ReduceProd saturates where TensorFlow wraps, so integers are multiplied one by one."""
    (x,), axes = node.inputs, node.attrs["axes"]
    if x.dtype.kind == "f":
        return None
    kept = [axis for axis in range(x.rank) if axis not in axes]
    rows = ops.merge_axes(ops.transpose(x, perm=(*axes, *kept)), 0, len(axes))
    count, product = rows.shape[0], ops.full(rows.shape[1:], 1, x.dtype)

    def step(index: Value, product: Value) -> tuple[Value, list[Value]]:
        return index + 1 < count, [index + 1, product * ops.gather(rows, index, axis=0)]

    if isinstance(count, int) and count <= _MOST_FACTORS:
        for index in range(count):
            product *= ops.pick(rows, 0, index)
    else:
        start = ops.full((), 0, INT32)
        _, product = ops.repeat_while(start < count, [start, product], step)
    return ops.expand_dims(product, axes=tuple(sorted(axes))) if node.attrs["keepdims"] else product


@RULES.on(ops.lstm, ops.gru)
def never_an_empty_batch(node: Node) -> list[Value] | None:
    """onnxruntime aborts on one, so it is given a row that is then dropped."""
    batch = node.inputs[0].shape[1]
    if dims.at_most(1, batch):
        return None

    def filled(x: Value, axis: int) -> Value:
        return ops.narrow(ops.pad_axis(x, axis, 0, 1), axis, 0, dims.maximum(batch, 1))

    x, *rest = node.inputs
    weights = 5 if node.op is ops.lstm else 4
    rest[weights:] = [filled(v, 0) for v in rest[weights:]]
    results = node.op.many(filled(x, 1), *rest, **node.attrs)
    return [ops.narrow(result, -2, 0, batch) for result in results]


@RULES.on(ops.select)
def select_as_logic(node: Node) -> Value | None:
    condition, a, b = node.inputs
    return (condition & a) | (~condition & b) if a.dtype == BOOL else None


@RULES.on(ops.floor_div)
def floor_div_as_div(node: Node) -> Value | None:
    a, b = node.inputs
    if a.dtype.kind == "f":
        return None
    are_sizes = a.is_tracked and b.is_tracked and all(dims.at_most(1, n) for n in b.dims)
    if a.dtype.kind == "u" or (are_sizes and all(dims.at_most(0, n) for n in a.dims)):
        return a / b
    quotient = a / b
    return quotient - ops.astype(ops.not_equal(a % b, a - quotient * b), a.dtype)


truncated_mod = Op(
    "truncated_mod",
    lambda a, b: (a.dtype, dims.broadcast([a.shape, b.shape])),
    np.fmod,
    kind="elementwise",
)
"""Mod with `fmod`, which is the only form for floats: the result has the dividend's sign."""


@RULES.on(ops.floor_mod)
def float_modulo(node: Node) -> Value | None:
    a, b = node.inputs
    if a.dtype.kind != "f":
        return None
    rest = truncated_mod(a, b)
    return ops.select(ops.sign(rest) * ops.sign(b) < 0, rest + b, rest)


@RULES.on(ops.slice)
def backwards_as_flip(node: Node) -> Value | None:
    """Going backwards, Slice clamps a start before the first element onto it, unlike Python."""
    (x, begin, end), strides = node.inputs, node.attrs["strides"]
    bounds = zip(x.shape, begin.dims, end.dims, strides, strict=True)

    def is_inside(start: Dim, size: Dim) -> bool:
        return dims.at_most(0, start) or dims.at_most(-size, start)

    risky = [
        step < 0 and not (is_inside(start, size) and dims.at_most(stop, ops.END - 1))
        for size, start, stop, step in bounds
    ]
    if not any(risky):
        return None
    flipped = ops.flip(x, [axis for axis, is_risky in enumerate(risky) if is_risky])
    mirrored = (ops.select(risky, -1 - bound, bound) for bound in (begin, end))
    steps = tuple(-step if flag else step for step, flag in zip(strides, risky, strict=True))
    return ops.slice(flipped, *mirrored, strides=steps)


@RULES.on(ops.scatter, ops.scatter_add)
def scatter_rows(node: Node) -> Value | None:
    """ScatterElements follows one axis. ScatterND's threads would race over repeated indices."""
    indices, updates = node.inputs[1:] if node.op is ops.scatter else node.inputs[:2]
    shape, depth = node.output.shape, indices.shape[1]
    if depth == 1:
        return None
    assert isinstance(depth, int)
    rows = ops.unsqueeze(ops.flat_index(indices, shape), 1)
    if node.op is ops.scatter:
        result = ops.scatter(ops.merge_axes(node.inputs[0], 0, depth), rows, updates)
    else:
        result = ops.scatter_add(rows, updates, [dims.product(shape[:depth]), *shape[depth:]])
    return ops.reshape(result, shape)


def spans_of(node: Node) -> tuple[Any, ...]:
    if "window" in node.attrs:
        return node.attrs["window"]
    return reach(node.inputs[1].shape[:-2], node.attrs["dilations"])


def _pairs(node: Node, sizes: dims.Shape) -> tuple[tuple[Dim, Dim], ...]:
    """A window's padding. With a span of 1 or a stride of 1, no size changes what "same" means."""
    spans, strides = spans_of(node), node.attrs["strides"]
    axes = zip(sizes, spans, strides, strict=True)
    sizes = tuple(1 if 1 in (span, stride) else size for size, span, stride in axes)
    return explicit(node.attrs["padding"], sizes, spans, strides)


def _are_fixed(pairs: tuple[tuple[Dim, Dim], ...]) -> bool:
    return all(map(dims.is_static, pairs))


@RULES.on(ops.conv, ops.max_pool, ops.average_pool)
def explicit_padding(node: Node) -> Value | None:
    """onnxruntime's SAME_UPPER takes no dilation, and crops where a stride passes the window."""
    x, *rest = node.inputs
    pairs, spans = _pairs(node, x.shape[2:]), spans_of(node)
    if not _are_fixed(pairs):
        is_dilated = set(node.attrs.get("dilations", (1,))) != {1}
        if not is_dilated and all(map(dims.at_most, node.attrs["strides"], spans)):
            return None
    elif rest or all(max(pair) < span for pair, span in zip(pairs, spans, strict=True)):  # type: ignore[type-var]
        same = node.attrs["padding"] == "same"
        return node.again(*node.inputs, padding=pairs) if same else None

    def on_padded(data: Value, fill: Any) -> Value:
        padded = ops.pad(data, [(0, 0), (0, 0), *pairs], x.dtype.type(fill))
        return node.again(padded, *rest, padding=no_padding(len(pairs)))

    if node.op is ops.average_pool:
        return on_padded(x, 0) / on_padded(ops.full((1, 1, *x.shape[2:]), 1, x.dtype), 0)
    return on_padded(x, 0 if rest else neutral_extreme(x.dtype, False))


def output_padding(node: Node, pairs: Pairs) -> list[Dim]:
    """How far a transposed convolution's result goes past what its last window reaches."""
    sizes = node.inputs[0].shape[2:], node.output.shape[2:]
    axes = zip(*sizes, node.attrs["strides"], spans_of(node), pairs, strict=True)
    return [new - (old - 1) * step - span + sum(pair) for old, new, step, span, pair in axes]


def _most(x: Any, w: Any, attrs: dict[str, Any]) -> list[Any]:
    axes = zip(x.shape[2:], attrs["strides"], reach(w.shape[:-2], attrs["dilations"]), strict=True)
    return [old * step + span - 1 for old, step, span in axes]


whole_conv_transpose = Op(
    "whole_conv_transpose",
    lambda x, w, _, **attrs: (
        x.dtype,
        (x.shape[0], w.shape[-2] * attrs["groups"], *_most(x, w, attrs)),
    ),
    lambda x, w, bias, **attrs: ops.conv_transpose.evaluate(
        x, w, bias, np.array(_most(x, w, attrs)), **attrs
    ),
)
"""The largest result that a transposed convolution without padding can have."""


@RULES.on(ops.conv_transpose)
def cropped_conv_transpose(node: Node) -> Value | None:
    """Where the borders depend on a dynamic size, computes the most there can be and cuts it."""
    x, w, bias, size = node.inputs
    pairs: Any = _pairs(node, size.dims)
    if _are_fixed(pairs) and dims.is_static(output_padding(node, pairs)):
        same = node.attrs["padding"] == "same"
        return node.again(*node.inputs, padding=pairs) if same else None
    if x.dtype != ops.FLOAT32:
        return None  # it comes back once it is widened
    whole = whole_conv_transpose(x, w, bias, **node.attrs | {"padding": no_padding(len(pairs))})
    return ops.window(whole, [0, 0, *(before for before, _ in pairs)], node.output.shape)


RULES.on(ops.cast)(wrapping_cast)
