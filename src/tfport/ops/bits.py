"""Bitwise operations, which decompose into integer arithmetic."""

from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.ir import Op, ShapeError, Type, Value
from tfport.ops.dtypes import FLOAT32, INT32, INT64
from tfport.ops.elementwise import elementwise


def _powers_of_two(dtype: np.dtype) -> np.ndarray:
    """For a signed type the last one wraps to the weight of the sign bit."""
    return (np.uint64(1) << np.arange(8 * dtype.itemsize, dtype=np.uint64)).astype(dtype)


def _unpack(x: Value) -> Value:
    powers, column = _powers_of_two(x.dtype), ops.unsqueeze(x, -1)
    if x.dtype.kind == "u":
        return column // powers % 2
    return ops.concat(column // powers[:-1] % 2, ops.astype(column < 0, x.dtype), axis=x.rank)


def _bit_by_bit(combine: Callable[[Value, Value], Value]) -> Callable[[Value, Value], Value]:
    def decompose(a: Value, b: Value) -> Value:
        weighted = combine(_unpack(a), _unpack(b)) * _powers_of_two(a.dtype)
        return ops.reduce_sum(weighted, axes=(weighted.rank - 1,), keepdims=False)

    return decompose


def _two_to_the(count: Value) -> Value:
    return ops.gather(_powers_of_two(count.dtype), ops.astype(count, INT32), axis=0)


def _shift_right(x: Value, count: Value) -> Value:
    """In two steps, because the largest divisor does not fit a signed type."""
    return x // _two_to_the(count // 2) // _two_to_the(count - count // 2)


bitwise_and = elementwise("bitwise_and", np.bitwise_and, _bit_by_bit(lambda a, b: a * b))
bitwise_or = elementwise("bitwise_or", np.bitwise_or, _bit_by_bit(lambda a, b: a + b - a * b))
bitwise_xor = elementwise("bitwise_xor", np.bitwise_xor, _bit_by_bit(lambda a, b: (a + b) % 2))
shift_left = elementwise("shift_left", np.left_shift, lambda x, count: x * _two_to_the(count))
shift_right = elementwise("shift_right", np.right_shift, _shift_right)


def _infer_bitcast(x: Value, to: np.dtype) -> Type:
    if to.itemsize <= x.dtype.itemsize:
        parts = x.dtype.itemsize // to.itemsize
        return to, x.shape if parts == 1 else (*x.shape, parts)
    if not x.rank or x.shape[-1] != to.itemsize // x.dtype.itemsize:
        raise ShapeError(f"{x} cannot be read as {to}")
    return to, x.shape[:-1]


def _evaluate_bitcast(x: np.ndarray, to: np.dtype) -> np.ndarray:
    bits = np.ascontiguousarray(x).reshape(-1).view(to)
    if to.itemsize < x.itemsize:
        return bits.reshape(*x.shape, x.itemsize // to.itemsize)
    return bits.reshape(x.shape if to.itemsize == x.itemsize else x.shape[:-1])


# What one step of the mantissa is worth, times 2^23, for each value of the exponent field.
_BINADES = np.ldexp(np.float32(1), np.clip(np.arange(256), 1, 254) - 127)


def _float_to_bits(x: Value) -> Value:
    size = ops.absolute(x)
    reached = ops.astype(ops.unsqueeze(size, -1) >= _BINADES[1:255], INT32)
    field = ops.reduce_sum(reached, axes=(x.rank,), keepdims=False)
    mantissa = ops.astype(size / ops.gather(_BINADES, field, axis=0) * 2.0**23, INT32)
    bits = ops.maximum(field - 1, 0) * 2**23 + mantissa
    bits = ops.select(ops.equal(size, np.inf), 0x7F800000, bits)
    bits = ops.select(ops.equal(x, x), bits, 0x7FC00000)
    return ops.select((x < 0) | (1 / x < 0), bits + -(2**31), bits)


def _bits_to_float(bits: Value) -> Value:
    field, mantissa = bits // 2**23 % 256, ops.astype(bits % 2**23, FLOAT32) / 2.0**23
    size = (mantissa + ops.astype(field > 0, FLOAT32)) * ops.gather(_BINADES, field, axis=0)
    special = ops.select(mantissa > 0, np.float32(np.nan), np.float32(np.inf))
    size = ops.select(field < 255, size, special)
    return ops.select(bits < 0, -size, size)


def _bitcast(x: Value, to: np.dtype) -> Value:
    if x.dtype == to:
        return x
    if x.dtype == FLOAT32:
        return _bitcast(_float_to_bits(x), to)
    if to == FLOAT32:
        return _bits_to_float(_bitcast(x, INT32))
    if "f" in (x.dtype.kind, to.kind):
        raise ShapeError(f"the target cannot read {x.dtype} as {to}")
    if to.itemsize == x.dtype.itemsize:
        return ops.astype(x, to)
    narrow, wide = sorted((8 * to.itemsize, 8 * x.dtype.itemsize))
    weights = np.array([2**shift for shift in range(0, wide, narrow)], np.int64)
    number = ops.astype(x, INT64)
    if to.itemsize < x.dtype.itemsize:
        return ops.astype(ops.unsqueeze(number, -1) // weights, to)
    parts = number % 2**narrow * weights
    return ops.astype(ops.reduce_sum(parts, axes=(x.rank - 1,), keepdims=False), to)


bitcast = Op("bitcast", _infer_bitcast, _evaluate_bitcast, decompose=_bitcast)
