"""Convolutions and pools, over any number of spatial axes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Shape, ShapeError, Value, dims
from tfport.ops.layout import sizes_in, with_dim
from tfport.ops.reductions import neutral_extreme
from tfport.ops.windows import Padding, explicit, no_padding, output_sizes, patches, reach, spatial
from tfport.text import show_shape

Steps = tuple[int, ...]
_PATCH_ELEMENTS = 1 << 20


def _infer_conv(
    x: Shape, w: Value, bias: Value, strides: Steps, dilations: Steps, padding: Padding, groups: int
) -> Shape:
    if w.rank != len(x):
        raise ShapeError(f"the filter {w} does not fit an input {show_shape(x)}")
    dims.same(x[-1], w.shape[-2] * groups, "the channels of an input and its filter")
    spans = reach(w.shape[:-2], dilations)
    return (x[0], *output_sizes(x[1:-1], spans, strides, padding), w.shape[-1])


def _evaluate_conv(
    x: np.ndarray,
    w: np.ndarray,
    bias: np.ndarray,
    strides: Steps,
    dilations: Steps,
    padding: Padding,
    groups: int,
) -> np.ndarray:
    kernel, (inner, outer) = w.shape[:-2], w.shape[-2:]
    if x.shape[-1] != inner * groups:
        raise ValueError(f"{x.shape[-1]} channels meet a filter for {inner * groups}")
    if inner == 1 and outer > groups > 1:
        x, groups = np.repeat(x, outer // groups, -1), outer
    view = patches(x, kernel, strides, dilations, padding)
    result = np.empty((*view.shape[: x.ndim - 1], outer), x.dtype)
    if inner == 1 and groups > 1:
        taps = "ijk"[: len(kernel)]
        np.einsum(f"...{taps}c,{taps}c->...c", view, w[..., 0, :], out=result)
    else:
        rows, each = max(1, _PATCH_ELEMENTS // max(1, view[:, :1].size)), outer // groups
        for group in range(groups):
            made = slice(group * each, (group + 1) * each)
            matrix = w[..., made].reshape(-1, each)
            for row in range(0, result.shape[1], rows):
                block = view[:, row : row + rows, ..., group * inner : (group + 1) * inner]
                target = result[:, row : row + rows, ..., made]
                target[...] = (block.reshape(-1, len(matrix)) @ matrix).reshape(target.shape)
    return np.add(result, bias, out=result) if bias.any() else result


def _conv(
    x: Value, w: Value, bias: Value, strides: Steps, dilations: Steps, padding: Padding, groups: int
) -> Value:
    """As a product of patches and the filter."""
    taps = shifted_copies(x, w.static_shape[:-2], strides, dilations, padding, 0)
    inner, each = w.static_shape[-2], w.static_shape[-1] // groups
    results = []
    for group in range(groups):
        columns = ops.join([ops.narrow(tap, -1, group * inner, inner) for tap in taps], -1)
        results.append(columns @ ops.reshape(ops.narrow(w, -1, group * each, each), [-1, each]))
    return ops.join(results, -1) + bias


def shifted_copies(
    x: Value, kernel: Steps, strides: Steps, dilations: Steps, padding: Padding, fill: Any
) -> list[Value]:
    """For each tap of a kernel, in row-major order, the elements that it meets."""
    if math.prod(kernel) > 4096:
        raise ShapeError(f"a window of {list(kernel)} is too large to write tap by tap")
    spans = reach(kernel, dilations)
    pairs = explicit(padding, x.shape[1:-1], spans, strides)
    x = ops.pad(x, [(0, 0), *pairs, (0, 0)], x.dtype.type(fill))
    copies = []
    for tap in np.ndindex(*kernel):
        begin = [index * step for index, step in zip(tap, dilations, strict=True)]
        end = [start + 1 - span or ops.END for start, span in zip(begin, spans, strict=True)]
        copies.append(
            ops.slice(x, [0, *begin, 0], [ops.END, *end, ops.END], strides=(1, *strides, 1))
        )
    return copies


def _conv_taps(w: tuple[int, ...], _: object, strides: Steps, groups: int, **__: Any) -> int:
    return math.prod(w[:-2]) * w[-1] // groups // math.prod(strides)


conv = spatial("conv", _infer_conv, _evaluate_conv, _conv, _conv_taps)
"""The filter is [*kernel, in / groups, out], and the bias [out]. Depthwise is groups == in."""


def _infer_conv_transpose(
    x: Shape,
    w: Value,
    bias: Value,
    size: Value,
    strides: Steps,
    dilations: Steps,
    padding: Padding,
    groups: int,
) -> Shape:
    result = (x[0], *sizes_in(size, len(x) - 2), w.shape[-2] * groups)
    forward = _infer_conv(result, w, bias, strides, dilations, padding, groups)
    for own, expected in zip(x, forward, strict=True):
        dims.same(own, expected, "the sizes of a transposed convolution's input and output")
    return result


def _evaluate_conv_transpose(
    x: np.ndarray,
    w: np.ndarray,
    bias: np.ndarray,
    size: np.ndarray,
    strides: Steps,
    dilations: Steps,
    padding: Padding,
    groups: int,
) -> np.ndarray:
    sizes, spans = size.tolist(), reach(w.shape[:-2], dilations)
    if output_sizes(sizes, spans, strides, padding) != x.shape[1:-1]:
        raise ValueError(f"a transposed convolution cannot take {x.shape} to {sizes}")
    pairs = explicit(padding, sizes, spans, strides)
    padded = [n + sum(pair) for n, pair in zip(sizes, pairs, strict=True)]
    total = np.zeros((len(x), *padded, w.shape[-2] * groups), x.dtype)
    rows = x.reshape(-1, groups, x.shape[-1] // groups).transpose(1, 0, 2)
    for tap in np.ndindex(*w.shape[:-2]):
        if x.shape[-1] == groups and w.shape[-2] == 1:
            part = x * w[tap][0]
        else:
            part = (rows @ w[tap].reshape(w.shape[-2], groups, -1).transpose(1, 2, 0)).swapaxes(
                0, 1
            )
        steps = zip(tap, dilations, strides, x.shape[1:-1], strict=True)
        place = (slice(t * d, t * d + n * s, s) for t, d, s, n in steps)
        total[(slice(None), *place)] += part.reshape(*x.shape[:-1], total.shape[-1])
    inside = (slice(before, before + n) for n, (before, _) in zip(sizes, pairs, strict=True))
    return total[(slice(None), *inside)] + bias


def _conv_transpose(
    x: Value,
    w: Value,
    bias: Value,
    size: Value,
    strides: Steps,
    dilations: Steps,
    padding: Padding,
    groups: int,
) -> Value:
    """As a convolution with the mirrored filter, after zeros are put between the elements."""
    axes, spans = x.rank - 2, reach(w.shape[:-2], dilations)
    for axis, stride in enumerate(strides, 1):
        if stride > 1:
            column = ops.pad_axis(ops.unsqueeze(x, axis + 1), axis + 1, 0, stride - 1)
            x = ops.reshape(column, with_dim(x.shape, axis, x.shape[axis] * stride))
    border = [(0, 0), *((span - 1, span - 1) for span in spans), (0, 0)]
    w = ops.reshape(ops.flip(w, range(axes)), [*w.shape[:-1], groups, w.shape[-1] // groups])
    w = ops.merge_axes(ops.transpose(w, perm=(*range(axes), axes + 2, axes + 1, axes)), axes + 1, 2)
    full = conv(
        ops.pad(x, border, x.dtype.type(0)),
        w,
        bias,
        strides=(1,) * axes,
        dilations=dilations,
        padding=no_padding(axes),
        groups=groups,
    )
    begin = [before for before, _ in explicit(padding, size.dims, spans, strides)]
    return ops.window(full, [0, *begin, 0], [full.shape[0], *size.dims, full.shape[-1]])


conv_transpose = spatial(
    "conv_transpose",
    _infer_conv_transpose,
    _evaluate_conv_transpose,
    _conv_transpose,
    lambda w, *_, **__: math.prod(w[:-1]),
)
"""The adjoint of `conv` with the same filter and attributes, from an input of spatial `size`."""


def _infer_pool(x: Shape, window: Steps, strides: Steps, padding: Padding) -> Shape:
    return (x[0], *output_sizes(x[1:-1], window, strides, padding), x[-1])


def _pooled(
    combine: np.ufunc, fill: Any, x: np.ndarray, window: Steps, strides: Steps, padding: Padding
) -> np.ndarray:
    view = patches(x, window, strides, (1,) * len(window), padding, fill)
    if math.prod(window) > 64:
        return combine.reduce(view, tuple(range(x.ndim - 1, view.ndim - 1)))
    return functools.reduce(
        combine, (view[(..., *tap, slice(None))] for tap in np.ndindex(*window))
    )


def _evaluate_average_pool(x: np.ndarray, **geometry: Any) -> np.ndarray:
    ones = np.ones((1, *x.shape[1:-1], 1), x.dtype)
    return _pooled(np.add, 0, x, **geometry) / _pooled(np.add, 0, ones, **geometry)


def _combined(
    combine: Callable[..., Value],
    fill: Any,
    x: Value,
    window: Steps,
    strides: Steps,
    padding: Padding,
) -> Value:
    taps = shifted_copies(x, window, strides, (1,) * len(window), padding, fill)
    return functools.reduce(combine, taps)


def _average_pool(x: Value, **geometry: Any) -> Value:
    ones = ops.full((1, *x.shape[1:-1], 1), 1, x.dtype)
    return _combined(ops.add, 0, x, **geometry) / _combined(ops.add, 0, ones, **geometry)


def _pool_taps(window: Steps, strides: Steps, **_: Any) -> int:
    return 8 * math.prod(window) // math.prod(strides)  # far slower than a matrix product


max_pool = spatial(
    "max_pool",
    _infer_pool,
    lambda x, **geometry: _pooled(np.maximum, neutral_extreme(x.dtype, False), x, **geometry),
    lambda x, **geometry: _combined(ops.maximum, neutral_extreme(x.dtype, False), x, **geometry),
    _pool_taps,
)
average_pool = spatial(
    "average_pool", _infer_pool, _evaluate_average_pool, _average_pool, _pool_taps
)
"""Padding does not count towards an average."""
