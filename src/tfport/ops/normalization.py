"""Normalisation by a tensor's own statistics."""

import numpy as np

from tfport import ops
from tfport.ir import Op, Value


def _evaluate_layer_norm(
    x: np.ndarray, scale: np.ndarray, offset: np.ndarray, epsilon: float
) -> np.ndarray:
    centred = x - x.mean(-1, float, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(-1, keepdims=True) + epsilon) * scale + offset


def _layer_norm(x: Value, scale: Value, offset: Value, epsilon: float) -> Value:
    last = {"axes": (x.rank - 1,), "keepdims": True}
    centred = x - ops.reduce_mean(x, **last)
    variance = ops.reduce_mean(ops.square(centred), **last)
    return centred * ops.rsqrt(variance + epsilon) * scale + offset


layer_norm = Op(
    "layer_norm",
    lambda x, *_, epsilon: (x.dtype, x.shape),
    _evaluate_layer_norm,
    decompose=_layer_norm,
)
"""Over the last axis, with a constant scale and offset that are as long as it."""
