"""Arithmetic, comparisons, activations and rounding."""

import numpy as np

from tfport import ops
from tfport.ir import Node
from tfport.ops import BOOL, UINT8
from tfport.ops.functions import GELU_CUBIC, GELU_TANH_SCALE
from tfport.targets.onnx.graphs import Scope, Tensor
from tfport.targets.onnx.kernels.rows import (
    ANY,
    EMITTERS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    direct,
    emits,
)
from tfport.targets.onnx.rewrites import truncated_mod
from tfport.targets.onnx.trained import activation_grid

direct(ops.add, "Add", NUMBERS)
direct(ops.sub, "Sub", NUMBERS)
direct(ops.mul, "Mul", NUMBERS)
direct(ops.div, "Div", NUMBERS)
direct(ops.floor_mod, "Mod", INTEGERS)
direct(truncated_mod, "Mod", FLOATS, fmod=1)
direct(ops.power, "Pow", FLOATS)
direct(ops.neg, "Neg", NUMBERS)
direct(ops.absolute, "Abs", NUMBERS)
direct(ops.sign, "Sign", NUMBERS)
direct(ops.floor, "Floor")
direct(ops.ceil, "Ceil")
direct(ops.round_even, "Round", FLOATS)
direct(ops.less, "Less", NUMBERS)
direct(ops.less_equal, "LessOrEqual", NUMBERS, since=12)
direct(ops.equal, "Equal", {*NUMBERS, BOOL})
direct(ops.logical_and, "And", {BOOL})
direct(ops.logical_or, "Or", {BOOL})
direct(ops.logical_not, "Not", {BOOL})
direct(ops.bitwise_and, "BitwiseAnd", INTEGERS, since=18)
direct(ops.bitwise_or, "BitwiseOr", INTEGERS, since=18)
direct(ops.bitwise_xor, "BitwiseXor", INTEGERS, since=18)
direct(ops.select, "Where", {*NUMBERS, UINT8})
direct(ops.cast, "Cast", ANY)
direct(ops.exp, "Exp", FLOATS)
direct(ops.log, "Log", FLOATS)
direct(ops.sqrt, "Sqrt", FLOATS)
direct(ops.sin, "Sin", FLOATS)
direct(ops.cos, "Cos")
direct(ops.tan, "Tan")
direct(ops.asin, "Asin")
direct(ops.acos, "Acos")
direct(ops.atan, "Atan")
direct(ops.sinh, "Sinh")
direct(ops.cosh, "Cosh")
direct(ops.tanh, "Tanh", FLOATS)
direct(ops.asinh, "Asinh")
direct(ops.acosh, "Acosh")
direct(ops.atanh, "Atanh")
direct(ops.erf, "Erf")
direct(ops.sigmoid, "Sigmoid", FLOATS)
direct(ops.softplus, "Softplus")
direct(ops.softsign, "Softsign")
direct(ops.elu, "Elu")
direct(ops.leaky_relu, "LeakyRelu")


@emits(ops.maximum, ops.minimum, dtypes=NUMBERS)
def _extreme(out: Scope, node: Node) -> Tensor:
    """Max and Min take integers from opset 12."""
    (a, b), is_maximum = node.inputs, node.op is ops.maximum
    if out.opset >= 12 or a.dtype.kind == "f":
        return out.add("Max" if is_maximum else "Min", a, b)
    return out.add("Where", out.add("Less", a, b), *((b, a) if is_maximum else (a, b)))


@emits(ops.prelu, accepts=lambda node: node.inputs[0].shape == node.output.shape)
def _prelu(out: Scope, node: Node) -> Tensor:
    return out.add("PRelu", *node.inputs)


@emits(ops.clip)
def _clip(out: Scope, node: Node) -> Tensor:
    bounds = node.attrs["low"], node.attrs["high"]
    if bounds == (0, np.inf):
        return out.add("Relu", *node.inputs)
    return out.add("Clip", *node.inputs, *map(np.float32, bounds))


@emits(ops.hard_swish)
def _hard_swish(out: Scope, node: Node) -> Tensor:
    (x,) = node.inputs
    if out.opset >= 14:
        return out.add("HardSwish", x)
    return out.add("Mul", x, out.add("HardSigmoid", x, alpha=1 / 6, beta=0.5))


@emits(ops.gelu)
def _gelu(out: Scope, node: Node) -> Tensor:
    """Before opset 20, in the order of operations that onnxruntime fuses."""
    (x,), approximate, number = node.inputs, node.attrs["approximate"], np.float32
    if out.opset >= 20:
        return out.add("Gelu", x, approximate="tanh" if approximate else "none")
    if approximate:
        cubic = out.add("Mul", out.add("Pow", x, number(3)), number(GELU_CUBIC))
        curve = out.add("Tanh", out.add("Mul", out.add("Add", x, cubic), number(GELU_TANH_SCALE)))
    else:
        curve = out.add("Erf", out.add("Div", x, number(2**0.5)))
    return out.add("Mul", out.add("Mul", x, number(0.5)), out.add("Add", curve, number(1)))


@emits(ops.requantize)
def _requantize(out: Scope, node: Node) -> Tensor:
    """The scope adds the pair of operators for any result that has a grid."""
    return out.tensor(node.inputs[0])


def _fake_quant(out: Scope, node: Node) -> Tensor:
    grid = activation_grid(node)
    assert grid
    levels = out.convert("QuantizeLinear", node.inputs[0], grid)
    return out.convert("DequantizeLinear", levels, grid)


EMITTERS[ops.fake_quant] = _fake_quant  # only `trained` has it in its table
