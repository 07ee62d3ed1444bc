"""Gives each tensor of the integer nodes its grid, sharing one wherever data only moves."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from tfport import ops
from tfport.ir import Graph, Grid, Node, Value
from tfport.passes.integer import IntegerForm
from tfport.quantize import roles
from tfport.quantize.intervals import Span
from tfport.quantize.ranges import Costs, spanning
from tfport.quantize.selection import Users, is_float


class Layout:
    """Which tensor's range decides the grid of which."""

    def __init__(
        self, graph: Graph, users: Users, integer: Collection[Node], form: IntegerForm
    ) -> None:
        self.users, self.integer, self.form = users, integer, form
        self.nodes = [node for node in graph.nodes if node in integer]
        self.deciders: dict[Value, Value | Grid] = {}
        for node in self.nodes:
            for x in roles.data(node):
                if x not in self.deciders and not x.is_constant:
                    self.deciders[x] = self._last_holder(x)
            first = node.inputs[0]
            for y in filter(is_float, node.outputs):
                if node.op in form.fixed:
                    self.deciders[y] = form.fixed[node.op]
                elif roles.picks(node) or node.op in roles.BLENDS:
                    self.deciders[y] = self.deciders.get(first, first)
                else:
                    self.deciders[y] = self._last_holder(y)

    def only_reader(self, x: Value) -> Node | None:
        readers = [user for user in self.users[x] if not user or user.op is not ops.shape]
        return readers[0] if len(readers) == 1 else None

    def _last_holder(self, x: Value) -> Value:
        """What a ReLU, a max pool or a slice drops need not fit the grid before it."""
        while x.op is not ops.trained_range and (reader := self.only_reader(x)):
            passes_on = roles.picks(reader) or roles.joins(reader)
            if reader not in self.integer or not passes_on or len(reader.outputs) > 1:
                break
            x = reader.output
        return x

    def measured(self) -> Iterator[Value]:
        """The tensors whose ranges have to be found."""
        for x in dict.fromkeys(self.deciders.values()):
            if isinstance(x, Value) and not x.is_constant and x.op is not ops.trained_range:
                yield x

    def grids(
        self,
        dtype: np.dtype,
        span_of: Callable[[Value], Span],
        known: Mapping[Value, Costs],
    ) -> dict[Value, Grid]:
        chosen: dict[Value, Grid] = {}
        grids: dict[Value, Grid] = {}
        for x, decider in self.deciders.items():
            if isinstance(decider, Value) and decider not in chosen:
                if decider.is_constant:
                    span = constant_span(decider)
                elif decider.node and decider.op is ops.trained_range:
                    span = decider.node.attrs["low"], decider.node.attrs["high"]
                else:
                    span = span_of(decider)
                chosen[decider] = grid = spanning(dtype, self.form.symmetric, *span)
                leaks = x.node in self.integer and x.op is ops.leaky_relu
                if x.node and leaks and decider in known and not self.form.symmetric:
                    before = grids[x.node.inputs[0]]
                    chosen[decider] = _in_step(grid, before, known[decider].negative_share)
            grids[x] = decider if isinstance(decider, Grid) else chosen[decider]
        return grids


def constant_span(x: Value) -> Span:
    return float(x.array.min()), float(x.array.max())


def _in_step(own: Grid, before: Grid, negative_share: float) -> Grid:
    """After a leaky ReLU, a step that divides the input's keeps positive values exact."""
    step = float(before.scale) / max(1, math.floor(before.scale / own.scale))
    if step < own.scale / 1.1 or negative_share * step**2 >= own.scale**2:
        return own
    least = max(own.span[0], -255 * step)
    return Grid(own.dtype, step, np.iinfo(own.dtype).min + round(-least / step))
