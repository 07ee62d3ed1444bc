"""IR to better IR, for any target."""

from tfport import ops
from tfport.ir import Graph, Rules
from tfport.ops.tflite_head import opened
from tfport.passes import activations, fusion, layer_norm, products, shortcuts, simplify, transposes
from tfport.passes.hoisting import hoist_invariants
from tfport.passes.replay import combine, replay, would_change
from tfport.passes.strides import without_skipped_pixels
from tfport.passes.unroll import trips_to_unroll

SIMPLIFY = combine(simplify.RULES, transposes.RULES)
# Opened early, so that every target sees one kind of detection head.
_HEADS: Rules = {ops.postprocess: [lambda node: opened(*node.inputs, **node.attrs)]}
FUSE = combine(SIMPLIFY, _HEADS, fusion.RULES, activations.RULES, layer_norm.RULES)


def optimize(graph: Graph) -> Graph:
    graph = replay(graph, FUSE)
    if any(node.op is ops.nms for node in graph.nodes):
        from tfport.passes.detectors import with_fixed_head

        if fixed := with_fixed_head(graph):
            return replay(fixed, FUSE)
    # Users that the first round removed may have kept a value from being fused.
    if any(node.op is ops.shape or node.regions for node in graph.nodes):
        graph = replay(hoist_invariants(graph), FUSE)
    return graph


def take_shortcuts(graph: Graph, *own: Rules) -> Graph:
    """Cheaper ways to the same result on a CPU: those for any runtime, and a target's `own`."""
    rules = combine(shortcuts.RULES, products.RULES, *own)
    thinner = without_skipped_pixels(graph)
    if not thinner and not would_change(graph, rules):
        return graph
    return replay(thinner or graph, combine(FUSE, rules))


def unroll_short_loops(graph: Graph) -> Graph:
    if not any(node.op is ops.loop and trips_to_unroll(node) for node in graph.walk()):
        return graph
    return replay(graph, FUSE, unroll=trips_to_unroll)
