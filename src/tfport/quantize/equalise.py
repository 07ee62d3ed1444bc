"""Scales channels between layers, so that the weak ones also fill their tensor's grid.

One layer multiplies a channel by a gain and the next divides it again, which leaves the float
model as it was. What lies between them has to commute with that.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.passes.simplify import RESHAPES
from tfport.quantize import roles
from tfport.quantize.selection import Users
from tfport.quantize.survey import Peaks, tail_length

_HEADROOM = 3.0  # in tail lengths
_OPEN_HEADROOM = 1.0  # with an open input, the tensor's range makes room for the tails
_GREATEST_GAIN = 32.0
_POWER = 0.75
_SPATIAL = (ops.max_pool, ops.average_pool, ops.resize_bilinear, ops.resize_nearest)


class Stretch(NamedTuple):
    """Tensors that have to share their gains, with the channel axis of each."""

    axes: dict[Value, int]
    readers: list[Node]


def _output_axis(node: Node, axis: int) -> int | None:
    """Where the channels of the data go, if a positive gain on them passes through the node."""
    x, y = node.inputs[0], node.output
    if node.op in _SPATIAL:
        return axis if axis == roles.channel_axis(node) else None
    if node.op is ops.leaky_relu or roles.is_relu(node):
        return axis
    if node.op in (ops.add, ops.sub):
        alike = all(not v.is_constant and v.shape == y.shape for v in node.inputs)
        return axis if alike else None
    if node.op is ops.pad:
        return axis if roles.picks(node) and x.shape[axis] == y.shape[axis] else None
    if node.op is ops.transpose:
        return node.attrs["perm"].index(axis)
    if node.op is ops.reduce_mean and axis not in node.attrs["axes"]:
        return axis - (not node.attrs["keepdims"]) * sum(a < axis for a in node.attrs["axes"])
    if node.op in RESHAPES and y.shape[-1:] == (x.shape[axis],):
        return y.rank - 1 if all(dim == 1 for dim in x.shape[axis + 1 :]) else None
    return None


def stretches(graph: Graph, users: Users, integer: Collection[Node]) -> Iterator[Stretch]:
    """The groups of tensors that only layers with weights of their own write and read."""

    def is_free(node: Node) -> bool:
        return node.op in roles.LAYERS and len(users[node.inputs[1]]) == 1

    groups: dict[Value, dict[Value, int]] = {}
    for node in filter(integer.__contains__, graph.nodes):
        if is_free(node):
            groups[node.output] = {node.output: roles.channel_axis(node)}
        elif all(x in groups for x in roles.data(node)):
            axes = {_output_axis(node, groups[x][x]) for x in roles.data(node)}
            if len(axes) == 1 and (axis := axes.pop()) is not None:
                merged = {v: a for x in roles.data(node) for v, a in groups[x].items()}
                merged[node.output] = axis
                groups.update(dict.fromkeys(merged, merged))
    for group in {id(group): group for group in groups.values()}.values():
        readers = []
        for x, user in ((v, reader) for v in group for reader in users[v]):
            if user and user in integer and is_free(user) and group[x] == roles.channel_axis(user):
                readers.append(user)
            elif not user or user.op in roles.LAYERS or user.output not in group:
                break
        else:
            yield Stretch(group, readers)


def gains(stretch: Stretch, peaks: Mapping[Value, Peaks], is_open: bool) -> np.ndarray:
    """`peaks` are those of the stretch's tensors that get a grid from their own range."""
    filled, headroom = [], _OPEN_HEADROOM if is_open else _HEADROOM
    for known in peaks.values():
        tails = tail_length(known.top)
        # A channel's own tail comes from few samples, so that of the others is a floor for it.
        reach = known.top[0] + headroom * np.maximum(tails, np.median(tails, 1, keepdims=True))
        filled.append((reach / np.maximum(reach.max(1, keepdims=True), _least(reach))).max(0))
    # A reader's weights shrink by the gain. That costs nothing if each has its own scale, and
    # little if those of neighbouring pixels can make up for each other's errors.
    filters = [node.inputs[1].static_shape for node in stretch.readers]
    is_free = all(shape[-2] == 1 or max(shape[:-2], default=1) > 1 for shape in filters)
    power = 1 if is_free else _POWER
    return np.maximum(np.max(filled, 0), 1 / _GREATEST_GAIN) ** np.float32(-power)


def _least(reach: np.ndarray) -> float:
    return max(float(reach.max()) / 255, 1e-30)


def equalised(node: Node, gain: Mapping[Value, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A layer's weights and bias, between tensors that have these gains."""
    x, w, bias = node.inputs[0], node.inputs[1].array, node.inputs[2].array
    is_transposed = node.op is ops.conv_transpose
    if x in gain:
        groups = node.attrs.get("groups", 1)
        by_filter = np.repeat(gain[x].reshape(groups, -1).T, w.shape[-1] // groups, 1)
        w = w / (gain[x].ravel() if is_transposed else by_filter)
    if node.output in gain:
        made = gain[node.output].ravel()
        w, bias = w * (made[:, None] if is_transposed else made), bias * made
    return w, bias
