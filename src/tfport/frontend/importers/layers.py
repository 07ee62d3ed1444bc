"""Convolutions, pools, normalisations and softmax."""

from collections.abc import Sequence
from typing import Any

from tfport import ops
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, imports, int32, known_ints
from tfport.ir import ShapeError, Value, dims
from tfport.ops.windows import Padding, no_padding, reach, to_channels_first, to_channels_last


def is_channels_first(node: Source) -> bool:
    layout = node.attr("data_format", "NHWC")
    if layout == "NCHW_VECT_C":
        raise Unsupported("has the GPU layout NCHW_VECT_C")
    return layout.startswith("NC") or layout == "CHANNELS_FIRST"


def channels_last(node: Source, x: Value) -> Value:
    return ops.transpose(x, perm=to_channels_last(x.rank)) if is_channels_first(node) else x


def own_layout(node: Source, x: Value) -> Value:
    return ops.transpose(x, perm=to_channels_first(x.rank)) if is_channels_first(node) else x


def _in_order(node: Source, listed: Sequence[Any]) -> tuple[Any, ...]:
    """A list with one entry for each axis, with the channels' moved to the end."""
    return (listed[0], *listed[2:], listed[1]) if is_channels_first(node) else tuple(listed)


def spatial_attr(node: Source, name: str, rank: int) -> tuple[int, ...]:
    listed = _in_order(node, node.ints(name, []) or (1,) * rank)
    if (listed[0], listed[-1], len(listed)) != (1, 1, rank):
        raise ShapeError(f"{name} {list(listed)} must be 1 for the batch and the channels")
    return listed[1:-1]


def padding_of(node: Source, rank: int) -> Padding:
    kind = node.required("padding", str)
    if kind == "EXPLICIT":
        flat = node.ints("explicit_paddings")
        return _in_order(node, list(zip(flat[::2], flat[1::2], strict=True)))[1:-1]
    return {"SAME": "same", "VALID": no_padding(rank - 2)}[kind]  # type: ignore[return-value]


def geometry(node: Source, rank: int) -> dict[str, Any]:
    return {
        "strides": spatial_attr(node, "strides", rank),
        "dilations": spatial_attr(node, "dilations", rank),
        "padding": padding_of(node, rank),
    }


def without_lead(x: Value, spans: Sequence[dims.Dim], strides: Sequence[int]) -> Value:
    """In 3-D, TensorFlow's SAME centres windows that leave elements over: a negative padding."""
    for axis, (span, stride) in enumerate(zip(spans, strides, strict=True), 1):
        if not dims.at_most(stride, span + 1):
            size = x.shape[axis]
            lead = dims.maximum(size - (dims.ceil_div(size, stride) - 1) * stride - span, 0) // 2
            x = ops.narrow(x, axis, lead, size - lead)
    return x


def _grouped(node: Source, w: Value, channels: dims.Dim) -> tuple[Value, int]:
    """The filter as `conv` takes it, and the number of groups."""
    inner, outer = w.shape[-2:]
    if not isinstance(inner, int) or not isinstance(outer, int):
        raise Unsupported("has a filter whose channels are only known at run time")
    if node.op.startswith("Depthwise"):
        return ops.reshape(w, [*w.shape[:-2], 1, inner * outer]), inner
    groups = max(1, channels // inner) if isinstance(channels, int) else node.attr("groups", 1)
    if outer % groups:
        raise ShapeError(f"{channels} channels meet a filter for {inner}")
    return w, groups


@imports("Conv2D", "Conv3D", "Conv", "DepthwiseConv2dNative")
def conv(node: Source, x: Value, w: Value) -> Value:
    batch = x.shape[: node.attr("batch_dims", 1)]
    x = channels_last(node, ops.merge_axes(x, 0, len(batch)))
    w, groups = _grouped(node, w, x.shape[-1])
    no_bias = ops.full(w.shape[-1:], 0, x.dtype)
    attrs = geometry(node, w.rank)
    if x.rank == 5 and attrs["padding"] == "same":
        x = without_lead(x, reach(w.shape[:3], attrs["dilations"]), attrs["strides"])
    y = own_layout(node, ops.conv(x, w, no_bias, groups=groups, **attrs))
    return y if len(batch) == 1 else ops.reshape(y, [*batch, *y.shape[1:]])


@imports("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
def conv_transpose(node: Source, sizes: Value, w: Value, x: Value) -> Value:
    shape = int32(sizes).dims
    if len(shape) == x.rank:
        _, *size, channels = _in_order(node, shape)
    else:
        size, channels = list(shape), w.shape[-2]
    w, groups = _grouped(node, w, channels)
    no_bias = ops.full([w.shape[-2] * groups], 0, x.dtype)
    x = channels_last(node, x)
    return own_layout(
        node, ops.conv_transpose(x, w, no_bias, size, groups=groups, **geometry(node, x.rank))
    )


@imports("MaxPool", "MaxPoolV2", "MaxPool3D", "AvgPool", "AvgPool3D")
def pool(node: Source, x: Value, *given: Value) -> Value:
    listed = [known_ints(v, "window") for v in given] or [node.ints("ksize"), node.ints("strides")]
    window, strides = (_in_order(node, sizes) for sizes in listed)
    op = ops.max_pool if "Max" in node.op else ops.average_pool
    x, padding = channels_last(node, x), padding_of(node, x.rank)
    if (window[0], strides[0]) != (1, 1):
        raise Unsupported("pools across the batch")
    if x.rank == 5 and padding == "same":
        x = without_lead(x, window[1:-1], strides[1:-1])
    if window[-1] == 1:
        return own_layout(node, op(x, window=window[1:-1], strides=strides[1:-1], padding=padding))
    if op is not ops.max_pool or {*window[:-1], *strides[:-1]} != {1} or window != strides:
        raise Unsupported("pools across channels and space at once")
    groups = ops.reshape(x, [*x.shape[:-1], x.shape[-1] // window[-1], window[-1]])
    return own_layout(node, ops.reduce_max(groups, axes=(x.rank,), keepdims=False))


@imports("BiasAdd", "BiasAddV1")
def bias_add(node: Source, x: Value, bias: Value) -> Value:
    return x + (ops.append_axes(bias, x.rank - 2) if is_channels_first(node) else bias)


def _normalised(x: Value, mean: Value, scale: Value, offset: Value) -> Value:
    if not mean.is_constant:  # without the rounding of x * scale, where x is far from zero
        return (x - mean) * scale + offset
    return x * scale + (offset - mean * scale)


@imports("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")
def fused_batch_norm(
    node: Source, x: Value, gamma: Value, beta: Value, mean: Value, variance: Value
) -> list[Value]:
    data = ops.astype(channels_last(node, x), gamma.dtype)
    reported = [mean, variance]
    if node.attr("is_training", True):
        axes, count = tuple(range(x.rank - 1)), dims.product(data.shape[:-1])
        mean = ops.reduce_mean(data, axes=axes, keepdims=False)
        variance = ops.reduce_mean(ops.squared_difference(data, mean), axes=axes, keepdims=False)
        fresh = [mean, variance * count / dims.maximum(count - 1, 1)]
        if (rate := node.attr("exponential_avg_factor", 1.0)) != 1:
            fresh = [
                old * (1 - rate) + new * rate for old, new in zip(reported, fresh, strict=True)
            ]
        reported = fresh
    scale = gamma * ops.rsqrt(variance + node.attr("epsilon", 1e-4))
    y = ops.astype(_normalised(data, mean, scale, beta), x.dtype)
    return [own_layout(node, y), *reported, mean, variance]


@imports("BatchNormWithGlobalNormalization")
def global_batch_norm(
    node: Source, x: Value, mean: Value, variance: Value, beta: Value, gamma: Value
) -> Value:
    scale = ops.rsqrt(variance + node.required("variance_epsilon", float))
    return _normalised(
        x, mean, scale * gamma if node.required("scale_after_normalization", bool) else scale, beta
    )


@imports("LRN")
def lrn(node: Source, x: Value) -> Value:
    radius = node.attr("depth_radius", 5)
    return ops.lrn(
        x,
        radius=min(radius, x.shape[-1]) if isinstance(x.shape[-1], int) else radius,
        bias=node.attr("bias", 1.0),
        alpha=node.attr("alpha", 1.0),
        beta=node.attr("beta", 0.5),
    )


@imports("Softmax", "LogSoftmax")
def softmax(node: Source, x: Value) -> Value:
    return (ops.softmax if node.op == "Softmax" else ops.log_softmax)(x, axis=x.rank - 1)


@imports("SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits")
def cross_entropy(node: Source, logits: Value, labels: Value) -> list[Value]:
    if node.op.startswith("Sparse"):
        hot = ops.equal(ops.unsqueeze(int32(labels), 1), ops.iota(logits.shape[1]))
        labels = ops.astype(hot, logits.dtype)
    logs = ops.log_softmax(logits, axis=logits.rank - 1)
    terms = ops.select(hot, logs, 0) if node.op.startswith("Sparse") else logs * labels
    return [-ops.reduce_sum(terms, axes=(1,), keepdims=False), ops.exp(logs) - labels]


@imports("DepthToSpace", "SpaceToDepth")
def depth_and_space(node: Source, x: Value) -> Value:
    op = ops.depth_to_space if node.op == "DepthToSpace" else ops.space_to_depth
    return own_layout(node, op(channels_last(node, x), block=node.required("block_size", int)))
