"""The IR's data: immutable values, nodes and graphs in SSA form."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfport.ir import dims
from tfport.ir.dims import Dim, Shape
from tfport.ir.op import OPS
from tfport.text import show_shape

if TYPE_CHECKING:
    from tfport.ir.grid import Grid
    from tfport.ir.op import Op, Operand
    from tfport.ir.weights import Recipe

_TRACKED_TYPES = {np.dtype(kind) for kind in (np.int32, np.int64, np.bool_)}
_MOST_TRACKED = 24


def _binary(name: str, swapped: bool = False) -> Any:
    def method(self: Value, other: Operand) -> Value:
        return OPS[name](other, self) if swapped else OPS[name](self, other)

    return method


class Value:
    """A tensor: a constant, a parameter of a graph, or an output of `node`.

    Python's operators add nodes to the current builder, except ==, which is identity.
    `source` is the value of the unoptimised graph that this one equals, for verification.
    `grid` says how a quantised file stores it. Passes drop it, so quantising comes last.
    """

    __slots__ = ("constant", "dtype", "grid", "known", "node", "rank", "shape", "source")
    __array_ufunc__ = None  # so that array * value comes here

    def __init__(
        self,
        dtype: np.dtype,
        shape: Shape,
        node: Node | None = None,
        constant: np.ndarray | Recipe | None = None,
    ) -> None:
        self.dtype, self.shape, self.node, self.constant = dtype, shape, node, constant
        self.rank = len(shape)
        self.known: np.ndarray | None = None
        self.source: Value | None = None
        self.grid: Grid | None = None
        if constant is None:
            for axis, dim in enumerate(shape):
                if not isinstance(dim, int) and (symbol := dim.symbol) and not symbol.origin:
                    symbol.origin = (self, "shape", axis)

    @property
    def stored_dtype(self) -> np.dtype:
        return self.grid.dtype if self.grid else self.dtype

    @property
    def size(self) -> Dim:
        return dims.product(self.shape)

    @property
    def is_static(self) -> bool:
        return dims.is_static(self.shape)

    @property
    def static_shape(self) -> tuple[int, ...]:
        if not self.is_static:
            raise dims.ShapeError(f"a fixed shape is needed, not {show_shape(self.shape)}")
        return self.shape  # type: ignore[return-value]

    @property
    def is_constant(self) -> bool:
        return self.constant is not None

    @property
    def array(self) -> np.ndarray:
        """The contents of a constant. A large one is computed anew on each access."""
        if self.constant is None:
            raise dims.ShapeError("an operand that has to be constant is computed at run time")
        return self.constant if isinstance(self.constant, np.ndarray) else self.constant.compute()

    @property
    def op(self) -> Op | None:
        return self.node.op if self.node else None

    @property
    def is_tracked(self) -> bool:
        """Whether this is short and integral, so that its contents are followed as dimensions."""
        return (
            self.dtype in _TRACKED_TYPES
            and self.is_static
            and math.prod(self.static_shape) <= _MOST_TRACKED
        )

    @property
    def contents(self) -> np.ndarray:
        """The elements as an array of dimensions, with a new symbol for each unknown one."""
        if self.known is None:
            if self.constant is not None:
                self.known = self.array.astype(np.int64).astype(object)
            elif self.dtype.kind not in "biu" or math.prod(self.static_shape) > 1024:
                raise dims.ShapeError("a shape must be a short list of integers")
            else:
                self.learn(np.full(self.static_shape, None, object))
        assert self.known is not None
        return self.known

    @property
    def dims(self) -> tuple[Dim, ...]:
        return tuple(self.contents.ravel().tolist())

    def learn(self, contents: np.ndarray) -> None:
        """Records what is known of the elements; None stands for an unknown one."""
        low, high = {1: (0, 1), 4: (-(2**31), 2**31 - 1)}.get(
            self.dtype.itemsize if self.dtype in _TRACKED_TYPES else 0, (-math.inf, math.inf)
        )
        elements = contents.ravel().tolist()
        for index, element in enumerate(elements):
            if element is None or dims.is_unwieldy(element):
                element = elements[index] = dims.unknown(low, high)
            if not isinstance(element, int) and (symbol := element.symbol) and not symbol.origin:
                symbol.origin = (self, "contents", index)
        self.known = np.array(elements, object).reshape(contents.shape)

    def __repr__(self) -> str:
        return f"{self.dtype}{show_shape(self.shape)}"

    def __neg__(self) -> Value:
        return OPS["neg"](self)

    def __invert__(self) -> Value:
        return OPS["logical_not"](self)

    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __truediv__, __rtruediv__ = _binary("div"), _binary("div", True)
    __floordiv__, __rfloordiv__ = _binary("floor_div"), _binary("floor_div", True)
    __mod__ = _binary("floor_mod")
    __matmul__, __rmatmul__ = _binary("matmul"), _binary("matmul", True)
    __and__, __or__ = _binary("logical_and"), _binary("logical_or")
    __lt__, __gt__ = _binary("less"), _binary("less", True)
    __le__, __ge__ = _binary("less_equal"), _binary("less_equal", True)


class Node:
    """One use of an operation. `origin` names the TensorFlow node that it came from."""

    __slots__ = ("attrs", "inputs", "op", "origin", "outputs", "regions")

    def __init__(
        self,
        op: Op,
        inputs: tuple[Value, ...],
        attrs: dict[str, Any],
        origin: str,
        regions: tuple[Graph, ...] = (),
    ) -> None:
        self.op, self.inputs, self.attrs = op, inputs, attrs
        self.origin, self.regions = origin, regions
        self.outputs: tuple[Value, ...] = ()

    @property
    def output(self) -> Value:
        return self.outputs[0]

    @property
    def operands(self) -> tuple[Value, ...]:
        """The inputs, and the outer values that the regions use."""
        if not self.regions:
            return self.inputs
        return (*self.inputs, *(value for region in self.regions for value in region.captures))

    def again(self, *inputs: Operand, **attrs: Any) -> Value:
        """The same operation on other inputs, with some attributes changed."""
        return self.op(*inputs, **(self.attrs | attrs))

    def __repr__(self) -> str:
        return f"{self.op.name} at {self.origin!r}"


class Graph:
    """Live nodes in execution order. A region may use outer values, its `captures`."""

    __slots__ = ("captures", "inputs", "nodes", "outputs")

    def __init__(
        self, inputs: Sequence[Value], nodes: Sequence[Node], outputs: Sequence[Value]
    ) -> None:
        self.inputs, self.outputs = tuple(inputs), tuple(outputs)
        needed = dict.fromkeys(outputs)
        live = []
        for node in reversed(nodes):
            if not needed.keys().isdisjoint(node.outputs):
                live.append(node)
                for value in node.outputs:
                    needed.pop(value, None)
                for value in node.operands:
                    needed[value] = None
        self.nodes = tuple(reversed(live))
        own = set(inputs)
        self.captures = tuple(v for v in needed if v.constant is None and v not in own)

    def walk(self) -> Iterator[Node]:
        """Every node, those in regions included."""
        for node in self.nodes:
            yield node
            for region in node.regions:
                yield from region.walk()

    def forget_sources(self) -> None:
        """For a graph that becomes verification's reference."""
        for node in self.nodes:
            for value in node.outputs:
                value.source = None

    def use_counts(self) -> Counter[Value]:
        return Counter([*self.outputs, *(v for node in self.nodes for v in node.operands)])


class Interface(NamedTuple):
    """The names of a graph's inputs and outputs, and sizes at which dynamic inputs work."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    start_shapes: tuple[tuple[int, ...], ...]
    signature: str = "serving_default"
    task: Any = None
    """What the model is for, in the terms of the target that found it out."""
