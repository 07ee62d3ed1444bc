"""How a float tensor is stored in fewer bits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


class Grid:
    """real = scale * (level - zero), with one scale, or one for each index along `axis`."""

    __slots__ = ("axis", "dtype", "scale", "zero")

    def __init__(
        self, dtype: DTypeLike, scale: ArrayLike = 1, zero: int = 0, axis: int | None = None
    ) -> None:
        self.dtype: np.dtype = np.dtype(dtype)
        self.scale = np.asarray(scale, np.float32)
        self.zero, self.axis = zero, axis

    @property
    def span(self) -> tuple[float, float]:
        """The least and the greatest number on an integer grid with one scale."""
        limits, scale = np.iinfo(self.dtype), float(self.scale)
        return (limits.min - self.zero) * scale, (limits.max - self.zero) * scale

    def matches(self, other: Grid | None) -> bool:
        if other is None or (self.dtype, self.zero) != (other.dtype, other.zero):
            return False
        return np.array_equal(self.scale, other.scale)

    def retyped(self, dtype: np.dtype) -> Grid:
        """The same numbers in the other type of the same width."""
        shift = np.iinfo(dtype).min - np.iinfo(self.dtype).min
        return Grid(dtype, self.scale, self.zero + shift, self.axis) if shift else self

    def transposed(self, perm: Sequence[int]) -> Grid:
        if self.axis is None:
            return self
        return Grid(self.dtype, self.scale, self.zero, list(perm).index(self.axis))

    def levels(self, array: np.ndarray) -> np.ndarray:
        """What a file holds for these numbers."""
        if self.dtype.kind == "f":
            return array.astype(self.dtype)
        return np.asarray(self._steps(array) + self.zero, self.dtype)

    def real(self, levels: np.ndarray) -> np.ndarray:
        return (levels.astype(np.float32) - self.zero) * self._scales(levels.ndim)

    def snap(self, array: np.ndarray) -> np.ndarray:
        """The nearest numbers on the grid."""
        if self.dtype.kind == "f":
            return self.real(self.levels(array))
        return np.asarray(self._steps(array) * self._scales(array.ndim), np.float32)

    def _steps(self, array: np.ndarray) -> np.ndarray:
        limits = np.iinfo(self.dtype)
        # float32 cannot hold the greatest int32 or int64, and would round it up out of range.
        most = limits.max if self.dtype.itemsize < 4 else limits.max * (1 - 2.0**-20)
        with np.errstate(over="ignore"):
            steps = np.rint(array / self._scales(array.ndim))
        return np.clip(steps, float(limits.min - self.zero), float(most - self.zero))

    def _scales(self, rank: int) -> np.ndarray:
        if self.axis is None:
            return self.scale
        return self.scale.reshape(-1, *[1] * (rank - 1 - self.axis))

    def __repr__(self) -> str:
        if self.axis is not None:
            return f"{self.dtype} with a scale along axis {self.axis}"
        return f"{self.dtype} at scale {float(self.scale):.6g}, zero point {self.zero}"
