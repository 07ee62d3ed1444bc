"""Lays a legal graph out as ONNX's graphs, tensors and operators."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfport import ops
from tfport.ir import Builder, Dim, Graph, Grid, Interface, Node, Op, Value, current
from tfport.ir.weights import byte_size
from tfport.ops.quantization import on_grid, stored, transposed_constant

LARGEST_LOCAL = 1024
"""Shape inference reads a constant only in the graph that holds it, never in external data."""
_PICKING = {ops.reshape, ops.squeeze, ops.expand_dims, ops.transpose, ops.slice, ops.window}
_PICKING |= {ops.max_pool, ops.requantize}


class Tensor:
    """`name` is only a wish, unless the tensor is one of the model's inputs or outputs."""

    __slots__ = ("constant", "maker", "name")

    def __init__(self, name: str, constant: Value | None = None) -> None:
        self.name, self.constant = name, constant
        self.maker: Operator | None = None


class Operator(NamedTuple):
    type: str
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    attrs: dict[str, Any]


class Port(NamedTuple):
    """An input or output of a graph, with the value that gives its type."""

    tensor: Tensor
    value: Value


Input: TypeAlias = Tensor | Value | np.ndarray | np.generic | Sequence[int] | int | None
"""Python's integers become int64, which is what ONNX wants for sizes and axes."""


class Scope:
    """One graph, which emitters write into. Constant operands are folded by the current builder."""

    def __init__(self, name: str, emitters: Emitters, opset: int, outer: Scope | None) -> None:
        self.name, self.emitters, self.opset = name, emitters, opset
        self.operators: list[Operator] = []
        self.inputs: list[Port] = []
        self.outputs: list[Port] = []
        self._tensors: ChainMap[Value, Tensor] = outer._tensors.new_child() if outer else ChainMap()
        self._weights: dict[Value, Tensor] = outer._weights if outer else {}
        self._locals: dict[Value, Tensor] = {}
        self._widened: ChainMap[Value, Tensor] = outer._widened.new_child() if outer else ChainMap()
        self._origin = name
        self._levels: dict[Value, Tensor] = {}
        self._transposed: dict[tuple[Value, tuple[int, ...]], Value] = {}
        self.for_tensorrt: bool = outer.for_tensorrt if outer else False
        """TensorRT wants signed levels, and weights as floats that an operator quantises."""

    def tensor(self, given: Input) -> Tensor:
        if isinstance(given, Tensor):
            return given
        if not isinstance(given, Value):
            is_typed = isinstance(given, np.ndarray | np.generic)
            given = current().constant(np.asarray(given, None if is_typed else np.int64))
        elif not given.is_constant:
            return self._tensors[given]
        elif given.grid and given.dtype != given.grid.dtype:
            return self._restored(given, given.grid)
        known = self._weights
        if byte_size(given) <= LARGEST_LOCAL:
            known, given = self._locals, current().constant(given.array)
        if given not in known:
            known[given] = Tensor(f"{self._origin}/constant", given)
        return known[given]

    def _restored(self, x: Value, grid: Grid) -> Tensor:
        """The floats that a constant on a grid stands for."""
        if x not in self._tensors:
            if grid.dtype.kind == "f":
                self._tensors[x] = self.add("Cast", stored(x), to=x.dtype)
            elif self.for_tensorrt:
                self._round(x, self.tensor(Value(x.dtype, x.shape, constant=x.constant)), grid)
            else:
                grid = self._as_written(grid)
                self._tensors[x] = self.convert("DequantizeLinear", stored(on_grid(x, grid)), grid)
        return self._tensors[x]

    def _as_written(self, grid: Grid) -> Grid:
        """With signed weights, onnxruntime's sums saturate on x86 processors without VNNI."""
        return grid.retyped(ops.UINT8) if grid.dtype == ops.INT8 and not self.for_tensorrt else grid

    def convert(self, type: str, x: Input, grid: Grid) -> Tensor:
        axis = {} if grid.axis is None else {"axis": grid.axis}
        return self.add(
            type, x, grid.scale, np.full(grid.scale.shape, grid.zero, grid.dtype), **axis
        )

    def _round(self, x: Value, floats: Tensor, grid: Grid) -> None:
        self._levels[x] = self.convert("QuantizeLinear", floats, grid)
        self._tensors[x] = self.convert("DequantizeLinear", self._levels[x], grid)

    def add_many(self, type: str, count: int, *inputs: Input, **attrs: Any) -> list[Tensor]:
        outputs = [Tensor(self._origin) for _ in range(count)]
        tensors = [None if x is None else self.tensor(x) for x in inputs]
        while tensors and tensors[-1] is None:
            tensors.pop()
        self.operators.append(Operator(type, tensors, outputs, attrs))
        for output in outputs:
            output.maker = self.operators[-1]
        return outputs

    def add(self, type: str, *inputs: Input, **attrs: Any) -> Tensor:
        return self.add_many(type, 1, *inputs, **attrs)[0]

    def add_with_axes(
        self, type: str, x: Input, axes: Sequence[int], since: int = 13, **attrs: Any
    ) -> Tensor:
        """The axes were an attribute until they became an input."""
        if self.opset < since:
            return self.add(type, x, axes=axes, **attrs)
        return self.add(type, x, axes, **attrs)

    def narrowed(self, wide: Tensor, result: Value) -> Tensor:
        """An int64 tensor in the dtype of `result`."""
        self._widened[result] = wide
        return wide if result.dtype == ops.INT64 else self.add("Cast", wide, to=result.dtype)

    def int64(self, x: Value) -> Tensor:
        if x.is_constant or x.dtype == ops.INT64:
            return self.tensor(ops.astype(x, ops.INT64))
        if x not in self._widened:
            self._widened[x] = self.add("Cast", x, to=ops.INT64)
        return self._widened[x]

    def sizes(self, x: Value, places: Sequence[int] | None = None) -> Tensor:
        """An int64 vector of these elements of a short tensor, which is constant if they are."""
        every = list(range(len(x.dims)))
        places = every if places is None else list(places)
        known = [dim for place in places if isinstance(dim := x.dims[place], int)]
        if len(known) == len(places):
            return self.tensor(known)
        vector = self.int64(x) if x.rank == 1 else self.add("Reshape", self.int64(x), [-1])
        return vector if places == every else self.add("Gather", vector, places)

    def transposed(self, x: Value, perm: tuple[int, ...]) -> Tensor:
        if x.is_constant:
            return self.tensor(self._transposed.setdefault((x, perm), transposed_constant(x, perm)))
        return self.add("Transpose", x, perm=perm)

    def region(self, role: str, graph: Graph, hidden_inputs: Sequence[Value] = ()) -> Scope:
        for x in graph.captures:
            # onnxruntime would add this pair itself, and aborts if a region reads the result.
            if grid := _grid_behind(x):
                levels = self.convert("QuantizeLinear", x, grid := self._as_written(grid))
                self._tensors[x] = self.convert("DequantizeLinear", levels, grid)
        scope = Scope(f"{self._origin}/{role}", self.emitters, self.opset, self)
        scope.fill(graph, [*hidden_inputs, *graph.inputs])
        return scope

    def fill(self, graph: Graph, inputs: Sequence[Value]) -> None:
        self.inputs = [Port(Tensor(f"{self.name}/input"), x) for x in inputs]
        self._tensors.update((port.value, port.tensor) for port in self.inputs)
        for tensor, x in self.inputs:
            if x.grid:
                self._tensors[x] = self.convert("DequantizeLinear", tensor, x.grid)
        for node in graph.nodes:
            self._origin = node.origin
            made = self.emitters[node.op](self, node)
            results = [made] if isinstance(made, Tensor) else made
            self._tensors.update(zip(node.outputs, results, strict=True))
            for x in node.outputs:
                if x.grid:
                    grid = x.grid if x in graph.outputs else self._as_written(x.grid)
                    self._round(x, self._tensors[x], grid)
        # Each output has to be a tensor of its own, made in this graph.
        free = {output for operator in self.operators for output in operator.outputs}
        for x in graph.outputs:
            tensor = self._levels.get(x) or self.tensor(x)
            self.outputs.append(Port(tensor if tensor in free else self.add("Identity", tensor), x))
            free.discard(tensor)
        self._drop_unused()

    def _drop_unused(self) -> None:
        """Emitters skip operands, such as a computed size of which only known parts count."""
        self.needed: set[Tensor | None] = {port.tensor for port in self.outputs}
        kept = []
        for operator in reversed(self.operators):
            if not self.needed.isdisjoint(operator.outputs):
                kept.append(operator)
                self.needed.update(operator.inputs)
                for attribute in operator.attrs.values():
                    if isinstance(attribute, Scope):
                        self.needed |= attribute.needed
        self.operators = kept[::-1]


def _grid_behind(x: Value) -> Grid | None:
    """That of the tensor which this float one only picks elements from."""
    moved = False
    while not x.grid and x.node and x.op in _PICKING:
        x, moved = x.node.inputs[0], True
    return x.grid if moved and x.dtype.kind == "f" and not x.is_constant else None


Emitter: TypeAlias = Callable[[Scope, Node], Tensor | Sequence[Tensor]]
Emitters: TypeAlias = Mapping[Op, Emitter]


def emit_branch(out: Scope, node: Node) -> list[Tensor]:
    then, otherwise = map(out.region, ("then", "else"), node.regions)
    count = len(node.outputs)
    return out.add_many("If", count, *node.inputs, then_branch=then, else_branch=otherwise)


def emit_loop(out: Scope, node: Node) -> list[Tensor]:
    """The body is also given the number of the iteration and the predicate."""
    body = out.region("body", node.regions[0], [Value(ops.INT64, ()), Value(ops.BOOL, ())])
    return out.add_many("Loop", len(node.outputs), None, *node.inputs, body=body)


class Model(NamedTuple):
    main: Scope
    dim_names: dict[Dim, str]
    notes: tuple[str, ...]


def assemble(
    graph: Graph, interface: Interface, emitters: Emitters, opset: int, for_tensorrt: bool = False
) -> Model:
    with Builder():
        main = Scope("main", emitters, opset, None)
        main.for_tensorrt = for_tensorrt
        main.fill(graph, graph.inputs)
    dim_names: dict[Dim, str] = {}
    notes = []
    ports = zip((*main.inputs, *main.outputs), interface.inputs + interface.outputs, strict=True)
    for index, (port, name) in enumerate(ports):
        if index >= len(main.inputs) and name in interface.inputs:
            notes.append(f"the output {name} is called {name}:0, as an input has its name")
            name += ":0"
        port.tensor.name = name
        for axis, dim in enumerate(port.value.shape):
            if not isinstance(dim, int):
                dim_names.setdefault(dim, f"{name}_dim{axis}")
    return Model(main, dim_names, tuple(notes))
