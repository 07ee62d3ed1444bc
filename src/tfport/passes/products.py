"""Rules that multiply constants together at conversion time, where that leaves less to do."""

import math

from tfport import ops
from tfport.ir import Node, Value
from tfport.ops.windows import explicit, no_padding
from tfport.passes.replay import RuleSet, made_by, only_made_for
from tfport.passes.simplify import RESHAPES

RULES = RuleSet()
_SAVING = 0.75  # of the weights, above which a merged layer is not worth its other roundings


def _layer_before(node: Node) -> Node | None:
    """The layer of the same kind that feeds this one alone, if both have constant weights."""
    first = only_made_for(node.inputs[0], node.op)
    return (
        first if first and all(x.is_constant for x in first.inputs[1:] + node.inputs[1:]) else None
    )


def _is_smaller(shape: list[int], *weights: Value) -> bool:
    return 0 < math.prod(shape) <= _SAVING * sum(math.prod(w.static_shape) for w in weights)


@RULES.on(ops.dense)
def two_dense_layers(node: Node) -> Value | None:
    if not (first := _layer_before(node)):
        return None
    (x, w1, bias1), (_, w2, bias2) = first.inputs, node.inputs
    if not _is_smaller([w1.static_shape[0], w2.static_shape[1]], w1, w2):
        return None
    return ops.dense(x, w1 @ w2, ops.flatten(ops.unsqueeze(bias1, 0) @ w2) + bias2)


@RULES.on(ops.conv)
def two_convolutions(node: Node) -> Value | None:
    """Without an activation or padding between them, they are one with a larger filter."""
    first, plain = _layer_before(node), {"dilations": (1, 1), "groups": 1}
    if not first or not all(n.attrs | plain == n.attrs for n in (first, node)):
        return None
    (x, w1, bias1), (_, w2, bias2) = first.inputs, node.inputs
    (*kernel1, inner, _), (*kernel2, _, outer) = w1.static_shape, w2.static_shape
    strides = node.attrs["strides"]
    if explicit(node.attrs["padding"], first.output.shape[1:3], kernel2, strides) != no_padding(2):
        return None
    if first.attrs["strides"] == (1, 1):
        padding = explicit(first.attrs["padding"], kernel1, kernel1, (1, 1))
    elif (*kernel2, *strides) == (1, 1, 1, 1):
        padding, strides = first.attrs["padding"], first.attrs["strides"]
    else:
        return None
    kernel = [a + b - 1 for a, b in zip(kernel1, kernel2, strict=True)]
    if not _is_smaller([*kernel, inner, outer], w1, w2):
        return None
    border = tuple((k - 1, k - 1) for k in kernel2)
    filters = ops.transpose(w1, perm=(2, 0, 1, 3))
    zeros = ops.full([outer], 0, x.dtype)
    merged = first.again(filters, ops.flip(w2, (0, 1)), zeros, padding=border, strides=(1, 1))
    taps = ops.reduce_sum(w2, axes=(0, 1), keepdims=False)
    bias = ops.flatten(ops.unsqueeze(bias1, 0) @ taps) + bias2
    w = ops.transpose(merged, perm=(1, 2, 0, 3))
    return node.again(x, w, bias, padding=padding, strides=strides)


def _embedded(x: Value) -> tuple[Value, Value] | None:
    """A constant table and the ids of the rows that x consists of, through reshapes and splits."""
    if (lookup := made_by(x, ops.gather)) and lookup.attrs["axis"] == 0:
        table, ids = lookup.inputs
        return (table, ids) if table.is_constant and table.rank == 2 and ids.rank else None
    view = made_by(x, *RESHAPES, ops.split)
    if not view or not x.is_static or x.rank < 2 or x.shape[-1:] != view.inputs[0].shape[-1:]:
        return None
    if not (found := _embedded(view.inputs[0])):
        return None
    table, ids = found
    if view.op is not ops.split:
        return table, ops.reshape(ids, x.shape[:-1])
    if view.attrs["axis"] == x.rank - 1:
        return None
    return table, ops.split.many(ids, **view.attrs)[view.outputs.index(x)]


@RULES.on(ops.dense)
def of_a_small_vocabulary(node: Node) -> Value | None:
    """Each row of a table is multiplied once, here, also where a cell joins it to its state."""
    x, w, bias = node.inputs
    joined = made_by(x, ops.concat)
    first, *others = joined.inputs if joined and joined.attrs["axis"] == x.rank - 1 else [x]
    if not (w.is_constant and bias.is_constant and (found := _embedded(first))):
        return None
    table, ids = found
    rows, width = table.static_shape
    if rows > 2 * width:  # the file would grow
        return None
    result = ops.gather(table @ ops.narrow(w, 0, 0, width) + bias, ids, axis=0)
    if not others:
        return result
    rest = ops.narrow(w, 0, width, w.shape[0] - width)
    return result + ops.join(others, -1) @ rest


@RULES.on(ops.dense)
def of_a_constant_part(node: Node) -> Value | None:
    """The first step of an unrolled cell multiplies a state of zeros."""
    (x, w, bias), joined = node.inputs, only_made_for(node.inputs[0], ops.concat)
    if not joined or joined.attrs["axis"] != x.rank - 1 or len(joined.inputs) != 2:
        return None
    data, state = joined.inputs
    if not state.is_constant or state.array.any() or not isinstance(data.shape[-1], int):
        return None
    return ops.dense(data, ops.narrow(w, 0, 0, data.shape[-1]), bias)
