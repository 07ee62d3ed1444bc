"""Puts a plugin's selection in the place of each detector's head. The outputs stay the model's."""

from tfport import ops
from tfport.ir import Builder, Graph, Interface, Node, Value
from tfport.ops.plugins import Selection, plugin_detections
from tfport.passes.replay import Replay
from tfport.targets import Plugged
from tfport.targets import plugins as shared
from tfport.targets.onnx.tensorrt.plugins import BATCHED, EFFICIENT, EFFICIENT_CANDIDATES
from tfport.targets.onnx.tensorrt.tables import Version

_FIRST_WITH_EFFICIENT = (8, 0)


def _selection(head: Node, version: Version) -> Selection | None:
    floor = shared.plugin_floor(head)
    if floor is None:
        return None
    if version < _FIRST_WITH_EFFICIENT:
        return shared.per_class_selection(BATCHED, head, floor)
    limit, overlap = head.attrs["limit"], head.attrs["overlap"]
    return Selection(EFFICIENT, limit, overlap, floor, EFFICIENT_CANDIDATES, False)


def _selected(head: Node, how: Selection) -> list[Value]:
    """A plugin cannot drop a box after it has suppressed others, so it never sees one."""
    boxes, scores, counted = head.inputs
    if not (counted.is_constant and counted.array.all()):
        scores = ops.select(ops.unsqueeze(counted, 1), scores, 0)
    *columns, count = plugin_detections.many(boxes, scores, how=how)
    missing = head.attrs["limit"] - how.limit
    return [*(ops.pad_axis(x, 0, 0, missing) if missing else x for x in columns), count]


def with_plugins(
    graph: Graph, reference: Graph, interface: Interface, version: Version
) -> Plugged | None:
    found = {n: _selection(n, version) for n in graph.nodes if n.op is ops.detections}
    later = shared.downstream(graph, [x for head in found for x in head.outputs])
    heads = {head: how for head, how in found.items() if how and head not in later}
    if not heads:
        return None
    replaced = [x for head in heads for x in head.outputs]
    rest = Graph(replaced, shared.downstream(graph, replaced), graph.outputs)
    with Builder() as builder:
        selected, selections = [], []
        for head, how in heads.items():
            builder.origin = head.origin
            selected += _selected(head, how)
            selections += [*head.outputs, *selected[-3:]]
        outputs = Replay(mapped={x: x for x in rest.captures}).inline(rest, selected)
        both = shared.extended(graph, builder, [*outputs, *selections])
    written = Graph(both.inputs, both.nodes, outputs)
    notes = list(dict.fromkeys(map(shared.in_words, heads.values())))
    if version < _FIRST_WITH_EFFICIENT:
        notes.append("the parser has to look up plugins, which onnx-tensorrt's 7.1 branch does")
    return Plugged.split(written, shared.grafted(both, reference), interface, notes)
