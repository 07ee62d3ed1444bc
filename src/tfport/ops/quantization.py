"""Rounding of floats to the levels of a short integer, as in quantisation-aware training."""

from collections.abc import Sequence

import numpy as np

from tfport import ops
from tfport.ir import Grid, Op, Value
from tfport.ir.weights import Recipe
from tfport.ops.elementwise import elementwise


def _evaluate_fake_quant(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, bits: int, narrow: bool, divides: bool
) -> np.ndarray:
    first, last = np.float32(narrow), np.float32(2**bits - 1)
    scale, inverse = (high - low) / (last - first), (last - first) / (high - low)
    zero = np.floor(np.clip(first - low / scale, first, last).astype(float) + 0.5).astype(x.dtype)
    least, most = (first - zero) * scale, (last - zero) * scale
    shifted = np.clip(x, least, most) - least
    levels = np.floor((shifted / scale if divides else shifted * inverse) - (zero - first) + 0.5)
    return np.where((low == 0) & (high == 0), 0, levels * scale)


def _fake_quant(x: Value, low: Value, high: Value, bits: int, narrow: bool, divides: bool) -> Value:
    first, last = int(narrow), 2**bits - 1
    is_empty = ops.equal(low, 0) & ops.equal(high, 0)
    span = ops.select(is_empty, 1, high - low)
    scale, inverse = span / (last - first), (last - first) / span
    zero = ops.round_away(ops.clamp(first - low / scale, first, last))
    least, most = (first - zero) * scale, (last - zero) * scale
    shifted = ops.clamp(x, least, most) - least
    levels = ops.floor((shifted / scale if divides else shifted * inverse) - (zero - first) + 0.5)
    return levels * ops.select(is_empty, 0, scale)


fake_quant = elementwise("fake_quant", _evaluate_fake_quant, _fake_quant)
"""(x, low, high) to the nearest of the levels from `narrow` to 2^`bits` - 1.

The range is first moved so that zero is a level. `divides` says whether x is divided by the scale
or multiplied by its inverse, which decides values halfway between two levels.
"""

trained_range = elementwise("trained_range", lambda x, low, high: np.clip(x, low, high))
"""A FakeQuant's range, which passes through lowering to the quantiser."""

requantize = Op(
    "requantize",
    lambda x, grid: (ops.FLOAT32, x.shape),
    lambda x, grid: grid.snap(x) if grid else x,
)
"""The same numbers on another grid, or with None as plain floats."""


def on_grid(x: Value, grid: Grid | None) -> Value:
    """A constant that a file stores on this grid, if there is one."""
    if grid is None:
        return x
    marked = Value(x.dtype, x.shape, constant=x.constant)
    marked.grid = grid
    return marked


def stored(x: Value) -> Value:
    """The levels of a constant on a grid, computed when they are written."""
    assert x.grid
    if x.grid.axis is None:
        recipe = Recipe(_levels, (x,), {"grid": x.grid}, x.grid.dtype)
        return on_grid(Value(x.grid.dtype, x.shape, constant=recipe), x.grid)
    return on_grid(Value(x.grid.dtype, x.shape, constant=x.grid.levels(x.array)), x.grid)


_levels = Op(
    "levels",
    lambda x, grid: (grid.dtype, x.shape),
    lambda x, grid: grid.levels(x),
    kind="elementwise",
)


def transposed_constant(x: Value, perm: tuple[int, ...]) -> Value:
    moved = ops.transpose(x, perm=perm)
    return on_grid(moved, x.grid.transposed(perm)) if x.grid else moved


def relative_error(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> float:
    """The RMS of the difference over the RMS of what is expected, where that is finite."""
    wrong = size = 0.0
    for ours, theirs in zip(actual, expected, strict=True):
        if ours.shape != theirs.shape:
            return np.inf
        finite = np.isfinite(theirs)
        wrong += np.square(ours[finite].astype(float) - theirs[finite]).sum()
        size += np.square(theirs[finite], dtype=float).sum()
    return float(np.nan_to_num(np.sqrt(wrong / (size or 1)), nan=np.inf, posinf=np.inf))
