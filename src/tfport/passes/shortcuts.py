"""Rules that reach the same result by cheaper kernels. They suit float files on a CPU."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value, current, dims
from tfport.ops.windows import explicit, is_pointwise
from tfport.passes.replay import RuleSet, only_made_for
from tfport.passes.simplify import uniform

RULES = RuleSet()
_RESIZES = (ops.resize_bilinear, ops.resize_nearest)
_MANY_ROWS = 4096
_NARROW_LAYER = 8  # fewer channels than this leave most of a vector kernel idle


def _has_many_rows(x: Value) -> bool:
    """Two unknown sizes, or one beside a batch, are taken for those of an image."""
    rows = dims.product(x.shape[:-1])
    if isinstance(rows, int):
        return rows >= _MANY_ROWS
    return x.rank > 2 or len(dims.roots(rows)) > 1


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
    is_plain = node.attrs["groups"] == 1 and not node.attrs.get("channels_first")
    if not (is_plain and is_pointwise(node) and node.attrs["strides"] == (1, 1) and w.is_constant):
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


@RULES.on(ops.add, ops.sub, ops.mul, ops.div)
def one_number_for_all_channels(node: Node) -> Value | None:
    """A kernel that broadcasts a few channels starts anew at each pixel."""
    x, c = node.inputs
    if c.size == 1 or (number := uniform(c)) is None or x.shape != node.output.shape:
        return None
    return node.op(x, number) if _has_many_rows(x) else None


@RULES.on(ops.window)
def crops_first(node: Node) -> Value | None:
    """What works on each pixel by itself need not work on those that are then cut off."""
    x, begin, size = node.inputs
    inner = x.node if x not in current().shared else None
    if not inner or not x.is_static or not dims.at_most(2 * node.output.size, x.size):
        return None
    data, *rest = inner.inputs
    is_by_row = inner.op is ops.dense or (
        inner.op is ops.softmax and inner.attrs["axis"] == x.rank - 1
    )
    if inner.op.kind == "elementwise":
        is_by_row = data.shape == x.shape and all(c.rank <= 1 for c in rest)
    if not is_by_row or node.output.shape[-1] != x.shape[-1] or not _has_many_rows(x):
        return None
    return inner.again(ops.window(data, begin, [*size.dims[:-1], data.shape[-1]]), *rest)
