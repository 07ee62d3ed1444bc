"""Rules that recognise activations which models spell out. They may change roundings."""

import math
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Node, Value
from tfport.ops.functions import GELU_CUBIC, GELU_TANH_SCALE
from tfport.passes.patterns import either_order, is_about, is_polynomial, scaled
from tfport.passes.replay import RuleSet, made_by
from tfport.passes.simplify import uniform

RULES = RuleSet()
_RELU = {"low": 0.0, "high": np.inf}
_LINEAR = {ops.add: 0, ops.sub: 0, ops.neg: 0, ops.mul: 1}
"""How many constant operands each of these has where it is linear in the others."""


@RULES.on(ops.clip)
def clips_a_minimum(node: Node) -> Value | None:
    """How tf.clip_by_value spells a clip."""
    for x, bound in either_order(node.inputs[0], ops.minimum):
        top = uniform(bound)
        if top is not None and top >= node.attrs["low"] and x.shape == node.output.shape:
            return node.again(x, high=min(float(top), node.attrs["high"]))
    return None


def _gated(x: Value, gate: Value, factor: float) -> Value | None:
    """The activation that is x * gate * factor."""
    if clip := made_by(gate, ops.clip):
        top = clip.attrs["high"]
        if clip.attrs["low"] == 0 and is_about(factor * top, 1):
            is_ramp = is_polynomial(clip.inputs[0], x, top / 2, top / 6)
            return ops.hard_swish(x) if is_ramp else None
    if (tail := made_by(gate, ops.erfc)) and is_about(factor, 0.5):
        is_gelu = is_polynomial(tail.inputs[0], x, 0, -math.sqrt(0.5))
        return ops.gelu(x, approximate=False) if is_gelu else None
    for term, _ in either_order(gate, ops.add):
        curve = made_by(scaled(term)[1], ops.erf, ops.tanh)
        if curve and factor and is_polynomial(gate, curve.output, 0.5 / factor, 0.5 / factor):
            approximate = curve.op is ops.tanh
            cubic = (0, GELU_TANH_SCALE, 0, GELU_TANH_SCALE * GELU_CUBIC)
            if is_polynomial(curve.inputs[0], x, *(cubic if approximate else (0, math.sqrt(0.5)))):
                return ops.gelu(x, approximate=approximate)
    return None


@RULES.on(ops.mul, ops.div)
def gelu_or_hard_swish(node: Node) -> Value | None:
    if node.output.dtype != ops.FLOAT32:
        return None
    factor, product = scaled(node.output)
    for a, b in either_order(product, ops.mul):
        gate_factor, gate = scaled(b)
        for own_factor, x in ((1.0, a), scaled(a)):
            total = factor * own_factor * gate_factor
            if x.shape == node.output.shape and (found := _gated(x, gate, total)):
                return found
    return None


def _is_kink(node: Node) -> bool:
    """Whether this is |x|, max(x, 0) or min(x, 0)."""
    if node.op is ops.minimum:
        return any(uniform(x) == 0 for x in node.inputs)
    return node.op is ops.absolute or (node.op is ops.clip and node.attrs == _RELU)


def _kinked(value: Value, depth: int) -> Value | None:
    """What the first kink in a linear expression is applied to."""
    node = value.node
    if node and _is_kink(node):
        x = node.inputs[node.inputs[0].is_constant]
        return negated.inputs[0] if (negated := made_by(x, ops.neg)) else x
    if not node or not depth or node.op not in _LINEAR:
        return None
    return next(filter(None, (_kinked(x, depth - 1) for x in node.inputs)), None)


def _at(value: Value, x: Value, number: float, depth: int) -> Any:
    """The value at x = number, if scaling x by a positive factor scales the value alike."""
    node = value.node
    if value is x:
        return np.float32(number)
    if not node or not depth:
        return None
    constants = sum(v.is_constant for v in node.inputs)
    if not _is_kink(node) and constants != _LINEAR.get(node.op):
        return None
    inputs = [v.array if v.is_constant else _at(v, x, number, depth - 1) for v in node.inputs]
    return None if any(v is None for v in inputs) else node.op.evaluate(*inputs, **node.attrs)


@RULES.on(ops.add, ops.sub)
def prelu(node: Node) -> Value | None:
    """Any sum with the slope 1 above zero, such as relu(x) + alpha * (x - |x|) / 2."""
    x = _kinked(node.output, 3) if node.output.dtype == ops.FLOAT32 else None
    if not x or x.shape != node.output.shape:
        return None
    above = _at(node.output, x, 1, 5)
    if above is None or not np.allclose(above, 1, rtol=1e-6, atol=0):
        return None
    return _with_slope(x, -_at(node.output, x, -1, 5))


@RULES.on(ops.select)
def prelu_as_select(node: Node) -> Value | None:
    """where(x > 0, x, alpha * x), with the test either way round."""
    test = made_by(node.inputs[0], ops.less, ops.less_equal)
    if not test or node.output.dtype != ops.FLOAT32:
        return None
    for order in (1, -1):
        (zero, x), (above, below) = test.inputs[::order], node.inputs[1:][::order]
        if above is x and x.shape == node.output.shape and uniform(zero) == 0:
            for own, slope in either_order(below, ops.mul):
                if own is x and slope.is_constant:
                    return _with_slope(x, slope.array)
    return None


def _with_slope(x: Value, slope: np.ndarray) -> Value:
    if (slope == slope.flat[0]).all():
        return ops.leaky_relu(x, alpha=float(slope.flat[0]))
    return ops.prelu(x, slope)
