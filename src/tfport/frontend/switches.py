"""Recognises training flags and dropout rates by what they drive."""

from collections.abc import Container, Iterable, Iterator

from tfport.formats import Model, Node, Tensor
from tfport.frontend import declared, effects
from tfport.frontend.edges import Edges
from tfport.frontend.structure import ENTERS, IDENTITIES, MERGES, SWITCHES, Structure

_PASSING = {*IDENTITIES, *SWITCHES, *ENTERS, "Cast", "Squeeze", "Reshape", "ExpandDims"}
_RANDOM = ("Random", "StatelessRandom", "TruncatedNormal")
_SAVED = {"Const", "ReadVariableOp", *effects.VARIABLES}


def inference_values(
    model: Model,
    edges: Edges,
    structure: Structure,
    found: Iterable[Tensor],
    given: Container[Tensor],
) -> dict[Tensor, tuple[bool | float, str]]:
    """For each placeholder that switches training on, its value for inference and what it is."""
    nodes = [model.nodes[name] for name in structure.position]
    sources = [*nodes, *(model.nodes[name] for name, _ in found)]
    free = {n.name for n in sources if n.op in declared.PLACEHOLDERS and (n.name, 0) not in given}
    free = {name for name in free if declared.shape_of(model, (name, 0)) in (None, (), (1,))}
    if not free:
        return {}
    votes: dict[str, set[tuple[bool | float, str]]] = {}
    for selector, when in _training_selectors(model, structure, nodes):
        for name, is_direct in _flags_behind(edges, selector, free):
            votes.setdefault(name, set()).add((when != is_direct, "a training flag"))
    for tensor, keeps in _dropout_rates(edges, nodes):
        for name, is_direct in _rates_behind(edges, tensor, free):
            role = "a keep probability" if keeps == is_direct else "a dropout rate"
            votes[name] = {(float(keeps == is_direct), role)}
    return {(name, 0): next(iter(found)) for name, found in votes.items() if len(found) == 1}


def _trains(model: Model, node: Node, seen: set[str]) -> bool:
    if node.op.startswith("FusedBatchNorm"):
        return node.attrs.get("is_training", True)
    called = node.attrs.get("f") if node.op.endswith("PartitionedCall") else None
    return (
        node.op.startswith(_RANDOM)
        or effects.writes(node.op)
        or _function_trains(model, called, seen)
    )


def _function_trains(model: Model, name: str | None, seen: set[str]) -> bool:
    if name is None or name not in model.functions or name in seen or len(seen) > 64:
        return False
    seen.add(name)
    return any(_trains(model, node, seen) for node in model.functions[name].nodes.values())


def _training_selectors(
    model: Model, structure: Structure, nodes: list[Node]
) -> Iterator[tuple[Tensor, bool]]:
    """Predicates, each with the value for which training work is done."""
    training = {
        (condition.selector, bool(condition.side))
        for node in nodes
        if node.name in structure.guards and _trains(model, node, set())
        for condition in structure.guards[node.name]
    }
    for node in nodes:
        if node.op in ("If", "StatelessIf") and node.inputs:
            for side, branch in ((True, "then_branch"), (False, "else_branch")):
                name = node.attrs.get(branch)
                moments = (_is_moment(structure, t) for t in _passed_through(model, node, name))
                if _function_trains(model, name, set()) or any(moments):
                    training.add((node.inputs[0], side))
        elif node.op in MERGES and len(node.inputs) == 2:
            for fresh, saved in (node.inputs, node.inputs[::-1]):
                if _is_moment(structure, fresh) and _origin(structure, saved) in _SAVED:
                    own = structure.own_conditions(node, fresh)
                    training.update((c.selector, bool(c.side)) for c in own)
        elif node.op in ("Select", "SelectV2") and len(node.inputs) == 3:
            for side, fresh, saved in ((True, *node.inputs[1:]), (False, *node.inputs[:0:-1])):
                if _is_moment(structure, fresh) and _origin(structure, saved) in _SAVED:
                    training.add((node.inputs[0], side))
    return ((selector, side) for selector, side in training if (selector, not side) not in training)


def _passed_through(model: Model, node: Node, branch: str | None) -> Iterator[Tensor]:
    """The inputs of an If that a branch gives back as they are."""
    if branch and branch in model.functions:
        function = model.functions[branch]
        given = dict(zip(function.arguments, node.inputs[1:], strict=False))
        for name, _ in function.outputs:
            for _ in function.nodes:
                if (inner := function.nodes.get(name)) and inner.op in IDENTITIES and inner.inputs:
                    name = inner.inputs[0][0]
                else:
                    break
            if name in given:
                yield given[name]


def _origin(structure: Structure, tensor: Tensor) -> str:
    node = structure.nodes.get(tensor[0])
    return structure.upstream(node, _PASSING).op if node else ""


def _is_moment(structure: Structure, tensor: Tensor) -> bool:
    """Whether a tensor is a variance, as tf.nn.moments computes it."""
    node = structure.nodes.get(tensor[0])
    for _ in range(4):
        node = structure.upstream(node, _PASSING) if node else None
        if node is None or node.op not in ("Mean", "Sum", "Mul", "Sub", "RealDiv", "Maximum"):
            break
        if node.op in ("Mean", "Sum"):
            return _origin(structure, node.inputs[0]) in ("SquaredDifference", "Square")
        node = structure.producer(node)
    return False


def _behind(
    edges: Edges, start: Tensor, free: Container[str], step: dict[str, Iterable[bool | None]]
) -> Iterator[tuple[str, bool]]:
    """Placeholders that feed `start`, and whether it rises with them.

    `step` says for each input of an op whether the result rises with it, or None to ignore it.
    """
    pending, seen = [(start[0], True)], set()
    while pending:
        name, rises = state = pending.pop()
        if state in seen or (node := edges.nodes.get(name)) is None:
            continue
        seen.add(state)
        if name in free:
            yield state
        directions = (True,) if node.op in _PASSING else step.get(node.op, ())
        for (source, _), direction in zip(node.inputs, directions, strict=False):
            if direction is not None:
                pending.append((source, rises == direction))


def _flags_behind(edges: Edges, start: Tensor, free: Container[str]) -> Iterator[tuple[str, bool]]:
    step: dict[str, Iterable[bool | None]] = {"LogicalNot": (False,)}
    step |= dict.fromkeys(("LogicalOr", "LogicalAnd"), (True, True))
    node = edges.nodes.get(start[0])
    if node and node.op in ("Equal", "NotEqual") and len(operands := edges.producers(node)) == 2:
        value = operands[1].attrs.get("value") if operands[1].op == "Const" else None
        if value is not None and value.size == 1 and value.item() in (0, 1):
            step[node.op] = (bool(value.item()) == (node.op == "Equal"),)
    return _behind(edges, start, free, step)


def _rates_behind(edges: Edges, start: Tensor, free: Container[str]) -> Iterator[tuple[str, bool]]:
    return _behind(edges, start, free, {"Sub": (None, False), "Merge": (True, True)})


def _dropout_rates(edges: Edges, nodes: list[Node]) -> Iterator[tuple[Tensor, bool]]:
    """What uniform noise is added to before Floor (kept, True), or compared with (dropped)."""
    uniform = [
        node for node in nodes if node.op.startswith(("RandomUniform", "StatelessRandomUniform"))
    ]
    noisy = (
        edges.after(uniform, lambda node: node.op in ("Mul", "Add", "AddV2")) if uniform else set()
    )
    for node in nodes if noisy else ():
        if node.op == "Floor" and node.inputs and node.inputs[0][0] in noisy:
            terms = edges.nodes[node.inputs[0][0]].inputs
            yield from ((tensor, True) for tensor in terms if tensor[0] not in noisy)
        elif node.op in ("GreaterEqual", "Less") and len(node.inputs) == 2:
            if node.inputs[0][0] in noisy:
                yield node.inputs[1], node.op == "Less"
