"""What a tensor with one row for each candidate stands for, however it has been filtered or sorted.

Such a tensor is a `Column`: a table with a fixed shape, read at the `Rows` that are left.
"""

from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Dim, Value, constant, dims
from tfport.passes.simplify import RESHAPES


class Unrecognised(Exception):
    """The graph does something that a detection head does not."""


def require(condition: object) -> None:
    if not condition:
        raise Unrecognised


class Suppression(NamedTuple):
    """`boxes` and `scores` are tables."""

    boxes: Value
    scores: Value
    limit: int
    overlap: float
    floor: float


class Part(NamedTuple):
    """The boxes of one class: those of `boxes` that pass the masks, and then a suppression."""

    boxes: int
    masks: tuple[Value, ...] = ()
    suppression: Suppression | None = None


class Rows(NamedTuple):
    """The real rows of the parts, joined; filtered by `masks`; and cut to `cap` once sorted.

    With `has_filler`, rows that stand for nothing follow each part, or the whole once it is sorted.
    """

    parts: tuple[Part, ...]
    is_sorted: bool = False
    masks: tuple[Value, ...] = ()
    cap: int = dims.LARGEST
    has_filler: bool = False

    @property
    def members(self) -> tuple[tuple[Part, ...], tuple[Value, ...]]:
        """What decides the number of real rows before the cap."""
        return self.parts, self.masks

    @property
    def suppressions(self) -> list[Suppression]:
        found = [part.suppression for part in self.parts if part.suppression]
        require(len(found) == len(self.parts))
        return found


class Column(NamedTuple):
    """`table` is [boxes or 1, parts or 1, ...]. `filler` is [1, 1, ...], or None if unknown.

    `rows` is None for a constant that goes with any rows. Indices have `into`, the rows that they
    pick from; for a fixed tensor those are all of its rows, and `table` holds their numbers.
    """

    rows: Rows | None
    table: Value | None
    filler: Value | None = None
    into: Rows | None = None

    @property
    def data(self) -> Value:
        if self.table is None:
            raise Unrecognised
        return self.table


def all_rows(count: Dim) -> Rows:
    if not isinstance(count, int):
        raise Unrecognised
    return Rows((Part(count),))


def whole(x: Value) -> Column:
    require(x.is_static and x.rank)
    return Column(all_rows(x.shape[0]), ops.unsqueeze(x, 1))


def same_in_each_row(x: Value) -> Column | None:
    """A constant whose rows are all equal."""
    if not x.is_constant or not x.rank or not x.size or (x.array != x.array[:1]).any():
        return None
    row = constant(x.array[None, :1])
    return Column(None, row, row)


def number_in(x: Value | None) -> float:
    if x is None or not x.is_constant or x.size != 1:
        raise Unrecognised
    return x.array.item()


def before_reshapes(x: Value) -> Value:
    while x.node and x.node.op in RESHAPES:
        x = x.node.inputs[0]
    return x


def _neighbouring_columns(tables: list[Value]) -> Value | None:
    """The matrix that the tables were cut from, one column after another."""
    cuts = [before_reshapes(table) for table in tables]
    first = cuts[0].node
    if first is None or first.op not in (ops.window, ops.split) or tables[0].rank != 2:
        return None
    matrix = first.inputs[0]
    starts = []
    for cut in cuts:
        node = cut.node
        if not node or node.op is not first.op or node.inputs[0] is not matrix:
            return None
        if cut.shape != (*matrix.shape[:-1], 1) or cut.size != tables[0].size:
            return None
        if node.op is ops.split:
            starts.append(sum(node.attrs["sizes"][: node.outputs.index(cut)]))
        else:
            starts.append(node.inputs[1].dims[-1])
    if not isinstance(starts[0], int) or starts != list(range(starts[0], starts[0] + len(cuts))):
        return None
    return ops.narrow(ops.reshape(matrix, [-1, matrix.shape[-1]]), 1, starts[0], len(cuts))


def side_by_side(tables: list[Value]) -> Value:
    """One table for all parts, from one for each."""
    if len(set(tables)) == 1:
        return tables[0]
    if matrix := _neighbouring_columns(tables):
        return matrix
    shape = dims.broadcast([table.shape for table in tables])
    return ops.join([ops.broadcast_to(table, shape) for table in tables], 1)


def least_of(size: Dim) -> set[Dim]:
    """The sizes that this one is the minimum of."""
    symbol = None if isinstance(size, int) else size.symbol
    if symbol is None or symbol.kind != "min":
        return {size}
    return {found for operand in symbol.operands for found in least_of(operand)}


def threshold_of(mask: Value, scores: Value) -> float | None:
    """t, if a mask says that the scores are above t."""
    node = before_reshapes(mask).node
    if not node or node.op not in (ops.less, ops.less_equal):
        return None
    bound, compared = node.inputs
    if not bound.is_constant or bound.size != 1 or bound.dtype != ops.FLOAT32:
        return None
    if before_reshapes(compared) is not before_reshapes(scores) or mask.shape != scores.shape:
        return None
    number = bound.array.reshape(())
    return float(number if node.op is ops.less else np.nextafter(number, np.float32(-np.inf)))
