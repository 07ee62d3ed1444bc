"""Calibration, and float IR to quantised IR.

`prepare` comes before a target lowers the graph, and `quantize` after, so that it sees exactly
the operators that are written. It gives values grids, which the writers turn into integer tensors.
"""

import functools
from collections.abc import Sequence

from tfport import ops
from tfport.ir import Graph, Node, Value, current
from tfport.ops.windows import no_padding
from tfport.options import Quantization
from tfport.passes.integer import IntegerForm
from tfport.passes.replay import replay
from tfport.quantize import inputs_only
from tfport.quantize.full_integer import Quantizer
from tfport.quantize.outcome import Quantized
from tfport.quantize.selection import kept_float
from tfport.quantize.weights_only import quantize_weights

__all__ = ["Quantized", "prepare", "quantize"]


def _keeps_its_range(node: Node, symmetric: bool) -> Value | None:
    x, *ends = node.inputs
    if current().parent or not all(end.is_constant and end.size == 1 for end in ends):
        return None
    low, high = (end.array.reshape(()) for end in ends)
    # Training moves the range a little, to make zero a level.
    least, most = (
        float(node.op.run([far, low, high], node.attrs, [x.dtype])[0])
        for far in (2 * low - high - abs(high), 2 * high - low + abs(low))
    )
    if symmetric:  # such a grid reaches further than the range, so it no longer does the clipping
        x = ops.clip(x, low=least, high=most)
    return ops.trained_range(x, low=least, high=most)


def _pools_everything(node: Node) -> Value | None:
    """A pool has to keep its input's grid, which is far too coarse for a mean of many values."""
    (x,), attrs = node.inputs, node.attrs
    is_whole = attrs["window"] == x.shape[1:-1] and attrs["padding"] == no_padding(x.rank - 2)
    if not is_whole or attrs.get("channels_first"):
        return None
    return ops.reduce_mean(x, axes=tuple(range(1, x.rank - 1)), keepdims=True)


def prepare(graph: Graph, settings: Quantization, form: IntegerForm) -> Graph:
    if not settings.is_integer:
        return graph
    keeps_range = functools.partial(_keeps_its_range, symmetric=form.symmetric)
    return replay(graph, {ops.fake_quant: [keeps_range], ops.average_pool: [_pools_everything]})


def quantize(
    graph: Graph, names: Sequence[str], settings: Quantization, form: IntegerForm, notes: set[str]
) -> Quantized:
    """`names` are those of the graph's inputs."""
    kept = kept_float(graph, settings.keep_float)
    if settings.is_integer:
        return Quantizer(graph, names, settings, form, kept, notes).run()
    takes_bytes = settings.input_type != "float32"
    graph = inputs_only.dequantizing(graph) if takes_bytes else graph
    if settings.mode == "inputs":
        result = Quantized(graph, graph, {}, ())
    else:
        result = quantize_weights(graph, settings.mode, form, kept, notes)
    if takes_bytes:
        inputs_only.give_grids(result.graph, names, settings)
    return result
