"""TensorFlow 2's calls, conditionals and loops, whose bodies are functions of the library."""

import functools
from collections.abc import Sequence

from tfport import ops
from tfport.frontend import regions
from tfport.frontend.items import Blocked, Item, first_blocked
from tfport.frontend.registry import Source, imports, scalar
from tfport.frontend.walk import Walk
from tfport.ir import ShapeError, Value


def inline(node: Source, name: str, arguments: Sequence[Item]) -> list[Item]:
    function, structure = node.session.function(name)
    if len(arguments) != len(function.arguments):
        raise ShapeError(f"{name} takes {len(function.arguments)} arguments, not {len(arguments)}")
    fed = {(name, 0): item for name, item in zip(function.arguments, arguments, strict=True)}
    with node.session.nested():
        return Walk(node.session, structure, fed).results(function.outputs)


@imports("PartitionedCall", "StatefulPartitionedCall", takes="anything")
def call(node: Source, *arguments: Item) -> list[Item]:
    """Old graphs name the function as the op."""
    return inline(
        node, node.attr("f") if node.op.endswith("PartitionedCall") else node.op, arguments
    )


def _all_blocked(
    node: Source, selector: Item, names: Sequence[str], arguments: Sequence[Item]
) -> Blocked:
    results = [item for name in names for item in inline(node, name, arguments)]
    return first_blocked([selector, *results]) or Blocked(node.node, "has no usable condition")


@imports("If", "StatelessIf", takes="anything")
def if_(node: Source, condition: Item, *arguments: Item) -> list[Item] | Blocked:
    names = [node.attr("then_branch"), node.attr("else_branch")]
    if not isinstance(condition, Value):
        return _all_blocked(node, condition, names, arguments)
    sides = (functools.partial(inline, node, name, arguments) for name in names)
    return regions.choose(node.node, regions.truth(condition), *sides)


@imports("Case", "StatelessCase", takes="anything")
def case(node: Source, index: Item, *arguments: Item) -> list[Item] | Blocked:
    names = node.attr("branches")
    if not isinstance(index, Value):
        return _all_blocked(node, index, names, arguments)
    index = scalar(index)
    index = ops.select((index < 0) | (index >= len(names)), len(names) - 1, index)

    def among(first: int, last: int) -> list[Item]:
        if first == last:
            return inline(node, names[first], arguments)
        middle = (first + last) // 2
        halves = lambda: among(first, middle), lambda: among(middle + 1, last)
        return regions.choose(node.node, index <= middle, *halves)

    return among(0, len(names) - 1)


@imports("While", "StatelessWhile", takes="anything")
def while_(node: Source, *state: Item) -> list[Item]:
    return regions.Loop(
        node.session,
        node.node,
        lambda items: inline(node, node.attr("cond"), items)[0],
        lambda items: inline(node, node.attr("body"), items),
    ).run(state)


@imports("ToBool")
def to_bool(_: Source, x: Value) -> Value:
    return regions.truth(x)
