"""Conversions between floats and integer codes, with the rounding of TensorFlow's kernels."""

import numpy as np

from tfport import ops
from tfport.frontend.registry import Source, imports, known_int, scalar
from tfport.ir import ShapeError, Value, constant


def code_limits(dtype: np.dtype) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _ranges(node: Source, x: Value, *bounds: Value) -> list[Value]:
    """Shaped to broadcast along the node's axis, where -1 means one range for everything."""
    axis = node.attr("axis", -1)
    return [scalar(v) if axis == -1 else ops.append_axes(v, x.rank - 1 - axis) for v in bounds]


def _scale_to(code: int, bound: Value) -> Value:
    return ops.select(bound * code > 0, code / bound, ops.extremes(bound.dtype)[1])


def _saturated(codes: Value, dtype: np.dtype) -> Value:
    lowest, highest = code_limits(dtype)
    highest_float = min(highest, 2**31 - 128)
    return ops.astype(ops.clamp(codes, lowest, highest_float), dtype)


def decoded(codes: Value, low: Value, high: Value) -> Value:
    """The mode MIN_FIRST, in which the range is moved so that zero has a code."""
    lowest, highest = code_limits(codes.dtype)
    scale = (high - low) / float(highest - lowest)
    start = ops.select(ops.equal(low, high), low, ops.round_away(low / scale) * scale)
    return ops.astype(codes, ops.FLOAT32) * scale + (start - scale * lowest)


def unclamped_codes(x: Value, low: Value, high: Value, dtype: np.dtype) -> Value:
    """The inverse of `decoded`, as whole floats of the same type as x."""
    lowest, highest = code_limits(dtype)
    span = ops.astype(high - low, x.dtype)
    scale = ops.select(ops.equal(span, 0), 0, float(highest - lowest) / span)
    start = ops.round_away(ops.astype(low, x.dtype) * scale)
    return ops.round_away(x * scale) - (start - lowest)


def encoded(x: Value, low: Value, high: Value, dtype: np.dtype) -> Value:
    return _saturated(unclamped_codes(x, low, high, dtype), dtype)


@imports("Dequantize")
def dequantize(node: Source, codes: Value, *bounds: Value) -> Value:
    (low, high), mode = _ranges(node, codes, *bounds), node.attr("mode", "MIN_COMBINED")
    if mode == "MIN_FIRST":
        return decoded(codes, low, high)
    (lowest, highest), x = code_limits(codes.dtype), ops.astype(codes, ops.FLOAT32)
    if mode == "MIN_COMBINED":
        return (x - lowest) * ((high - low) / float(highest - lowest)) + low
    if not lowest:
        return x * (high / highest)
    return x * ops.maximum(low / (lowest + node.attr("narrow_range", False)), high / highest)


@imports("QuantizeV2")
def quantize(node: Source, x: Value, *bounds: Value) -> list[Value]:
    (low, high), dtype = _ranges(node, x, *bounds), node.dtype("T")
    (lowest, highest), mode = code_limits(dtype), node.attr("mode", "MIN_COMBINED")
    size = ops.maximum(ops.maximum(ops.absolute(low), ops.absolute(high)), 1)
    low = ops.minimum(low, 0)
    high = ops.maximum(ops.maximum(high, low + size * node.attr("ensure_minimum_range", 0.01)), 0)
    if mode == "MIN_FIRST":
        codes = unclamped_codes(x, low, high, dtype)
    elif mode == "MIN_COMBINED":
        levels = (ops.clamp(x, low, high) - low) * (float(highest - lowest) / (high - low))
        codes = ops.round_away(levels + lowest) if lowest else ops.floor(levels + 0.5)
    else:
        lowest += node.attr("narrow_range", False)
        scale = ops.minimum(_scale_to(lowest, low), _scale_to(highest, high))
        low, high = lowest / scale, highest / scale
        to_even = node.attr("round_mode", "") == "HALF_TO_EVEN"
        codes = (ops.round_even if to_even else ops.round_away)(ops.clamp(x, low, high) * scale)
    shape = [] if node.attr("axis", -1) == -1 else [-1]
    return [_saturated(codes, dtype), ops.reshape(low, shape), ops.reshape(high, shape)]


@imports(*(f"QuantizeAndDequantize{version}" for version in ("", "V2", "V3", "V4")))
def quantize_and_dequantize(node: Source, x: Value, *rest: Value) -> Value:
    bits = known_int(rest[2], "number of bits") if len(rest) > 2 else node.attr("num_bits", 8)
    if not 0 < bits < 63:
        raise ShapeError(f"it rounds to {bits} bits")
    lowest, highest = 0, 2**bits - 1
    if node.attr("signed_input", True):
        lowest, highest = node.attr("narrow_range", False) - 2 ** (bits - 1), highest // 2
    is_given = node.attr("range_given", node.op.endswith("V3"))
    if not is_given:
        axes = set(range(x.rank)) - {node.attr("axis", -1)}
        low, high = (
            ops.along(op, x, *axes, keepdims=True) for op in (ops.reduce_min, ops.reduce_max)
        )
    elif rest:
        low, high = _ranges(node, x, *rest[:2])
    else:
        low, high = (constant(node.attr(name, 0.0), x.dtype) for name in ("input_min", "input_max"))
    from_low, from_high = _scale_to(lowest, low), _scale_to(highest, high)
    low_decides = from_low < from_high
    step = ops.select(low_decides, low / (lowest or 1), high / highest)
    if is_given:
        x = ops.minimum(x, ops.select(low_decides, step * highest, high))
        x = ops.maximum(x, ops.select(low_decides, low, step * lowest))
    levels = x * ops.minimum(from_low, from_high)
    if not rest or node.attr("round_mode", "") == "HALF_UP":
        return ops.floor(levels + 0.5) * step
    return ops.round_even(levels) * step


@imports(*(f"FakeQuantWithMinMax{kind}" for kind in ("Args", "Vars", "VarsPerChannel")))
def fake_quant(node: Source, x: Value, *bounds: Value) -> Value:
    if not 2 <= (bits := node.attr("num_bits", 8)) <= 16:
        raise ShapeError(f"it rounds to {bits} bits")
    return ops.fake_quant(
        x,
        *(bounds or (node.attr("min", -6.0), node.attr("max", 6.0))),
        bits=bits,
        narrow=node.attr("narrow_range", False),
        divides=node.op.endswith("Vars"),
    )
