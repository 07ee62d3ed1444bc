"""Reads small expressions, however their constants and operands are ordered."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from tfport import ops
from tfport.ir import Op, Value
from tfport.passes.replay import made_by
from tfport.passes.simplify import uniform

_TOLERANCE = 3e-5  # models write 1/6 as 0.16667, and the root of 2 as 1.4142


def is_about(number: float, wanted: float) -> bool:
    return math.isclose(number, wanted, rel_tol=_TOLERANCE)


def either_order(value: Value, op: Op) -> Iterator[tuple[Value, Value]]:
    """The operands of a commutative operation both ways round, if it makes the value."""
    if node := made_by(value, op):
        a, b = node.inputs
        yield from ((a, b), (b, a))


def scaled(value: Value) -> tuple[float, Value]:
    """A number and a value whose product is this one."""
    if node := made_by(value, ops.neg):
        factor, core = scaled(node.inputs[0])
        return -factor, core
    divided = [node.inputs] if (node := made_by(value, ops.div)) else []
    for x, by in divided or either_order(value, ops.mul):
        if (number := uniform(by)) and x.shape == value.shape:
            factor, core = scaled(x)
            return factor / float(number) if divided else factor * float(number), core
    return 1.0, value


def _coefficients(value: Value, x: Value, depth: int) -> np.ndarray | None:
    """Those of the highest power come first."""
    if value is x:
        return np.array([1.0, 0.0])
    if (number := uniform(value)) is not None:
        return np.array([float(number)])
    node = made_by(value, ops.add, ops.sub, ops.mul, ops.div, ops.neg, ops.square, ops.power)
    if not node or not depth:
        return None
    terms = [found for v in node.inputs if (found := _coefficients(v, x, depth - 1)) is not None]
    if len(terms) < len(node.inputs):
        return None
    a, b = terms[0], terms[-1]
    if node.op is ops.power:
        return functools.reduce(np.convolve, [a] * int(b[0])) if b.tolist() in ([2], [3]) else None
    if node.op is ops.div:
        return a / b if len(b) == 1 and b[0] else None
    if node.op is ops.neg:
        return -a
    combine = {ops.add: np.polyadd, ops.sub: np.polysub}
    return combine.get(node.op, np.convolve)(a, b)


def is_polynomial(value: Value, x: Value, *rising: float) -> bool:
    """Whether the value is x's polynomial with about these coefficients."""
    found = _coefficients(value, x, 6) if value.shape == x.shape else None
    if found is None or len(found) != len(rising):
        return False
    return all(map(is_about, found[::-1], rising))
