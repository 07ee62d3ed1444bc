"""Decides which loops to write out."""

from tfport import ops
from tfport.ir import Graph, Node
from tfport.ir.weights import byte_size
from tfport.ops.evaluation import EvaluationError, evaluate

_MOST_UNROLLED_NODES = 1024


def trip_count(loop: Node, limit: int) -> int | None:
    """How often a loop runs, if constants decide that and it is at most `limit`."""
    (body,) = loop.regions
    counters = ops.live_variables(body, [])
    outputs = [body.outputs[0], *(body.outputs[i + 1] for i in counters)]
    control = Graph([body.inputs[i] for i in counters], body.nodes, outputs)
    start = [loop.inputs[0], *(loop.inputs[i + 1] for i in counters)]
    if control.captures or not all(x.is_constant and byte_size(x) < 4096 for x in start):
        return None
    if any(node.regions for node in control.nodes):
        return None
    state = [x.array for x in start]
    for trips in range(limit + 1):
        if not state[0]:
            return trips
        try:
            state = evaluate(control, state[1:])
        except EvaluationError:
            break
    return None


def trips_to_unroll(loop: Node) -> int:
    nodes = list(loop.regions[0].walk())
    if any(node.op is ops.loop for node in nodes):
        return 0
    return trip_count(loop, _MOST_UNROLLED_NODES // max(1, len(nodes))) or 0
