"""Operations that cut a box out of a tensor, or put a border around it."""

import builtins

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, ShapeError, Type, Value, dims
from tfport.ops.dtypes import INT32
from tfport.ops.elementwise import common_dtype
from tfport.ops.layout import mover, sizes_in
from tfport.text import show_shape

END = dims.LARGEST
"""A slice's bound past the last element; -END is before the first."""


def slice_length(size: Dim, begin: Dim, end: Dim, stride: int) -> Dim:
    if (begin, end, abs(stride)) == ((0, END, 1) if stride > 0 else (END, -END, 1)):
        return size
    first, last = (0, size) if stride > 0 else (-1, size - 1)

    def position(index: Dim) -> Dim | None:
        if index in (END, -END):
            return last if index == END else first
        if dims.at_most(0, index):
            return dims.minimum(index, last)
        return dims.maximum(index + size, first) if dims.at_most(index, -1) else None

    start, stop = position(begin), position(end)
    if start is None or stop is None:
        return dims.unknown(0, dims.bounds(size)[1])
    low, high = (start, stop) if stride > 0 else (stop, start)
    return dims.ceil_div(high - dims.minimum(low, high), abs(stride))


def _infer_slice(x: Value, begin: Value, end: Value, strides: tuple[int, ...]) -> Type:
    bounds = zip(x.shape, sizes_in(begin, x.rank), sizes_in(end, x.rank), strides, strict=True)
    return x.dtype, tuple(slice_length(*axis) for axis in bounds)


def _evaluate_slice(
    x: np.ndarray, begin: np.ndarray, end: np.ndarray, strides: tuple[int, ...]
) -> np.ndarray:
    return x[tuple(map(builtins.slice, begin.tolist(), end.tolist(), strides))]


def _box(x: np.ndarray, begin: np.ndarray, size: tuple[int, ...]) -> tuple[builtins.slice, ...]:
    starts = begin.tolist()
    if any(min(b, n) < 0 or b + n > d for b, n, d in zip(starts, size, x.shape, strict=True)):
        raise IndexError(f"a slice of {list(size)} at {starts} is outside {list(x.shape)}")
    return tuple(builtins.slice(b, b + n) for b, n in zip(starts, size, strict=True))


def _infer_window(x: Value, begin: Value, size: Value) -> Type:
    shape = sizes_in(size, x.rank)
    for whole, start, length in zip(x.shape, sizes_in(begin, x.rank), shape, strict=True):
        if isinstance(spare := whole - start - length, int) and spare < 0:
            raise ShapeError(f"a slice of {show_shape(shape)} is outside {x}")
    return x.dtype, shape


def _evaluate_update(x: np.ndarray, update: np.ndarray, begin: np.ndarray) -> np.ndarray:
    result = x.copy()
    result[_box(x, begin, update.shape)] = update
    return result


def _update_window(x: Value, update: Value, begin: Value) -> Value:
    border = [[b, d - b - n] for b, d, n in zip(begin.dims, x.shape, update.shape, strict=True)]
    changed = ops.pad(ops.full(update.shape, 1, INT32), border, 0) > 0
    return ops.select(changed, ops.pad(update, border, x.dtype.type(0)), x)


def borders(paddings: Value) -> list[tuple[Dim, Dim]]:
    flat = sizes_in(paddings)
    return list(zip(flat[::2], flat[1::2], strict=True))


def _infer_pad(x: Value, paddings: Value, *fill: Value, reflect: bool = False) -> Type:
    if any(isinstance(n, int) and n < 0 for n in sizes_in(paddings, 2 * x.rank)):
        raise ShapeError("a padding is negative")
    pairs = zip(x.shape, borders(paddings), strict=True)
    return common_dtype(x, *fill), tuple(dim + before + after for dim, (before, after) in pairs)


def _evaluate_mirror_pad(x: np.ndarray, paddings: np.ndarray, reflect: bool) -> np.ndarray:
    if (paddings.max(axis=1, initial=0) > np.maximum(np.array(x.shape) - reflect, 0)).any():
        raise ValueError("a mirrored border is wider than the tensor")
    return np.pad(x, paddings, "reflect" if reflect else "symmetric")


def _mirror_pad(x: Value, paddings: Value, reflect: bool) -> Value:
    for axis, (before, after) in enumerate(borders(paddings)):
        if (before, after) != (0, 0):
            size, edge = x.shape[axis], int(not reflect)
            index = ops.iota(size + before + after) - before
            index = ops.maximum(index, -edge - index)
            x = ops.gather(x, ops.minimum(index, ops.sub(2 * size - 2 + edge, index)), axis=axis)
    return x


slice = mover("slice", _infer_slice, _evaluate_slice, kind="view")
"""Python's slicing of every axis: bounds are clamped, and count from the end when negative."""
window = mover(
    "window",
    _infer_window,
    lambda x, begin, size: x[(*_box(x, begin, tuple(size.tolist())), ...)],
    decompose=lambda x, begin, size: slice(x, begin, begin + size, strides=(1,) * x.rank),
)
"""A box that lies inside the tensor, so its size is known even where its position is not."""
update_window = Op(
    "update_window",
    lambda x, update, begin: (common_dtype(x, update), x.shape),
    _evaluate_update,
    decompose=_update_window,
)
pad = Op(
    "pad",
    _infer_pad,
    lambda x, paddings, fill: np.pad(x, paddings, constant_values=fill) if x.ndim else x,
)
mirror_pad = Op("mirror_pad", _infer_pad, _evaluate_mirror_pad, decompose=_mirror_pad)
