"""What operations demand of dynamic sizes."""

from collections.abc import Iterator

from tfport import ops
from tfport.ir import Dim, Graph, Node


def equal_sizes(node: Node) -> Iterator[tuple[Dim, Dim]]:
    """Pairs of sizes that a node wants to be equal."""
    if node.op is ops.conv:
        yield node.inputs[0].shape[-1], node.inputs[1].shape[-2] * node.attrs["groups"]
    elif node.op in (ops.matmul, ops.dense):
        yield node.inputs[0].shape[-1], node.inputs[1].shape[-2]
    elif node.op in (ops.scatter, ops.scatter_add):
        indices, updates = node.inputs[1:] if node.op is ops.scatter else node.inputs[:2]
        yield indices.shape[0], updates.shape[0]
    elif node.op is ops.split:
        yield node.inputs[0].shape[node.attrs["axis"]], sum(node.attrs["sizes"])
    elif node.op is ops.squeeze:
        yield from ((node.inputs[0].shape[axis], 1) for axis in node.attrs["axes"])
    elif node.op is ops.concat:
        for x in node.inputs:
            pairs = enumerate(zip(x.shape, node.output.shape, strict=True))
            yield from (pair for axis, pair in pairs if axis != node.attrs["axis"])


def required_sizes(graph: Graph) -> dict[Dim, int]:
    """Dynamic sizes that can have only one value, such as the channels of an image."""
    pairs = (pair for node in graph.nodes for pair in equal_sizes(node))
    return {a: b for a, b in pairs if isinstance(b, int) and not isinstance(a, int)}
