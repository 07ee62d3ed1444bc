"""Moves a tensor's grid a little, to suit the operator that makes it or the one that reads it."""

import math

import numpy as np

from tfport import ops
from tfport.ir import Grid, Node
from tfport.quantize import copies
from tfport.quantize.ranges import spanning

_STRETCHES = np.linspace(1, 1.2, 31)
_MOST_WHOLE_STEPS = 6
_MOST_VALUES = 16384
_FEWEST_ROWS = 64
_LOGIT_MARGIN = 1.0  # for samples that are less sure than any seen


def in_step(own: Grid, before: float, negative_share: float = 0) -> Grid:
    """A step that divides the one before keeps values exact; after a leaky ReLU, positive ones."""
    step = before / max(1, math.floor(before / own.scale))
    if step < own.scale / 1.1 or negative_share * step**2 >= own.scale**2:
        return own
    least = max(own.span[0], -255 * step)
    return Grid(own.dtype, step, np.iinfo(own.dtype).min + round(-least / step))


def for_a_table(
    own: Grid, table: Node, fixed: Grid, values: np.ndarray, count: int
) -> tuple[Grid, int]:
    """The grid at which a table's entries for the usual values need the least rounding.

    With it come the whole steps between `count` copies at which their entries err most unalike.
    """
    values = values[:: len(values) // _MOST_VALUES + 1]
    exact = table.op.evaluate(values)

    def error(tried: tuple[Grid, int]) -> float:
        shifted = tried[0].snap(values + copies.spread(count, *tried)[:, None])
        return float(np.square(fixed.snap(table.op.evaluate(shifted)).mean(0) - exact).sum())

    grids = [Grid(own.dtype, own.scale * stretch, own.zero) for stretch in _STRETCHES]
    wholes = range(_MOST_WHOLE_STEPS + 1 if count > 1 else 1)
    return min(((grid, whole) for grid in grids for whole in wholes), key=error)


def for_logits(own: Grid, rows: np.ndarray) -> Grid:
    """Logits that lie far below the greatest of any row can be cut off."""
    if len(rows) < _FEWEST_ROWS:
        return own
    rows = rows - np.float32(_LOGIT_MARGIN)
    exact = ops.softmax.evaluate(rows, axis=1)
    squares = np.square(exact)
    effect = (squares * (1 - 2 * exact + squares.sum(1, keepdims=True))).sum()

    def error(grid: Grid) -> float:
        cut = ops.softmax.evaluate(np.maximum(rows, grid.span[0]), axis=1)
        return float(np.square(cut - exact).sum() + effect * grid.scale**2 / 12)

    low, high = own.span
    grids = (spanning(own.dtype, False, low * share, high) for share in np.linspace(1, 0, 21))
    return min(grids, key=error)
