"""Rules for operators that a version of TensorRT lacks, or takes in fewer forms than ONNX has."""

from tfport import ops
from tfport.ir import Node, Rules, Value, dims
from tfport.passes.replay import RuleSet, made_by
from tfport.passes.simplify import uniform
from tfport.targets.onnx.tensorrt.tables import Version

_PAIRWISE = {ops.reduce_sum: ops.add, ops.reduce_max: ops.maximum, ops.reduce_min: ops.minimum}
_EXACT_IN_FLOAT32 = 2**24


def pad_as_concat(node: Node) -> Value | None:
    """The oldest Pad only puts zeros around an image's height and width."""
    x, paddings, fill = node.inputs
    borders = ops.borders(paddings)
    if x.rank == 4 and paddings.is_constant and not any(paddings.dims[:4]) and uniform(fill) == 0:
        return None
    for axis, border in enumerate(borders):
        before, after = (
            [ops.broadcast_to(fill, ops.with_dim(x.shape, axis, n))] if n != 0 else []
            for n in border
        )
        x = ops.join([*before, x, *after], axis)
    return x


def integer_modulo(node: Node) -> Value | None:
    """Div rounds towards zero, so its remainder has the dividend's sign."""
    a, b = node.inputs
    if a.dtype not in (ops.INT32, ops.INT64):
        return None
    rest = a - a / b * b
    has_wrong_sign = ((rest < 0) & (b > 0)) | ((rest > 0) & (b < 0))
    return ops.select(has_wrong_sign, rest + b, rest)


def integer_reduction(node: Node) -> Value | None:
    """Counts are exact as floats. Other integers are folded in half until one is left."""
    (x,), axes = node.inputs, node.attrs["axes"]
    if x.dtype not in (ops.INT32, ops.INT64) or not axes:
        return None
    sizes = [x.shape[axis] for axis in axes]
    flags = made_by(x, ops.cast)
    if not dims.is_static(sizes) or 0 in sizes:
        return None
    if flags and flags.inputs[0].dtype == ops.BOOL:
        if dims.at_most(dims.product(sizes), _EXACT_IN_FLOAT32):
            return ops.astype(node.again(ops.astype(flags.inputs[0], ops.FLOAT32)), x.dtype)
    for axis in axes:
        while (size := x.shape[axis]) != 1:
            half = size // 2
            pairs = _PAIRWISE[node.op](*(ops.narrow(x, axis, at, half) for at in (0, half)))
            x = ops.concat(pairs, ops.narrow(x, axis, 2 * half, size % 2), axis=axis)
    return x if node.attrs["keepdims"] else ops.squeeze(x, axes=axes)


def sum_of_any_length(node: Node) -> Value | None:
    """The target takes sums of int64 from CumSum."""
    (x,) = node.inputs
    if x.dtype != ops.INT32:
        return None
    return ops.astype(node.again(ops.astype(x, ops.INT64)), ops.INT32)


def one_class_at_a_time(node: Node) -> Value:
    """TensorRT's NonMaxSuppression does not keep the rows of a class together."""
    assert node.op.decompose
    return node.op.decompose(*node.inputs, **node.attrs)


def rules(version: Version) -> Rules:
    chosen = RuleSet()
    chosen.on(ops.class_nms)(one_class_at_a_time)
    if version < (8, 2):
        chosen.on(ops.pad)(pad_as_concat)
    if version < (8, 6):
        chosen.on(ops.floor_mod)(integer_modulo)
    if version < (10, 0):
        chosen.on(*_PAIRWISE)(integer_reduction)
    if (8, 2) <= version < (10, 0):
        chosen.on(ops.reduce_sum)(sum_of_any_length)
    return chosen
