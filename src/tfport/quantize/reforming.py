"""Finds a form of the float graph that rounds better, at next to no cost in size and time."""

from collections.abc import Collection, Mapping, Sequence

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.quantize import fine_inputs, heads, spare_channels
from tfport.quantize.calibration import Sample
from tfport.quantize.editing import Edits, edited
from tfport.quantize.expense import Expense
from tfport.quantize.intervals import Span

_COPIES = (4, 3, 2)


class Reform:
    """`graph` gives the results of the first one, whose values `mapped` takes to its own."""

    def __init__(self, graph: Graph, integer: Collection[Node], samples: Sequence[Sample]) -> None:
        self.graph, self.samples = graph, samples
        self.mapped = {x: x for node in graph.nodes for x in node.outputs}
        self.mapped.update((x, x) for x in graph.inputs)
        self.floats = {node.output for node in graph.nodes if node not in integer}
        self.fresh: set[Value] = set()
        """The values that rewrites made, which need not equal any of the first graph."""
        self.notes: list[str] = []
        self._limit = Expense(graph, samples[0]).limit()

    @property
    def integer(self) -> set[Node]:
        return {node for node in self.graph.nodes if node.output not in self.floats}

    @property
    def copying(self) -> list[Node]:
        return [n for n in self.graph.nodes if n.op is ops.conv and n.output in self.fresh]

    def split_inputs(self, spans: Sequence[Span]) -> None:
        edits = fine_inputs.edits(self.graph, self.integer, self.samples, spans)
        self._apply(edits, "an input with rare large values has a fine and a coarse grid")

    def average_heads(self) -> None:
        for copies in _COPIES:
            edits = heads.edits(self.graph, self.integer, copies)
            if self._apply(edits, f"the last layers give the mean of {copies} copies"):
                return

    def reuse_channels(self, may_resize: bool) -> None:
        expense = Expense(self.graph, self.samples[0])

        def fits(channels: Mapping[Value, int]) -> bool:
            return may_resize and bool((expense.total(channels) <= self._limit).all())

        edits = spare_channels.edits(self.graph, self.integer, self.samples, fits)
        self._apply(edits, "channels that others can stand in for were reused for finer levels")

    def _apply(self, edits: Edits, note: str) -> bool:
        """Unless the file cannot afford it."""
        if not edits:
            return False
        graph, mapped = edited(self.graph, edits)
        if (Expense(graph, self.samples[0]).total() > self._limit).any():
            return False
        kept = [node for node in self.graph.nodes if node not in edits]
        same = {mapped[x] for node in kept for x in node.outputs if x not in self.fresh}
        self.graph = graph
        self.fresh = {x for node in graph.nodes for x in node.outputs} - same
        self.mapped = {x: mapped[y] for x, y in self.mapped.items() if y in mapped}
        self.floats = {mapped[x] for x in self.floats if x in mapped}
        self.notes.append(note)
        return True
