"""Ranges without data: those that training recorded, and what follows from them."""

from collections.abc import Mapping

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.quantize import roles

Span = tuple[float, float]
_BOUNDED = {ops.sigmoid: (0.0, 1.0), ops.softmax: (0.0, 1.0), ops.tanh: (-1.0, 1.0)}
_CORNERS = (ops.add, ops.sub, ops.mul, ops.maximum, ops.minimum, ops.leaky_relu, ops.cast)
ANYTHING = (-np.inf, np.inf)


def known_spans(graph: Graph, given: Mapping[Value, Span]) -> dict[Value, Span]:
    """The range that each float tensor keeps to, whatever the inputs within `given`."""
    spans = dict(given)

    def span(x: Value) -> Span:
        if x.is_constant:
            return float(x.array.min(initial=np.inf)), float(x.array.max(initial=-np.inf))
        return spans.get(x, (0.0, 255.0) if x.dtype == ops.UINT8 else ANYTHING)

    for node in graph.nodes:
        if not node.regions and node.output.dtype.kind == "f":
            found = _result(node, [span(x) for x in roles.data(node)])
            spans.update(dict.fromkeys(node.outputs, found))
    return spans


def _result(node: Node, spans: list[Span]) -> Span:
    if node.op is ops.trained_range:
        return node.attrs["low"], node.attrs["high"]
    if node.op is ops.clip or node.op in _CORNERS:
        corners = np.meshgrid(*np.array(spans, np.float32))
        (results,) = node.op.run(corners, node.attrs, [ops.FLOAT32])
        return ANYTHING if np.isnan(results).any() else (float(results.min()), float(results.max()))
    if roles.picks(node) or roles.joins(node) or node.op in (*roles.BLENDS, ops.reduce_mean):
        return min(low for low, _ in spans), max(high for _, high in spans)
    return _BOUNDED.get(node.op, ANYTHING)
