"""A pass is a replay of a graph into a fresh builder that has rules."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from tfport import ops
from tfport.ir import Builder, Dim, Graph, Node, Op, Rule, Rules, ShapeError, Value, current, dims
from tfport.ir.weights import byte_size

_Rule = TypeVar("_Rule", bound=Rule)


class RuleSet(defaultdict[Op, list[Rule]]):
    """`@RULES.on(op, ...)` adds a rule. The first rule that gives a replacement wins."""

    def __init__(self) -> None:
        super().__init__(list)

    def on(self, *operations: Op) -> Callable[[_Rule], _Rule]:
        def register(rule: _Rule) -> _Rule:
            for op in operations:
                self[op].append(rule)
            return rule

        return register


def combine(*sets: Rules) -> Rules:
    combined = RuleSet()
    for rules in sets:
        for op, listed in rules.items():
            combined[op] += listed
    return combined


def made_by(value: Value, *operations: Op) -> Node | None:
    node = value.node
    return node if node and node.op in operations else None


def only_made_for(value: Value, *operations: Op) -> Node | None:
    """The node that makes a value, if it is one of these and nothing else uses the value."""
    return None if value in current().shared else made_by(value, *operations)


def replay(
    graph: Graph,
    rules: Rules,
    unroll: Callable[[Node], int] | None = None,
    shapes: Sequence[Sequence[Dim]] | None = None,
    mapped: dict[Value, Value] | None = None,
) -> Graph:
    """`unroll` says how many iterations of a loop to write out; `mapped` collects old to new."""
    with Builder(rules) as builder:
        inputs = [
            builder.input(x.dtype, tuple(shapes[i] if shapes else map(_anew, x.shape)))
            for i, x in enumerate(graph.inputs)
        ]
        return builder.finish(Replay(unroll, mapped).inline(graph, inputs))


def would_change(graph: Graph, rules: Rules) -> bool:
    """Tries the rules on each node as it stands, which is far cheaper than a replay."""
    with Builder() as builder:
        for value, count in graph.use_counts().items():
            if count > 1:
                _share(builder, value)
        return any(
            rule(node) is not None for node in graph.walk() for rule in rules.get(node.op, ())
        )


def _anew(dim: Dim) -> Dim:
    return dim if isinstance(dim, int) else dims.unknown(name=repr(dim))


class Replay:
    def __init__(
        self, unroll: Callable[[Node], int] | None = None, mapped: dict[Value, Value] | None = None
    ) -> None:
        self.unroll = unroll
        self.mapped = {} if mapped is None else mapped
        self.depth = 0

    def new(self, old: Value) -> Value:
        found = self.mapped.get(old)
        if found is None:
            small = byte_size(old) <= 1024
            found = self.mapped[old] = current().constant(old.array) if small else old
        return found

    def inline(self, graph: Graph, inputs: Sequence[Value]) -> list[Value]:
        """Adds a graph's nodes to the current builder. Its captures must be in `mapped`."""
        builder, uses, mapped = current(), graph.use_counts(), self.mapped
        mapped.update(zip(graph.inputs, inputs, strict=True))
        builder.shared.update(inputs, map(self.new, graph.captures))
        for node in graph.nodes:
            builder.origin = node.origin
            operands = [self.new(x) for x in node.inputs]
            if node.regions:
                self.depth += 1
                results = self._regions(node, operands, [x in uses for x in node.outputs])
                self.depth -= 1
            else:
                try:
                    results = dict(enumerate(builder.emit(node.op, operands, node.attrs)))
                except ShapeError as error:
                    error.origin = node.origin
                    raise
            for index, new in results.items():
                old = node.outputs[index]
                mapped[old] = new
                if new.source is None and new.constant is None and not self.depth:
                    new.source = old.source or old
                if uses[old] > 1:
                    _share(builder, new)
        return [self.new(x) for x in graph.outputs]

    def _regions(self, node: Node, operands: list[Value], used: list[bool]) -> dict[int, Value]:
        if node.op is ops.branch:
            kept = [index for index, is_used in enumerate(used) if is_used]
            first, second = (Graph((), r.nodes, [r.outputs[i] for i in kept]) for r in node.regions)

            def side(region: Graph) -> list[Value]:
                results = self.inline(region, ())
                current().origin = node.origin
                return results

            results = ops.choose(operands[0], lambda: side(first), lambda: side(second))
            return dict(zip(kept, results, strict=True))
        (body,) = node.regions
        kept = ops.live_variables(body, used)
        outputs = [body.outputs[0], *(body.outputs[i + 1] for i in kept)]
        body = Graph([body.inputs[i] for i in kept], body.nodes, outputs)

        def step(*variables: Value) -> tuple[Value, list[Value]]:
            goes_on, *state = self.inline(body, variables)
            return goes_on, state

        starts, state = operands[0], [operands[i + 1] for i in kept]
        for _ in range(self.unroll(node) if self.unroll else 0):
            starts, state = step(*state)
        current().origin = node.origin
        return dict(zip(kept, ops.repeat_while(starts, state, step), strict=True))


def _share(builder: Builder, value: Value) -> None:
    """Rules look through views, so what is behind one is shared as well."""
    builder.shared.add(value)
    while value.node and value.node.op.kind == "view":
        value = value.node.inputs[0]
        builder.shared.add(value)
