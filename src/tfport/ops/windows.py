"""The geometry that convolutions and pools share.

Data is [batch, *spatial, channels], or [batch, channels, *spatial] with `channels_first`.
`padding` is "same", as in TensorFlow, or a (before, after) pair for each spatial axis.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tfport import ops
from tfport.ir import Dim, Node, Op, Shape, ShapeError, Type, Value, dims
from tfport.text import show_shape

Pairs: TypeAlias = tuple[tuple[int, int], ...]
Padding: TypeAlias = Literal["same"] | Pairs


def no_padding(axes: int) -> Pairs:
    return ((0, 0),) * axes


def is_pointwise(conv: Node) -> bool:
    """Whether a 2-D convolution reads one pixel for each that it gives."""
    return conv.inputs[1].shape[:-2] == (1, 1) and conv.attrs["padding"] in ("same", no_padding(2))


def to_channels_first(rank: int) -> tuple[int, ...]:
    return (0, rank - 1, *range(1, rank - 1))


def to_channels_last(rank: int) -> tuple[int, ...]:
    return (0, *range(2, rank), 1)


def reach(kernel: Sequence[Any], dilations: Sequence[int]) -> tuple[Any, ...]:
    return tuple([(k - 1) * d + 1 for k, d in zip(kernel, dilations, strict=True)])


def explicit(
    padding: Padding, sizes: Sequence[Dim], spans: Sequence[Dim], strides: Sequence[int]
) -> tuple[tuple[Any, Any], ...]:
    """What "same" comes to at these sizes."""
    if padding != "same":
        return padding
    totals = (
        0
        if span == 1
        else dims.maximum((dims.ceil_div(size, stride) - 1) * stride + span - size, 0)
        for size, span, stride in zip(sizes, spans, strides, strict=True)
    )
    return tuple((total // 2, total - total // 2) for total in totals)


def output_sizes(
    sizes: Sequence[Dim], spans: Sequence[Dim], strides: Sequence[int], padding: Padding
) -> Shape:
    if not len(sizes) == len(spans) == len(strides):
        raise ShapeError(f"a window of {len(spans)} axes is moved over {len(sizes)} axes")
    if min(strides) < 1 or any(isinstance(span, int) and span < 1 for span in spans):
        raise ShapeError("a window or a stride is smaller than 1")
    if padding == "same":
        return tuple(map(dims.ceil_div, sizes, strides))
    result = tuple(
        (size + before + after - span) // stride + 1
        for size, span, stride, (before, after) in zip(sizes, spans, strides, padding, strict=True)
    )
    if any(isinstance(size, int) and size < 0 for size in result):
        raise ShapeError(f"a window of {show_shape(spans)} does not fit in {show_shape(sizes)}")
    return result


def patches(
    x: np.ndarray,
    kernel: Sequence[int],
    strides: Sequence[int],
    dilations: Sequence[int],
    padding: Padding,
    fill: Any = 0,
) -> np.ndarray:
    """A view [batch, *output, *kernel, channels]."""
    spans, axes = reach(kernel, dilations), len(kernel)
    pairs = explicit(padding, x.shape[1:-1], spans, strides)
    if pairs != no_padding(axes):
        x = np.pad(x, [(0, 0), *pairs, (0, 0)], constant_values=fill)
    view = np.moveaxis(sliding_window_view(x, spans, tuple(range(1, axes + 1))), axes + 1, -1)
    return view[tuple(slice(None, None, step) for step in (1, *strides, *dilations))]


def spatial(
    name: str,
    infer: Callable[..., Shape],
    evaluate: Callable[..., np.ndarray],
    decompose: Callable[..., Value] | None = None,
    taps: Callable[..., int] | None = None,
) -> Op:
    """An operation from channels-last rules, which also takes `channels_first=True`.

    `infer` takes the data's shape in place of the data, and gives a shape. `taps` takes the
    other operands' shapes, and gives the products that each element of the data takes part in.
    """

    def infer_type(x: Value, *rest: Value, channels_first: bool = False, **attrs: Any) -> Type:
        if x.rank < 3:
            raise ShapeError(f"{x} needs a batch axis, a spatial axis and channels")
        if not channels_first:
            return x.dtype, infer(x.shape, *rest, **attrs)
        shape = infer((x.shape[0], *x.shape[2:], x.shape[1]), *rest, **attrs)
        return x.dtype, (shape[0], shape[-1], *shape[1:-1])

    def run(x: np.ndarray, *rest: Any, channels_first: bool = False, **attrs: Any) -> np.ndarray:
        if not channels_first:
            return evaluate(x, *rest, **attrs)
        return np.moveaxis(evaluate(np.moveaxis(x, 1, -1), *rest, **attrs), -1, 1)

    def rewrite(x: Value, *rest: Value, channels_first: bool = False, **attrs: Any) -> Value:
        assert decompose
        if not channels_first:
            return decompose(x, *rest, **attrs)
        result = decompose(ops.transpose(x, perm=to_channels_last(x.rank)), *rest, **attrs)
        return ops.transpose(result, perm=to_channels_first(x.rank))

    def products(x: tuple[int, ...], *rest: tuple[int, ...], **attrs: Any) -> int:
        return math.prod(x) * taps(*rest, **attrs) if taps else 0

    return Op(name, infer_type, run, decompose=rewrite if decompose else None, products=products)
