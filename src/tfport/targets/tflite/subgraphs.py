"""Lays a legal graph out as TFLite's subgraphs, tensors and operators."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Builder, Graph, Interface, Node, Op, Operand, Shape, Value, current, dims
from tfport.ops.quantization import stored, transposed_constant
from tfport.passes.simplify import RESHAPES, literal_shape
from tfport.targets.tflite import integer, schema

_IN_PLACE = (ops.add, ops.sub, ops.mul, ops.div, ops.softmax, ops.update_window)


class Operator(NamedTuple):
    name: str
    version: int
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: dict[str, Any]


class Use(NamedTuple):
    """An operator with its tensors."""

    operator: Operator
    inputs: list[Value]
    outputs: list[Value]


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
        self.from_shapes: set[Value] = siblings[0].from_shapes if self.index else set()
        """The scalars and vectors that are computed from a shape."""
        self._origin = ""
        self._fusable: dict[Value, Node] = {}
        self._fused: set[Node] = set()
        self._made: dict[tuple[Any, ...], Value] = {}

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
        if any(x and x.grid for x in (*values, *outputs)):
            takes_levels = (
                name == "DEQUANTIZE" or outputs[0].grid or integer.is_hybrid(name, values)
            )
            values = [self._weights(x, bool(takes_levels)) for x in values]
            if any(x and x.grid for x in (*values, *outputs)):
                version = max(version, integer.version(name, values, outputs))
                options |= integer.extra_options(name, values)
        indices = tuple(map(self.tensor, values)), tuple(map(self.tensor, outputs))
        self.operators.append(Operator(name, version, *indices, options))

    def _weights(self, x: Value, takes_levels: bool) -> Value:
        """A constant on a grid as its levels, or else as the floats that they stand for."""
        if not x or not x.grid or not x.is_constant or x.dtype == x.grid.dtype:
            return x
        if (x, takes_levels) not in self._made:
            self._made[x, takes_levels] = (
                stored(x) if takes_levels else self.computed("DEQUANTIZE", [x], x.dtype, x.shape)
            )
        return self._made[x, takes_levels]

    def add_activated(
        self, name: str, inputs: Sequence[Operand], node: Node, **options: Any
    ) -> None:
        """Adds an operator that also does the work of a ReLU after it."""
        if clip := self._fusable.get(node.output):
            self._fused.add(clip)
            options["activation"] = schema.ACTIVATIONS[clip.attrs["low"], clip.attrs["high"]][0]
            self._origin = clip.origin
        y = (clip or node).output
        if (
            name.endswith("CONV_2D")
            and dims.may_vanish(y.shape[0])
            and (target := literal_shape(y.shape))
        ):
            # XNNPACK leaves the other sizes unset when it convolves an empty batch.
            self.add(name, inputs, [unsized := _like(y)], **options)
            self.add("RESHAPE", [unsized, target], [y])
        else:
            self.add(name, inputs, [y], **options)

    def computed(
        self, name: str, inputs: Sequence[Operand], dtype: np.dtype, shape: Shape, **options: Any
    ) -> Value:
        """Adds an operator whose result is no value of the graph."""
        result = Value(dtype, shape)
        self.add(name, inputs, [result], **options)
        return result

    def shape_of(self, x: Value) -> Value:
        code = schema.TENSOR_TYPES[ops.INT32]
        return self.computed("SHAPE", [x], ops.INT32, (x.rank,), out_type=code)

    def transposed(self, x: Value, perm: tuple[int, ...]) -> Value:
        if x.is_constant:
            return self._made.setdefault((x, perm), transposed_constant(x, perm))
        return self.computed("TRANSPOSE", [x, perm], x.dtype, tuple(x.shape[a] for a in perm))

    def copied(self, x: Value) -> Value:
        """In a region, runtime 2.14 would share a RESHAPE's memory and free it twice."""
        if (x.is_static and x.rank and not self.index) or x.grid:
            self.add("RESHAPE", [x, x.shape if x.is_static else self.shape_of(x)], [y := _like(x)])
            return y
        return self.computed("CAST", [x], x.dtype, x.shape)

    def make_dynamic(self, flag: Value) -> None:
        """An unused tensor whose size depends on data, so that the runtime sizes results late."""
        count = self.computed("CAST", [flag], ops.INT32, ())
        # Old runtimes refuse an empty range.
        self.computed("RANGE", [-1, count, 1], ops.INT32, (dims.unknown(1),))

    def take(self, inputs: Sequence[Value]) -> Subgraph:
        self.inputs += inputs
        for x in inputs:
            self.tensor(x)
        return self

    def fill(self, graph: Graph, passed_on: Sequence[Value] = ()) -> int:
        """Runtimes want each output to be a tensor of its own, except a loop's `passed_on`."""
        uses = graph.use_counts()
        for node in graph.nodes:
            bounds = node.attrs.get("low"), node.attrs.get("high")
            if bounds in schema.ACTIVATIONS and uses[node.inputs[0]] == 1:
                self._fusable[node.inputs[0]] = node
            if node.output.rank <= 1:
                if node.op is ops.shape or not self.from_shapes.isdisjoint(node.inputs):
                    self.from_shapes.update(node.outputs)
        for node in graph.nodes:
            if node not in self._fused:
                self._origin = node.origin
                self.emitters[node.op](self, node)
        taken = set(self.inputs)
        for x in graph.outputs:
            needs_copy = x.is_constant or x in taken or (not self.index and _is_sized_late(x))
            self.outputs.append(self.copied(x) if needs_copy else x)
            taken.add(x)
        self.outputs += passed_on
        for view in _overwritten_views(graph, uses):
            self.shape_of(view)
        return self.index

    def uses(self) -> list[Use]:
        values = {index: x for x, index in self.tensors.items()}
        return [
            Use(op, *([values[i] for i in side if i >= 0] for side in (op.inputs, op.outputs)))
            for op in self.operators
        ]

    def child(self, role: str) -> Subgraph:
        return Subgraph(f"{self._origin}/{role}", self.siblings, self.emitters)


Emitters = Mapping[Op, Callable[[Subgraph, Node], None]]


def _like(x: Value) -> Value:
    y = Value(x.dtype, x.shape)
    y.grid = x.grid
    return y


def _overwritten_views(graph: Graph, uses: Mapping[Value, int]) -> Iterator[Value]:
    """Reshapes of a tensor that others still need, which an operator could work on in place.

    Runtime 2.14 lets both share memory and overwrites it, unless the reshape has a second user.
    """
    for node in graph.nodes:
        for view in node.inputs if node.op in _IN_PLACE else ():
            if view.op in RESHAPES and uses[view] == 1 and view.size != 1:
                behind, is_shared = view, False
                while behind.node and behind.node.op in RESHAPES:
                    behind = behind.node.inputs[0]
                    is_shared |= uses.get(behind, 0) > 1
                may_fit = view.size == node.output.size or not node.output.is_static
                if is_shared and behind.node and may_fit:
                    yield view


def _is_sized_late(x: Value) -> bool:
    """Whether a kernel may size a tensor as it runs. Python cannot read one that became empty."""
    node = x.node
    if x.is_static or node is None or node.op.kind == "elementwise":
        return False
    if node.regions or node.op in (
        ops.nonzero,
        ops.unique,
        ops.top_k,
        ops.iota,
        ops.conv_transpose,
    ):
        return True
    early = node.op in (ops.gather, ops.gather_nd, ops.concat, ops.matmul, ops.conv)
    return not early and not all(operand.is_constant for operand in node.inputs[1:])


def assemble(graph: Graph, interface: Interface, emitters: Emitters) -> list[Subgraph]:
    subgraphs: list[Subgraph] = []
    with Builder():
        main = Subgraph("main", subgraphs, emitters)
        main.take(graph.inputs).fill(graph)
    main.names.update(zip(main.inputs, interface.inputs, strict=True))
    main.names.update(zip(main.outputs, interface.outputs, strict=True))
    return subgraphs
