"""Large constants, which are computed while they are written and then let go."""

from __future__ import annotations

import mmap
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tfport.ir.graph import Value
    from tfport.ir.op import Op

_PIECE_BYTES = 1 << 21
_BLOCK = 16


class Recipe:
    """An operation on constants. `cost` counts the operations that computing it takes."""

    __slots__ = ("attrs", "cost", "dtype", "inputs", "op")

    def __init__(
        self, op: Op, inputs: tuple[Value, ...], attrs: dict[str, Any], dtype: np.dtype
    ) -> None:
        self.op, self.inputs, self.attrs, self.dtype = op, inputs, attrs, dtype
        self.cost: int = 1 + sum(v.constant.cost for v in inputs if isinstance(v.constant, Recipe))

    def compute(self) -> np.ndarray:
        return self.op.run([value.array for value in self.inputs], self.attrs, [self.dtype])[0]


def _part(value: Value, axis: int, span: slice) -> np.ndarray:
    """A slice of a constant, computed without the rest where its recipe allows."""
    recipe = value.constant
    if isinstance(recipe, Recipe) and recipe.op.name == "transpose":
        perm = recipe.attrs["perm"]
        return _part(recipe.inputs[0], perm[axis], span).transpose(perm)
    if isinstance(recipe, Recipe) and recipe.op.kind == "elementwise":
        operands = [
            _part(x, own, span) if own >= 0 and x.shape[own] != 1 else x.array
            for x in recipe.inputs
            for own in [axis - value.rank + x.rank]
        ]
        return recipe.op.run(operands, recipe.attrs, [recipe.dtype])[0]
    return value.array[(slice(None),) * axis + (span,)]


def _is_divisible(value: Value) -> bool:
    recipe = value.constant
    if not isinstance(recipe, Recipe):
        return True
    divides = recipe.op.name == "transpose" or recipe.op.kind == "elementwise"
    return divides and all(map(_is_divisible, recipe.inputs))


def byte_size(value: Value) -> int:
    size = value.size
    assert isinstance(size, int)
    return size * value.dtype.itemsize


def pieces(value: Value) -> Iterator[memoryview]:
    """A constant's bytes in row-major order, a few megabytes at a time."""
    size = byte_size(value)
    if size <= _PIECE_BYTES or not _is_divisible(value):
        yield _bytes(value.array)
        if size > 4096:
            release(value)
        return
    axis, length = next((i, n) for i, n in enumerate(value.static_shape) if n > 1)
    step = max(1, _PIECE_BYTES * length // size)
    for start in range(0, length, step):
        part = _part(value, axis, slice(start, start + step))
        yield _bytes(part)
        if part.flags.c_contiguous and not isinstance(value.constant, Recipe):
            release(value)
    release(value)


def _row_major(array: np.ndarray) -> np.ndarray:
    """Transposes a few columns at a time, which stays in the cache and is several times faster."""
    if array.flags.c_contiguous or array.size < 1 << 16 or array.strides[-1] < 1024:
        return np.ascontiguousarray(array)
    result = np.empty(array.shape, array.dtype)
    for start in range(0, array.shape[-1], _BLOCK):
        result[..., start : start + _BLOCK] = array[..., start : start + _BLOCK]
    return result


def _bytes(array: np.ndarray) -> memoryview:
    return _row_major(array).reshape(-1).view(np.uint8).data


def release(value: Value) -> None:
    """Hands the file's pages behind a constant back, so that they do not count as our memory."""
    owner: Any = value.constant
    if isinstance(owner, Recipe):
        return release(max(owner.inputs, key=byte_size))
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)
