"""TensorArrays and TensorLists, as immutable lists in the cheapest of three forms.

A list of known length that is written at known positions stays a Python list. Otherwise it is one
stacked tensor, or, if its elements differ in shape, a flat buffer with each element's start and
shape. Elements that were never written are zeros.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from tfport import ops
from tfport.frontend.items import Unsupported
from tfport.ir import Dim, ShapeError, Value, dims

Hint: TypeAlias = "tuple[Dim | None, ...] | None"
Layout: TypeAlias = Hint
"""The elements' shape, with None where they differ; or None while nothing is written."""

_LONGEST_PYTHON_LIST = 1024


class Ragged(NamedTuple):
    flat: Value
    starts: Value
    shapes: Value


def shared_layout(layouts: Sequence[Layout], first_inner_symbol: float = np.inf) -> Layout:
    """A layout that holds all of these, and uses no size that only a region knows."""
    shapes = [layout for layout in layouts if layout is not None]
    if len({len(shape) for shape in shapes}) > 1:
        raise Unsupported("a list holds tensors of different ranks")

    def shared(sizes: tuple[Dim | None, ...]) -> Dim | None:
        size = sizes[0]
        if size is None or len(set(sizes)) > 1:
            return None
        return None if any(s.serial > first_inner_symbol for s in dims.roots(size)) else size

    return tuple(map(shared, zip(*shapes, strict=True))) if shapes else None


class TensorList:
    def __init__(self, dtype: np.dtype, size: Dim, hint: Hint = None, grows: bool = False) -> None:
        self.dtype, self.size, self.hint, self.grows = dtype, size, hint, grows
        self.created_size = size
        self.layout: Layout = None
        self.store: dict[int, Value] | Value | Ragged = {}

    def __repr__(self) -> str:
        return f"a list of {self.dtype}"

    def _holding(
        self, store: dict[int, Value] | Value | Ragged, layout: Layout = None
    ) -> TensorList:
        result = copy.copy(self)
        result.store, result.layout = store, layout
        if isinstance(store, Value):
            result.size, result.layout = store.shape[0], store.shape[1:]
        elif isinstance(store, Ragged):
            result.size = store.starts.shape[0]
        return result

    def as_created(self) -> TensorList:
        return TensorList(self.dtype, self.created_size, self.hint, self.grows)

    def hinted(self, hint: Hint) -> TensorList:
        result = copy.copy(self)
        if self.hint is None or (hint is not None and None not in hint):
            result.hint = hint
        return result

    def filled(self, stacked: Value) -> TensorList:
        if not stacked.rank:
            raise ShapeError("a scalar cannot be split into a list")
        return self._holding(stacked)

    def parts(self) -> list[Value]:
        if isinstance(self.store, dict):
            raise Unsupported("a list whose elements have no known shape changes its length")
        return [self.store] if isinstance(self.store, Value) else list(self.store)

    def with_parts(self, values: Iterator[Value]) -> TensorList:
        if isinstance(self.store, Value):
            return self._holding(next(values))
        return self._holding(Ragged(next(values), next(values), next(values)), self.layout)

    def arranged(self, layout: Layout = None) -> TensorList:
        """The same list, stacked, or ragged if the layout has gaps."""
        layout = next((x for x in (layout, self.layout, self.hint) if x is not None), None)
        if layout is None:
            raise Unsupported("reads a list that is never written, and whose shape is unknown")
        store = self.store
        if None in layout:
            return self._holding(self._ragged(len(layout)), layout)
        if not isinstance(store, dict):
            return self
        if not store or not isinstance(self.size, int):
            return self._holding(ops.full((self.size, *layout), 0, self.dtype))  # type: ignore[arg-type]
        zeros = ops.full(layout, 0, self.dtype)  # type: ignore[arg-type]
        return self._holding(ops.stack([store.get(i, zeros) for i in range(self.size)]))

    def _ragged(self, rank: int) -> Ragged:
        store = self.store
        if isinstance(store, Ragged):
            return store
        if isinstance(store, Value):
            starts = ops.iota(self.size) * dims.product(store.shape[1:])
            shapes = ops.broadcast_to(store.shape[1:], [self.size, rank])
            return Ragged(ops.flatten(store), starts, shapes)
        # One spare element, because runtimes mishandle empty loop variables.
        ragged = Ragged(
            ops.full((1,), 0, self.dtype),
            ops.full((self.size,), 0, ops.INT32),
            ops.full((self.size, rank), 0, ops.INT32),
        )
        for index, element in store.items():
            ragged = _appended(ragged, index, element)
        return ragged

    def resized(self, size: Dim) -> TensorList:
        store = self.store
        if size == self.size:
            return self
        if isinstance(store, dict):
            if store and not (isinstance(size, int) and size <= _LONGEST_PYTHON_LIST):
                return self.arranged().resized(size)
            result = self._holding({i: x for i, x in store.items() if i < size}, self.layout)  # type: ignore[operator]
            result.size = size
            return result

        def fit(rows: Value) -> Value:
            if dims.at_most(size, self.size):
                return ops.narrow(rows, 0, 0, size)
            rows = ops.pad_axis(rows, 0, 0, dims.maximum(size, self.size) - self.size)
            return rows if dims.at_most(self.size, size) else ops.narrow(rows, 0, 0, size)

        if isinstance(store, Value):
            return self._holding(fit(store))
        return self._holding(Ragged(store.flat, fit(store.starts), fit(store.shapes)), self.layout)

    def written(self, index: Dim, element: Value) -> TensorList:
        layout = shared_layout([self.layout, element.shape])
        if isinstance(self.store, Value) and index == self.size and layout == self.layout:
            return self._holding(ops.join([self.store, ops.unsqueeze(element, 0)], 0))
        grown = self.resized(dims.maximum(self.size, index + 1)) if self.grows else self
        size, store = grown.size, grown.store
        if isinstance(index, int) and isinstance(size, int) and not 0 <= index < size:
            raise ShapeError(f"element {index} is outside a list of {size}")
        if isinstance(store, dict) and isinstance(index, int) and isinstance(size, int):
            if size <= _LONGEST_PYTHON_LIST:
                return grown._holding(store | {index: element}, layout)
        (first, *_) = parts = grown.arranged(layout).parts()
        if len(parts) > 1:
            return grown._holding(_appended(Ragged(*parts), index, element), layout)
        return grown._holding(_with_row(first, index, element))

    def read(self, index: Dim) -> Value:
        if isinstance(self.store, dict) and isinstance(index, int) and index in self.store:
            return self.store[index]
        whole = self.arranged()
        store = whole.store
        if not isinstance(store, Ragged):
            return ops.pick(whole.parts()[0], 0, index)
        shape = whole._element_shape(ops.pick(store.shapes, 0, index))
        (start,) = ops.pick(store.starts, 0, index).dims
        return ops.reshape(ops.narrow(store.flat, 0, start, dims.product(shape)), shape)

    def _element_shape(self, actual: Value) -> list[Dim]:
        pairs = zip(self.layout or (), ops.maximum(actual, 0).dims, strict=True)
        return [size if known is None else known for known, size in pairs]

    def stacked(self) -> Value:
        whole = self.arranged()
        store = whole.store
        if not isinstance(store, Ragged):
            return whole.parts()[0]
        shape = whole._element_shape(_largest(store.shapes))
        positions, inside = _positions(store, dims.product(shape))
        elements = ops.gather(store.flat, ops.select(inside, positions, 0), axis=0)
        return ops.reshape(ops.select(inside, elements, 0), [whole.size, *shape])

    def concatenated(self) -> tuple[Value, Value]:
        """The elements joined along their first axis, and their lengths."""
        if isinstance(self.store, dict) and self.store and len(self.store) == self.size:
            elements = [self.store[index] for index in range(len(self.store))]
            return ops.join(elements, 0), ops.astype([x.shape[0] for x in elements], ops.INT64)
        whole = self.arranged()
        store = whole.store
        if not isinstance(store, Ragged):
            (rows,) = whole.parts()
            lengths = ops.broadcast_to(rows.shape[1], [whole.size])
            return ops.merge_axes(rows, 0, 2), ops.astype(lengths, ops.INT64)
        shape = whole._element_shape(_largest(store.shapes))
        positions, inside = _positions(store, dims.product(shape))
        order = ops.gather(ops.flatten(positions), ops.true_positions(inside), axis=0)
        lengths = ops.pick(store.shapes, 1, 0)
        (total,) = ops.maximum(ops.reduce_sum(lengths, axes=(0,), keepdims=False), 0).dims
        joined = ops.reshape(ops.gather(store.flat, order, axis=0), [total, *shape[1:]])
        return joined, ops.astype(lengths, ops.INT64)


def _with_row(rows: Value, index: Dim, row: Value) -> Value:
    return ops.update_window(rows, ops.unsqueeze(row, 0), [index, *[0] * row.rank])


def _appended(ragged: Ragged, index: Dim, element: Value) -> Ragged:
    return Ragged(
        ops.join([ragged.flat, ops.flatten(element)], 0),
        _with_row(ragged.starts, index, ops.astype(ragged.flat.shape[0], ops.INT32)),
        _with_row(ragged.shapes, index, ops.shape(element)),
    )


def _largest(shapes: Value) -> Value:
    return ops.reduce_max(shapes, axes=(0,), keepdims=False)


def _positions(ragged: Ragged, width: Dim) -> tuple[Value, Value]:
    """For each element, `width` positions in the buffer, and which of them are its own."""
    offsets = ops.iota(width)
    sizes = ops.reduce_prod(ragged.shapes, axes=(1,), keepdims=True)
    return ops.unsqueeze(ragged.starts, 1) + offsets, offsets < sizes
