"""Gives a float input with rare large values a fine grid for its usual ones.

The file quantises it twice. The first layer reads the fine levels, which saturate, and as further
channels what lies above and below them, from the coarse levels.
"""

import functools
from collections.abc import Collection, Sequence

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.passes.simplify import RESHAPES
from tfport.quantize.calibration import Sample
from tfport.quantize.editing import Edits, New, is_plain_conv, own, pointwise
from tfport.quantize.intervals import Span
from tfport.quantize.ranges import is_on_a_grid, spanning
from tfport.quantize.selection import users_of

_FINE = 0.3  # of the range; the less, the more levels the weights of the excess take
_USUAL = 0.85  # the share of values that have to lie within it
_ROOM = 1.2


def edits(
    graph: Graph, integer: Collection[Node], samples: Sequence[Sample], spans: Sequence[Span]
) -> Edits:
    """`spans` are those of the inputs."""
    users, found = users_of(graph), {}
    for index, (x, (low, high)) in enumerate(zip(graph.inputs, spans, strict=True)):
        path = []
        while len(users[x]) == 1 and (node := users[x][0]) and node in integer:
            path.append(node)
            if node.op not in RESHAPES:
                break
            x = node.output
        if path and is_plain_conv(path[-1], integer) and low < high:
            values = np.concatenate([sample[index] for sample in samples], None)
            fine = spanning(ops.INT8, False, _FINE * low, _FINE * high).span
            is_peaked = np.mean(values.clip(*fine) == values) > _USUAL
            if is_peaked and not is_on_a_grid(values, ops.INT8, False, (low, high)):
                whole = _ROOM * low, _ROOM * high
                found[path[-1]] = functools.partial(_in_parts, path, fine, whole)
    return found


def _in_parts(path: list[Node], fine: Span, whole: Span, new: New) -> Value:
    *reshapes, layer = path
    low, high = fine
    x = new(path[0].inputs[0])
    usual = ops.trained_range(x, low=low, high=high)
    coarse = ops.trained_range(x, low=whole[0], high=whole[1])
    for node in reshapes:
        usual, coarse = (node.again(x, *map(new, node.inputs[1:])) for x in (usual, coarse))
    # Both excesses rest at the lowest level, where they cancel, and saturation cuts them off.
    above, below = whole[1] - high, low - whole[0]
    shrink = max(above, below) / (high - low)
    count = layer.inputs[1].static_shape[-2]
    starts = np.repeat([low - high / shrink, low + low / shrink], count)
    excess = pointwise(coarse, np.kron([1, -1], np.eye(count)) / shrink, starts)
    parts = ops.trained_range(ops.concat(usual, excess, axis=3), low=low, high=high)
    w = layer.inputs[1].array
    weights = own(np.concatenate([w, w * shrink, w * -shrink], -2))
    return layer.again(parts, weights, new(layer.inputs[2]))
