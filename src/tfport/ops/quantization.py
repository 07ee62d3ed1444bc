"""Rounding of floats to the levels of a short integer, as in quantisation-aware training."""

import numpy as np

from tfport import ops
from tfport.ir import Value
from tfport.ops.elementwise import elementwise


def _evaluate_fake_quant(
    x: np.ndarray, low: np.ndarray, high: np.ndarray, bits: int, narrow: bool, divides: bool
) -> np.ndarray:
    first, last = np.float32(narrow), np.float32(2**bits - 1)
    scale, inverse = (high - low) / (last - first), (last - first) / (high - low)
    zero = np.floor(np.clip(first - low / scale, first, last).astype(float) + 0.5).astype(x.dtype)
    least, most = (first - zero) * scale, (last - zero) * scale
    shifted = np.clip(x, least, most) - least
    levels = np.floor((shifted / scale if divides else shifted * inverse) - (zero - first) + 0.5)
    return np.where((low == 0) & (high == 0), 0, levels * scale)


def _fake_quant(x: Value, low: Value, high: Value, bits: int, narrow: bool, divides: bool) -> Value:
    first, last = int(narrow), 2**bits - 1
    is_empty = ops.equal(low, 0) & ops.equal(high, 0)
    span = ops.select(is_empty, 1, high - low)
    scale, inverse = span / (last - first), (last - first) / span
    zero = ops.round_away(ops.clamp(first - low / scale, first, last))
    least, most = (first - zero) * scale, (last - zero) * scale
    shifted = ops.clamp(x, least, most) - least
    levels = ops.floor((shifted / scale if divides else shifted * inverse) - (zero - first) + 0.5)
    return levels * ops.select(is_empty, 0, scale)


fake_quant = elementwise("fake_quant", _evaluate_fake_quant, _fake_quant)
"""(x, low, high) to the nearest of the levels from `narrow` to 2^`bits` - 1.

The range is first moved so that zero is a level. `divides` says whether x is divided by the scale
or multiplied by its inverse, which decides values halfway between two levels.
"""
