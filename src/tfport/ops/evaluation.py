"""Runs a graph in NumPy."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from tfport.ir import Graph, Node, ShapeError, Value
from tfport.ir.weights import byte_size, release
from tfport.ops.control import branch, loop

Observer = Callable[[Node, list[np.ndarray]], list[np.ndarray]]
"""Sees each node's results, and gives the results to go on with."""
_LARGEST_STATE = 1 << 28


class EvaluationError(Exception):
    """The model fails on these inputs, as it would in TensorFlow, or runs for too long."""


class TooMuchWork(EvaluationError):
    """The model would fail in the same way on other inputs of this size."""


def evaluate(
    graph: Graph,
    inputs: Sequence[np.ndarray],
    observe: Observer | None = None,
    loop_seconds: float = np.inf,
    most_effort: float = np.inf,
) -> list[np.ndarray]:
    """`most_effort` is in the units of `Op.effort`, and counts a loop's body once."""
    return _Evaluator(observe, loop_seconds, most_effort).run(graph, inputs, {})


class _Evaluator:
    def __init__(self, observe: Observer | None, loop_seconds: float, most_effort: float) -> None:
        self.observe, self.loop_seconds = observe, loop_seconds
        self.deadline, self.effort_left = np.inf, most_effort
        self.efforts: dict[Node, int] = {}
        self.last_users: dict[Graph, dict[Value, Node | None]] = {}

    def run(
        self, graph: Graph, inputs: Sequence[np.ndarray], outer: dict[Value, np.ndarray]
    ) -> list[np.ndarray]:
        if graph not in self.last_users:
            self.last_users[graph] = {x: node for node in graph.nodes for x in node.operands}
            self.last_users[graph].update(dict.fromkeys(graph.outputs))
        last_user = self.last_users[graph]
        arrays = {x: outer[x] for x in graph.captures} | dict(
            zip(graph.inputs, inputs, strict=True)
        )
        for node in graph.nodes:
            results = self.results(node, arrays)
            if self.observe:
                results = self.observe(node, results)
            arrays.update(zip(node.outputs, results, strict=True))
            for x in node.operands:
                if x.is_constant and byte_size(x) > 1 << 20:
                    release(x)
                elif last_user[x] is node:
                    arrays.pop(x, None)
        return [x.array if x.is_constant else arrays[x] for x in graph.outputs]

    def results(self, node: Node, arrays: dict[Value, np.ndarray]) -> list[np.ndarray]:
        operands = [x.array if x.is_constant else arrays[x] for x in node.inputs]
        if node.op is branch:
            return self.run(node.regions[0 if operands[0] else 1], [], arrays)
        if node.op is loop:
            outer = self.deadline
            self.deadline = min(outer, time.monotonic() + self.loop_seconds)
            while operands[0]:
                is_huge = self.loop_seconds < np.inf and any(
                    x.nbytes > _LARGEST_STATE for x in operands
                )
                if is_huge or time.monotonic() > self.deadline:
                    raise EvaluationError(f"the loop at {node.origin} does not end in time")
                operands = self.run(node.regions[0], operands[1:], arrays)
            self.deadline = outer
            return operands[1:]
        try:
            if self.effort_left < np.inf:
                self.spend(node, operands)
            return node.op.run(operands, node.attrs, [x.dtype for x in node.outputs])
        except (IndexError, ValueError, MemoryError, ShapeError) as error:
            raise EvaluationError(f"{node.origin}: {error}") from None

    def spend(self, node: Node, operands: list[np.ndarray]) -> None:
        effort = node.op.effort([array.shape for array in operands], node.attrs)
        if not node.op.kind:
            effort += sum(size for x in node.outputs if isinstance(size := x.size, int))
        self.effort_left -= effort - self.efforts.get(node, 0)
        self.efforts[node] = effort
        if self.effort_left < 0:
            raise TooMuchWork(f"{node.origin} takes far more work than a model of this size should")
