"""How much each element of a tensor matters to the outputs, by backpropagating a random probe.

With g the gradient of a random signed sum of the outputs, (g . d)^2 is on average the squared
error that a small change d in the tensor causes there.
"""

from collections.abc import Callable, Collection

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.ops.windows import patches
from tfport.quantize import roles
from tfport.quantize.calibration import Sample
from tfport.quantize.selection import is_float
from tfport.quantize.survey import watch

# A confident softmax has no gradient, though a large error in its logits would still show.
_TEMPERATURE = 2.0
_SELECTING = (ops.reduce_max, ops.reduce_min, ops.clip, ops.max_pool)


class Prober:
    def __init__(self, graph: Graph, wanted: Collection[Value]) -> None:
        self.graph, self.wanted = graph, wanted
        self.random = np.random.default_rng(0)
        self.sizes: dict[Value, float] = {}

    def probe(self, sample: Sample, see: Callable[[Value, np.ndarray, np.ndarray], None]) -> None:
        """Shows `see` each wanted tensor with its gradient."""
        arrays: dict[Value, np.ndarray] = {}
        watch(self.graph, sample, arrays.__setitem__)
        gradients = {}
        for y in self.graph.outputs:  # each counts in proportion to its own size
            size = self.sizes.setdefault(y, _norm(arrays[y]) or 1)
            gradients[y] = self._signs(arrays[y], 1 / size)

        def finish(x: Value) -> np.ndarray | None:
            gradient = gradients.pop(x, None)
            if x in self.wanted and gradient is not None:
                see(x, arrays[x], gradient)
            return gradient

        for node in reversed(self.graph.nodes):
            found = [(y, g) for y in node.outputs if (g := finish(y)) is not None]
            for x in dict.fromkeys(node.operands):
                for y, gradient in found if is_float(x) and not x.is_constant else ():
                    with np.errstate(all="ignore"):
                        part = self._pulled(node, x, y, gradient, arrays)
                    gradients[x] = gradients[x] + part if x in gradients else part
            for y in node.outputs:
                del arrays[y]
        for x in self.graph.inputs:
            finish(x)

    def _signs(self, like: np.ndarray, size: float) -> np.ndarray:
        return self.random.choice(np.array([-size, size], np.float32), like.shape)

    def _pulled(
        self, node: Node, x: Value, y: Value, gradient: np.ndarray, arrays: dict[Value, np.ndarray]
    ) -> np.ndarray:
        """The gradient of the operand x, from that of the result y."""
        data, result, attrs = arrays[x], arrays[y], node.attrs

        def run(changed: Callable[[Value, np.ndarray], np.ndarray], dtype: np.dtype) -> np.ndarray:
            operands = [changed(v, v.array if v.is_constant else arrays[v]) for v in node.inputs]
            return node.op.run(operands, attrs, [dtype] * len(node.outputs))[node.outputs.index(y)]

        if node.op in roles.LAYERS and all(v.is_constant for v in node.inputs[1:3]):
            return _through_layer(node, data, gradient)
        if node.op in (ops.clip, ops.trained_range):
            return gradient * (data == result)
        if node.op.kind == "elementwise":
            step = np.float32(_norm(data) / np.sqrt(max(1, data.size)) / 256 or 1)
            slope = (run(lambda v, a: a + step if v is x else a, y.dtype) - result) / step
            return _summed_to(np.where(np.isfinite(slope), gradient * slope, 0), data.shape)
        if node.op in (ops.reduce_mean, ops.reduce_sum):
            kept = [1 if axis in attrs["axes"] else n for axis, n in enumerate(data.shape)]
            share = result.size / max(1, data.size) if node.op is ops.reduce_mean else 1
            return np.broadcast_to(gradient.reshape(kept) * share, data.shape)
        if node.op is ops.softmax:
            soft = run(lambda v, a: a / _TEMPERATURE, y.dtype)
            return soft * (gradient - (soft * gradient).sum(attrs["axis"], keepdims=True))
        if node.op is ops.max_pool:
            return _scattered(_winners(node, data), gradient, data)
        if (roles.picks(node) or node.op is ops.concat) and node.op not in _SELECTING:
            moved = roles.data(node)
            places = run(
                lambda v, a: _numbered(a) * (v is x) if v in moved else a, np.dtype(np.intp)
            )
            return _scattered(places, gradient, data)
        # Any other operation is taken to pass a relative error on as it is.
        size = _norm(gradient) * _norm(result) / (_norm(data) or 1) / np.sqrt(max(1, result.size))
        return self._signs(data, size)


def _norm(array: np.ndarray) -> float:
    return float(np.linalg.norm(array[np.isfinite(array)].astype(float)))


def _summed_to(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    padded = (1,) * (array.ndim - len(shape)) + shape
    return array.sum(tuple(a for a, n in enumerate(padded) if n != array.shape[a])).reshape(shape)


def _numbered(array: np.ndarray) -> np.ndarray:
    """From 1, so that 0 stands for padding and for other operands."""
    return np.arange(1, array.size + 1).reshape(array.shape)


def _scattered(places: np.ndarray, gradient: np.ndarray, data: np.ndarray) -> np.ndarray:
    sums = np.bincount(places.ravel(), gradient.ravel(), data.size + 1)
    return sums[1:].astype(np.float32).reshape(data.shape)


def _winners(pool: Node, data: np.ndarray) -> np.ndarray:
    """The number of the element that each result of a max pool is."""
    axis, window = roles.channel_axis(pool), pool.attrs["window"]
    geometry = window, pool.attrs["strides"], (1,) * len(window), pool.attrs["padding"]
    values = patches(np.moveaxis(data, axis, -1), *geometry, -np.inf)
    places = patches(np.moveaxis(_numbered(data), axis, -1), *geometry)
    taps = [(..., *tap, slice(None)) for tap in np.ndindex(*window)]
    best, winners = values[taps[0]], places[taps[0]]
    for tap in taps[1:]:
        winners = np.where(values[tap] > best, places[tap], winners)
        best = np.maximum(best, values[tap])
    return np.moveaxis(winners, -1, axis)


def _through_layer(node: Node, data: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    w, zero = node.inputs[1].array, np.zeros(1, np.float32)
    if node.op is ops.dense:
        return gradient @ w.T
    if node.op is ops.conv_transpose:
        return ops.conv.evaluate(gradient, w, zero, **node.attrs)
    size = np.delete(data.shape, [0, roles.channel_axis(node)])
    return ops.conv_transpose.evaluate(gradient, w, zero, size, **node.attrs)
