"""TensorFlow's ops and control flow to IR."""

from collections import Counter
from typing import NamedTuple

from tfport.errors import FormatError
from tfport.formats import Model
from tfport.frontend import declared, input_shapes
from tfport.frontend.apply import MALFORMED
from tfport.frontend.attempt import Attempt, attempt
from tfport.frontend.boundary import Boundary, Input, find_boundary
from tfport.frontend.edges import Edges
from tfport.ir import Graph
from tfport.ops.constraints import required_sizes
from tfport.options import GivenShape, Request
from tfport.text import show_shape

_LOOPS = {"LoopCond", "While", "StatelessWhile", "PartitionedCall", "StatefulPartitionedCall"}


class Imported(NamedTuple):
    """`unused` counts, by op, the nodes of the file that the outputs do not need."""

    graph: Graph
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    decisions: list[str]
    unused: Counter[str]
    inlined_nodes: int


def import_model(model: Model, request: Request) -> Imported:
    try:
        return _import(model, request)
    except MALFORMED as error:
        raise FormatError(
            f"the graph is malformed ({type(error).__name__}: {error}); export the model again"
        ) from error


def _import(model: Model, request: Request) -> Imported:
    if request.drop_fake_quant:
        from tfport.frontend.fake_quant import without_fake_quant

        model = without_fake_quant(model)
    edges = Edges(model.nodes)
    boundary = find_boundary(model, edges, request)
    shapes = input_shapes.with_ranks(model, edges, boundary)
    decisions = list(boundary.decisions)
    result = _with_batch_of_one(model, boundary, shapes, decisions) or attempt(
        model, boundary, shapes
    )
    if result.graph and (sizes := required_sizes(result.graph)):
        known = [
            tuple(
                dim if isinstance(dim, int) else sizes.get(dim) if entry.is_found else None
                for dim in x.shape
            )
            for entry, x in zip(boundary.inputs, result.graph.inputs, strict=True)
        ]
        if any(new.count(None) < old.count(None) for new, old in zip(known, shapes, strict=True)):
            result = attempt(model, boundary, known)
    if result.graph is None:
        from tfport.frontend.refusal import refusal

        assert result.blocked
        raise refusal(model, edges, boundary, result.blocked, result.is_computed)
    graph, used = result.graph, result.graph.use_counts()
    kept = {
        entry.name: x
        for entry, x in zip(boundary.inputs, graph.inputs, strict=True)
        if x in used or not entry.is_optional
    }
    for entry in boundary.inputs:
        if entry.name in kept:
            decisions += _decided_about(model, request, entry, show_shape(kept[entry.name].shape))
    visited = result.session.visited
    return Imported(
        Graph(list(kept.values()), graph.nodes, graph.outputs),
        tuple(kept),
        tuple(boundary.outputs),
        decisions + sorted(result.session.notes),
        Counter(
            node.op
            for node in model.nodes.values()
            if id(node) not in visited and (node.name, 0) not in boundary.structure.cut
        ),
        result.session.inlined_nodes(),
    )


def _decided_about(model: Model, request: Request, entry: Input, shape: str) -> list[str]:
    node, decisions = model.nodes[entry.tensor[0]], []
    if entry.is_optional and declared.is_feeder(node):
        decisions.append(f"cut after {node.op}: the caller supplies {entry.name}")
    elif entry.is_optional and request.inputs:
        decisions.append(f"added the input {entry.name}, which the outputs need")
    if entry.shape is None:
        decisions.append(f"inferred from the graph that {entry.name} is {shape}")
    return decisions


def _with_batch_of_one(
    model: Model, boundary: Boundary, shapes: list[GivenShape], decisions: list[str]
) -> Attempt | None:
    """The import with unknown batches made 1, if that does away with a loop over the batch."""
    free = [
        index
        for index, (entry, shape) in enumerate(zip(boundary.inputs, shapes, strict=True))
        if entry.is_found and len(shape) > 1 and shape[0] is None
    ]
    if not free or not any(model.nodes[name].op in _LOOPS for name in boundary.structure.position):
        return None
    single = [(1, *shape[1:]) if index in free else shape for index, shape in enumerate(shapes)]
    result = attempt(model, boundary, single)
    if not result.graph or not result.session.inlined_maps:
        return None
    for index in free:
        name = boundary.inputs[index].name
        keep = ",".join("?" if size is None else str(size) for size in shapes[index])
        decisions.append(
            f"made the batch of {name} 1, which saves a loop; --input '{name}={keep}' keeps it free"
        )
    return result
