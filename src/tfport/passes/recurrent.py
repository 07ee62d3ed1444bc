"""Replaces a loop over recurrent cells by layers that take the whole sequence.

Each value of the body becomes its series: the values of all iterations, stacked on a new first
axis. A loop is replaced only if every one of its results can be had that way.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tfport import ops
from tfport.ir import Dim, Graph, Node, Value, dims
from tfport.passes import SIMPLIFY
from tfport.passes.cells import Cell, find_cells
from tfport.passes.patterns import either_order
from tfport.passes.replay import combine, made_by, replay
from tfport.passes.simplify import uniform


class _NotRecurrent(Exception):
    """The loop does something that a layer cannot."""


class _Series(NamedTuple):
    """If there are `lengths`, each row of the batch is only right up to its own."""

    value: Value
    lengths: Value | None = None


def _conjuncts(predicate: Value) -> Iterator[Value]:
    if node := made_by(predicate, ops.logical_and):
        for x in node.inputs:
            yield from _conjuncts(x)
    else:
        yield predicate


class _Loop:
    def __init__(self, node: Node) -> None:
        (body,) = node.regions
        self.starts, self.goes_on = node.inputs[0], body.outputs[0]
        self.initial = dict(zip(body.inputs, node.inputs[1:], strict=True))
        self.next = dict(zip(body.inputs, body.outputs[1:], strict=True))
        self.inner = {*body.inputs, *(x for inner in body.nodes for x in inner.outputs)}
        self.counters = [x for x in body.inputs if self._counts(x)]
        self.updates: dict[Value, Value] = {}
        self.lengths: dict[Value, Value | None] = {}
        for x, new in self.next.items():
            masked = self._masked(new)
            is_held = masked and masked[2] is x
            self.lengths[x], self.updates[x] = masked[:2] if masked and is_held else (None, new)
        self.outputs = {self.updates[cell.states[0]]: cell for cell in find_cells(self.updates)}
        self.known: dict[Value, _Series] = {}
        self.final_states: dict[Value, Value] = {}
        self.entered: set[Value] = set()
        self.trips: Dim = 0

    def _counts(self, x: Value) -> bool:
        """Whether a variable goes 0, 1, 2, ..."""
        if x.rank or not x.is_tracked or uniform(self.initial[x]) != 0:
            return False
        return any(a is x and uniform(b) == 1 for a, b in either_order(self.next[x], ops.add))

    def _is_time(self, x: Value, ahead: int = 0) -> bool:
        times = [(counter.dims[0] + ahead,) for counter in self.counters]
        return x.is_tracked and not x.rank and x.dims in times

    def _masked(self, value: Value) -> tuple[Value, Value, Value] | None:
        """Lengths, and what a value is before and after the length of its row."""
        node = made_by(value, ops.select)
        column = node and made_by(node.inputs[0], ops.expand_dims, ops.reshape)
        spread = column and (made_by(column.inputs[0], ops.broadcast_to) or column)
        test = spread and made_by(spread.inputs[0], ops.less_equal, ops.less)
        if not (node and column and test) or value.rank != 2 or column.output.shape[1:] != (1,):
            return None
        order = 1 if test.op is ops.less_equal else -1
        (lengths, time), (after, before) = test.inputs[::order], node.inputs[1:][::order]
        if lengths in self.inner or lengths.rank != 1 or not self._is_time(time):
            return None
        return lengths, before, after

    def _count_trips(self) -> Dim:
        """For a loop that starts at all."""
        trips: Dim = dims.LARGEST
        first_tests = [
            test.inputs for x in _conjuncts(self.starts) if (test := made_by(x, ops.less))
        ]
        for predicate in _conjuncts(self.goes_on):
            test = made_by(predicate, ops.less)
            if (
                not test
                or not self._is_time(test.inputs[0], ahead=1)
                or test.inputs[1] in self.inner
            ):
                raise _NotRecurrent
            (limit,) = test.inputs[1].dims
            is_tested = any(uniform(a) == 0 and b is test.inputs[1] for a, b in first_tests)
            trips = dims.minimum(trips, limit if is_tested else dims.maximum(limit, 1))
        return trips

    def _series(self, x: Value) -> _Series:
        """A value that does not change has a first axis of 1."""
        if x not in self.inner:
            return _Series(ops.unsqueeze(x, 0))
        if x not in self.known:
            if x in self.entered:
                raise _NotRecurrent
            self.entered.add(x)
            cell = self.outputs.get(x)
            self.known[x] = self._layer(cell) if cell else self._stepwise(x)
        return self.known[x]

    def _joint(self, values: Sequence[Value]) -> tuple[list[Value], Value | None]:
        series = [self._series(x) for x in values]
        lengths = {x.lengths for x in series} - {None}
        if len(lengths) > 1:
            raise _NotRecurrent
        return [x.value for x in series], next(iter(lengths), None)

    def _in_full(self, series: Value, like: Value) -> Value:
        return ops.broadcast_to(series, [self.trips, *like.shape])

    def _stepwise(self, x: Value) -> _Series:
        """The series of a value that depends on no earlier iteration."""
        node = x.node
        if self._is_time(x):
            return _Series(ops.astype(ops.iota(self.trips), x.dtype))
        if node is None or any(self._is_inner_size(dim) for dim in x.shape):
            raise _NotRecurrent
        is_read = node.op is ops.gather and node.attrs["axis"] == 0
        if is_read and node.inputs[0] not in self.inner and self._is_time(node.inputs[1]):
            return _Series(ops.narrow(node.inputs[0], 0, 0, self.trips))
        if node.op is ops.broadcast_to and node.inputs[0] not in self.inner:
            return _Series(ops.broadcast_to(node.inputs[0], [1, *x.shape]))
        if masked := self._masked(x):
            return self._padded(*masked)
        keeps_rows = node.op is ops.dense or (node.op is ops.concat and node.attrs["axis"] > 0)
        if not keeps_rows and node.op.kind != "elementwise" and node.op is not ops.expand_dims:
            raise _NotRecurrent
        inputs, lengths = self._joint(node.inputs[:1] if node.op is ops.dense else node.inputs)
        if lengths and x.rank != 2:
            raise _NotRecurrent
        if node.op is ops.dense:
            return _Series(ops.dense(inputs[0], *node.inputs[1:]), lengths)
        if node.op is ops.concat:
            parts = map(self._in_full, inputs, node.inputs)
            return _Series(ops.concat(*parts, axis=node.attrs["axis"] + 1), lengths)
        if node.op is ops.expand_dims:
            return _Series(ops.expand_dims(*inputs, axes=tuple(a + 1 for a in node.attrs["axes"])))
        return _Series(node.again(*(_raised(v, x.rank + 1) for v in inputs)), lengths)

    def _padded(self, lengths: Value, before: Value, after: Value) -> _Series:
        own, filler = self._series(before), self._series(after)
        if own.lengths not in (None, lengths) or filler.lengths or before.rank != 2:
            raise _NotRecurrent
        if own.lengths and before in self.outputs and _is_zero(after):
            return _Series(own.value)
        times = ops.append_axes(ops.astype(ops.iota(self.trips), lengths.dtype), 2)
        rows = ops.unsqueeze(ops.broadcast_to(lengths, before.shape[:1]), 1)
        return _Series(ops.select(times < rows, own.value, _raised(filler.value, 3)))

    def _is_inner_size(self, dim: Dim) -> bool:
        return any(not root.origin or root.origin[0] in self.inner for root in dims.roots(dim))

    def _layer(self, cell: Cell) -> _Series:
        states = [self.initial[x] for x in cell.states]
        lengths = self.lengths[cell.states[0]]
        sources, valid = self._joint(cell.sources)
        if {self.lengths[x] for x in cell.states} != {lengths} or valid not in (None, lengths):
            raise _NotRecurrent
        batch = states[0].shape[0]
        if any(x.shape != states[0].shape for x in (*states, *cell.states)):
            raise _NotRecurrent
        parts = [ops.broadcast_to(x, [self.trips, batch, x.shape[2]]) for x in sources]
        if lengths:
            clamped = ops.astype(ops.clamp(lengths, 0, self.trips), ops.INT32)
            states.append(ops.broadcast_to(clamped, [batch]))
        outputs, *finals = cell.op.many(ops.join(parts, 2), *cell.constants, *states, **cell.attrs)
        self.final_states.update(zip(cell.states, finals, strict=True))
        return _Series(outputs, lengths)

    def _exact(self, x: Value) -> Value:
        series = self._series(x)
        if series.lengths:
            raise _NotRecurrent
        return self._in_full(series.value, x)

    def _result(self, variable: Value) -> Value:
        new, start = self.next[variable], self.initial[variable]
        if variable in self.counters:
            return ops.astype(self.trips, variable.dtype)
        if variable in self.final_states:
            return self.final_states[variable]
        if (write := made_by(new, ops.update_window)) and write.inputs[0] is variable:
            _, row, begin = write.inputs
            is_at_time = any(begin.dims[0] == counter.dims[0] for counter in self.counters)
            if not is_at_time or row.shape != (1, *start.shape[1:]):
                raise _NotRecurrent
            rows = self._exact(_without_first_axis(row))
            return ops.join(
                [rows, ops.narrow(start, 0, self.trips, start.shape[0] - self.trips)], 0
            )
        if new.op is ops.expand_dims and new.shape[0] == 1:
            return ops.narrow(self._exact(_without_first_axis(new)), 0, self.trips - 1, 1)
        return ops.pick(self._exact(new), 0, self.trips - 1)

    def results(self) -> Sequence[Value]:
        self.trips = self._count_trips()

        def layers() -> list[Value]:
            for output in self.outputs:
                self._series(output)
            return [self._result(variable) for variable in self.next]

        return ops.choose(self.starts, layers, lambda: list(self.initial.values()))


def _raised(series: Value, rank: int) -> Value:
    """With axes after the first, so that it broadcasts as each of its steps does."""
    return ops.expand_dims(series, axes=tuple(range(1, rank + 1 - series.rank)))


def _is_zero(x: Value) -> bool:
    return uniform(spread.inputs[0] if (spread := made_by(x, ops.broadcast_to)) else x) == 0


def _without_first_axis(row: Value) -> Value:
    node = made_by(row, ops.expand_dims, ops.reshape)
    if not node or node.inputs[0].shape != row.shape[1:]:
        raise _NotRecurrent
    return node.inputs[0]


def _as_layers(node: Node) -> Sequence[Value] | None:
    loop = _Loop(node)
    try:
        return loop.results() if loop.outputs else None
    except _NotRecurrent:
        return None


def recognise_layers(graph: Graph) -> Graph:
    bodies = (node.regions[0] for node in graph.walk() if node.op is ops.loop)
    if not any(node.op is ops.dense for body in bodies for node in body.nodes):
        return graph
    return replay(graph, combine(SIMPLIFY, {ops.loop: [_as_layers]}))
