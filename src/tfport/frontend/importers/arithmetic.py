"""Elementwise arithmetic, comparisons, casts, reductions and matrix products."""

import functools
from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.frontend.items import Complex, Item, Unsupported
from tfport.frontend.registry import Source, imports, imports_directly, known_int, known_ints
from tfport.ir import Op, ShapeError, Value, constant, dims


def on_floats(op: Op) -> Callable[[Value], Value]:
    return lambda x: op(x) if x.dtype.kind == "f" else x


def clipped(x: Value, high: float) -> Value:
    if x.dtype.kind == "f":
        return ops.clip(x, low=0.0, high=high)
    return ops.maximum(x, 0) if high == np.inf else ops.clamp(x, 0, high)


def truncated_mod(a: Value, b: Value) -> Value:
    if a.dtype.kind != "f":
        return a - a / b * b
    rest = ops.absolute(a) % ops.absolute(b)
    return ops.select(a < 0, -rest, rest)


def truncated_div(a: Value, b: Value) -> Value:
    quotient = a / b
    if a.dtype.kind != "f":
        return quotient
    return ops.select(quotient < 0, ops.ceil(quotient), ops.floor(quotient))


def zero_where_zero(x: Value, elsewhere: Value) -> Value:
    return ops.select(ops.equal(x, 0), 0, elsewhere)


def shift(op: Op) -> Callable[[Value, Value], Value]:
    return lambda x, count: op(x, ops.clamp(count, 0, 8 * x.dtype.itemsize - 1))


imports_directly(
    Abs=ops.absolute,
    Acos=ops.acos,
    Acosh=ops.acosh,
    Add=ops.add,
    AddV2=ops.add,
    Asin=ops.asin,
    Asinh=ops.asinh,
    Atan=ops.atan,
    Atan2=ops.atan2,
    Atanh=ops.atanh,
    BitwiseAnd=ops.bitwise_and,
    BitwiseOr=ops.bitwise_or,
    BitwiseXor=ops.bitwise_xor,
    Ceil=on_floats(ops.ceil),
    ClipByValue=lambda x, low, high: ops.maximum(ops.minimum(x, high), low),
    Cos=ops.cos,
    Cosh=ops.cosh,
    Div=ops.div,
    DivNoNan=lambda a, b: zero_where_zero(b, a / b),
    Elu=ops.elu,
    Erf=ops.erf,
    Erfc=ops.erfc,
    Exp=ops.exp,
    Expm1=ops.expm1,
    Floor=on_floats(ops.floor),
    FloorDiv=ops.floor_div,
    FloorMod=ops.floor_mod,
    Greater=lambda a, b: a > b,
    GreaterEqual=lambda a, b: a >= b,
    Inv=lambda x: 1 / x,
    Invert=lambda x: ~x.dtype.type(0) - x,
    IsFinite=lambda x: ops.absolute(x) < np.inf,
    IsInf=lambda x: ops.equal(ops.absolute(x), np.inf),
    IsNan=lambda x: ops.not_equal(x, x),
    LeftShift=shift(ops.shift_left),
    Less=ops.less,
    LessEqual=ops.less_equal,
    Log=ops.log,
    Log1p=ops.log1p,
    LogicalAnd=ops.logical_and,
    LogicalNot=ops.logical_not,
    LogicalOr=ops.logical_or,
    Maximum=ops.maximum,
    Minimum=ops.minimum,
    Mod=truncated_mod,
    Mul=ops.mul,
    MulNoNan=lambda a, b: zero_where_zero(b, a * b),
    Neg=ops.neg,
    Pow=ops.power,
    RealDiv=ops.div,
    Reciprocal=lambda x: 1 / x,
    Relu=lambda x: clipped(x, np.inf),
    Relu6=lambda x: clipped(x, 6.0),
    RightShift=shift(ops.shift_right),
    Rint=on_floats(ops.round_even),
    Round=on_floats(ops.round_even),
    Rsqrt=ops.rsqrt,
    SelectV2=ops.select,
    Selu=ops.selu,
    Sigmoid=ops.sigmoid,
    Sign=ops.sign,
    Sin=ops.sin,
    Sinh=ops.sinh,
    Softplus=ops.softplus,
    Softsign=ops.softsign,
    Sqrt=ops.sqrt,
    Square=ops.square,
    SquaredDifference=ops.squared_difference,
    Sub=ops.sub,
    Tan=ops.tan,
    Tanh=ops.tanh,
    TruncateDiv=truncated_div,
    TruncateMod=truncated_mod,
    Xdivy=lambda a, b: zero_where_zero(a, a / b),
    Xlog1py=lambda a, b: zero_where_zero(a, a * ops.log1p(b)),
    Xlogy=lambda a, b: zero_where_zero(a, a * ops.log(b)),
)


@imports("AddN", "AccumulateNV2")
def add_n(_: Source, *terms: Value) -> Value:
    return functools.reduce(ops.add, terms)


@imports("Equal", "NotEqual")
def equal(node: Source, a: Value, b: Value) -> Value:
    if not node.attr("incompatible_shape_error", True):
        for m, n in zip(reversed(a.shape), reversed(b.shape), strict=False):
            if m != n and 1 not in (m, n):
                if not dims.is_static((m, n)):
                    raise Unsupported("compares tensors whose shapes may not broadcast")
                return constant(node.op == "NotEqual")
    return ops.equal(a, b) if node.op == "Equal" else ops.not_equal(a, b)


@imports("ApproximateEqual")
def approximate_equal(node: Source, a: Value, b: Value) -> Value:
    return ops.absolute(a - b) < node.attr("tolerance", 1e-5)


@imports("LeakyRelu")
def leaky_relu(node: Source, x: Value) -> Value:
    return ops.leaky_relu(x, alpha=node.attr("alpha", 0.2))


@imports("Select")
def select(_: Source, condition: Value, a: Value, b: Value) -> Value:
    """A vector picks whole rows."""
    if condition.rank == 1 and not condition.is_static and condition.shape != a.shape[:1]:
        condition = ops.broadcast_to(condition, a.shape[:1])  # so that the result has a's shape
    if condition.rank:
        condition = ops.append_axes(condition, a.rank - condition.rank)
    return ops.select(condition, a, b)


@imports("Cast", takes="items")
def cast(node: Source, x: Item) -> Item:
    to = node.attr("DstT")
    if to.name.startswith("complex"):
        real, imag = x if isinstance(x, Complex) else (x, ops.full(x.shape, 0, x.dtype))
        part = np.finfo(to.numpy).dtype
        return Complex(ops.astype(real, part), ops.astype(imag, part))
    if to.name == "bfloat16":
        node.session.notes.add("bfloat16 is computed in float32")
    return ops.astype(x.real if isinstance(x, Complex) else x, node.dtype("DstT"))


@imports("Bitcast")
def bitcast(node: Source, x: Value) -> Value:
    if "bfloat16" in (node.attr("T").name, node.attr("type").name):
        raise Unsupported("works on the bits of bfloat16")
    return ops.bitcast(x, to=node.dtype("type"))


_REDUCTIONS = {
    "Sum": ops.reduce_sum,
    "Prod": ops.reduce_prod,
    "Mean": ops.reduce_mean,
    "Max": ops.reduce_max,
    "Min": ops.reduce_min,
    "Any": ops.reduce_any,
    "All": ops.reduce_all,
}


def _reduce(kind: str, x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if kind == "EuclideanNorm":
        total = _reduce("Sum", ops.square(x), axes, keepdims)
        exact = total if x.dtype.kind == "f" else ops.astype(total, ops.FLOAT32)
        return ops.astype(ops.sqrt(exact), x.dtype)
    if kind == "Mean" and x.dtype.kind != "f" and axes:
        wide = ops.astype(x, ops.INT64)
        count = dims.product(x.shape[axis] for axis in axes)
        return ops.astype(_reduce("Sum", wide, axes, keepdims) / count, x.dtype)
    return _REDUCTIONS[kind](x, axes=axes, keepdims=keepdims) if axes else x


def along_chosen_axis(x: Value, axis: Value, build: Callable[[int], Value]) -> Value:
    """`build` for the axis, which is chosen among all of them if it is only known at run time."""
    if axis.is_constant:
        return build(ops.axis_of(known_int(axis, "axis"), x.rank))
    chosen = ops.astype(ops.reshape(axis, []), ops.INT32) % x.rank

    def from_axis(first: int) -> list[Value]:
        if first == x.rank - 1:
            return [build(first)]
        here = ops.equal(chosen, first)
        return list(ops.choose(here, lambda: [build(first)], lambda: from_axis(first + 1)))

    return from_axis(0)[0]


@imports(*_REDUCTIONS, "EuclideanNorm")
def reduce(node: Source, x: Value, axes: Value) -> Value:
    keepdims = node.attr("keep_dims", False)
    if axes.is_constant or not axes.is_static:
        listed = {ops.axis_of(axis, x.rank) for axis in known_ints(axes, "axes")}
        return _reduce(node.op, x, tuple(sorted(listed)), keepdims)
    if axes.size == 1:
        return along_chosen_axis(x, axes, lambda axis: _reduce(node.op, x, (axis,), keepdims))
    if node.op in ("Mean", "EuclideanNorm") and x.dtype.kind != "f":
        raise Unsupported("needs its axes at conversion time, and the model computes them later")
    listed_axes = ops.astype(ops.flatten(axes), ops.INT32) % x.rank
    for axis in ops.unstack(listed_axes, 0, axes.static_shape[0]):
        x = along_chosen_axis(x, axis, functools.partial(_reduce_one, node.op, x))
    if keepdims:
        return x
    is_listed = ops.equal(ops.unsqueeze(ops.iota(x.rank), 1), listed_axes)
    stays = ops.astype(~ops.reduce_any(is_listed, axes=(1,), keepdims=False), ops.INT32)
    kept = ops.top_k.many(stays, x.rank - axes.static_shape[0])[1]
    return ops.reshape(x, ops.gather(ops.shape(x), kept, axis=0))


def _reduce_one(kind: str, x: Value, axis: int) -> Value:
    return _reduce(kind, x, (axis,), True)


@imports("ArgMax", "ArgMin")
def arg_extreme(node: Source, x: Value, axis: Value) -> Value:
    op, to = ops.argmax if node.op == "ArgMax" else ops.argmin, node.dtype("output_type", ops.INT64)
    x = ops.astype(x, ops.INT32) if x.dtype == ops.BOOL else x
    found = to if to == ops.INT64 else ops.INT32
    return ops.astype(along_chosen_axis(x, axis, lambda a: op(x, axis=a, to=found)), to)


@imports("Cumsum", "Cumprod")
def scan(node: Source, x: Value, axis: Value) -> Value:
    op = ops.cumsum if node.op == "Cumsum" else ops.cumprod
    exclusive, reverse = node.attr("exclusive", False), node.attr("reverse", False)
    return along_chosen_axis(x, axis, lambda a: op(x, axis=a, exclusive=exclusive, reverse=reverse))


@imports("MatMul", "SparseMatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3")
def matmul(node: Source, a: Value, b: Value) -> Value:
    flags = ("adj_x", "adj_y") if node.op.startswith("Batch") else ("transpose_a", "transpose_b")
    if not node.op.startswith("Batch") and (a.rank, b.rank) != (2, 2):
        raise ShapeError(f"{a} and {b} are not both matrices")
    dtype = node.dtype("Tout", a.dtype)
    a, b = (
        ops.astype(ops.move_axis(x, -1, -2) if node.attr(flag, False) else x, dtype)
        for x, flag in zip((a, b), flags, strict=True)
    )
    return a @ b


@imports("L2Loss")
def l2_loss(_: Source, x: Value) -> Value:
    return _reduce("Sum", ops.square(x), tuple(range(x.rank)), False) * 0.5


@imports("Cross")
def cross(_: Source, a: Value, b: Value) -> Value:
    def turned(x: Value, by: int) -> Value:
        return ops.gather(x, [(i + by) % 3 for i in range(3)], axis=x.rank - 1)

    return turned(a, 1) * turned(b, 2) - turned(a, 2) * turned(b, 1)
