"""Rounds only once what follows the last layers, where each rounding goes straight to the output.

The layers give several copies of their few channels, which `copies` makes round differently. A
pointwise layer then takes their mean, and with it does the work of a leaky ReLU and of a sum.
"""

import functools
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.quantize import roles
from tfport.quantize.editing import Edits, New, is_plain_conv, own, pointwise, relu
from tfport.quantize.selection import Users, before_layers, users_of


class Term(NamedTuple):
    """A layer, then at most an activation and a depth-to-space, in either order."""

    layer: Node
    activation: Node | None = None
    block: int = 1

    @property
    def is_table(self) -> bool:
        return self.activation is not None and self.activation.op in roles.TABLES


def edits(graph: Graph, integer: Collection[Node], copies: int) -> Edits:
    users, inner, found = users_of(graph), before_layers(graph, integer), {}
    for node in graph.nodes:
        if node not in integer or node.output in inner:
            continue
        if node.op is ops.add and all(users[x] == [node] for x in node.inputs):
            a, b = (_term(x, users, integer) for x in node.inputs)
            alike = a and b and a.block == b.block and node.inputs[0].shape == node.inputs[1].shape
            if a and b and alike and not (a.is_table or b.is_table):
                found[node] = functools.partial(_mean, [a, b], copies)
        elif node.op in roles.TABLES and (term := _term(node.output, users, integer)):
            found[node] = functools.partial(_mean, [term], copies)
    return found


def _term(x: Value, users: Users, integer: Collection[Node]) -> Term | None:
    node = x.node
    if not node or node not in integer or node.attrs.get("channels_first"):
        return None
    if is_plain_conv(node, integer):
        return Term(node)
    term = _term(node.inputs[0], users, integer) if users[node.inputs[0]] == [node] else None
    if term and node.op is ops.depth_to_space and term.block == 1:
        return term._replace(block=node.attrs["block"])
    is_activation = roles.is_relu(node) or node.op in (ops.leaky_relu, *roles.TABLES)
    return (
        term._replace(activation=node) if term and is_activation and not term.activation else None
    )


def _mean(terms: list[Term], copies: int, new: New) -> Value:
    parts, shares = [], []
    for layer, activation, _ in terms:
        gains, own_shares = [1.0] * copies, [1 / copies] * copies
        if activation and activation.op is ops.leaky_relu:
            # Its negative side is the ReLU of a negated channel, and too faint to need copies.
            gains.append(-abs(activation.attrs["alpha"]))
            own_shares.append(-np.sign(activation.attrs["alpha"]))
        w, bias = (own(np.concatenate([x.array * g for g in gains], -1)) for x in layer.inputs[1:])
        y = layer.again(new(layer.inputs[0]), w, bias)
        if activation:
            y = relu(y) if activation.op is ops.leaky_relu else activation.again(y)
        parts.append(y)
        shares += own_shares
    count = terms[0].layer.inputs[1].static_shape[-1]
    y = pointwise(ops.join(parts, 3), np.kron(np.c_[shares], np.eye(count)), np.zeros(count))
    return y if terms[0].block == 1 else ops.depth_to_space(y, block=terms[0].block)
