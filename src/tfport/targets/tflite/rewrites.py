"""Rules that bring operations into the forms that TFLite's kernels compute correctly."""

from tfport import ops
from tfport.ir import Node, Value, dims
from tfport.ops import FLOAT32, INT64
from tfport.ops.reductions import neutral_extreme
from tfport.ops.windows import explicit, no_padding, reach
from tfport.passes.legalize import wrapping_cast
from tfport.passes.replay import RuleSet
from tfport.passes.simplify import literal_shape
from tfport.passes.transposes import moves_nothing
from tfport.targets.tflite import suppression

RULES = RuleSet()
RULES.update(suppression.RULES)


@RULES.on(ops.squeeze, ops.expand_dims)
def as_reshape(node: Node) -> Value | None:
    """The GPU delegate has RESHAPE only, and EXPAND_DIMS takes one axis."""
    (x,), axes = node.inputs, node.attrs["axes"]
    if (target := literal_shape(node.output.shape)) is not None:
        return ops.reshape(x, target)
    if node.op is ops.squeeze:
        kept = [axis for axis in range(x.rank) if axis not in axes]
        return ops.reshape(x, ops.gather(ops.shape(x), kept, axis=0))
    return node.again(node.again(x, axes=axes[:-1]), axes=axes[-1:]) if len(axes) > 1 else None


@RULES.on(ops.transpose)
def moves_no_data(node: Node) -> Value | None:
    is_reshape = moves_nothing(node.inputs[0].shape, node.attrs["perm"])
    target = literal_shape(node.output.shape) if is_reshape else None
    return None if target is None else ops.reshape(node.inputs[0], target)


RULES.on(ops.cast)(wrapping_cast)


@RULES.on(ops.atan2)
def same_shapes(node: Node) -> Value | None:
    y, x = node.inputs
    if y.shape == x.shape:
        return None
    return ops.atan2(*(ops.broadcast_to(v, node.output.shape) for v in node.inputs))


@RULES.on(ops.div)
def long_division(node: Node) -> Value | None:
    """DIV has no int64. Each round gains 20 bits from a float32 quotient."""
    a, b = node.inputs
    if a.dtype not in (INT64, ops.UINT32):
        return None
    a, b = ops.astype(a, INT64), ops.astype(b, INT64)
    rest, by = ops.absolute(a), ops.absolute(b)
    quotient = ops.full((), 0, INT64)
    for _ in range(4):
        estimate = ops.astype(rest, FLOAT32) / ops.astype(by, FLOAT32) * (1 - 2.0**-21)
        step = ops.astype(estimate, INT64)
        quotient, rest = quotient + step, rest - step * by
    quotient += ops.astype(rest >= by, INT64)
    return ops.astype(ops.select(ops.equal(a < 0, b < 0), quotient, -quotient), node.output.dtype)


@RULES.on(ops.matmul)
def never_empty(node: Node) -> Value | None:
    """XNNPACK rejects a product of empty tensors, so an axis that can vanish gets a spare zero."""
    (a, b), shape = node.inputs, node.output.shape
    is_padded = a.rank == 3 and all(x.op is ops.pad or x.is_constant for x in (a, b))
    if a.dtype != FLOAT32 or is_padded or not any(map(dims.may_vanish, a.shape + b.shape)):
        return None
    batch = shape[:-2]
    a, b = (ops.broadcast_to(x, batch + x.shape[-2:]) for x in (a, b))
    a, b = (ops.reshape(x, [dims.product(batch), *x.shape[-2:]]) for x in (a, b))
    a, b = (ops.pad(x, [(0, 1)] * 3, x.dtype.type(0)) for x in (a, b))
    return ops.reshape(ops.window(a @ b, [0] * 3, [dims.product(batch), *shape[-2:]]), shape)


@RULES.on(ops.conv)
def never_an_empty_batch(node: Node) -> Value | None:
    """XNNPACK loses the sizes of no images. If no constant can restore them, one is added."""
    (x, *rest), y = node.inputs, node.output
    if not dims.may_vanish(y.shape[0]) or literal_shape(y.shape):
        return None
    filled = ops.narrow(ops.pad_axis(x, 0, 0, 1), 0, 0, dims.maximum(x.shape[0], 1))
    return ops.narrow(node.again(filled, *rest), 0, 0, x.shape[0])


@RULES.on(ops.softmax, ops.log_softmax)
def on_the_last_axis(node: Node) -> Value | None:
    (x,), axis = node.inputs, node.attrs["axis"]
    if axis == x.rank - 1:
        return None
    return ops.move_axis(node.again(ops.move_axis(x, axis, -1), axis=x.rank - 1), -1, axis)


def has_plain_padding(node: Node) -> bool:
    return node.attrs["padding"] in ("same", no_padding(node.output.rank - 2))


@RULES.on(ops.conv, ops.max_pool)
def explicit_padding(node: Node) -> Value | None:
    """Kernels know SAME and VALID. Runtime 2.14 miscounts SAME where a stride skips elements."""
    (x, *rest), attrs = node.inputs, node.attrs
    spans = reach(rest[0].shape[:-2], attrs["dilations"]) if rest else attrs["window"]
    sizes, strides, valid = x.shape[1:-1], attrs["strides"], no_padding(x.rank - 2)
    skips = not all(map(dims.at_most, strides, spans))
    if attrs["padding"] == valid or (attrs["padding"] == "same" and not skips):
        return None
    pairs = explicit(attrs["padding"], sizes, spans, strides)
    if not skips and pairs == explicit(
        "same", spans if max(strides) == 1 else sizes, spans, strides
    ):
        return node.again(*node.inputs, padding="same")
    fill = x.dtype.type(0) if rest else neutral_extreme(x.dtype, False)
    return node.again(ops.pad(x, [(0, 0), *pairs, (0, 0)], fill), *rest, padding=valid)


@RULES.on(ops.conv)
def one_dimensional(node: Node) -> Value | None:
    x, w, bias = node.inputs
    if x.rank != 3:
        return None
    padding = "same" if node.attrs["padding"] == "same" else no_padding(2)
    steps = {name: (1, *node.attrs[name]) for name in ("strides", "dilations")}
    result = node.again(ops.unsqueeze(x, 1), ops.unsqueeze(w, 0), bias, padding=padding, **steps)
    return ops.squeeze(result, axes=(1,))


@RULES.on(ops.max_pool, ops.average_pool)
def three_dimensional(node: Node) -> Value | None:
    """A pool over height and width, then one over depth."""
    (x,), window, strides = node.inputs, node.attrs["window"], node.attrs["strides"]
    if x.rank != 5 or not has_plain_padding(node):
        return None
    padding = "same" if node.attrs["padding"] == "same" else no_padding(2)
    planes = node.op(
        ops.merge_axes(x, 0, 2), window=window[1:], strides=strides[1:], padding=padding
    )
    columns = ops.reshape(planes, [*x.shape[:2], dims.product(planes.shape[1:3]), x.shape[4]])
    result = node.op(columns, window=(window[0], 1), strides=(strides[0], 1), padding=padding)
    return ops.reshape(result, node.output.shape)
