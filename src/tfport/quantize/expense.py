"""Estimates the size and the time of an int8 file, to bound what a rewrite may add to them."""

from collections.abc import Mapping

import numpy as np

from tfport import ops
from tfport.ir import Graph, Value
from tfport.passes.simplify import RESHAPES
from tfport.quantize import roles
from tfport.quantize.calibration import Sample
from tfport.quantize.survey import watch

LANES = 8
"""Integer kernels pad their channels to a multiple of this."""
_GROWTH = 1.04
_PRODUCTS_PER_ELEMENT = 8  # what an operator without weights costs
_NODE_BYTES, _CHANNEL_BYTES = 250, 12
_SPARED_BYTES = 16  # for each channel, against a file whose tensors do not share their zero points


class Expense:
    """Of a graph, at the shapes of a sample."""

    def __init__(self, graph: Graph, sample: Sample) -> None:
        self.graph = graph
        self.sizes: dict[Value, int] = {}
        watch(graph, sample, lambda x, array: self.sizes.__setitem__(x, array.size))
        self.layers = [n for n in graph.nodes if n.op in roles.LAYERS and n.inputs[1].is_constant]
        others = [node for node in graph.nodes if node.op not in (ops.clip, ops.trained_range)]
        elements = sum(
            self.sizes[node.output] for node in others if node.op not in (*roles.LAYERS, *RESHAPES)
        )
        self._rest = np.array([_NODE_BYTES * len(others), _PRODUCTS_PER_ELEMENT * elements], float)

    def total(self, channels: Mapping[Value, int] | None = None) -> np.ndarray:
        """Bytes and products, if tensors between plain layers had these numbers of channels."""
        total, channels = self._rest.copy(), channels or {}
        for node in self.layers:
            *kernel, inner, outer = node.inputs[1].static_shape
            places = self.sizes[node.output] / outer
            inner, outer = channels.get(node.inputs[0], inner), channels.get(node.output, outer)
            lanes = LANES if node.attrs.get("groups", 1) == 1 else 1
            padded = (inner + -inner % lanes) * (outer + -outer % lanes)
            taps = np.prod(kernel)
            total += taps * inner * outer + _CHANNEL_BYTES * outer, taps * padded * places
        return total

    def limit(self) -> np.ndarray:
        """What the total of a rewritten graph may come to."""
        channels = sum(node.inputs[2].static_shape[0] for node in self.layers)
        return _GROWTH * self.total() + (_SPARED_BYTES * channels, 0)
