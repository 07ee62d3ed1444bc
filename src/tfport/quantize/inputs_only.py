"""Integer inputs in front of a model that computes in float."""

from collections.abc import Sequence

import numpy as np

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Builder, Graph, dims
from tfport.options import Quantization
from tfport.passes.replay import Replay
from tfport.quantize.ranges import spanning
from tfport.quantize.selection import is_float


def dequantizing(graph: Graph) -> Graph:
    """The same graph, with a step after each float input that will turn its levels into floats."""
    with Builder() as builder:
        fed = []
        for x in graph.inputs:
            shape = (n if isinstance(n, int) else dims.unknown(name=repr(n)) for n in x.shape)
            new = builder.input(x.dtype, tuple(shape))
            builder.origin = "dequantize"
            fed.append(ops.requantize(new, grid=None) if is_float(x) else new)
        return builder.finish(Replay().inline(graph, fed))


def give_grids(graph: Graph, names: Sequence[str], settings: Quantization) -> None:
    floats = {name: x for name, x in zip(names, graph.inputs, strict=True) if is_float(x)}
    if floats.keys() != settings.input_ranges.keys():
        raise UsageError(
            f"{settings.input_type} inputs need a range for each of {', '.join(floats) or 'none'}, "
            "and for nothing else; give it as --input-range NAME=LOW,HIGH"
        )
    for name, x in floats.items():
        x.grid = spanning(np.dtype(settings.input_type), False, *settings.input_ranges[name])
