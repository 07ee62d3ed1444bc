"""Helpers for the rewrites that give a float graph a form which rounds better."""

from collections.abc import Callable, Collection, Mapping

import numpy as np

from tfport import ops
from tfport.ir import Builder, Graph, Node, Value, dims
from tfport.passes.replay import Replay

New = Callable[[Value], Value]
"""What a value of the old graph has become."""
Edits = Mapping[Node, Callable[[New], Value]]
"""What to emit in place of some nodes."""


def edited(graph: Graph, edits: Edits) -> tuple[Graph, dict[Value, Value]]:
    """The new graph, and what each value became."""
    replay = Replay()
    with Builder() as builder:
        for x in graph.inputs:
            shape = [n if isinstance(n, int) else dims.unknown(name=repr(n)) for n in x.shape]
            replay.mapped[x] = builder.input(x.dtype, tuple(shape))
        for node in graph.nodes:
            builder.origin = node.origin
            if node in edits:
                replay.mapped[node.output] = edits[node](replay.new)
            else:
                replay.inline(Graph((), [node], node.outputs), ())
        return builder.finish(list(map(replay.new, graph.outputs))), replay.mapped


def is_plain_conv(node: Node | None, integer: Collection[Node]) -> bool:
    return (
        node in integer and node is not None and node.op is ops.conv and node.attrs["groups"] == 1
    )


def own(array: np.ndarray) -> Value:
    """A constant that no other layer shares, so that it can be rounded for this one."""
    return Value(ops.FLOAT32, array.shape, constant=np.ascontiguousarray(array, np.float32))


def pointwise(x: Value, w: np.ndarray, bias: np.ndarray) -> Value:
    geometry = {"strides": (1, 1), "dilations": (1, 1), "padding": "same"}
    return ops.conv(x, own(w[None, None]), own(bias), groups=1, **geometry)


def relu(x: Value) -> Value:
    return ops.clip(x, low=0.0, high=np.inf)
