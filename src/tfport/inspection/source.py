"""Inspects a TensorFlow model, as far as it can be imported."""

import contextlib
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tfport import formats, frontend, passes, pipeline, targets
from tfport.errors import ConversionError, only_conversion_errors
from tfport.formats import Model, Node
from tfport.frontend import declared, input_shapes
from tfport.frontend.attempt import attempt
from tfport.frontend.boundary import Boundary, find_boundary
from tfport.frontend.edges import Edges
from tfport.frontend.names import choose_signature, name_of, resolve
from tfport.frontend.outputs import likely_outputs
from tfport.inspection.report import Made, Report
from tfport.ir import Graph, ShapeError, Value
from tfport.options import Options, Request
from tfport.passes import sizes
from tfport.passes.cost import multiply_adds
from tfport.passes.replay import replay
from tfport.preparation import Source, judging_the_model
from tfport.targets.listing import Tensor, described

_CALLS = ("f", "body", "cond", "then_branch", "else_branch", "branches")
_NO_WEIGHTS = ("int32", "int64", "bool", "object")


def inspect_source(path: Path, request: Request, lists_tensors: bool) -> Report:
    model = formats.load(path, request.signature, request.tags)
    edges = Edges(model.nodes)
    request = _with_signature(model, request)
    asked = request
    boundary, request = _boundary(model, edges, request)
    imported, blockers = _verdicts(model, request)
    is_listed = lists_tensors or not imported
    values = _values(model, edges, boundary, imported) if boundary and is_listed else {}

    def tensor(name: str, place: formats.Tensor) -> Tensor:
        return described(name, values[place]) if place in values else _declared(model, name, place)

    if imported:
        inputs = tuple(map(described, imported.inputs, imported.graph.inputs))
        outputs = tuple(map(described, imported.outputs, imported.graph.outputs))
    elif boundary:
        inputs = tuple(tensor(x.name, x.tensor) for x in boundary.inputs)
        outputs = tuple(tensor(*entry) for entry in boundary.outputs.items())
    else:
        fed = (node.name for node in model.nodes.values() if node.op in declared.PLACEHOLDERS)
        inputs, outputs = tuple(tensor(name, (name, 0)) for name in fed), ()
    flags = _training_flags(model, boundary, request) if boundary else {}
    decisions = imported.decisions if imported else boundary.decisions if boundary else []
    if request.outputs != asked.outputs:
        decisions = [
            "several tensors could be the prediction; keep those that you need",
            *decisions,
        ]
    used = (
        boundary.structure.needed | {x.tensor[0] for x in boundary.inputs}
        if boundary
        else model.nodes
    )
    needed = [node for node in model.nodes.values() if node.name in used]
    work, counted_at = _work(imported.graph, inputs) if imported else (None, ())
    places = {(name, 0) for name in model.nodes} | values.keys() if lists_tensors else set()
    order = {name: index for index, name in enumerate(model.nodes)}
    return Report(
        path=str(path),
        format=f"{model.kind} of {len(model.nodes):,} nodes",
        inputs=inputs,
        outputs=outputs,
        signatures=tuple(model.signatures),
        ops=dict(Counter(node.op for node in _with_functions(model, needed)).most_common()),
        parameters=sum(_parameters(model, node) for node in _with_functions(model, needed)),
        multiply_adds=work,
        command=_next_command(path, request, blockers),
        counted_at=counted_at,
        training_flags=flags,
        decisions=tuple(text for text in decisions if not text.startswith("pinned ")),
        blockers=blockers,
        tensors=tuple(
            Made(tensor(name_of(place), place), model.nodes[place[0]].op)
            for place in sorted(places, key=lambda place: (order[place[0]], place[1]))
            if model.nodes[place[0]].op not in ("Const", "NoOp")
        ),
    )


def _with_signature(model: Model, request: Request) -> Request:
    """With the first signature where `convert` would ask for one. Wrong names are refused."""
    key, signature = choose_signature(model, request.signature, False)
    if model.signatures and not signature and not request.outputs:
        key, signature = next(iter(model.signatures.items()))
        request = request._replace(signature=key)
    for name in (*request.inputs, *request.pin):
        resolve(model, signature.inputs if signature else {}, name)
    for name in request.outputs:
        resolve(model, signature.outputs if signature else {}, name)
    return request


def _boundary(model: Model, edges: Edges, request: Request) -> tuple[Boundary | None, Request]:
    """With every likely output where `convert` would ask which one is meant."""
    with contextlib.suppress(ConversionError):
        return find_boundary(model, edges, request), request
    with contextlib.suppress(ConversionError):
        cut = [resolve(model, {}, name)[1] for name in request.inputs]
        likely = request.outputs or tuple(map(name_of, likely_outputs(model, edges, cut)))
        widened = request._replace(outputs=likely)
        return find_boundary(model, edges, widened), widened
    return None, request


def _values(
    model: Model, edges: Edges, boundary: Boundary, imported: frontend.Imported | None
) -> dict[formats.Tensor, Value]:
    try:
        shapes = input_shapes.with_ranks(model, edges, boundary)
        if imported:
            final = {
                x.name: x.shape for x in map(described, imported.inputs, imported.graph.inputs)
            }
            shapes = [
                final.get(x.name) or own for x, own in zip(boundary.inputs, shapes, strict=True)
            ]
        return attempt(model, boundary, shapes).values()
    except ConversionError:
        return {}


def _declared(model: Model, name: str, place: formats.Tensor) -> Tensor:
    if place[0] not in model.nodes:
        return Tensor(name, "", None)
    kind = declared.data_type(model, place)
    return Tensor(name, kind.name if kind else "", declared.shape_of(model, place))


def _training_flags(model: Model, boundary: Boundary, request: Request) -> dict[str, bool | float]:
    _, signature = choose_signature(model, request.signature, False)
    given = {resolve(model, signature.inputs if signature else {}, name)[1] for name in request.pin}
    return {name_of(t): value.item() for t, value in boundary.pins.items() if t not in given}


def _with_functions(model: Model, nodes: list[Node]) -> Iterator[Node]:
    """The nodes, and those of each function that they call."""
    pending, seen = nodes[::-1], set()
    while pending:
        yield (node := pending.pop())
        for called in (
            (node.op, *(node.attrs.get(key) for key in _CALLS)) if model.functions else ()
        ):
            for name in called if isinstance(called, list) else [called]:
                if isinstance(name, str) and name in model.functions and name not in seen:
                    seen.add(name)
                    pending += model.functions[name].nodes.values()


def _parameters(model: Model, node: Node) -> int:
    try:
        if node.name in model.variables and model.nodes[node.name] is node:
            value = model.variables[node.name]
        elif node.op == "Const" and "value" in node.attrs:
            value = node.attrs["value"]
        else:
            return 0
    except ConversionError:
        return 0  # The targets' verdicts name what cannot be read.
    return value.size if value.ndim and value.dtype.name not in _NO_WEIGHTS else 0


def _work(graph: Graph, inputs: tuple[Tensor, ...]) -> tuple[int | None, tuple[Tensor, ...]]:
    try:
        graph = passes.optimize(graph)
        shapes = sizes.start_shapes(graph)
        fixed = passes.unroll_short_loops(replay(graph, {}, shapes=shapes))
    except (ConversionError, ShapeError):
        return None, ()
    sized = (x._replace(shape=s) for x, s in zip(inputs, shapes, strict=True) if s != x.shape)
    return multiply_adds(fixed), tuple(sized)


def _verdicts(
    model: Model, request: Request
) -> tuple[frontend.Imported | None, dict[str, str | None]]:
    """The model if it imports, and what blocks each target."""
    try:
        with only_conversion_errors(), judging_the_model():
            source = Source(model, request, frontend.import_model(model, request))
    except ConversionError as error:
        return None, dict.fromkeys(targets.TARGETS, str(error))
    return source.whole, {target: _blocker(source, target) for target in targets.TARGETS}


def _blocker(source: Source, target: str) -> str | None:
    """Only a conversion shows that a target takes the model."""
    with tempfile.TemporaryDirectory(prefix="tfport-") as scratch:
        try:
            with only_conversion_errors():
                trial = Path(scratch, f"model.{target}")
                pipeline.run(source, trial, target, Options())
        except ConversionError as error:
            return str(error)
    return None


def _next_command(path: Path, request: Request, blockers: dict[str, str | None]) -> str:
    target = next((name for name, blocker in blockers.items() if blocker is None), None)
    if target is None:
        return request.command(path, None, "inspect") + " --tensors"
    return request.command(path, f"{path.absolute().name.partition('.')[0] or 'model'}.{target}")
