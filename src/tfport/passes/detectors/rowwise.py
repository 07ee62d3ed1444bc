"""Moves an operation that treats each row alone from columns onto their tables."""

from collections.abc import Callable, Sequence

from tfport import ops
from tfport.ir import Node, Value, dims
from tfport.passes.detectors import head
from tfport.passes.detectors.rows import Column, Rows, before_reshapes, require, threshold_of
from tfport.passes.simplify import RESHAPES, uniform

OnTables = Callable[..., Sequence[Value]]


def _on_tables(node: Node) -> OnTables | None:
    """The same operation for tensors with two leading axes in place of one."""
    x, y, attrs = node.inputs[0], node.output, node.attrs
    if not y.rank or not all(dims.is_static(z.shape[1:]) for z in node.outputs):
        return None
    if node.op.kind == "elementwise":
        return lambda *tables: [node.again(*tables)]
    if not x.rank or x.shape[0] != y.shape[0]:
        return None
    if node.op in RESHAPES or (y.shape == x.shape and node.op is ops.window):
        return lambda table: [ops.reshape(table, [*table.shape[:2], *y.shape[1:]])]
    if node.op is ops.concat and attrs["axis"]:
        return lambda *tables: [ops.concat(*_spread(tables), axis=attrs["axis"] + 1)]
    if node.op is ops.split and attrs["axis"]:
        return lambda table: ops.split.many(table, axis=attrs["axis"] + 1, sizes=attrs["sizes"])
    if node.op in ops.REDUCTIONS and 0 not in attrs["axes"]:
        return lambda table: [node.again(table, axes=tuple(a + 1 for a in attrs["axes"]))]
    if node.op in (ops.window, ops.slice) and node.inputs[1].is_constant:
        begin = node.inputs[1].dims[1:]
        if set(attrs.get("strides", [1])) == {1} and all(dims.at_most(0, b) for b in begin):
            return lambda table: [
                ops.window(table, [0, 0, *begin], [*table.shape[:2], *y.shape[1:]])
            ]
    return None


def _spread(tables: Sequence[Value]) -> list[Value]:
    lead = dims.broadcast([table.shape[:2] for table in tables])
    return [t if t.shape[:2] == lead else ops.broadcast_to(t, lead + t.shape[2:]) for t in tables]


def _holds_for_real_rows(mask: Value, rows: Rows | None) -> bool:
    """Whether a mask only repeats a filter that the rows have been through."""
    if uniform(mask) or rows is None:
        return bool(uniform(mask))
    passed = [*rows.masks, *(rows.parts[0].masks if len(rows.parts) == 1 else ())]
    if mask in passed:
        return True
    if mask.node and mask.node.op is ops.cast:  # not zero, having been found above zero
        return any(
            (t := threshold_of(m, mask.node.inputs[0])) is not None and t >= 0 for m in passed
        )
    is_comparison = before_reshapes(mask).op in (ops.less, ops.less_equal)
    if is_comparison and all(part.suppression for part in rows.parts):
        threshold = threshold_of(mask, head.scores_of(rows))
        return threshold is not None and threshold <= head.floor_of(rows)
    return False


def _single(value: Value | None) -> object:
    return None if value is None else uniform(value)


def _selected(rows: Rows | None, condition: Column, a: Column, b: Column) -> Column | None:
    if not _holds_for_real_rows(condition.data, rows):
        return None
    side = _single(condition.filler)
    agree = _single(a.filler) is not None and _single(a.filler) == _single(b.filler)
    filler = a.filler if side or agree else None if side is None else b.filler
    return Column(rows, a.data, filler and ops.broadcast_to(filler, [1, 1, *a.data.shape[2:]]))


def apply(node: Node, operands: Sequence[Column]) -> list[Column] | None:
    """`operands` are the node's data inputs. None if it mixes rows."""
    build = _on_tables(node)
    if build is None:
        return None
    first = operands[0]
    keeps_indices = node.op in RESHAPES or (node.op is ops.cast and node.output.dtype.kind == "i")
    if first.into and keeps_indices:
        table, filler = (x and build(x)[0] for x in (first.table, first.filler))
        return [first._replace(table=table, filler=filler)]
    rows = {column.rows for column in operands} - {None}
    require(len(rows) <= 1)
    own = rows.pop() if rows else None
    if node.op is ops.select and node.inputs[1].shape == node.output.shape:
        if chosen := _selected(own, *operands):
            return [chosen]
    tables = build(*(column.data for column in operands))
    fillers = [column.filler for column in operands]
    made = build(*fillers) if all(fillers) else [None] * len(tables)
    if node.output.dtype == ops.BOOL and _holds_for_real_rows(tables[0], own):
        tables = [ops.full((1, 1, *node.output.shape[1:]), True, ops.BOOL)]
    return [Column(own, table, filler) for table, filler in zip(tables, made, strict=True)]
