"""Ops on sliding windows that targets have no kernel for, and convolutions with fused inputs."""

import functools

import numpy as np

from tfport import ops
from tfport.frontend.importers import layers
from tfport.frontend.importers.layers import padding_of, spatial_attr
from tfport.frontend.registry import Source, imports, int32
from tfport.ir import Value, dims
from tfport.ops.windows import explicit, output_sizes, reach


def _taps(node: Source, x: Value, kernel: tuple[int, ...], fill: object) -> list[Value]:
    strides, rates = (spatial_attr(node, name, x.rank) for name in ("strides", "rates"))
    return ops.shifted_copies(x, kernel, strides, rates, padding_of(node, x.rank), fill)


@imports("ExtractImagePatches", "ExtractVolumePatches")
def extract_patches(node: Source, x: Value) -> Value:
    """Each spatial axis is gathered into two: the position, and the place within the patch."""
    kernel, strides, rates = (spatial_attr(node, n, x.rank) for n in ("ksizes", "strides", "rates"))
    spans, padding = reach(kernel, rates), padding_of(node, x.rank)
    if x.rank == 5 and padding == "same":
        x = layers.without_lead(x, spans, strides)
    sizes = x.shape[1:-1]
    counts = output_sizes(sizes, spans, strides, padding)
    border = [(0, 0), *explicit(padding, sizes, spans, strides), (0, 0)]
    y = ops.pad(x, border, x.dtype.type(0))
    for axis in reversed(range(len(kernel))):
        starts = ops.unsqueeze(ops.iota(counts[axis]) * strides[axis], 1)
        y = ops.gather(y, starts + ops.iota(kernel[axis]) * rates[axis], axis=axis + 1)
    y = ops.transpose(y, perm=(0, *range(1, y.rank - 1, 2), *range(2, y.rank - 1, 2), y.rank - 1))
    return ops.merge_axes(y, x.rank - 1, x.rank - 1)


@imports("Dilation2D")
def dilation(node: Source, x: Value, w: Value) -> Value:
    is_float, kernel = x.dtype.kind == "f", w.static_shape[:2]
    wide = x.dtype if is_float else ops.INT64
    taps = _taps(node, ops.astype(x, wide), kernel, -np.inf if is_float else -(2**62))
    heights = ops.merge_axes(ops.astype(w, wide), 0, 2)
    raised = (tap + ops.pick(heights, 0, index) for index, tap in enumerate(taps))
    lowest = wide.type(ops.extremes(x.dtype)[0])
    return ops.astype(ops.maximum(functools.reduce(ops.maximum, raised), lowest), x.dtype)


@imports("MaxPoolWithArgmax")
def max_pool_with_argmax(node: Source, x: Value) -> list[Value]:
    largest, kernel = layers.pool(node, x), spatial_attr(node, "ksize", x.rank)
    counted = x.shape if node.attr("include_batch_in_index", False) else (1, *x.shape[1:])
    places = _taps(
        node, ops.reshape(ops.iota(dims.product(counted)), counted), kernel, dims.LARGEST
    )
    hits = (
        ops.select(ops.equal(tap, largest), place, dims.LARGEST)
        for tap, place in zip(_taps(node, x, kernel, 0), places, strict=True)
    )
    first = functools.reduce(ops.minimum, hits)
    return [largest, ops.astype(first, node.dtype("Targmax", ops.INT64))]


@imports("FusedPadConv2D")
def pad_and_conv(node: Source, x: Value, paddings: Value, w: Value) -> Value:
    reflect = node.required("mode", str) == "REFLECT"
    return layers.conv(node, ops.mirror_pad(x, int32(paddings), reflect=reflect), w)


@imports("FusedResizeAndPadConv2D")
def resize_pad_and_conv(node: Source, x: Value, size: Value, paddings: Value, w: Value) -> Value:
    coordinates = "align_corners" if node.attr("resize_align_corners", False) else "asymmetric"
    return pad_and_conv(node, ops.resize_bilinear(x, size, coordinates=coordinates), paddings, w)


@imports("Conv2DBackpropInputV2", "Conv3DBackpropInput")
def conv_transpose_like(node: Source, like: Value, w: Value, x: Value) -> Value:
    return layers.conv_transpose(node, ops.shape(like), w, x)
