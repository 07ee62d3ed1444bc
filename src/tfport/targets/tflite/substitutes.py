"""Other ways to write a node, for a runtime that lacks its usual operator."""

from collections.abc import Sequence

import numpy as np

from tfport import ops
from tfport.ir import Node, Op, Value, dims
from tfport.ops import BOOL, FLOAT32, INT32, INT64, UINT8
from tfport.passes.legalize import data_inputs, data_type
from tfport.passes.replay import RuleSet
from tfport.passes.simplify import uniform
from tfport.targets.tflite import kernels

SUBSTITUTES = RuleSet()
_MOST_PRODUCTS = 64

select_alike = Op("select_alike", ops.select.infer, ops.select.evaluate)
"""`select` of equal shapes. As an operation of its own, its operands stay spread out."""
kernels.direct(select_alike, "SELECT", {BOOL})


def _at_rank(x: Value, rank: int) -> Value:
    return ops.expand_dims(x, axes=tuple(range(rank - x.rank))) if rank > x.rank else x


@SUBSTITUTES.on(ops.select)
def spread_out(node: Node) -> Value | None:
    if len({x.shape for x in node.inputs}) == 1:
        return None
    return select_alike(*(ops.broadcast_to(x, node.output.shape) for x in node.inputs))


@SUBSTITUTES.on(ops.broadcast_to)
def tiled(node: Node) -> Value:
    shape = node.output.shape
    x = _at_rank(node.inputs[0], len(shape))
    counts = [
        1 if own == size else size // dims.maximum(own, 1)
        for own, size in zip(x.shape, shape, strict=True)
    ]
    return ops.tile(x, counts)


@SUBSTITUTES.on(ops.dense)
def on_a_matrix(node: Node) -> Value | None:
    x, *rest = node.inputs
    if x.rank == 2:
        return None
    return ops.reshape(node.again(ops.merge_axes(x, 0, x.rank - 1), *rest), node.output.shape)


@SUBSTITUTES.on(ops.matmul)
def as_dense_layers(node: Node) -> Value | None:
    """FULLY_CONNECTED also takes weights that are computed."""
    (a, b), batch = node.inputs, node.output.shape[:-2]
    count, width = dims.product(batch), b.shape[-1]
    if not isinstance(width, int):
        return None
    bias = np.zeros(width, FLOAT32)
    if b.rank == 2:
        return ops.dense(a, b, bias)
    if not isinstance(count, int) or count > _MOST_PRODUCTS:
        return None
    stacks = (
        ops.merge_axes(ops.broadcast_to(x, [*batch, *x.shape[-2:]]), 0, len(batch)) for x in (a, b)
    )
    pairs = zip(*(ops.unstack(x, 0, count) for x in stacks), strict=True)
    return ops.reshape(ops.join([ops.dense(x, w, bias) for x, w in pairs], 0), node.output.shape)


@SUBSTITUTES.on(ops.conv)
def group_by_group(node: Node) -> Value | None:
    groups = node.attrs["groups"]
    if groups == 1:
        return None
    parts = (
        ops.split.many(x, axis=x.rank - 1, sizes=(x.shape[-1] // groups,) * groups)
        for x in node.inputs
    )
    return ops.join([node.again(*own, groups=1) for own in zip(*parts, strict=True)], -1)


@SUBSTITUTES.on(ops.conv_transpose)
def bias_apart(node: Node) -> Value | None:
    x, w, bias, size = node.inputs
    if uniform(bias) == 0:
        return None
    return node.again(x, w, np.zeros(bias.static_shape, FLOAT32), size) + bias


@SUBSTITUTES.on(ops.log_softmax, ops.lrn, ops.mirror_pad)
def decomposed(node: Node) -> Value:
    assert node.op.decompose
    return node.op.decompose(*node.inputs, **node.attrs)


@SUBSTITUTES.on(ops.iota)
def never_empty(node: Node) -> Value | None:
    (count,) = node.output.shape
    if dims.at_most(1, count) or node.output.is_static:
        return None
    return ops.narrow(ops.iota(dims.maximum(count, 0) + 1), 0, 0, count)


@SUBSTITUTES.on(ops.reduce_max, ops.reduce_min)
def of_at_least_one(node: Node) -> Value | None:
    """With a neutral element added, nothing has to be chosen for an empty tensor."""
    (x,), axes = node.inputs, node.attrs["axes"]
    border = [(0, int(a in axes and not dims.at_most(1, n))) for a, n in enumerate(x.shape)]
    if (0, 1) not in border:
        return None
    return node.again(ops.pad(x, border, ops.neutral_extreme(x.dtype, node.op is ops.reduce_min)))


@SUBSTITUTES.on(ops.nonzero)
def by_sorting(node: Node) -> Value:
    (mask,) = node.inputs
    ones = ops.pad_axis(ops.astype(ops.flatten(mask), INT32), 0, 0, 1)  # TOPK_V2 needs an element
    (count,) = ops.maximum(ops.along(ops.reduce_sum, ones, 0), 0).dims
    places = ops.unsqueeze(ops.top_k.many(ones, ones.shape[0])[1], 1)
    if mask.rank > 1:
        steps = [dims.product(mask.shape[axis + 1 :]) for axis in range(mask.rank)]
        places = places // ops.maximum(steps, 1) % ops.maximum(mask.shape, 1)
    return ops.astype(ops.narrow(places, 0, 0, count), INT64)


@SUBSTITUTES.on(ops.gather)
def with_a_list_of_indices(node: Node) -> Value | None:
    x, indices = node.inputs
    if indices.rank == 1 or not node.output.is_static:
        return None
    return ops.reshape(node.again(x, ops.flatten(indices)), node.output.shape)


@SUBSTITUTES.on(ops.window, ops.slice, ops.pad)
def with_three_axes(node: Node) -> Value | None:
    (x, *operands), added = node.inputs, 3 - node.output.rank
    if added <= 0 or x.dtype != FLOAT32 or not all(v.is_constant for v in operands):
        return None
    x = _at_rank(x, 3)
    if node.op is ops.pad:
        result = node.again(x, [*[(0, 0)] * added, *ops.borders(operands[0])], operands[1])
    else:
        steps = {name: (1,) * added + strides for name, strides in node.attrs.items()}
        first, second = (v.dims for v in operands)
        result = node.again(x, (0,) * added + first, (1,) * added + second, **steps)
    return ops.squeeze(result, axes=tuple(range(added)))


@SUBSTITUTES.on(ops.add, ops.mul)
def at_equal_ranks(node: Node) -> Value | None:
    low, high = sorted(x.rank for x in node.inputs)
    return node.again(*(_at_rank(x, high) for x in node.inputs)) if 1 < low < high else None


@SUBSTITUTES.on(*(op for op, kernel in kernels.KERNELS.items() if INT32 in kernel.dtypes))
def on_int32(node: Node) -> Sequence[Value] | None:
    """Kernels learnt to move booleans and bytes later than integers."""
    if data_type(node) not in (BOOL, UINT8) or node.op in (ops.cast, ops.shape):
        return None
    data = data_inputs(node)
    inputs = [ops.astype(x, INT32) if i in data else x for i, x in enumerate(node.inputs)]
    results = zip(node.op.many(*inputs, **node.attrs), node.outputs, strict=True)
    return [ops.astype(new, old.dtype) for new, old in results]
