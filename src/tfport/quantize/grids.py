"""Gives each tensor of the integer nodes its grid, sharing one wherever data only moves."""

from collections.abc import Callable, Collection, Iterator, Mapping

import numpy as np

from tfport import ops
from tfport.ir import Graph, Grid, Node, Value
from tfport.passes.integer import IntegerForm
from tfport.quantize import copies, neighbours, roles
from tfport.quantize.intervals import Span
from tfport.quantize.ranges import Costs, spanning
from tfport.quantize.selection import Users, is_float


class Layout:
    """Which tensor's range decides the grid of which."""

    def __init__(
        self,
        graph: Graph,
        users: Users,
        integer: Collection[Node],
        form: IntegerForm,
        copying: Collection[Node] = (),
    ) -> None:
        self.users, self.integer, self.form = users, integer, form
        self.copying = [node for node in copying if node in integer]
        """The layers whose equal channels are copies."""
        self.whole_steps: dict[Value, int] = {}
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
                if x.node in self.integer and decider in known and not self.form.symmetric:
                    chosen[decider] = self._suited(x, grid, grids, known[decider])
            grids[x] = decider if isinstance(decider, Grid) else chosen[decider]
        return grids

    def _suited(self, x: Value, own: Grid, grids: Mapping[Value, Grid], costs: Costs) -> Grid:
        """A grid near `own` whose rounding adds least to that of the neighbours."""
        assert x.node
        first, last = x.node.inputs[0], self._last_holder(x)
        if x.op is ops.leaky_relu:
            return neighbours.in_step(own, float(grids[first].scale), costs.negative_share)
        if x.op is ops.conv and first.op in roles.TABLES and (share := _mean_share(x.node)):
            return neighbours.in_step(own, float(grids[first].scale) * share)
        reader = self.only_reader(last)
        if not reader or reader not in self.integer or not len(costs.some):
            return own
        if reader.op in roles.TABLES and (fixed := self.form.fixed.get(reader.op)):
            count = copies.count(x.node) if x.node in self.copying else 1
            own, self.whole_steps[x] = neighbours.for_a_table(own, reader, fixed, costs.some, count)
        elif reader.op is ops.softmax and costs.rows:
            return neighbours.for_logits(own, np.concatenate(costs.rows))
        return own

    def offsets(self, grids: Mapping[Value, Grid]) -> dict[Node, np.ndarray]:
        """What to add to the biases of the layers that give copies."""
        return {
            node: copies.offsets(node, grids[node.output], self.whole_steps.get(node.output, 0))
            for node in self.copying
        }


def _mean_share(layer: Node) -> float:
    """The one weight of a layer that only takes means, or else 0."""
    weights = np.trim_zeros(np.unique(layer.inputs[1].array))
    return abs(float(weights[0])) if len(weights) == 1 and not layer.inputs[2].array.any() else 0


def constant_span(x: Value) -> Span:
    return float(x.array.min()), float(x.array.max())
