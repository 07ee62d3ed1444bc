"""Lays a legal graph out as TFLite's subgraphs, tensors and operators."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from tfport import ops
from tfport.ir import Builder, Graph, Interface, Node, Op, Operand, Value, current
from tfport.passes.simplify import literal_shape
from tfport.targets.tflite import schema


class Operator(NamedTuple):
    name: str
    version: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: dict[str, Any]


class Subgraph:
    """What an emitter writes into. Constant operands are folded by the current builder."""

    def __init__(self, name: str, siblings: list[Subgraph], emitters: Emitters) -> None:
        self.name, self.siblings, self.emitters = name, siblings, emitters
        self.index = len(siblings)
        siblings.append(self)
        self.tensors: dict[Value, int] = {}
        self.names: dict[Value, str] = {}
        self.operators: list[Operator] = []
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self._origin = ""
        self._fusable: dict[Value, Node] = {}
        self._fused: set[Node] = set()

    def tensor(self, value: Value) -> int:
        if value not in self.tensors:
            self.tensors[value] = len(self.tensors)
            self.names[value] = (
                f"{self._origin}/{len(self.tensors)}" if value.is_constant else self._origin
            )
        return self.tensors[value]

    def add(
        self, name: str, inputs: Sequence[Operand], outputs: Sequence[Value], **options: Any
    ) -> None:
        values = [current().operand(x) for x in inputs]
        version = schema.lowest_version(name, values, outputs, options)
        indices = (tuple(map(self.tensor, side)) for side in (values, outputs))
        self.operators.append(Operator(name, version, *indices, options))

    def add_activated(
        self, name: str, inputs: Sequence[Operand], node: Node, **options: Any
    ) -> None:
        """Adds an operator that also does the work of a ReLU after it."""
        if clip := self._fusable.get(node.output):
            self._fused.add(clip)
            options["activation"] = schema.ACTIVATIONS[clip.attrs["low"], clip.attrs["high"]][0]
            self._origin = clip.origin
        self.add(name, inputs, (clip or node).outputs, **options)

    def transposed(self, x: Value, perm: tuple[int, ...]) -> Value:
        if x.is_constant:
            return ops.transpose(x, perm=perm)
        result = Value(x.dtype, tuple(x.shape[axis] for axis in perm))
        self.add("TRANSPOSE", [x, perm], [result])
        return result

    def copied(self, x: Value) -> Value:
        shape = literal_shape(x.shape)
        if shape is None:
            shape = Value(ops.INT32, (x.rank,))  # type: ignore[assignment]
            self.add("SHAPE", [x], [shape], out_type=schema.TENSOR_TYPES[ops.INT32])  # type: ignore[list-item]
        result = Value(x.dtype, x.shape)
        self.add("RESHAPE", [x, shape], [result])  # type: ignore[list-item]
        return result

    def fill(self, graph: Graph, inputs: Sequence[Value], passed_on: Sequence[Value] = ()) -> int:
        """Runtimes want each output to be a tensor of its own, except a loop's `passed_on`."""
        self.inputs = list(inputs)
        for x in inputs:
            self.tensor(x)
        uses = graph.use_counts()
        for node in graph.nodes:
            if node.op is ops.clip and uses[node.inputs[0]] == 1:
                self._fusable[node.inputs[0]] = node
        for node in graph.nodes:
            if node not in self._fused:
                self._origin = node.origin
                self.emitters[node.op](self, node)
        taken = set(inputs)
        for x in graph.outputs:
            self.outputs.append(self.copied(x) if x.is_constant or x in taken else x)
            taken.add(x)
        self.outputs += passed_on
        return self.index

    def child(self, role: str) -> Subgraph:
        return Subgraph(f"{self._origin}/{role}", self.siblings, self.emitters)


Emitters = Mapping[Op, Callable[[Subgraph, Node], None]]


def emit_branch(out: Subgraph, node: Node) -> None:
    captures = list(dict.fromkeys(node.operands[1:]))
    then, otherwise = (
        out.child(role).fill(region, captures)
        for role, region in zip(("then", "else"), node.regions, strict=True)
    )
    out.add("IF", [node.inputs[0], *captures], node.outputs, then=then, otherwise=otherwise)


def emit_loop(out: Subgraph, node: Node) -> None:
    """The predicate travels as the first variable, and outer values as the last ones."""
    (body,) = node.regions
    variables = [Value(ops.BOOL, ()), *body.inputs, *body.captures]
    condition = out.child("condition").fill(Graph(variables, [], variables[:1]), variables)
    step = out.child("body").fill(body, variables, body.captures)
    unused = [Value(x.dtype, x.shape) for x in (variables[0], *body.captures)]
    outputs = [unused[0], *node.outputs, *unused[1:]]
    out.add("WHILE", node.operands, outputs, condition=condition, body=step)


def assemble(graph: Graph, interface: Interface, emitters: Emitters) -> list[Subgraph]:
    subgraphs: list[Subgraph] = []
    with Builder():
        main = Subgraph("main", subgraphs, emitters)
        main.fill(graph, graph.inputs)
    main.names.update(zip(main.inputs, interface.inputs, strict=True))
    main.names.update(zip(main.outputs, interface.outputs, strict=True))
    return subgraphs
