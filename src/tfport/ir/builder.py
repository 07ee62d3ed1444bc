"""The one way to make a node: infer its type, fold it, simplify it, share it."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextvars import Token
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from tfport.ir import dims, weights
from tfport.ir.compute import compute
from tfport.ir.dims import Expr, Shape, ShapeError
from tfport.ir.graph import Graph, Node, Value
from tfport.ir.op import ACTIVE, OPS, Op, Operand, Type
from tfport.ir.weights import Recipe
from tfport.text import show_shape

Rule: TypeAlias = Callable[[Node], "Value | Sequence[Value] | None"]
"""Sees a node before it joins the graph, and gives values to use in its place, or None."""
Rules: TypeAlias = Mapping[Op, Sequence[Rule]]

MOST_ELEMENTS = 2**31 - 1
HIGHEST_RANK = 32
_FOLD_BUDGET = 1 << 18  # elements that folding may create beyond those it was given
_FOLD_EFFORT = 1 << 24
_LAZY_FROM = 1 << 14
_LONGEST_RECIPE = 24
_HASHED_BYTES = 4096
_TYPED, _NUMBERS, _LISTS = (np.ndarray, np.generic), (int, float), (list, tuple, range)


def current() -> Builder:
    return ACTIVE.get()


def constant(data: Any, dtype: DTypeLike | None = None) -> Value:
    return ACTIVE.get().constant(np.asarray(data, dtype))


class Builder:
    """Collects the nodes of one graph or region. `with builder:` makes it the current one."""

    def __init__(self, rules: Rules | None = None, parent: Builder | None = None) -> None:
        self.rules = rules or {}
        self.parent = parent
        self.first_symbol = dims.next_serial()
        self.origin: str = parent.origin if parent else ""
        self.shared: set[Value] = parent.shared if parent else set()
        """Values with several users, which a rule should not absorb into one of them."""
        self._constants: dict[Any, Value] = parent._constants if parent else {}
        self._emitted: dict[Any, tuple[Value, ...]] = {}
        self._inputs: list[Value] = []
        self._nodes: list[Node] = []
        self._tokens: list[Token[Builder]] = []

    def __enter__(self) -> Builder:
        self._tokens.append(ACTIVE.set(self))
        return self

    def __exit__(self, *_: object) -> None:
        ACTIVE.reset(self._tokens.pop())

    def region(self) -> Builder:
        return Builder(self.rules, self)

    def input(self, dtype: np.dtype, shape: Shape) -> Value:
        _check_size(shape)
        self._inputs.append(Value(dtype, shape))
        return self._inputs[-1]

    def finish(self, outputs: Sequence[Value]) -> Graph:
        return Graph(self._inputs, self._nodes, outputs)

    def constant(self, array: np.ndarray) -> Value:
        """Equal arrays give the same value."""
        if array.nbytes <= _HASHED_BYTES:
            key = (array.dtype, array.shape, array.tobytes())
            return self._constants.get(key) or self._keep(key, array)
        _check_size(array.shape)
        key = (array.dtype, array.shape, array.flat[:32].tobytes())
        found = self._constants.get(key)
        if found is None:
            found = self._keep(key, array)
        elif not _same_bits(found.array, array):
            return Value(array.dtype, array.shape, constant=array)
        return found

    def _keep(self, key: Any, array: np.ndarray) -> Value:
        value = self._constants[key] = Value(array.dtype, array.shape, constant=array)
        if len(self._constants) % 128 == 0 or array.nbytes > 1 << 20:
            weights.release(value)
        return value

    def operand(self, given: Operand, like: np.dtype | None = None) -> Value:
        """Numbers take the dtype `like`, or else 32 bits. Lists may hold values and dimensions."""
        if isinstance(given, Value):
            return given
        if isinstance(given, _TYPED):
            return self.constant(np.asarray(given))
        if isinstance(given, Expr):
            value = compute(given)
        else:
            if isinstance(given, _NUMBERS) or _is_plain(given):
                array = np.asarray(given)
                narrow = {"i": np.int32, "f": np.float32 if array.size else np.int32, "b": bool}
                return self.constant(array.astype(like or narrow[array.dtype.kind]))
            rows = [OPS["expand_dims"](self.operand(row, like), axes=(0,)) for row in given]
            value = OPS["concat"](*rows, axis=0)
        return value if like is None or like == value.dtype else OPS["cast"](value, to=like)

    def emit(self, op: Op, given: Sequence[Operand], attrs: dict[str, Any]) -> tuple[Value, ...]:
        inputs: tuple[Value, ...] = tuple(given)  # type: ignore[arg-type]
        for operand in inputs:
            if type(operand) is not Value:
                inputs = self._operands(op, given)
                break
        key = (op, inputs, frozenset(attrs.items()) if attrs else None)
        scope: Builder | None = self
        while scope:
            if found := scope._emitted.get(key):
                return found
            scope = scope.parent
        results = self._emitted[key] = self._create(op, inputs, attrs)
        return results

    def _operands(self, op: Op, given: Sequence[Operand]) -> tuple[Value, ...]:
        like = None
        if op.kind == "elementwise":
            if op.name == "select" and len(given) == 3:
                return (self.operand(given[0]), *self._operands(op, given[1:]))
            like = next((x.dtype for x in given if isinstance(x, (Value, _TYPED))), None)
        return tuple([self.operand(x, like) for x in given])

    def _create(
        self, op: Op, inputs: tuple[Value, ...], attrs: dict[str, Any]
    ) -> tuple[Value, ...]:
        inferred = op.infer(*inputs, **attrs)
        types: list[Type] = inferred if op.multiple else [inferred]
        sizes = [_check_size(shape) for _, shape in types]
        if sizes.count(0) == len(sizes):
            return tuple(self.constant(np.zeros(shape, dtype)) for dtype, shape in types)  # type: ignore[type-var]
        for value in inputs:
            if value.constant is None:
                break
        else:
            if folded := self._fold(op, inputs, attrs, types, sizes):
                return folded
        node = Node(op, inputs, attrs, self.origin)
        node.outputs = tuple([Value(dtype, shape, node) for dtype, shape in types])
        if op.track and node.output.is_tracked:
            contents = op.track(*inputs, **attrs)
            if contents is not None:
                contents = np.asarray(contents, object)
                if all(isinstance(element, int) for element in contents.flat):
                    wrapped = [(n + 2**63) % 2**64 - 2**63 for n in contents.flat]
                    array = np.array(wrapped, np.int64).reshape(contents.shape)
                    return (self.constant(array.astype(node.output.dtype)),)
                node.output.learn(contents)
        return self._add(node)

    def _add(self, node: Node) -> tuple[Value, ...]:
        for rule in self.rules.get(node.op, ()):
            if (replacement := rule(node)) is not None:
                return (replacement,) if isinstance(replacement, Value) else tuple(replacement)
        self._nodes.append(node)
        return node.outputs

    def _fold(
        self,
        op: Op,
        inputs: tuple[Value, ...],
        attrs: dict[str, Any],
        types: list[Type],
        sizes: list[int | None],
    ) -> tuple[Value, ...] | None:
        size = max(filter(None, sizes), default=0)
        if size > _FOLD_BUDGET and size > _FOLD_BUDGET + sum(map(stored_size, inputs)):
            return None
        if size >= _LAZY_FROM and op.kind and not op.multiple:
            dtype, shape = types[0]
            recipe = Recipe(op, inputs, attrs, dtype)
            free = op.kind == "view" and recipe.cost == 1 and not _needs_copy(op, inputs[0])
            if not free and recipe.cost <= _LONGEST_RECIPE:
                return (Value(dtype, shape, constant=recipe),)
        if not op.kind:
            effort = op.effort([value.static_shape for value in inputs], attrs)
            if effort > _FOLD_EFFORT and effort > _FOLD_EFFORT + 64 * sum(map(stored_size, inputs)):
                return None
        try:
            arrays = op.run([value.array for value in inputs], attrs, [t[0] for t in types])
        except (IndexError, ValueError) as error:
            if self.parent is None:
                raise ShapeError(str(error)) from None
            return None  # in a region, which may never run
        return tuple(map(self.constant, arrays))

    def emit_regions(
        self, op: Op, inputs: Sequence[Value], regions: Sequence[Graph], types: Sequence[Type]
    ) -> tuple[Value, ...]:
        node = Node(op, tuple(inputs), {}, self.origin, tuple(regions))
        node.outputs = tuple(Value(dtype, shape, node) for dtype, shape in types)
        return self._add(node)


def _is_plain(given: Operand) -> bool:
    if isinstance(given, _NUMBERS):
        return True
    return isinstance(given, _LISTS) and all(map(_is_plain, given))


def _check_size(shape: Shape) -> int | None:
    """The number of elements, if it is known."""
    if len(shape) > HIGHEST_RANK:
        raise ShapeError(f"a tensor has rank {len(shape)}, and the limit is {HIGHEST_RANK}")
    size, static = 1, True
    for dim in shape:
        if not isinstance(dim, int):
            static = False
        elif dim < 0:
            raise ShapeError(f"the shape {show_shape(shape)} has a negative size")
        else:
            size *= dim
    if size > MOST_ELEMENTS:
        raise ShapeError(f"a tensor {show_shape(shape)} is past the limit of 2^31 elements")
    return size if static else None


def stored_size(value: Value) -> int:
    """The elements of a constant that take memory."""
    if isinstance(value.constant, np.ndarray) and 0 in value.constant.strides:
        return 1
    return math.prod(value.static_shape)


def _needs_copy(op: Op, value: Value) -> bool:
    return op.name == "reshape" and not value.array.flags.c_contiguous


def _same_bits(a: np.ndarray, b: np.ndarray) -> bool:
    if a.__array_interface__ == b.__array_interface__:
        return True
    bits = f"u{a.itemsize}"
    return all(
        np.array_equal(x, y)
        for x, y in np.nditer([a.view(bits), b.view(bits)], ["external_loop", "buffered"])
    )
