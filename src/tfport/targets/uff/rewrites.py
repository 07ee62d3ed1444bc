"""Rules that bring operations into UFF's forms, with the same results and the batch left alone."""

import math
from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.ir import Dim, Node, Op, Rule, Value, constant
from tfport.ops.windows import explicit, no_padding, reach
from tfport.passes.replay import RuleSet, made_by
from tfport.passes.simplify import RESHAPES, uniform
from tfport.targets.uff import schema
from tfport.targets.uff.limits import has_fixed_examples

RULES = RuleSet()


def _on(*operations: Op) -> Callable[[Rule], Rule]:
    """Adds a rule that only sees float nodes with nothing free but the first size."""

    def register(rule: Rule) -> Rule:
        def guarded(node: Node) -> Value | None:
            tensors = [x for x in (*node.inputs, node.output) if not x.is_constant]
            fits = all(x.dtype == ops.FLOAT32 and has_fixed_examples(x) for x in tensors)
            return rule(node) if fits else None  # type: ignore[return-value]

        return RULES.on(*operations)(guarded)

    return register


def _examples(x: Value, *sizes: Dim) -> Value:
    """`x` with each example in another shape."""
    return ops.reshape(x, [-1, *sizes])


def _example_shape(x: Value) -> tuple[int, ...]:
    return x.shape[1:]  # type: ignore[return-value]


def _example_size(x: Value) -> int:
    return math.prod(_example_shape(x))


def _repeated(x: Value, axis: int, count: Dim) -> Value:
    assert isinstance(count, int)
    if count <= 4:
        return ops.join([x] * count, axis)
    half = _repeated(x, axis, count // 2)
    return ops.concat(half, half, *[x] * (count % 2), axis=axis)


def _spread(x: Value, like: Value) -> Value:
    for axis in range(1, x.rank):
        x = _repeated(x, axis, like.shape[axis] // x.shape[axis])
    return x


def _by_decomposition(node: Node) -> Value:
    assert node.op.decompose
    return node.op.decompose(*node.inputs, **node.attrs)


@RULES.on(ops.clip)
def other_than_relu(node: Node) -> Value | None:
    return None if node.attrs in schema.RELUS.values() else _by_decomposition(node)


@_on(*schema.FUNCTIONS["Binary"].values())
def plain_operands(node: Node) -> Value | None:
    """Binary is known with equal shapes, and with a constant that is a scalar or a last axis."""
    result = node.output
    if any(x.rank != result.rank for x in node.inputs if not x.is_constant):
        return None
    operands = [x if x.is_constant else _spread(x, result) for x in node.inputs]
    for index, x in enumerate(node.inputs):
        if not x.is_constant:
            continue
        if x.size == 1:
            operands[index] = ops.reshape(x, []) if x.rank else x
        elif x.rank == result.rank and x.shape[0] != 1:
            return None
        elif x.size == x.shape[-1]:
            operands[index] = ops.flatten(x)
        else:
            plane = np.broadcast_to(x.array, (1, *_example_shape(result)))
            operands[index] = constant(plane.ravel())
            operands[1 - index] = _examples(operands[1 - index], _example_size(result))
            return _examples(node.op(*operands), *result.shape[1:])
    return None if tuple(operands) == node.inputs else node.op(*operands)


@_on(ops.tile, ops.broadcast_to)
def as_concat(node: Node) -> Value | None:
    x, result = node.inputs[0], node.output
    return _spread(x, result) if (x.rank, x.shape[:1]) == (result.rank, result.shape[:1]) else None


_POWERS: dict[float, Callable[[Value], Value]] = {
    -2: lambda x: 1 / ops.square(x),
    -1: lambda x: 1 / x,
    -0.5: ops.rsqrt,
    0.5: ops.sqrt,
    2: ops.square,
    3: lambda x: ops.square(x) * x,
    4: lambda x: ops.square(ops.square(x)),
}


@_on(ops.power)
def small_power(node: Node) -> Value | None:
    x, exponent = node.inputs
    number = uniform(exponent)
    compute = None if number is None else _POWERS.get(number.item())
    return compute(x) if compute and x.shape == node.output.shape else None


@_on(*schema.FUNCTIONS["Reduce"].values())
def keeps_dimensions(node: Node) -> Value | None:
    """The parser keeps them whatever the file says."""
    if node.attrs["keepdims"] or 0 in node.attrs["axes"]:
        return None
    return _examples(node.again(*node.inputs, keepdims=True), *node.output.shape[1:])


@_on(ops.softmax)
def over_classes(node: Node) -> Value | None:
    """The meaning of Softmax's axis is only known for [batch, classes]."""
    (x,), axis = node.inputs, node.attrs["axis"]
    if x.rank == 2 or axis == 0:
        return None
    if x.shape[axis] == _example_size(x):
        return _examples(ops.softmax(_examples(x, x.shape[axis]), axis=1), *x.shape[1:])
    powers = ops.exp(x - ops.reduce_max(x, axes=(axis,), keepdims=True))
    return powers / ops.reduce_sum(powers, axes=(axis,), keepdims=True)


def _dense_on_rows(x: Value, matrix: Value, bias: Value, result: Value) -> Value:
    """FullyConnected takes one row for each example, so several make a 1x1 convolution."""
    width = matrix.static_shape[0]
    image = x if x.rank == 4 and x.shape[3] == width else None
    image = image or _examples(x, _example_size(x) // width, 1, width)
    kernel = ops.expand_dims(matrix, axes=(0, 1))
    plain = {"strides": (1, 1), "dilations": (1, 1), "padding": no_padding(2), "groups": 1}
    return _examples(ops.conv(image, kernel, bias, **plain), *result.shape[1:])


@_on(ops.dense)
def several_rows(node: Node) -> Value | None:
    x, matrix, bias = node.inputs
    return _dense_on_rows(x, matrix, bias, node.output) if x.rank > 2 else None


@_on(ops.reshape)
def rows_folded_into_the_batch(node: Node) -> Value | None:
    """reshape(dense(reshape(x))), which is how TensorFlow applies a matrix to a last axis."""
    dense = made_by(node.inputs[0], ops.dense)
    fold = dense and made_by(dense.inputs[0], *RESHAPES)
    if not dense or not fold:
        return None
    x, (rows, matrix, bias) = fold.inputs[0], dense.inputs
    if x.rank < 3 or not has_fixed_examples(x) or x.shape[0] == rows.shape[0]:
        return None
    if x.shape[-1] != rows.shape[-1]:
        return None
    return _dense_on_rows(x, matrix, bias, node.output)


@_on(ops.conv, ops.conv_transpose, ops.max_pool, ops.average_pool)
def padding_that_is_same(node: Node) -> Value | None:
    attrs = node.attrs
    if attrs["padding"] in ("same", no_padding(node.output.rank - 2)):
        return None
    image = node.output if node.op is ops.conv_transpose else node.inputs[0]
    spans = attrs.get("window") or reach(node.inputs[1].shape[:-2], attrs["dilations"])
    same = explicit("same", image.shape[1:-1], spans, attrs["strides"])
    return node.again(*node.inputs, padding="same") if attrs["padding"] == same else None


@_on(ops.conv)
def uneven_padding(node: Node) -> Value | None:
    (x, *rest), padding = node.inputs, node.attrs["padding"]
    if padding == "same" or all(before == after for before, after in padding):
        return None
    padded = ops.pad(x, [(0, 0), *padding, (0, 0)], np.float32(0))
    return node.again(padded, *rest, padding=no_padding(x.rank - 2))


@_on(ops.conv)
def channel_multiplier(node: Node) -> Value | None:
    """A depthwise Conv is known with one filter for each channel, so channels are repeated."""
    x, kernel, bias = node.inputs
    channels, filters = x.shape[-1], kernel.shape[-1]
    if not 1 < node.attrs["groups"] == channels != filters:
        return None
    copies = _repeated(_examples(x, _example_size(x), 1), 2, filters // channels)
    return node.again(_examples(copies, *x.shape[1:-1], filters), kernel, bias, groups=filters)


@_on(ops.concat)
def border_of_zeros(node: Node) -> Value | None:
    """Concat is only known on computed tensors."""
    axis, data = node.attrs["axis"], [x for x in node.inputs if uniform(x) != 0]
    if len(data) != 1 or axis == 0:
        return None
    (x,), place = data, node.inputs.index(data[0])
    before = sum(zeros.static_shape[axis] for zeros in node.inputs[:place])
    return ops.pad_axis(x, axis, before, node.output.shape[axis] - x.shape[axis] - before)


@_on(ops.pad)
def one_border(node: Node) -> Value | None:
    x, border, fill = node.inputs
    inner = made_by(x, ops.pad)
    if not inner or inner.inputs[2] is not fill:
        return None
    return ops.pad(inner.inputs[0], inner.inputs[1] + border, fill)


@RULES.on(ops.gather)
def channels_of_a_conv(node: Node) -> Value | None:
    x, channels = node.inputs
    conv = made_by(x, ops.conv)
    if not conv or conv.attrs["groups"] > 1 or node.attrs["axis"] != x.rank - 1:
        return None
    if not channels.is_constant or channels.rank != 1:
        return None
    image, *weights = conv.inputs
    return conv.again(image, *(ops.gather(w, channels, axis=w.rank - 1) for w in weights))


@_on(ops.resize_nearest)
def whole_enlargement(node: Node) -> Value | None:
    """Where every pixel becomes a block of the same size, rows and columns are repeated."""
    x, size = node.inputs
    height, width, channels = _example_shape(x)
    new_height, new_width, _ = _example_shape(node.output)
    if new_height % height or new_width % width:
        return None
    down, across = new_height // height, new_width // width
    places = np.arange(height * width).reshape(1, height, width, 1)
    blocks = places.repeat(down, 1).repeat(across, 2)
    if not np.array_equal(node.op.evaluate(places, size.array, **node.attrs), blocks):
        return None
    wide = _repeated(_examples(x, height * width, channels), 2, across)
    tall = _repeated(_examples(wide, height, new_width * channels), 2, down)
    return _examples(tall, new_height, new_width, channels)


def _swapped(x: Value, first: Dim, second: Dim) -> Value:
    """Each example as [first, second, rest], with the first two changing places."""
    return ops.transpose(
        _examples(x, first, second, _example_size(x) // (first * second)), perm=(0, 2, 1, 3)
    )


@_on(ops.depth_to_space)
def blocks_to_space(node: Node) -> Value:
    """[h, w, block] to [h, block, w] in two steps, since one would take rank 5."""
    (x,), block = node.inputs, node.attrs["block"]
    height, width = x.shape[1:3]
    rows = _swapped(_swapped(x, height * width, block), block, height)
    return _examples(rows, *node.output.shape[1:])


@_on(ops.space_to_depth)
def space_to_blocks(node: Node) -> Value:
    (x,), block = node.inputs, node.attrs["block"]
    height, width = node.output.shape[1:3]
    cells = _swapped(_swapped(x, height, block), block, height * width)
    return _examples(cells, *node.output.shape[1:])
