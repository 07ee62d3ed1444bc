"""Rules that merge neighbours into convolutions and dense layers. They may change roundings."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value
from tfport.ops.windows import no_padding
from tfport.passes.replay import RuleSet, made_by, only_made_for
from tfport.passes.simplify import ELEMENTWISE, RESHAPES, uniform

RULES = RuleSet()
LINEAR = (ops.conv, ops.conv_transpose, ops.dense)


@RULES.on(ops.matmul)
def constant_matrix(node: Node) -> Value | None:
    x, w = node.inputs
    if w.is_constant and w.rank == 2 and x.dtype.kind == "f":
        return ops.dense(x, w, ops.full(w.shape[1:], 0, w.dtype))
    return None


def _layer_behind(x: Value) -> tuple[Node, Node | None] | None:
    """The unshared layer whose channels are x's last axis, and a reshape between them."""
    view = only_made_for(x, *RESHAPES)
    layer = only_made_for(view.inputs[0] if view else x, *LINEAR)
    if not layer or layer.attrs.get("channels_first") or x.shape[-1:] != layer.output.shape[-1:]:
        return None
    return (layer, view) if layer.inputs[2].is_constant else None


@RULES.on(ops.add, ops.sub, ops.mul, ops.div)
def scale_or_bias(node: Node) -> Value | None:
    """layer(x, w, b) * s + t  ->  layer(x, w * s, b * s + t), with s and t per channel."""
    x, c = node.inputs
    if x.is_constant and node.op in (ops.add, ops.mul):
        x, c = c, x
    if not c.is_constant or x.dtype.kind != "f" or x.shape != node.output.shape:
        return None
    if c.size not in (1, *c.shape[-1:]) or (found := _layer_behind(x)) is None:
        return None
    layer, view = found
    data, w, bias, *rest = layer.inputs
    c = ops.reshape(c, [-1])
    if node.op in (ops.mul, ops.div):
        if (
            not w.is_constant
            or not np.isfinite(node.op.run([np.ones(1, c.dtype), c.array], {}, [c.dtype])).all()
        ):
            return None
        if layer.op is not ops.conv_transpose:
            w = node.op(w, c)
        elif layer.attrs["groups"] == 1:
            w = node.op(w, ops.unsqueeze(c, 1))
        else:
            return None
    result = layer.again(data, w, node.op(bias, c), *rest)
    return view.again(result, *view.inputs[1:]) if view else result


@RULES.on(ops.maximum, ops.minimum)
def bound_as_clip(node: Node) -> Value | None:
    for x, bound in (node.inputs, node.inputs[::-1]):
        number = uniform(bound)
        if x.dtype.kind == "f" and x.shape == node.output.shape and number is not None:
            if node.op is ops.maximum and number == 0:
                return ops.clip(x, low=0.0, high=np.inf)
            if x.op is ops.clip and np.isfinite(number):
                low, high = (number, np.inf) if node.op is ops.maximum else (-np.inf, number)
                return ops.clip(x, low=float(low), high=float(high))
    return None


@RULES.on(ops.select)
def selects_the_extreme(node: Node) -> Value | None:
    """As a minimum or maximum, a size keeps its bounds."""
    condition, a, b = node.inputs
    test = made_by(condition, ops.less, ops.less_equal)
    if not test or a.dtype.kind != "i" or test.inputs not in [(a, b), (b, a)]:
        return None
    return ops.minimum(a, b) if test.inputs[0] is a else ops.maximum(a, b)


@RULES.on(ops.conv)
def zero_border(node: Node) -> Value | None:
    """conv(pad(x))  ->  conv(x) with explicit padding."""
    pad, own = made_by(node.inputs[0], ops.pad), node.attrs["padding"]
    if not pad or own == "same" or not pad.inputs[1].is_constant or uniform(pad.inputs[2]) != 0:
        return None
    batch, *spatial, channels = pad.inputs[1].array.tolist()
    if any(batch + channels) or node.attrs.get("channels_first"):
        return None
    padding = tuple((a + c, b + d) for (a, b), (c, d) in zip(own, spatial, strict=True))
    return node.again(pad.inputs[0], *node.inputs[1:], padding=padding)


def _dilated(conv: Node, to_batch: Node, to_space: Node, axes: list[int]) -> dict | None:
    """The attributes with which `conv` does the work of all three, on these spatial axes."""
    blocks, count = to_space.attrs["blocks"], conv.output.rank - 2
    plain = {"strides": (1,) * count, "dilations": (1,) * count, "padding": no_padding(count)}
    if (
        to_batch.attrs["blocks"] != blocks
        or len(blocks) > len(axes)
        or conv.attrs | plain != conv.attrs
    ):
        return None
    dilations, padding = [1] * count, list(no_padding(count))
    borders = zip(ops.borders(to_batch.inputs[1]), ops.borders(to_space.inputs[1]), strict=True)
    for axis, block, (pads, crops) in zip(axes, blocks, borders, strict=False):
        before, after = pads[0] - crops[0], pads[1] - crops[1]
        if not (isinstance(before, int) and isinstance(after, int) and min(before, after) >= 0):
            return None
        dilations[axis], padding[axis] = block, (before, after)
    return {"dilations": tuple(dilations), "padding": tuple(padding)}


@RULES.on(ops.batch_to_space)
def dilation(node: Node) -> Value | None:
    """batch_to_space(conv(space_to_batch(x)))  ->  a dilated conv, also around a 1-D one."""
    x, crops = node.inputs
    activation = only_made_for(x, *ELEMENTWISE)
    if activation and all(c.is_constant and c.rank <= 1 for c in activation.inputs[1:]):
        inner = activation.inputs[0]
        if inner.shape == x.shape and len(node.attrs["blocks"]) < x.rank - 1:
            return activation.again(node.again(inner, crops), *activation.inputs[1:])
    squeeze = only_made_for(x, ops.squeeze)
    conv = only_made_for(squeeze.inputs[0] if squeeze else x, ops.conv)
    if not conv or conv.attrs.get("channels_first"):
        return None
    batched, axes = conv.inputs[0], list(range(conv.output.rank - 2))
    if squeeze:
        expand = made_by(batched, ops.expand_dims)
        if not expand or expand.attrs != squeeze.attrs or squeeze.attrs["axes"] not in [(1,), (2,)]:
            return None
        batched, axes = expand.inputs[0], [a for a in axes if (a + 1,) != squeeze.attrs["axes"]]
    to_batch = made_by(batched, ops.space_to_batch)
    if not to_batch or (attrs := _dilated(conv, to_batch, node, axes)) is None:
        return None
    data = ops.expand_dims(to_batch.inputs[0], **squeeze.attrs) if squeeze else to_batch.inputs[0]
    result = conv.again(data, *conv.inputs[1:], **attrs)
    return squeeze.again(result) if squeeze else result


@RULES.on(ops.maximum)
def leaky_relu(node: Node) -> Value | None:
    """max(x, x * alpha) with 0 <= alpha <= 1."""
    for x, other in (node.inputs, node.inputs[::-1]):
        if (scaled := made_by(other, ops.mul)) and x in scaled.inputs and x.shape == other.shape:
            alpha = uniform(scaled.inputs[scaled.inputs[0] is x])
            if x.dtype.kind == "f" and alpha is not None and 0 <= float(alpha) <= 1:
                return ops.leaky_relu(x, alpha=float(alpha))
    return None
