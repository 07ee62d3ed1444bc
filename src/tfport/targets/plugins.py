"""What the targets for TensorRT share when a plugin takes the place of a detector's head.

A plugin cannot always give TensorFlow's detections. The file is therefore verified against the
model with the plugin's selection in it, and the two selections are compared apart from that.
"""

from collections.abc import Collection, Sequence

from tfport import ops
from tfport.ir import Builder, Graph, Node, Value
from tfport.ops.plugins import Selection
from tfport.passes.replay import Replay, made_by
from tfport.passes.simplify import RESHAPES

LOAD_PLUGINS = "trt.init_libnvinfer_plugins(logger, '')  # before parsing"
_THREADS_IN_A_BLOCK = 512
_CANDIDATES_IN_ALL = 4096
MOST_CANDIDATES_PER_CLASS = 4096


def per_class_selection(plugin: str, head: Node, floor: float) -> Selection:
    """For the older plugins, whose time grows with the candidates of all classes together."""
    boxes, classes = head.inputs[1].static_shape
    limit = min(head.attrs["limit"], boxes, MOST_CANDIDATES_PER_CLASS)
    candidates = max(limit, min(_CANDIDATES_IN_ALL // classes, _THREADS_IN_A_BLOCK, boxes))
    return Selection(plugin, limit, head.attrs["overlap"], floor, candidates, True)


def plugin_floor(head: Node) -> float | None:
    """Plugins take no negative threshold, and probabilities need none."""
    x = head.inputs[1]
    while node := made_by(x, *RESHAPES, ops.window, ops.minimum):
        x = node.inputs[0]
    is_probability = x.op in (ops.sigmoid, ops.softmax)
    return max(head.attrs["floor"], 0.0) if is_probability or head.attrs["floor"] >= 0 else None


def in_words(how: Selection) -> str:
    pool = "of each class" if how.candidates_are_per_class else "(5000 on GPUs after the TX2)"
    return (
        f"{how.plugin} does the suppression: it looks at the best {how.candidates} candidates "
        f"{pool}, has no limit per class, and may order equal scores differently"
    )


def downstream(graph: Graph, values: Collection[Value]) -> list[Node]:
    reached, nodes = set(values), []
    for node in graph.nodes:
        if not reached.isdisjoint(node.operands):
            reached.update(node.outputs)
            nodes.append(node)
    return nodes


def extended(graph: Graph, builder: Builder, outputs: Sequence[Value]) -> Graph:
    """The graph with the builder's nodes, which the unoptimised model has no counterpart of."""
    added = builder.finish(outputs).nodes
    for node in added:
        for x in node.outputs:
            x.source = None
    return Graph(graph.inputs, [*graph.nodes, *added], outputs)


def grafted(graph: Graph, reference: Graph) -> Graph:
    """The same outputs, computed by the unoptimised `reference` as far as that has the values."""
    known = {x for node in reference.nodes for x in node.outputs}
    counterparts = {x: x.source for n in graph.nodes for x in n.outputs if x.source in known}
    own = [node for node in graph.nodes if not all(x in counterparts for x in node.outputs)]
    head = Graph((), own, graph.outputs)
    counterparts.update(zip(graph.inputs, reference.inputs, strict=True))
    mapped: dict[Value, Value] = {x: counterparts[x] or x for x in head.captures}
    with Builder() as builder:
        result = extended(reference, builder, Replay(mapped=mapped).inline(head, ()))
    for node in head.nodes:
        for x in node.outputs:
            x.source = mapped.get(x)
    return result
