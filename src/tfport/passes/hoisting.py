"""Moves what does not change out of loops."""

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.passes.simplify import ELEMENTWISE

# A loop may run zero times, so only what cannot fail or hang on the loop's account moves out.
_MAY_FAIL = {ops.div, ops.floor_div, ops.floor_mod, ops.power}
_SAFE = {*ELEMENTWISE, ops.shape, ops.transpose, ops.expand_dims, ops.dense, ops.reduce_sum}


def _can_move(node: Node, always_runs: bool) -> bool:
    if node.regions:
        return False
    fails = node.op in _MAY_FAIL and node.output.dtype.kind != "f"
    return always_runs or (node.op in _SAFE and not fails)


def _hoisted(loop: Node, body: Graph) -> list[Node]:
    starts = loop.inputs[0]
    always_runs = starts.is_constant and bool(starts.array)
    inside: set[Value] = set(body.inputs)
    moved = []
    for node in body.nodes:
        if inside.isdisjoint(node.operands) and _can_move(node, always_runs):
            moved.append(node)
        else:
            inside.update(node.outputs)
    return moved


def hoist_invariants(graph: Graph) -> Graph:
    """The result shares nodes with `graph`, and is meant to be replayed."""
    nodes = []
    for node in graph.nodes:
        if node.regions:
            regions = [hoist_invariants(region) for region in node.regions]
            if node.op is ops.loop:
                (body,) = regions
                moved = _hoisted(node, body)
                nodes += moved
                left = set(body.nodes).difference(moved)
                regions = [Graph(body.inputs, [n for n in body.nodes if n in left], body.outputs)]
            twin = Node(node.op, node.inputs, node.attrs, node.origin, tuple(regions))
            twin.outputs, node = node.outputs, twin
        nodes.append(node)
    return Graph(graph.inputs, nodes, graph.outputs)
