"""What operations do to the range and the grid of their data."""

import math

from tfport import ops
from tfport.ir import Node, Value
from tfport.passes.legalize import data_inputs
from tfport.passes.simplify import RESHAPES, uniform

LAYERS = (ops.conv, ops.conv_transpose, ops.dense)
_PICKS = {
    *RESHAPES,
    *(ops.transpose, ops.slice, ops.window, ops.split, ops.gather, ops.tile, ops.mirror_pad),
    *(ops.depth_to_space, ops.space_to_depth, ops.space_to_batch, ops.batch_to_space),
    *(ops.resize_nearest, ops.max_pool, ops.reduce_max, ops.reduce_min, ops.clip),
}
BLENDS = (ops.average_pool, ops.resize_bilinear)
"""Their results lie between their inputs, and stay on the same grid."""
TABLES = (ops.tanh, ops.sigmoid)
"""Kernels look their results up."""
READERS = (ops.argmax, ops.argmin, ops.shape)
"""Their results are not floats."""


def picks(node: Node) -> bool:
    """Whether each result is zero, a bound or an element of the first input, on the same grid."""
    return node.op in _PICKS or (node.op is ops.pad and uniform(node.inputs[2]) == 0)


def is_relu(node: Node) -> bool:
    return node.op is ops.clip and (node.attrs["low"], node.attrs["high"]) == (0, math.inf)


def joins(node: Node) -> bool:
    """Whether all data has to arrive on the result's grid."""
    return node.op in (ops.concat, ops.maximum, ops.minimum, ops.trained_range) or (
        node.op is ops.pad and not picks(node)
    )


def data(node: Node) -> list[Value]:
    """The operands that an integer kernel reads on grids of their own."""
    if node.op in LAYERS:
        return [node.inputs[0]]
    return [node.inputs[index] for index in data_inputs(node)]


def channel_axis(node: Node) -> int:
    return 1 if node.attrs.get("channels_first") else node.output.rank - 1


def filter_axis(node: Node) -> int:
    """The axis of a layer's weights that its output channels lie along."""
    return node.inputs[1].rank - (2 if node.op is ops.conv_transpose else 1)
