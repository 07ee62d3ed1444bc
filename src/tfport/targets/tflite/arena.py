"""The memory that TensorFlow Lite Micro needs for a model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tfport.ir import Value
from tfport.targets.tflite.subgraphs import Subgraph

# The interpreter's own records, with 64-bit pointers, which 32-bit ones stay below.
_FIXED_BYTES, _OPERATOR_BYTES, _TENSOR_BYTES = 1536, 320, 32
_PLANNING_BYTES = 96  # for each tensor, while the arena is laid out
_CHANNEL_BYTES = 8  # a multiplier and a shift
_TABLE_BYTES = 2 * 1040  # an int16 softmax's look-up tables
_SUMMING = ("TRANSPOSE_CONV", "MEAN", "SUM")
_BY_CHANNEL = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "TRANSPOSE_CONV")


class _Buffer(NamedTuple):
    size: int
    first: int
    last: int


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step


def _bytes(x: Value, itemsize: int) -> int:
    return _rounded_up(math.prod(x.static_shape) * itemsize, 16)


def _buffers(graph: Subgraph) -> list[_Buffer]:
    values, end = list(graph.tensors), len(graph.operators)
    first = {graph.tensors[x]: -1 for x in graph.inputs}
    last = dict(first)
    scratch = []
    for time, operator in enumerate(graph.operators):
        first.update(dict.fromkeys(operator.outputs, time))
        last.update(dict.fromkeys((*operator.inputs, *operator.outputs), time))
        if operator.name in _SUMMING and (y := values[operator.outputs[0]]).grid:
            scratch.append(_Buffer(_bytes(y, 4 * y.grid.dtype.itemsize), time, time))
    last.update((graph.tensors[x], end) for x in graph.outputs)
    return scratch + [
        _Buffer(_bytes(values[i], values[i].stored_dtype.itemsize), first[i], last[i])
        for i in sorted(first, reverse=True)
    ]


def _planned(buffers: Sequence[_Buffer]) -> int:
    """As Micro's planner does: the largest first, each into the lowest gap that holds it."""
    placed: list[tuple[int, _Buffer]] = []
    for buffer in sorted(buffers, key=lambda buffer: -buffer.size):
        offset = 0
        for start, other in sorted(placed):
            if other.first <= buffer.last and buffer.first <= other.last:
                if start - offset >= buffer.size:
                    break
                offset = max(offset, start + other.size)
        placed.append((offset, buffer))
    return max((start + buffer.size for start, buffer in placed), default=0)


def size(subgraphs: Sequence[Subgraph]) -> int:
    """Bytes that are enough for the reference kernels, in whole kilobytes."""
    records, planned = _FIXED_BYTES, 0
    for graph in subgraphs:
        values, buffers = list(graph.tensors), _buffers(graph)
        # Buffers of one size may be taken in another order, so allow for the worse of two.
        planned += max(_planned(buffers), _planned(buffers[::-1]), _PLANNING_BYTES * len(values))
        records += _TENSOR_BYTES * len(values) + _OPERATOR_BYTES * len(graph.operators)
        records += _OPERATOR_BYTES * len((*graph.inputs, *graph.outputs)) // 2
        for operator in graph.operators:
            y = values[operator.outputs[0]]
            if operator.name in _BY_CHANNEL:
                records += _CHANNEL_BYTES * y.static_shape[-1]
            records += _TABLE_BYTES * (operator.name == "SOFTMAX" and y.stored_dtype.itemsize == 2)
    return _rounded_up(records + planned, 1024)
