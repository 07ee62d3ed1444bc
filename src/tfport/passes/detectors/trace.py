"""Follows rows of candidates through masks, suppression, joins, sorting, cuts and padding."""

from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.ir import Dim, Node, Op, Value, constant, current, dims
from tfport.passes.detectors import head, rowwise
from tfport.passes.detectors.rows import (
    Column,
    Rows,
    Suppression,
    Unrecognised,
    all_rows,
    least_of,
    number_in,
    require,
    same_in_each_row,
    side_by_side,
    whole,
)
from tfport.passes.simplify import uniform

Columns = list[Column] | None


class Trace:
    """Each step either proves what a tensor holds, or raises Unrecognised."""

    def __init__(self) -> None:
        self.columns: dict[Value, Column] = {}
        self.rebuilt: dict[Value, Value] = {}
        self.varying: set[Value] = set()
        self.counts: dict[Dim, Rows] = {}
        """Sizes that are exactly the number of real rows."""
        self.lengths: dict[Dim, Rows] = {}
        """Sizes that also count filler."""
        self.blocks: dict[object, list[Dim]] = {}
        self.steps: dict[Op, Callable[[Node], Columns]] = {
            ops.nonzero: self.filter,
            ops.nms: self.suppress,
            ops.gather: self.gather,
            ops.concat: self.concat,
            ops.pad: self.pad,
            ops.window: self.window,
            ops.slice: self.window,
            ops.top_k: self.sort,
            ops.broadcast_to: self.fill,
            ops.less: self.validity,
            ops.reduce_sum: self.tally,
        }

    def follow(self, node: Node) -> None:
        if node.op not in (ops.nonzero, ops.nms) and self.varying.isdisjoint(node.inputs):
            return
        self.varying.update(node.outputs)
        step = self.steps.get(node.op)
        columns = step(node) if step else None
        if columns is None and any(x in self.columns for x in node.inputs):
            columns = self.row_by_row(node)
        for x, column in zip(node.outputs, columns or (), strict=False):
            self.columns[x] = column
            if column.rows and not isinstance(x.shape[0], int):
                (self.lengths if column.rows.has_filler else self.counts).setdefault(
                    x.shape[0], column.rows
                )
        if columns is None and not self.is_about_sizes(node):
            require(all(x.is_static for x in node.outputs))
            results = node.op.many(*map(self.fixed, node.inputs), **node.attrs)
            self.rebuilt.update(zip(node.outputs, results, strict=True))

    def is_about_sizes(self, node: Node) -> bool:
        """Arithmetic on sizes is read from its symbolic contents where it is used."""
        if node.op in (ops.shape, ops.iota):
            return True
        known = (x in self.columns or x in self.rebuilt for x in node.inputs)
        return node.output.is_tracked and not any(known)

    def fixed(self, x: Value) -> Value:
        """The same tensor, computed without dynamic shapes."""
        if x not in self.varying or x in self.rebuilt:
            return self.rebuilt.get(x, x)
        require(x.is_static)
        if x in self.columns:
            return head.read(self.columns[x], x.static_shape[0])
        sizes = [size if isinstance(size, int) else self.count(size) for size in x.dims]
        return ops.astype(ops.reshape(current().operand(sizes), x.shape), x.dtype)

    def count(self, size: Dim) -> Value:
        for rows in (self.counts[bound] for bound in least_of(size) if bound in self.counts):
            return head.results(self.first(rows, size))[2]
        raise Unrecognised

    def first(self, rows: Rows, size: Dim) -> Rows:
        """The rows that are left when only the first `size` are kept."""
        for bound in least_of(size):
            other = self.counts.get(bound) or self.lengths.get(bound)
            if isinstance(bound, int):
                rows = rows._replace(cap=min(rows.cap, bound))
            elif other and other.members == rows.members:
                has_filler = rows.has_filler and bound not in self.counts
                rows = rows._replace(cap=min(rows.cap, other.cap), has_filler=has_filler)
            else:
                raise Unrecognised
        return rows

    def column(self, x: Value) -> Column:
        return self.columns.get(x) or same_in_each_row(x) or whole(self.fixed(x))

    def rows_of(self, x: Value) -> Rows:
        rows = self.column(x).rows or self.counts.get(x.shape[0])
        return rows or all_rows(x.shape[0])

    def row_by_row(self, node: Node) -> Columns:
        is_variadic = node.op.kind == "elementwise" or node.op is ops.concat
        operands = []
        for x in node.inputs if is_variadic else node.inputs[:1]:
            if x in self.columns and (not is_variadic or x.rank == node.output.rank):
                operands.append(self.columns[x])
            elif x not in self.varying and (x.rank < node.output.rank or x.shape[0] == 1):
                operands.append(Column(None, x, x if x.is_constant else None))
            elif same := same_in_each_row(x):
                operands.append(same)
            else:
                return None
        return rowwise.apply(node, operands)

    def picks(self, source: Rows, rows: Rows, rank: int) -> list[Column]:
        count = source.parts[0].boxes
        numbers = np.arange(count, dtype=np.int64 if rank > 1 else np.int32).reshape(
            -1, *(1,) * rank
        )
        return [Column(rows, constant(numbers) if source == all_rows(count) else None, into=source)]

    def filter(self, node: Node) -> Columns:
        (mask,) = node.inputs
        require(mask.rank == 1)
        column, source = self.column(mask), self.rows_of(mask)
        part = source.parts[0]
        if part.suppression is None:
            require(not source.has_filler)
            rows = Rows((part._replace(masks=(*part.masks, column.data)),))
        elif uniform(column.data):
            rows = source
        else:
            require(source.cap == dims.LARGEST)
            rows = source._replace(masks=(*source.masks, column.data))
        if column.filler and not uniform(column.filler):
            rows = rows._replace(has_filler=False)
        return self.picks(source, rows, 2)

    def suppress(self, node: Node) -> Columns:
        boxes, scores, limit, overlap, floor = node.inputs
        source = self.rows_of(scores)
        require(
            source == self.rows_of(boxes) == Rows(source.parts[:1])
            and not source.parts[0].suppression
        )
        most = min(self.first(source, limit.dims[0]).cap, source.parts[0].boxes)
        tables = self.column(boxes).data, self.column(scores).data
        suppression = Suppression(*tables, most, number_in(overlap), number_in(floor))
        return self.picks(
            source, Rows((source.parts[0]._replace(suppression=suppression),), True), 1
        )

    def gather(self, node: Node) -> Columns:
        x, indices = node.inputs
        if node.attrs["axis"] or indices.rank != 1:
            return None
        if x in self.columns and ops.counts_up(indices):
            return self.cut(x, indices.shape[0])
        picks = self.columns.get(indices)
        if picks is None or picks.into is None:
            return None
        column = self.column(x)
        if x.is_constant and picks.into.members in self.blocks and column.rows:
            column = self.per_part(x, picks.into)
        require(column.rows in (None, picks.into))
        filler = column.filler if picks.into.has_filler or column.rows is None else None
        return [column._replace(rows=picks.rows, filler=filler)]

    def per_part(self, x: Value, rows: Rows) -> Column:
        """A constant that is the same throughout each part, such as the class."""
        sizes = self.blocks[rows.members]
        require(dims.is_static(sizes) and not rows.is_sorted and sum(sizes) == x.shape[0])
        blocks = np.split(x.array, np.cumsum(sizes)[:-1])  # type: ignore[arg-type]
        require(all((block == block[:1]).all() for block in blocks))
        return Column(rows, constant(np.stack([block[0] for block in blocks])[None]))

    def cut(self, x: Value, size: Dim) -> Columns:
        column = self.columns[x]
        if column.rows is None:
            return [column]
        require(column.rows.is_sorted and not column.into)
        return [column._replace(rows=self.first(column.rows, size))]

    def window(self, node: Node) -> Columns:
        """The first rows, by a size that lies within the tensor or by a slice's fixed end."""
        (x, begin, end), y = node.inputs, node.output
        if x not in self.columns or uniform(begin) != 0 or x.shape[1:] != y.shape[1:]:
            return None
        is_plain = set(node.attrs.get("strides", [1])) == {1} and dims.at_most(0, end.dims[0])
        return self.cut(x, end.dims[0]) if is_plain and x.shape[0] != y.shape[0] else None

    def fill(self, node: Node) -> Columns:
        x, y = node.inputs[0], node.output
        if not x.is_constant or x.size != 1 or not y.rank or not dims.is_static(y.shape[1:]):
            return None
        row = ops.broadcast_to(ops.reshape(x, []), [1, 1, *y.shape[1:]])
        return [Column(None, row, row)]

    def padded(self, x: Value, row: Value) -> Columns:
        column = self.column(x)
        rows = self.rows_of(x)
        require(rows.is_sorted)
        is_mixed = rows.has_filler and not (
            column.filler and np.array_equal(column.filler.array, row.array)
        )
        return [
            column._replace(rows=rows._replace(has_filler=True), filler=None if is_mixed else row)
        ]

    def pad(self, node: Node) -> Columns:
        x, paddings, fill = node.inputs
        (before, _), *others = ops.borders(paddings)
        if x not in self.columns or before != 0 or set(others) - {(0, 0)} or not fill.is_constant:
            return None
        return self.padded(x, ops.broadcast_to(fill, [1, 1, *x.shape[1:]]))

    def concat(self, node: Node) -> Columns:
        if node.attrs["axis"] or not any(x in self.columns for x in node.inputs):
            return None
        last = node.inputs[-1]
        is_padding = self.column(last).rows is None and last.shape[0] not in self.counts
        if len(node.inputs) == 2 and is_padding:
            return self.padded(node.inputs[0], self.column(last).data)
        columns, listed = list(map(self.column, node.inputs)), list(map(self.rows_of, node.inputs))
        require(
            all(rows == Rows(rows.parts[:1], True, has_filler=rows.has_filler) for rows in listed)
        )
        require(len({rows.parts[0].boxes for rows in listed}) == 1)
        rows = Rows(tuple(r.parts[0] for r in listed), has_filler=any(r.has_filler for r in listed))
        self.blocks[rows.members] = [x.shape[0] for x in node.inputs]
        own_counts = {r.members: size for size, r in self.counts.items() if r.cap == dims.LARGEST}
        self.counts[sum(own_counts[r.members] for r in listed)] = rows._replace(has_filler=False)
        fillers = {column.filler for column in columns}
        table = side_by_side([column.data for column in columns])
        return [Column(rows, table, fillers.pop() if len(fillers) == 1 else None)]

    def sort(self, node: Node) -> Columns:
        x, size = node.inputs
        if x not in self.columns or x.rank != 1:
            return None
        key, source = self.columns[x], self.rows_of(x)
        require(key.data is head.scores_of(source))
        require(not source.has_filler or number_in(key.filler) <= head.floor_of(source))
        rows = source._replace(is_sorted=True)
        rows = rows if size.dims[0] == x.shape[0] else self.first(rows, size.dims[0])
        return [key._replace(rows=rows), Column(rows, None, into=source)]

    def validity(self, node: Node) -> Columns:
        """0, 1, ... < count marks the real rows of a padded list."""
        place, size = node.inputs
        if not (place.is_constant and ops.counts_up(place)) or size.rank or not size.is_tracked:
            return None
        rows = self.counts.get(size.dims[0])
        if rows is None or not rows.is_sorted or not dims.at_most(size.dims[0], place.shape[0]):
            return None
        return [Column(rows._replace(has_filler=True), constant([[True]]), constant([[False]]))]

    def tally(self, node: Node) -> Columns:
        """The sum of a column of ones, with zeros for filler, is the count."""
        column, y = self.columns.get(node.inputs[0]), node.output
        if not column or not column.rows or y.dtype.kind != "i" or node.inputs[0].rank != 1:
            return None
        require(uniform(column.data) == 1)
        require(not column.rows.has_filler or number_in(column.filler) == 0)
        self.counts[y.dims[0]] = column.rows._replace(has_filler=False)
        return []
