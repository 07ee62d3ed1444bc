"""Special functions, from their series and continued fractions."""

import math
from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.frontend.importers.arithmetic import along_chosen_axis
from tfport.frontend.registry import Source, imports, imports_directly
from tfport.ir import Value, constant, dims
from tfport.ops.functions import polynomial

_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30}
_ASYMPTOTIC_FROM = 7
_MOST_TERMS = 2000
_TOLERANCE = 2e-7


def _on_floats(**table: Callable[..., Value]) -> None:
    """Registers functions of arguments of one shape, computed in at least float32."""

    def importer(node: Source, *inputs: Value) -> Value:
        shape, dtype = dims.broadcast([x.shape for x in inputs]), inputs[0].dtype
        wide = np.promote_types(dtype, np.float32)
        alike = (ops.broadcast_to(ops.astype(x, wide), shape) for x in inputs)
        return ops.astype(table[node.op](*alike), dtype)

    imports(*table)(importer)


def _iterated(step: Callable[..., tuple[Value, list[Value]]], *initial: Value) -> tuple[Value, ...]:
    """`step` takes 1, 2, ... and the variables, and says which elements need another step."""

    def counted(n: Value, *variables: Value) -> tuple[Value, list[Value]]:
        unsettled, results = step(n, *variables)
        goes_on = ops.along(ops.reduce_any, unsettled, *range(unsettled.rank))
        return goes_on & (n < _MOST_TERMS), [n + 1, *results]

    return ops.repeat_while(constant(True), [constant(1, initial[0].dtype), *initial], counted)[1:]


def _reflected_and_raised(x: Value) -> tuple[Value, Value, Value]:
    """x or 1 - x, raised to where Stirling's series holds; the steps on the way; which rose."""
    positive = ops.select(x > 0, x, 1 - x)
    is_small = positive < _ASYMPTOTIC_FROM
    steps = ops.unsqueeze(positive, -1) + list(range(_ASYMPTOTIC_FROM))
    return ops.select(is_small, positive + _ASYMPTOTIC_FROM, positive), steps, is_small


def _half_turns(x: Value) -> Value:
    return (x - ops.round_even(x)) * math.pi


def lgamma(x: Value) -> Value:
    z, steps, is_small = _reflected_and_raised(x)
    series = polynomial(1 / (z * z), [b / (n * (n - 1)) for n, b in _BERNOULLI.items()]) / z
    value = (z - 0.5) * (ops.log(z) - 1) + (math.log(2 * math.pi) - 1) / 2 + series
    value -= ops.select(is_small, ops.log(ops.along(ops.reduce_prod, steps, -1)), 0)
    mirrored = math.log(math.pi) - ops.log(ops.absolute(ops.sin(_half_turns(x)))) - value
    return ops.select(x > 0, value, ops.select(ops.equal(x, ops.floor(x)), np.inf, mirrored))


def digamma(x: Value) -> Value:
    z, steps, is_small = _reflected_and_raised(x)
    series = polynomial(1 / (z * z), [0, *(b / n for n, b in _BERNOULLI.items())])
    value = ops.log(z) - 0.5 / z - series
    value -= ops.select(is_small, ops.along(ops.reduce_sum, 1 / steps, -1), 0)
    angle = _half_turns(x)
    mirrored = ops.select(ops.equal(angle, 0), np.nan, value - math.pi / ops.tan(angle))
    return ops.select(x > 0, value, ops.select(ops.equal(x, 0), -np.inf, mirrored))


def zeta(x: Value, q: Value) -> Value:
    """The first terms one by one, and the rest by Euler and Maclaurin."""

    def step(n: Value, total: Value, at: Value) -> tuple[Value, list[Value]]:
        return (at < 9) | (n < 9), [total + ops.power(at, -x), at + 1]

    total, at = _iterated(step, ops.full(x.shape, 0, x.dtype), q)
    tail, rising = at / (x - 1) + 0.5, x / at
    for n, b in _BERNOULLI.items():
        tail += rising * (b / math.factorial(n))
        rising *= (x + (n - 1)) * (x + n) / (at * at)
    is_pole = (q <= 0) & ops.equal(q, ops.floor(q))
    is_undefined = (x < 1) | (is_pole & ops.not_equal(x % 2, 0)) | (at < 9)
    value = ops.select(is_undefined, np.nan, total + tail * ops.power(at, -x))
    return ops.select(ops.equal(x, 1), np.inf, value)


def polygamma(n: Value, x: Value) -> Value:
    higher = (n % 2 * 2 - 1) * ops.exp(lgamma(n + 1)) * zeta(n + 1, x)
    value = ops.select(ops.equal(n, 0), digamma(x), higher)
    return ops.select(ops.equal(n, ops.floor(n)) & (n >= 0), value, np.nan)


def _continued_fraction(first: Value, term: Callable[[Value], tuple[Value, Value]]) -> Value:
    """first + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method, until two steps change nothing."""

    def nonzero(x: Value) -> Value:
        return ops.select(ops.absolute(x) < 1e-30, 1e-30, x)

    def step(n: Value, value: Value, c: Value, d: Value) -> tuple[Value, list[Value]]:
        before = value
        for index in (n * 2 - 1, n * 2):
            a, b = term(index)
            c, d = nonzero(b + a / c), 1 / nonzero(b + a * d)
            value *= c * d
        return ops.absolute(value / before - 1) > _TOLERANCE, [value, c, d]

    return _iterated(step, first, first, ops.full(first.shape, 0, first.dtype))[0]


def _incomplete_gamma(a: Value, x: Value, upper: bool) -> Value:
    is_low = x < a + 1
    low, high = ops.select(is_low, x, 0), ops.clamp(x, a + 1, 1e30)

    def step(n: Value, total: Value, term: Value) -> tuple[Value, list[Value]]:
        term *= low / (a + n)
        return term > total * _TOLERANCE, [total + term, term]

    series = _iterated(step, 1 / a, 1 / a)[0]
    fraction = _continued_fraction(high + 1 - a, lambda n: (n * (a - n), high + 1 - a + n * 2))
    x = ops.minimum(x, 1e30)
    tail = ops.exp(a * ops.log(x) - x - lgamma(a)) * ops.select(is_low, series, 1 / fraction)
    value = ops.select(~is_low if upper else is_low, tail, 1 - tail)
    return ops.select((a > 0) & (x >= 0), value, np.nan)


def betainc(a: Value, b: Value, x: Value) -> Value:
    is_low = x < (a + 1) / (a + b + 2)
    p, q, y = ops.select(is_low, a, b), ops.select(is_low, b, a), ops.select(is_low, x, 1 - x)
    ones = ops.full(x.shape, 1, x.dtype)

    def term(n: Value) -> tuple[Value, Value]:
        m = ops.floor(n / 2)
        top = ops.select(n > m * 2, -(p + m) * (p + q + m), m * (q - m))
        return top * y / ((p + n - 1) * (p + n)), ones

    logs = p * ops.log(y) + q * ops.log1p(-y) + lgamma(a + b) - lgamma(a) - lgamma(b)
    tail = ops.exp(logs) / (p * _continued_fraction(ones, term))
    return ops.select((a > 0) & (b > 0), ops.select(is_low, tail, 1 - tail), np.nan)


def _inverse_erfc(tail: Value, side: Value) -> Value:
    """Of a number up to 1, times `side`: Winitzki's estimate, then Newton's method."""
    shape, spread = 0.147, ops.log(tail * (2 - tail))
    middle = spread / 2 + 2 / (math.pi * shape)
    z = ops.sqrt(ops.maximum(ops.sqrt(middle * middle - spread / shape) - middle, 0))
    for _ in range(2):
        reached = ops.erfc(z)
        z += ops.log(reached / tail) * reached * ops.exp(z * z) * (math.sqrt(math.pi) / 2)
    infinite = ops.select(side < 0, -np.inf, z.dtype.type(np.inf))
    return ops.select(ops.equal(tail, 0), infinite, z * side)


def _scaled_bessel_i(order: int, x: Value) -> Value:
    """The midpoint rule on its integral over a half turn, or the asymptotic series."""
    size, angles = ops.absolute(x), (np.arange(16) + 0.5) * (math.pi / 16)
    heights = ops.exp(ops.unsqueeze(size, -1) * (np.cos(angles) - 1).tolist())
    near = ops.along(ops.reduce_mean, heights * np.cos(order * angles).tolist(), -1)
    ratios = [((2 * k - 1) ** 2 - 4 * order**2) / (8 * k) for k in range(1, 5)]
    far = polynomial(1 / size, [1, *np.cumprod(ratios).tolist()]) * ops.rsqrt(size * (2 * math.pi))
    value = ops.select(size < 20, near, far)
    return value * ops.sign(x) if order else value


def population_count(x: Value) -> Value:
    bits = ops.shift_right(ops.unsqueeze(x, -1), list(range(8 * x.dtype.itemsize))) % 2
    return ops.astype(ops.along(ops.reduce_sum, bits, -1), ops.UINT8)


_on_floats(
    BesselI0=lambda x: _scaled_bessel_i(0, x) * ops.exp(ops.absolute(x)),
    BesselI0e=lambda x: _scaled_bessel_i(0, x),
    BesselI1=lambda x: _scaled_bessel_i(1, x) * ops.exp(ops.absolute(x)),
    BesselI1e=lambda x: _scaled_bessel_i(1, x),
    Betainc=betainc,
    Digamma=digamma,
    Erfinv=lambda x: _inverse_erfc(1 - ops.absolute(x), ops.sign(x)),
    Igamma=lambda a, x: _incomplete_gamma(a, x, upper=False),
    Igammac=lambda a, x: _incomplete_gamma(a, x, upper=True),
    Lgamma=lgamma,
    Ndtri=lambda p: _inverse_erfc(ops.minimum(p, 1 - p) * 2, ops.sign(p - 0.5) * math.sqrt(2)),
    Polygamma=polygamma,
    Zeta=zeta,
)
imports_directly(PopulationCount=population_count)


@imports("CumulativeLogsumexp")
def cumulative_logsumexp(node: Source, x: Value, axis: Value) -> Value:
    def scan(along: int) -> Value:
        place = ops.iota(x.shape[along])
        lead = (ops.unsqueeze(place, 1) - place) * (-1 if node.attr("reverse", False) else 1)
        included = lead >= int(node.attr("exclusive", False))
        terms = ops.select(included, ops.unsqueeze(ops.move_axis(x, along, -1), -2), -np.inf)
        peak = ops.clamp(ops.along(ops.reduce_max, terms, -1), *ops.extremes(x.dtype))
        sums = ops.along(ops.reduce_sum, ops.exp(terms - ops.unsqueeze(peak, -1)), -1)
        return ops.move_axis(
            ops.select(ops.equal(sums, 0), -np.inf, ops.log(sums) + peak), -1, along
        )

    return along_chosen_axis(x, axis, scan)
