"""Rules that reach the same result by cheaper kernels. They suit float files on a CPU.

A quantiser or a delegate wants the plain forms, so those files go without them.
"""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value, dims
from tfport.ops.windows import explicit, no_padding
from tfport.passes.fusion import LINEAR
from tfport.passes.replay import RuleSet, made_by, only_made_for

RULES = RuleSet()
_RESIZES = (ops.resize_bilinear, ops.resize_nearest)
_MANY_ROWS = 4096
_NARROW_LAYER = 8  # fewer channels than this leave most of a vector kernel idle


def may_apply(node: Node) -> bool:
    """A quick test that saves most graphs the pass."""
    if node.op in (ops.softmax, ops.argmax, ops.tile):
        return _has_many_rows(node.inputs[0])
    if node.op is ops.dense:
        joined = made_by(node.inputs[0], ops.concat)
        return joined is not None and joined.inputs[-1].is_constant
    if node.op is ops.conv:
        joined = made_by(node.inputs[0], ops.concat)
        return any(x.op in _RESIZES for x in (joined or node).inputs) and _is_pointwise(node)
    return node.op in (ops.conv_transpose, ops.fake_quant)


def _has_many_rows(x: Value) -> bool:
    return (x.rank > 2 and not x.is_static) or dims.at_most(_MANY_ROWS, dims.product(x.shape[:-1]))


@RULES.on(ops.softmax)
def two_classes(node: Node) -> Value | None:
    """Kernels pay for each row, so for a mask's pixels sigmoid(a - b) is several times faster."""
    (x,) = node.inputs
    if x.shape[-1] != 2 or node.attrs["axis"] != x.rank - 1 or not _has_many_rows(x):
        return None
    return ops.sigmoid(x @ np.array([[1, -1], [-1, 1]], x.dtype))


@RULES.on(ops.argmax)
def larger_of_two(node: Node) -> Value | None:
    (x,) = node.inputs
    if x.shape[-1] != 2 or node.attrs["axis"] != x.rank - 1 or not _has_many_rows(x):
        return None
    rows = ops.transpose(ops.reshape(x, [-1, 2]), perm=(1, 0))
    first, second = ops.split.many(rows, axis=0, sizes=(1, 1))
    return ops.reshape(ops.astype(first < second, node.output.dtype), node.output.shape)


@RULES.on(ops.tile)
def repeats_a_channel(node: Node) -> Value | None:
    """Whole planes are copied and then interleaved, in place of single elements."""
    (x, _), y = node.inputs, node.output
    if x.shape != (*y.shape[:-1], 1) or not isinstance(y.shape[-1], int) or y.shape[-1] > 8:
        return None
    if not _has_many_rows(x):
        return None
    planes = ops.join([ops.reshape(x, [1, -1])] * y.shape[-1], 0)
    return ops.reshape(ops.transpose(planes, perm=(1, 0)), y.shape)


@RULES.on(ops.conv_transpose)
def by_subpixels(node: Node) -> Value | None:
    """A narrow transposed convolution, as a wide plain one with a channel for each phase."""
    (x, w, bias, size), attrs = node.inputs, node.attrs
    stride = attrs["strides"][0]
    is_plain = (attrs["strides"], attrs["dilations"], attrs["groups"]) == ((stride,) * 2, (1, 1), 1)
    if not is_plain or stride < 2 or not w.is_constant or not size.is_constant:
        return None
    if w.static_shape[2] >= _NARROW_LAYER or attrs.get("channels_first"):
        return None
    kernel, (channels, inner) = w.static_shape[:2], w.static_shape[2:]
    taps = [-(-k // stride) for k in kernel]
    spare = [(0, t * stride - k) for t, k in zip(taps, kernel, strict=True)]
    phases = ops.pad(w, [*spare, (0, 0), (0, 0)], w.dtype.type(0))
    phases = ops.flip(
        ops.reshape(phases, [taps[0], stride, taps[1], stride, channels, inner]), (0, 2)
    )
    phases = ops.reshape(ops.transpose(phases, perm=(0, 2, 5, 1, 3, 4)), [*taps, inner, -1])
    begin = [
        before for before, _ in explicit(attrs["padding"], size.dims, kernel, attrs["strides"])
    ]
    ends = [-(-(b + n) // stride) for b, n in zip(begin, size.dims, strict=True)]
    padding = tuple((t - 1, end - n) for t, end, n in zip(taps, ends, x.shape[1:3], strict=True))
    if not all(isinstance(after, int) and after >= 0 for _, after in padding):
        return None
    wide = ops.tile(bias, [stride * stride])
    y = ops.conv(x, phases, wide, strides=(1, 1), dilations=(1, 1), padding=padding, groups=1)
    return ops.window(ops.depth_to_space(y, block=stride), [0, *begin, 0], node.output.shape)


def _is_pointwise(node: Node) -> bool:
    w, attrs = node.inputs[1], node.attrs
    is_plain = attrs["padding"] in ("same", no_padding(2)) and not attrs.get("channels_first")
    return is_plain and w.shape[:2] == attrs["strides"] == (1, 1) and attrs["groups"] == 1


def _enlargement(x: Value) -> Node | None:
    resize = only_made_for(x, *_RESIZES)
    if resize is None:
        return None
    before, after = (dims.product(v.shape[1:3]) for v in (resize.inputs[0], x))
    return resize if before == 1 or dims.at_most(4 * before, after) else None


@RULES.on(ops.conv)
def before_enlarging(node: Node) -> Value | None:
    """A 1x1 convolution commutes with a resize, also of one part of a concatenation."""
    x, w, bias = node.inputs
    if not _is_pointwise(node) or not w.is_constant:
        return None
    joined = only_made_for(x, ops.concat)
    parts = list(joined.inputs) if joined and joined.attrs["axis"] == 3 else [x]
    index = next((i for i, part in enumerate(parts) if _enlargement(part)), None)
    if index is None or not dims.is_static(part.shape[3] for part in parts):
        return None
    resize = parts[index].node
    assert resize
    pieces = list(ops.split.many(w, axis=2, sizes=tuple(part.shape[3] for part in parts)))
    small = node.again(resize.inputs[0], pieces.pop(index), bias)
    del parts[index]
    if parts and small.shape[1:3] == (1, 1):
        enlarged = small  # the sum broadcasts it
    else:
        enlarged = resize.again(small, resize.inputs[1])
    if not parts:
        return enlarged
    return (
        node.again(ops.join(parts, 3), ops.join(pieces, 2), ops.full(bias.shape, 0, bias.dtype))
        + enlarged
    )


@RULES.on(ops.dense)
def of_a_constant_part(node: Node) -> Value | None:
    """The first step of an unrolled cell multiplies a state of zeros."""
    (x, w, bias), joined = node.inputs, only_made_for(node.inputs[0], ops.concat)
    if not joined or joined.attrs["axis"] != x.rank - 1 or len(joined.inputs) != 2:
        return None
    data, state = joined.inputs
    if not state.is_constant or state.array.any() or not isinstance(data.shape[-1], int):
        return None
    return ops.dense(data, ops.narrow(w, 0, 0, data.shape[-1]), bias)


@RULES.on(ops.fake_quant)
def rounding_in_a_layer(node: Node) -> Value | None:
    """The scale and the half go into the layer before, and the bounds into its activation."""
    (x, low, high), attrs = node.inputs, node.attrs
    clip = only_made_for(x, ops.clip)
    inner = clip.inputs[0] if clip else x
    if not only_made_for(inner, *LINEAR) or not all(
        v.is_constant and v.size == 1 for v in (low, high)
    ):
        return None
    step = (high.array.item() - low.array.item()) / (2 ** attrs["bits"] - 1 - attrs["narrow"])
    if not step > 0:
        return None
    bounds = np.array(
        [clip.attrs["low"], clip.attrs["high"]] if clip else [-np.inf, np.inf], x.dtype
    )
    ends = np.rint(node.op.run([bounds, low.array, high.array], attrs, [x.dtype])[0].ravel() / step)
    levels = ops.clip(inner * (1 / step) + 0.5, low=float(ends[0]), high=float(ends[1]))
    return ops.floor(levels) * step


@RULES.on(ops.conv)
def of_a_scaled_input(node: Node) -> Value | None:
    x, w, bias = node.inputs
    scaled = made_by(x, ops.mul)
    if not scaled or not w.is_constant or scaled.inputs[0].op is not ops.floor:
        return None
    levels, step = scaled.inputs
    return node.again(levels, w * step, bias) if step.is_constant and not step.rank else None
