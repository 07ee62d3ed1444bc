"""Rules that recognise layer normalisation. They may change roundings."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value, dims
from tfport.passes.patterns import either_order, is_polynomial, scaled
from tfport.passes.replay import RuleSet, made_by, only_made_for
from tfport.passes.simplify import uniform

RULES = RuleSet()


def _is_centred(value: Value, x: Value, mean: Value) -> bool:
    return (node := made_by(value, ops.sub)) is not None and node.inputs == (x, mean)


def _squared(value: Value) -> Value | None:
    node = made_by(value, ops.square, ops.mul, ops.power)
    return node.inputs[0] if node and is_polynomial(value, node.inputs[0], 0, 0, 1) else None


def _is_variance(value: Value, mean: Node) -> bool:
    """E[d^2] with d = x - E[x]; or E[d^2] - E[d]^2, with d = x too, and perhaps kept above 0."""
    (x,), clip = mean.inputs, made_by(value, ops.clip)

    def averaged(average: Value | None) -> Value | None:
        node = average and made_by(average, ops.reduce_mean)
        return node.inputs[0] if node and node.attrs == mean.attrs else None

    if clip and clip.attrs == {"low": 0, "high": np.inf}:
        value = clip.inputs[0]
    difference = made_by(value, ops.sub)
    squares = averaged(difference.inputs[0] if difference else value)
    if squares and not difference and (node := made_by(squares, ops.squared_difference)):
        return set(node.inputs) == {x, mean.output}
    deviation = squares and _squared(squares)
    if not deviation or (difference and averaged(_squared(difference.inputs[1])) is not deviation):
        return False
    return _is_centred(deviation, x, mean.output) or (deviation is x and difference is not None)


def _normalised(x: Value, mean: Value, spread: Value) -> Value | None:
    """(x - mean) / sqrt(spread), if those are the statistics of x's last axes."""
    average = made_by(mean, ops.reduce_mean)
    if not average or average.inputs[0] is not x or not average.attrs["keepdims"]:
        return None
    first = min((axis for axis in average.attrs["axes"] if x.shape[axis] != 1), default=x.rank)
    width = dims.product(x.shape[first:])
    if x.dtype != ops.FLOAT32 or set(mean.shape[first:]) != {1} or not isinstance(width, int):
        return None
    for variance, small in either_order(spread, ops.add):
        epsilon = uniform(small)
        if epsilon and spread.shape == mean.shape and _is_variance(variance, average):
            rows = ops.merge_axes(x, first, x.rank - first)
            scale, offset = (ops.full([width], number, x.dtype) for number in (1, 0))
            result = ops.layer_norm(rows, scale, offset, epsilon=float(epsilon))
            return result if rows is x else ops.reshape(result, x.shape)
    return None


def _with_scale(x: Value, mean: Value, multiplier: Value) -> Value | None:
    """(x - mean) * multiplier, where that is an inverse deviation, perhaps times a constant."""
    if root := made_by(multiplier, ops.rsqrt):
        return _normalised(x, mean, root.inputs[0])
    for inverse, scale in either_order(multiplier, ops.mul):
        if scale.is_constant and (result := _with_scale(x, mean, inverse)):
            return result * scale
    return None


@RULES.on(ops.mul)
def centred_times_inverse(node: Node) -> Value | None:
    for a, multiplier in either_order(node.output, ops.mul):
        if (centred := made_by(a, ops.sub)) and centred.inputs[1].op is ops.reduce_mean:
            return _with_scale(centred.inputs[0], centred.inputs[1], multiplier)
    return None


@RULES.on(ops.div)
def centred_over_deviation(node: Node) -> Value | None:
    centred, root = made_by(node.inputs[0], ops.sub), made_by(node.inputs[1], ops.sqrt)
    if not centred or not root:
        return None
    return _normalised(centred.inputs[0], centred.inputs[1], root.inputs[0])


@RULES.on(ops.add)
def as_batch_normalization(node: Node) -> Value | None:
    """x * m + (offset - mean * m), or x * m + -mean * m."""
    for product, shift in either_order(node.output, ops.add):
        lowered = made_by(shift, ops.sub)
        for x, multiplier in either_order(product, ops.mul):
            for mean, other in either_order(lowered.inputs[1] if lowered else shift, ops.mul):
                sign, mean = scaled(mean)
                is_shift = other is multiplier and sign == (1 if lowered else -1)
                if is_shift and (result := _with_scale(x, mean, multiplier)):
                    return result + lowered.inputs[0] if lowered else result
    return None


@RULES.on(ops.add, ops.mul)
def scale_or_offset(node: Node) -> Value | None:
    for y, c in either_order(node.output, node.op):
        layer = only_made_for(y, ops.layer_norm)
        if (
            layer
            and c.is_constant
            and y.shape == node.output.shape
            and c.size in (1, *c.shape[-1:])
        ):
            (x, scale, offset), c = layer.inputs, ops.flatten(c)
            return layer.again(x, scale * c if node.op is ops.mul else scale, node.op(offset, c))
    return None
