"""Arithmetic, comparisons, logic and casts. Operands broadcast and share one dtype."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, ShapeError, Type, Value, dims
from tfport.ops.dtypes import BOOL, INT32, INT64


def common_dtype(*values: Value) -> np.dtype:
    for value in values:
        if value.dtype != values[0].dtype:
            raise ShapeError(f"operands are {values[0].dtype} and {value.dtype}")
    return values[0].dtype


def elementwise(
    name: str,
    evaluate: Callable[..., Any],
    decompose: Callable[..., Value] | None = None,
    *,
    track: Callable[..., Dim | None] | None = None,
    result: np.dtype | None = None,
) -> Op:
    arity = evaluate.nin if isinstance(evaluate, np.ufunc) else evaluate.__code__.co_argcount

    def infer(*inputs: Value, **attrs: Any) -> Type:
        if len(inputs) + len(attrs) != arity:
            raise ShapeError(f"it takes {arity - len(attrs)} inputs, not {len(inputs)}")
        dtype = common_dtype(*inputs)
        return result or dtype, dims.broadcast([x.shape for x in inputs])

    tracker = _each_element(track) if track else None
    return Op(name, infer, evaluate, decompose=decompose, track=tracker, kind="elementwise")


def _each_element(rule: Callable[..., Dim | None]) -> Callable[..., Any]:
    def track(*inputs: Value) -> Any:
        if all(x.is_tracked for x in inputs):
            return np.frompyfunc(rule, len(inputs), 1)(*(_boxed(x) for x in inputs))[0, ...]
        return None

    return track


def _boxed(value: Value) -> np.ndarray:
    return value.contents[None]  # a ufunc would unwrap a scalar


def _decide(true: bool, false: bool) -> int | None:
    return 1 if true else 0 if false else None


def _less(a: Dim, b: Dim) -> int | None:
    return _decide(dims.at_most(a + 1, b), dims.at_most(b, a))


def _equal(a: Dim, b: Dim) -> int | None:
    return _decide(a == b, dims.at_most(a + 1, b) or dims.at_most(b + 1, a))


def _divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Integers round towards zero."""
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, _nonzero(b))) // b


def _nonzero(divisor: np.ndarray) -> np.ndarray:
    if divisor.dtype.kind != "f" and not divisor.all():
        raise ValueError("an integer is divided by zero")
    return divisor


def _floor_divide(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.floor(a / b) if a.dtype.kind == "f" else a // _nonzero(b)


def _floor_div_by_div(a: Value, b: Value) -> Value:
    return floor(a / b) if a.dtype.kind == "f" else (a - a % b) / b


def _track_div(a: Dim, b: Dim) -> Dim | None:
    return a // b if dims.at_most(0, a) and dims.at_most(1, b) else None


def _abs(x: Value) -> Value:
    return x if x.dtype.kind == "u" else maximum(x, -x)


def _integer_power(base: Value, exponent: Value) -> Value:
    """By squaring. An exponent past 63 only suits -1, 0 and 1, where its parity decides."""
    if base.dtype.kind == "f":
        raise ShapeError(f"no kernel for {base.dtype}")
    exponent = minimum(exponent, 62 + exponent % 2)
    result = ops.full((), 1, base.dtype)
    for bit in range(6):
        result, base = result * select(exponent // 2**bit % 2 > 0, base, 1), base * base
    return result


def _sign(x: Value) -> Value:
    return select(x > 0, x.dtype.type(1), x if x.dtype.kind == "u" else select(x < 0, -1, x))


add = elementwise("add", np.add, track=operator.add)
sub = elementwise("sub", np.subtract, track=operator.sub)
mul = elementwise("mul", np.multiply, track=operator.mul)
div = elementwise("div", _divide, track=_track_div)
floor_div = elementwise(
    "floor_div", _floor_divide, _floor_div_by_div, track=lambda a, b: a // b if b else None
)
floor_mod = elementwise(
    "floor_mod", lambda a, b: a % _nonzero(b), track=lambda a, b: a % b if b else None
)
power = elementwise("power", np.power, _integer_power)
maximum = elementwise("maximum", np.maximum, lambda a, b: select(a < b, b, a), track=dims.maximum)
minimum = elementwise("minimum", np.minimum, lambda a, b: select(b < a, b, a), track=dims.minimum)
neg = elementwise("neg", np.negative, lambda x: 0 - x, track=operator.neg)
absolute = elementwise("absolute", np.abs, _abs, track=lambda a: dims.maximum(a, -a))
sign = elementwise("sign", np.sign, _sign)
square = elementwise("square", np.square, lambda x: x * x, track=lambda a: a * a)
squared_difference = elementwise(
    "squared_difference", lambda a, b: np.square(a - b), lambda a, b: square(a - b)
)
floor = elementwise("floor", np.floor)
ceil = elementwise("ceil", np.ceil, lambda x: -floor(-x))
round_even = elementwise("round_even", np.rint)

less = elementwise("less", np.less, track=_less, result=BOOL)
less_equal = elementwise(
    "less_equal",
    np.less_equal,
    lambda a, b: (a < b) | equal(a, b),
    track=lambda a, b: _less(a, b + 1),
    result=BOOL,
)
equal: Op = elementwise("equal", np.equal, track=_equal, result=BOOL)
not_equal = elementwise(
    "not_equal",
    np.not_equal,
    lambda a, b: ~equal(a, b),
    track=lambda a, b: None if (same := _equal(a, b)) is None else 1 - same,
    result=BOOL,
)
logical_and = elementwise("logical_and", np.logical_and, track=dims.minimum)
logical_or = elementwise("logical_or", np.logical_or, track=dims.maximum)
logical_not = elementwise("logical_not", np.logical_not, track=lambda a: 1 - a)


def _infer_select(condition: Value, a: Value, b: Value) -> Type:
    if condition.dtype != BOOL:
        raise ShapeError(f"the condition is {condition.dtype}, not bool")
    return common_dtype(a, b), dims.broadcast([condition.shape, a.shape, b.shape])


def _track_select(condition: Dim, a: Dim, b: Dim) -> Dim | None:
    return a if condition == 1 or a == b else b if condition == 0 else None


select: Op = Op(
    "select", _infer_select, np.where, track=_each_element(_track_select), kind="elementwise"
)


def _evaluate_cast(x: np.ndarray, to: np.dtype) -> np.ndarray:
    # Through int64, so that a float outside a narrow type wraps, as it does in compiled code.
    narrow = x.dtype.kind == "f" and to.kind in "iu" and to.itemsize < 4
    return (x.astype(np.int64) if narrow else x).astype(to)


def _track_cast(x: Value, to: np.dtype) -> np.ndarray | None:
    if not x.is_tracked or to == BOOL:
        return None
    if (x.dtype, to) == (INT64, INT32):
        symbols = (s for dim in x.dims if not isinstance(dim, int) for s in dim.symbols())
        if any(symbol.high > dims.LARGEST or symbol.low < -dims.LARGEST - 1 for symbol in symbols):
            return None
        if any(isinstance(dim, int) and abs(dim) > dims.LARGEST for dim in x.dims):
            return None
    return x.contents


cast = Op(
    "cast", lambda x, to: (to, x.shape), _evaluate_cast, track=_track_cast, kind="elementwise"
)


def _clip(x: Value, low: float, high: float) -> Value:
    x = x if low == -np.inf else ops.maximum(x, low)
    return x if high == np.inf else ops.minimum(x, high)


clip = elementwise("clip", lambda x, low, high: np.clip(x, low, high), _clip)
"""Floats only. ReLU and ReLU6 are clips."""
