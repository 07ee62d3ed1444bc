"""If and While, which own regions.

`branch` has a predicate and two regions without inputs. `loop` has a predicate that says whether
to start, then its variables; its region takes the variables, and gives whether to go on and then
their next values.
"""

from collections.abc import Callable, Sequence
from typing import NoReturn

from tfport import ops
from tfport.ir import Builder, Graph, Op, Shape, ShapeError, Type, Value, current, dims

Step = Callable[..., tuple[Value, Sequence[Value]]]


def _built_elsewhere(*_: object) -> NoReturn:
    raise AssertionError("an operation with regions is built by its own function")


branch = Op("branch", _built_elsewhere, _built_elsewhere, multiple=True)
loop = Op("loop", _built_elsewhere, _built_elsewhere, multiple=True)


def _check_alike(a: Value, b: Value, what: str) -> None:
    if (a.dtype, a.rank) != (b.dtype, b.rank):
        raise ShapeError(f"{what} is {a} and also {b}, and a tensor needs one type and rank")


def join_branches(
    predicate: Value, sides: Sequence[tuple[Builder, Sequence[Value]]]
) -> tuple[Value, ...]:
    """Closes the regions of the true and the false side, given with their results."""
    (_, firsts), (_, seconds) = sides
    pairs = list(zip(firsts, seconds, strict=True))
    differing = [pair for pair in dict.fromkeys(pairs) if pair[0] is not pair[1]]
    types: list[Type] = []
    for a, b in differing:
        _check_alike(a, b, "a conditional's result")
        types.append((a.dtype, tuple(map(_either, a.shape, b.shape))))
    regions = [side.finish([pair[i] for pair in differing]) for i, (side, _) in enumerate(sides)]
    outputs = current().emit_regions(branch, [predicate], regions, types)
    results = dict(zip(differing, outputs, strict=True))
    return tuple(results.get(pair, pair[0]) for pair in pairs)


def _either(a: dims.Dim, b: dims.Dim) -> dims.Dim:
    highest = max(dims.bounds(a)[1], dims.bounds(b)[1])
    return a if a == b else dims.unknown(0, min(highest, dims.LARGEST))


def choose(
    predicate: Value,
    if_true: Callable[[], Sequence[Value]],
    if_false: Callable[[], Sequence[Value]],
) -> tuple[Value, ...]:
    if predicate.is_constant:
        return tuple((if_true if predicate.array.item() else if_false)())
    sides = []
    for build in (if_true, if_false):
        with current().region() as region:
            sides.append((region, build()))
    return join_branches(predicate, sides)


def repeat_while(starts: Value, initial: Sequence[Value], step: Step) -> tuple[Value, ...]:
    """`step` is called again, with looser shapes, until each variable keeps its shape."""
    if starts.is_constant and not starts.array.item():
        return tuple(initial)
    varying: set[tuple[int, int]] = set()

    def shape_of(index: int) -> Shape:
        shape = enumerate(initial[index].shape)
        return tuple(dims.unknown() if (index, axis) in varying else dim for axis, dim in shape)

    while True:
        with current().region() as region:
            variables = [region.input(x.dtype, shape_of(i)) for i, x in enumerate(initial)]
            goes_on, results = step(*variables)
        changed = set()
        for index, (before, after) in enumerate(zip(variables, results, strict=True)):
            _check_alike(before, after, "a loop's variable")
            changed |= {(index, a) for a, dim in enumerate(after.shape) if dim != before.shape[a]}
        if changed <= varying:
            body = region.finish([goes_on, *results])
            types = [(x.dtype, shape_of(i)) for i, x in enumerate(initial)]
            return current().emit_regions(loop, [starts, *initial], [body], types)
        varying |= changed


def repeat(
    count: dims.Dim, initial: Sequence[Value], step: Callable[..., Sequence[Value]]
) -> tuple[Value, ...]:
    """`step` takes a counter from 0 and the variables, whose shapes it keeps."""

    def counted(index: Value, *variables: Value) -> tuple[Value, list[Value]]:
        pairs = zip(step(index, *variables), variables, strict=True)
        kept = [
            new if new.shape == old.shape else ops.reshape(new, old.shape) for new, old in pairs
        ]
        return index + 1 < count, [index + 1, *kept]

    return repeat_while(ops.less(0, count), [current().operand(0), *initial], counted)[1:]


def live_variables(body: Graph, wanted: Sequence[bool]) -> list[int]:
    """The variables of a loop that its predicate or its wanted results depend on."""
    live = {index for index, is_wanted in enumerate(wanted) if is_wanted}
    while True:
        results = [body.outputs[0], *(body.outputs[index + 1] for index in live)]
        used = set(Graph((), body.nodes, results).captures)
        found = {index for index, variable in enumerate(body.inputs) if variable in used}
        if found <= live:
            return sorted(live)
        live |= found
