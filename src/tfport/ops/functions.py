"""Transcendental functions and activations, with decompositions that keep their precision."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from tfport.ir import Op, Value
from tfport.ops.elementwise import (
    absolute,
    clip,
    elementwise,
    equal,
    maximum,
    minimum,
    select,
    sign,
)

# log(erfc(z) / t) + z^2 as a polynomial in t = 1 / (1 + z / 2), good to 1.2e-7 for z >= 0.
_ERFC = (
    *(-1.26551223, 1.00002368, 0.37409196, 0.09678418, -0.18628806),
    *(0.27886807, -1.13520398, 1.48851587, -0.82215223, 0.17087277),
)
_SELU_SLOPE, _SELU_FLOOR = 1.0507009873554805, 1.7580993408473768
GELU_TANH_SCALE, GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


def polynomial(x: Value, rising: Sequence[float]) -> Value:
    total = x * rising[-1]
    for coefficient in reversed(rising[1:-1]):
        total = (total + coefficient) * x
    return total + rising[0] if rising[0] else total


def _near_zero(x: Value, series: Value, elsewhere: Value) -> Value:
    return select(absolute(x) < 0.1, series, elsewhere)


def _expm1(x: Value) -> Value:
    series = polynomial(x, [0, *(1 / math.factorial(n) for n in range(1, 6))])
    return _near_zero(x, series, exp(x) - 1)


def _log1p(x: Value) -> Value:
    series = polynomial(x, [0, *((-1) ** (n + 1) / n for n in range(1, 7))])
    return _near_zero(x, series, log(x + 1))


def _erfc(x: Value) -> Value:
    t = 1 / (absolute(x) * 0.5 + 1)
    tail = t * exp(polynomial(t, _ERFC) - x * x)
    return select(x < 0, 2 - tail, tail)


def _erf(x: Value) -> Value:
    series = polynomial(x * x, [k * 2 / math.sqrt(math.pi) for k in (1, -1 / 3, 1 / 10)]) * x
    return _near_zero(x, series, 1 - _erfc(x))


def _atan2(y: Value, x: Value) -> Value:
    def is_negative(v: Value) -> Value:  # true for -0 too
        return (v < 0) | (1 / v < 0)

    both_infinite = equal(absolute(x), np.inf) & equal(absolute(y), np.inf)
    ratio = select(equal(y, 0), 0, select(both_infinite, 1, absolute(y / x)))
    angle = select(is_negative(x), math.pi - atan(ratio), atan(ratio))
    return select(is_negative(y), -angle, angle)


def _asinh(x: Value) -> Value:
    size = absolute(x)
    moderate = log1p(size + size * size / (sqrt(size * size + 1) + 1))
    return sign(x) * select(size < 1e4, moderate, log(size) + math.log(2))


def _half_exp(x: Value) -> Value:
    return exp(x - math.log(2))


def _gelu(x: Value, approximate: bool) -> Value:
    if approximate:
        return x * (tanh((x + x * x * x * GELU_CUBIC) * GELU_TANH_SCALE) + 1) * 0.5
    return x * (erf(x / math.sqrt(2)) + 1) * 0.5


def _evaluate_gelu(x: np.ndarray, approximate: bool) -> np.ndarray:
    if approximate:
        return 0.5 * x * (1 + np.tanh(GELU_TANH_SCALE * (x + GELU_CUBIC * x * x * x)))
    return 0.5 * x * _from_math(math.erfc)(-x / math.sqrt(2))


def _from_math(function: Callable[[float], float]) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: np.fromiter(map(function, x.ravel().tolist()), float, x.size).reshape(x.shape)


def _leaky(x: np.ndarray, alpha: float | np.ndarray) -> np.ndarray:
    return np.where(x > 0, x, x * alpha)


exp = elementwise("exp", np.exp)
log = elementwise("log", np.log)
sqrt = elementwise("sqrt", np.sqrt)
sin = elementwise("sin", np.sin)
cos = elementwise("cos", np.cos)
tanh = elementwise("tanh", np.tanh)
rsqrt = elementwise("rsqrt", lambda x: 1 / np.sqrt(x), lambda x: 1 / sqrt(x))
expm1 = elementwise("expm1", np.expm1, _expm1)
log1p = elementwise("log1p", np.log1p, _log1p)
erf = elementwise("erf", _from_math(math.erf), _erf)
erfc = elementwise("erfc", _from_math(math.erfc), _erfc)
tan = elementwise("tan", np.tan, lambda x: sin(x) / cos(x))
# A target needs one of atan and atan2.
atan = elementwise("atan", np.arctan, lambda x: atan2(x, 1))
atan2: Op = elementwise("atan2", np.arctan2, _atan2)
asin = elementwise("asin", np.arcsin, lambda x: atan2(x, sqrt((1 - x) * (1 + x))))
acos = elementwise("acos", np.arccos, lambda x: atan2(sqrt((1 - x) * (1 + x)), x))
sinh = elementwise(
    "sinh",
    np.sinh,
    lambda x: _near_zero(
        x, x * polynomial(x * x, [1, 1 / 6, 1 / 120]), _half_exp(x) - _half_exp(-x)
    ),
)
cosh = elementwise("cosh", np.cosh, lambda x: _half_exp(x) + _half_exp(-x))
asinh = elementwise("asinh", np.arcsinh, _asinh)
acosh = elementwise("acosh", np.arccosh, lambda x: log(x + sqrt(x - 1) * sqrt(x + 1)))
atanh = elementwise("atanh", np.arctanh, lambda x: (log1p(x) - log1p(-x)) * 0.5)

sigmoid = elementwise("sigmoid", lambda x: 1 / (1 + np.exp(-x)), lambda x: 1 / (exp(-x) + 1))
softplus = elementwise(
    "softplus", lambda x: np.logaddexp(x, 0), lambda x: maximum(x, 0) + log1p(exp(-absolute(x)))
)
softsign = elementwise("softsign", lambda x: x / (1 + np.abs(x)), lambda x: x / (absolute(x) + 1))
elu = elementwise(
    "elu", lambda x: np.where(x > 0, x, np.expm1(x)), lambda x: select(x > 0, x, expm1(x))
)
selu = elementwise(
    "selu",
    lambda x: np.where(x > 0, x * _SELU_SLOPE, np.expm1(x) * _SELU_FLOOR),
    lambda x: select(x > 0, x * _SELU_SLOPE, expm1(x) * _SELU_FLOOR),
)
leaky_relu = elementwise("leaky_relu", _leaky, lambda x, alpha: prelu(x, alpha))
prelu: Op = elementwise("prelu", _leaky, lambda x, alpha: maximum(x, 0) + minimum(x, 0) * alpha)
gelu = elementwise("gelu", _evaluate_gelu, _gelu)
hard_swish = elementwise(
    "hard_swish",
    lambda x: x * np.clip(x + 3, 0, 6) / 6,
    lambda x: x * clip(x * (1 / 6) + 0.5, low=0.0, high=1.0),
)
