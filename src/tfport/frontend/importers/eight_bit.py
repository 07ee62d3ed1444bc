"""The Quantized* ops of TensorFlow 1's eight-bit graphs, which pass codes with their range."""

import functools
import math
from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.frontend.importers import layers, shapes
from tfport.frontend.importers.images import coordinates_of
from tfport.frontend.importers.quantization import code_limits, decoded, encoded, unclamped_codes
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, as_shape, imports, int32, scalar
from tfport.ir import Value, constant, dims
from tfport.ops import FLOAT32, FLOAT64, INT32, INT64, UINT8
from tfport.ops.windows import output_sizes

_MIDDLE = 128
_EXACT_TERMS = 1024  # products of two codes about the middle that float32 adds without rounding


def _double(x: Value) -> Value:
    return ops.astype(x, FLOAT64)


def _zero_code(codes: Value, low: Value, high: Value) -> Value:
    return int32(unclamped_codes(constant(0, FLOAT64), scalar(low), scalar(high), codes.dtype))


def _value_of(codes: Value, low: Value, high: Value) -> Value:
    """Like `decoded`, but in double precision, and ordered so that float32 is close to that."""
    lowest, highest = code_limits(codes.dtype)
    step = _double(high - low) / float(highest - lowest)
    rounded = ops.astype(step, FLOAT32)
    start = ops.select(ops.equal(low, high), low, ops.round_away(low / rounded) * rounded)
    excess = (step - _double(rounded)) * float(-lowest)
    return ops.astype(_double(start - rounded * lowest) + excess + _double(codes) * step, FLOAT32)


@imports("RequantizationRange")
def requantization_range(_: Source, codes: Value, low: Value, high: Value) -> list[Value]:
    least, most = (
        _value_of(ops.along(op, codes, *range(codes.rank)), scalar(low), scalar(high))
        for op in (ops.reduce_min, ops.reduce_max)
    )
    return [ops.minimum(least, 0), most]


@imports("Requantize")
def requantize(node: Source, codes: Value, *bounds: Value) -> list[Value]:
    """In fixed point, with 16 bits of fraction."""
    if (codes.dtype, node.dtype("out_type")) != (INT32, UINT8):
        raise Unsupported("is only defined from qint32 to quint8")
    low, high, new_low, new_high = map(scalar, bounds)
    is_empty = ops.equal(new_low, new_high)
    span, one = _double(ops.select(is_empty, np.inf, new_high - new_low)), 1 << 16
    factor = _double(high - low) * (255 * one) / span
    middle = (low + high) / 2 * ops.astype(255 / span, FLOAT32) * one
    start = ops.round_away(_double(new_low) * (255 * one) / span)
    factor, middle, start = (ops.astype(x, INT64) for x in (factor, middle, start))
    total = ops.astype(codes, INT64) * factor + (middle - start + one // 2) * 2**32
    total = ops.clamp(total, 0, 255 << 48)
    whole = ops.astype(total - total % 2**48, FLOAT32) * 2.0**-48
    return [ops.astype(whole, UINT8), new_low, new_high]


@imports("QuantizeDownAndShrinkRange")
def shrink_range(node: Source, *inputs: Value) -> list[Value]:
    return requantize(node, *inputs, *requantization_range(node, *inputs))


def _product_range(a: Value, b: Value, bounds: tuple[Value, ...]) -> list[Value]:
    if (a.dtype, b.dtype) != (UINT8, UINT8):
        raise Unsupported("is only defined on quint8")
    a_low, a_high, b_low, b_high = map(scalar, bounds)
    step = (a_high - a_low) / 255 * ((b_high - b_low) / 255)
    return [step * float(code) for code in code_limits(INT32)]


def _exact_products(
    contract: Callable[[Value, Value], Value], x: Value, w: Value, bounds: tuple[Value, ...]
) -> list[Value]:
    """Sums of products of x [..., in] and w [..., in, out], each less its zero code.

    Targets only multiply float matrices, so the sum is taken in parts that are short enough to be
    exact, and the zero codes are brought in afterwards.
    """
    limits = _product_range(x, w, bounds)
    *kernel, channels, _ = w.static_shape
    each = _EXACT_TERMS // math.prod(kernel)
    if not each:
        raise Unsupported("has a filter too large to be summed exactly")

    def exact(a: Value, b: Value) -> Value:
        cuts = [(start, min(each, channels - start)) for start in range(0, channels, each)]
        sums = (contract(ops.narrow(a, -1, *cut), ops.narrow(b, -2, *cut)) for cut in cuts)
        return functools.reduce(ops.add, map(int32, sums))

    x_zero, w_zero = _zero_code(x, *bounds[:2]) - _MIDDLE, _zero_code(w, *bounds[2:]) - _MIDDLE
    x, w = (ops.astype(int32(codes) - _MIDDLE, FLOAT32) for codes in (x, w))
    x_ones = ops.full((1, *x.shape[1:]), 1, FLOAT32)
    w_ones = ops.full((*w.shape[:-1], 1), 1, FLOAT32)
    of_x, of_ones = (exact(a, w) - exact(a, w_ones) * w_zero for a in (x, x_ones))
    return [of_x - of_ones * x_zero, *limits]


@imports("QuantizedMatMul")
def matmul(node: Source, a: Value, b: Value, *bounds: Value) -> list[Value]:
    a, b = (
        ops.move_axis(x, 0, 1) if node.attr(flag, False) else x
        for x, flag in ((a, "transpose_a"), (b, "transpose_b"))
    )
    return _exact_products(ops.matmul, a, b, bounds)


@imports("QuantizedConv2D")
def conv(node: Source, x: Value, w: Value, *bounds: Value) -> list[Value]:
    geometry = layers.geometry(node, 4)
    counts = output_sizes(x.shape[1:3], w.shape[:2], geometry["strides"], geometry["padding"])
    for axis, (count, stride) in enumerate(zip(counts, geometry["strides"], strict=True), 1):
        if stride > 2:  # Unlike Conv2D, this kernel centres its windows if pixels are left over.
            spare = x.shape[axis] - (count - 1) * stride - w.shape[axis - 1]
            skipped = dims.maximum(spare - (geometry["padding"] != "same"), 0) // 2
            x = ops.narrow(x, axis, skipped, x.shape[axis] - skipped)
    return _exact_products(functools.partial(layers.conv, node), x, w, bounds)


@imports("QuantizedMul")
def multiply(_: Source, a: Value, b: Value, *bounds: Value) -> list[Value]:
    product = (int32(a) - _zero_code(a, *bounds[:2])) * (int32(b) - _zero_code(b, *bounds[2:]))
    return [product, *_product_range(a, b, bounds)]


@imports("QuantizedAdd", "QuantizedBiasAdd")
def add(node: Source, a: Value, b: Value, *given: Value) -> list[Value]:
    bounds, is_bias = list(map(scalar, given)), node.op == "QuantizedBiasAdd"
    high = functools.reduce(ops.maximum, map(ops.absolute, bounds)) * 2 ** (17 if is_bias else 14)

    def wide_code(x: Value) -> Value:
        return int32(unclamped_codes(_double(x), -high, high, INT32))

    def widened(codes: Value, *own: Value) -> Value:
        if is_bias:
            return encoded(decoded(codes, *own), -high, high, INT32)
        first, second = (wide_code(_value_of(constant(n, codes.dtype), *own)) for n in (0, 1))
        return int32(codes) * (second - first) + first

    total = widened(a, *bounds[:2]) + widened(b, *bounds[2:])
    return [total + wide_code(constant(0, FLOAT32)) if is_bias else total, -high, high]


@imports("QuantizedRelu", "QuantizedRelu6")
def relu(node: Source, codes: Value, *given: Value) -> list[Value]:
    low, high = map(scalar, given)
    zero, six = (encoded(constant(x, FLOAT64), low, high, codes.dtype) for x in (0, 6))
    codes = ops.maximum(codes, zero)
    return [ops.minimum(codes, six) if node.op.endswith("6") else codes, low, high]


@imports("QuantizedReshape")
def reshape(node: Source, codes: Value, shape: Value, *bounds: Value) -> list[Value]:
    return [shapes.reshape(node, codes, shape), *map(scalar, bounds)]


@imports("QuantizedMaxPool", "QuantizedAvgPool")
def pool(node: Source, codes: Value, *bounds: Value) -> list[Value]:
    pooled = layers.pool(node, ops.astype(codes, FLOAT32))
    if node.op == "QuantizedAvgPool":  # The cast rounds down, which a whole mean must survive.
        pooled += ops.select(pooled < 0, -0.5, 0.5) / math.prod(node.ints("ksize"))
    return [ops.astype(pooled, codes.dtype), *map(scalar, bounds)]


@imports("QuantizedConcat")
def concat(node: Source, axis: Value, *inputs: Value) -> list[Value]:
    count, dtype = len(inputs) // 3, inputs[0].dtype
    lows, highs = (list(map(scalar, inputs[i * count : (i + 1) * count])) for i in (1, 2))
    low = ops.minimum(functools.reduce(ops.minimum, lows), 0)
    high = functools.reduce(ops.maximum, highs)
    if dtype.kind == "i":
        high = ops.maximum(-low, ops.absolute(high))
        low = -high
    parts = []
    for codes, own_low, own_high in zip(inputs, lows, highs, strict=False):
        recoded = encoded(_double(decoded(codes, own_low, own_high)), low, high, dtype)
        is_same = ops.equal(own_low, low) & ops.equal(own_high, high)
        parts.append(ops.select(is_same, codes, recoded))
    return [shapes.concat(node, *parts, axis), low, high]


@imports("QuantizedResizeBilinear")
def resize_bilinear(node: Source, codes: Value, size: Value, *bounds: Value) -> list[Value]:
    """In fixed point, with 7 bits of fraction."""
    if codes.dtype != UINT8:
        raise Unsupported("is only supported on quint8")
    one = 1 << 7
    x, coordinates = int32(codes) * one, coordinates_of(node)
    for axis, new in reversed(list(enumerate(as_shape(ops.reshape(size, [2])), 1))):
        at = ops.resize_sources(x.shape[axis], new, coordinates)
        at -= 0.5 * (coordinates == "half_pixel")
        low, high = (
            ops.gather(x, ops.clamp(int32(rounded(at)), 0, x.shape[axis] - 1), axis=axis)
            for rounded in (ops.floor, ops.ceil)
        )
        x = low + (high - low) / one * ops.append_axes(int32((at - ops.floor(at)) * one), 3 - axis)
    return [ops.astype((x + one // 2) / one, UINT8), *map(scalar, bounds)]
