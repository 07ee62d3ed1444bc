"""Large constants, which are computed while they are written and then let go."""

from __future__ import annotations

import mmap
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tfport.ir.graph import Value
    from tfport.ir.op import Op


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


def byte_size(value: Value) -> int:
    size = value.size
    assert isinstance(size, int)
    return size * value.dtype.itemsize


def release(value: Value) -> None:
    """Hands the file's pages behind a constant back, so that they do not count as our memory."""
    owner: Any = value.constant
    if isinstance(owner, Recipe):
        return release(max(owner.inputs, key=byte_size))
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        owner.madvise(mmap.MADV_DONTNEED)
