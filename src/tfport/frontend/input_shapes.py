"""Works out the shapes of inputs that neither the user nor the model has given."""

import itertools
import math
from collections.abc import Iterator

from tfport.errors import UsageError
from tfport.formats import Model, Node
from tfport.frontend import declared
from tfport.frontend.attempt import attempt
from tfport.frontend.boundary import Boundary, Input, find_boundary
from tfport.frontend.edges import Edges
from tfport.frontend.names import flags, name_of
from tfport.frontend.structure import IDENTITIES, SWITCHES
from tfport.options import GivenShape, Request

_RANKS = (4, 3, 2, 1, 5, 0)
_KEEP_SHAPE = {*IDENTITIES, "Cast", "Add", "AddV2", "Sub", "Mul", "RealDiv", "Div", "Enter"}


def with_ranks(model: Model, edges: Edges, boundary: Boundary) -> list[GivenShape]:
    """A shape for each input. An unknown rank is the only one for which the model imports."""
    shapes = [
        x.shape if x.shape is not None else _from_upstream(model, edges, boundary, x)
        for x in boundary.inputs
    ]
    shapes = [
        next(_from_use(model, edges, x), None) if shape is None else shape
        for x, shape in zip(boundary.inputs, shapes, strict=True)
    ]
    open_ = [index for index, shape in enumerate(shapes) if shape is None]

    def filled(ranks: tuple[int, ...]) -> list[GivenShape]:
        guesses = dict(zip(open_, ranks, strict=True))
        return [(None,) * guesses[i] if shape is None else shape for i, shape in enumerate(shapes)]

    if not open_:
        return filled(())
    choices = (
        list(itertools.product(_RANKS, repeat=len(open_)))
        if len(open_) <= 2
        else [(rank,) * len(open_) for rank in _RANKS]
    )
    attempts = ((ranks, attempt(model, boundary, filled(ranks))) for ranks in choices)
    outcomes = {
        ranks: len(tried.blocked.blockers()) if tried.blocked else 0 for ranks, tried in attempts
    }
    working = [ranks for ranks, blockers in outcomes.items() if not blockers]
    if len(working) <= 1:
        return filled(min(outcomes, key=outcomes.__getitem__))
    lines = (
        flags(
            "--input",
            (
                f"{boundary.inputs[i].name}={','.join('?' * rank)}"
                for i, rank in zip(open_, ranks, strict=True)
            ),
        )
        for ranks in sorted(working)[:8]
    )
    names = ", ".join(boundary.inputs[index].name for index in open_)
    raise UsageError(
        f"the model does not say what shape {names} has. Add one of these, with sizes where you "
        "know them:\n  " + "\n  ".join(lines)
    )


def _from_upstream(
    model: Model, edges: Edges, boundary: Boundary, entry: Input
) -> GivenShape | None:
    """The shape that the part of the model before a cut gives."""
    node = model.nodes[entry.tensor[0]]
    if node.op in declared.PLACEHOLDERS or declared.is_feeder(node):
        return None
    before = find_boundary(model, edges, Request({}, (name_of(entry.tensor),), None, {}))
    try:
        graph = attempt(model, before, with_ranks(model, edges, before)).graph
    except UsageError:
        return None
    if graph is None:
        return None
    return tuple(dim if isinstance(dim, int) else None for dim in graph.outputs[0].shape)


def _from_use(model: Model, edges: Edges, entry: Input) -> Iterator[GivenShape]:
    """Shapes that the first users of an input spell out."""
    start = model.nodes[entry.tensor[0]]
    reached = edges.after([start], lambda node: node.op in _KEEP_SHAPE)
    for name in sorted(reached, key=lambda name: name != start.name):
        for user in edges.users[name]:
            source = entry.tensor if name == start.name else (name, 0)
            if user.inputs[0] == source and user.op in ("Conv2D", "DepthwiseConv2dNative"):
                yield (None,) * 4
            elif user.inputs[0] == source and user.op == "MatMul":
                yield (None, None)
            elif user.inputs[0] == source and user.op == "Reshape":
                yield from _reshaped(model, user)
            elif user.op in SWITCHES and user.inputs[1:] == (source,):
                yield ()


def _reshaped(model: Model, reshape: Node) -> Iterator[GivenShape]:
    target = model.nodes.get(reshape.inputs[-1][0])
    if target and target.op == "Const":
        sizes = target.attrs["value"].ravel().tolist()
        if sizes.count(-1) <= 1 and math.prod(sizes):
            yield tuple(None if size < 0 else size for size in sizes)
