"""How much arithmetic a graph does."""

from tfport import ops
from tfport.ir import Dim, Graph, Node, Value


def multiply_adds(graph: Graph) -> int | None:
    """Of convolutions and matrix products, with a loop's body counted once; None if not fixed."""
    count: Dim = sum(map(_of_node, graph.walk()))
    return count if isinstance(count, int) else None


def _of_node(node: Node) -> Dim:
    if node.op is ops.conv:
        return node.output.size * _slice_size(node.inputs[1])
    if node.op is ops.conv_transpose:
        return node.inputs[0].size * _slice_size(node.inputs[1])
    if node.op in (ops.matmul, ops.dense):
        return node.output.size * node.inputs[0].shape[-1]
    return 0


def _slice_size(kernel: Value) -> Dim:
    return kernel.size // (kernel.shape[-1] or 1)
