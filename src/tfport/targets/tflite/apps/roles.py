"""Tells a detector's outputs apart by their shapes and by what flows into them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Graph, Node, Value
from tfport.passes.replay import made_by
from tfport.passes.simplify import uniform

_KERNELS = (ops.postprocess, ops.kept_postprocess)
_SUPPRESSIONS = (ops.nms, ops.soft_nms, ops.detections, *_KERNELS)
_LAYERS = (ops.conv, ops.conv_transpose, ops.matmul, ops.dense)


class Roles(NamedTuple):
    """Positions among a graph's outputs, in the order of apps; and the first class's number."""

    positions: tuple[int, ...]
    first_class: float


def _suppresses(node: Node) -> bool:
    return node.op in _SUPPRESSIONS or any(_suppresses(n) for r in node.regions for n in r.nodes)


def _after_suppression(graph: Graph) -> set[Value]:
    """What follows the last one: a two-stage detector also suppresses its proposals."""
    last = next(filter(_suppresses, reversed(graph.nodes)), None)
    later: set[Value] = set()
    for node in graph.nodes:
        if node is last or not later.isdisjoint(node.operands):
            later.update(node.outputs)
    return later


def _carried_by(x: Value, node: Node) -> Sequence[Value]:
    """The operands whose numbers can end up in a result."""
    if node.op in _KERNELS:
        return (node.inputs[:1], (), node.inputs[1:2], ())[node.outputs.index(x)]
    return node.inputs[1:2] if node.op is ops.soft_nms else node.operands


def _predictions(x: Value) -> set[Value]:
    """The last layers, or the inputs, whose floats reach a value. Indices carry none."""
    found, seen, pending = set(), set(), [x]
    while pending:
        x = pending.pop()
        if x in seen or x.is_constant or x.dtype.kind != "f":
            continue
        seen.add(x)
        if x.node is None or x.op in _LAYERS:
            found.add(x)
        else:
            pending += _carried_by(x, x.node)
    return found


def _added_last(x: Value) -> float:
    while node := x.node:
        if node.op.kind == "view" or node.op is ops.cast:
            x = node.inputs[0]
            continue
        for rest, term in (node.inputs, node.inputs[::-1]) if made_by(x, ops.add) else ():
            if (number := uniform(term)) is not None:
                return float(number) + _added_last(rest)
        break
    return 0.0


def _candidates(graph: Graph, found: list[int]) -> Iterator[list[int]]:
    """For boxes, classes, scores and the count in turn, the outputs that could be them."""
    outputs = graph.outputs
    sources = {i: _predictions(outputs[i]) for i in found}
    last = next(node for node in reversed(list(graph.walk())) if node.op in _SUPPRESSIONS)
    boxes = [i for i in found if sources[i] and outputs[i].rank > 1 and outputs[i].shape[-1] == 4]
    rank = max((outputs[i].rank for i in boxes), default=0)
    boxes = [i for i in boxes if outputs[i].rank == rank]
    yield [i for i in boxes if sources[i] == _predictions(last.inputs[0])] or boxes
    lists = [i for i in found if any(outputs[i].shape == outputs[j].shape[:-1] for j in boxes)]
    classes = [i for i in lists if not sources[i]]
    # Some exports also give each box's anchor, to which they add nothing.
    yield [i for i in classes if _added_last(outputs[i])] or classes
    yield [i for i in lists if sources[i]]
    yield [i for i in found if i not in lists and not sources[i] and outputs[i].size == 1]


def find_roles(graph: Graph, names: Sequence[str]) -> Roles | None:
    """None unless the model suppresses boxes, and has all four outputs."""
    later = _after_suppression(graph)
    if not later:
        return None
    found = [index for index, x in enumerate(graph.outputs) if x in later or x.is_constant]
    candidates = list(_candidates(graph, found))
    if not all(candidates):
        return None
    for role, listed in zip(("boxes", "classes", "scores", "count"), candidates, strict=True):
        if len(listed) > 1:
            raise UsageError(
                f"each of {', '.join(names[i] for i in listed)} could be the detector's {role}; "
                "name its boxes, classes, scores and count with --output"
            )
    positions = tuple(listed[0] for listed in candidates)
    return Roles(positions, _added_last(graph.outputs[positions[1]]))
