"""Replaces a detector's post-processing by one `detections` operation with fixed shapes."""

from tfport import ops
from tfport.ir import Builder, Graph
from tfport.passes.detectors.rows import Unrecognised
from tfport.passes.detectors.trace import Trace


def with_fixed_head(graph: Graph) -> Graph | None:
    """None unless all that depends on the data's sizes is understood, and ends in fixed shapes."""
    if any(node.regions for node in graph.nodes) or not all(x.is_static for x in graph.outputs):
        return None
    with Builder() as builder:
        trace = Trace()
        try:
            for node in graph.nodes:
                builder.origin = node.origin
                trace.follow(node)
            outputs = [trace.fixed(x) for x in graph.outputs]
        except Unrecognised:
            return None
    for old, new in zip(graph.outputs, outputs, strict=True):
        new.source = new.source or (None if new.is_constant else old.source)
    result = Graph(graph.inputs, [*graph.nodes, *builder.finish(outputs).nodes], outputs)
    return result if any(node.op is ops.detections for node in result.nodes) else None
