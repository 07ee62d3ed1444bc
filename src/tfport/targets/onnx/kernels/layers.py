"""Products, spatial operations, normalisation and recurrent layers."""

from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Node, Value, dims
from tfport.ops import BOOL, FLOAT32, INT32, UINT8
from tfport.ops.quantization import on_grid
from tfport.passes.simplify import uniform
from tfport.targets.onnx import resizing
from tfport.targets.onnx.graphs import Input, Scope, Tensor
from tfport.targets.onnx.kernels.rows import (
    FLOATS,
    NUMBERS,
    direct,
    emits,
)
from tfport.targets.onnx.rewrites import output_padding, whole_conv_transpose

direct(ops.matmul, "MatMul", NUMBERS)


def _unless_zero(bias: Value) -> Value | None:
    return None if uniform(bias) == 0 else bias


@emits(ops.dense, dtypes=FLOATS)
def _dense(out: Scope, node: Node) -> Tensor:
    x, w, bias = node.inputs
    if _unless_zero(bias) is None:
        return out.add("MatMul", x, w)
    if x.rank == 2:
        return out.add("Gemm", x, w, bias)
    return out.add("Add", out.add("MatMul", x, w), bias)


def _geometry(node: Node) -> dict[str, Any]:
    attrs, padding = {"strides": node.attrs["strides"]}, node.attrs["padding"]
    if padding == "same":
        return attrs | {"auto_pad": "SAME_UPPER"}
    return attrs | {"pads": [pair[side] for side in (0, 1) for pair in padding]}


@emits(ops.conv, ops.conv_transpose, whole_conv_transpose)
def _conv(out: Scope, node: Node) -> Tensor:
    x, w, bias, *_ = node.inputs
    attrs = _geometry(node) | {"dilations": node.attrs["dilations"], "group": node.attrs["groups"]}
    if dims.is_static(w.shape[:-2]):
        attrs["kernel_shape"] = w.shape[:-2]
    if node.op is not ops.conv:
        attrs["output_padding"] = output_padding(node, node.attrs["padding"])
    weights = out.transposed(w, (w.rank - 1, w.rank - 2, *range(w.rank - 2)))
    name = "Conv" if node.op is ops.conv else "ConvTranspose"
    return out.add(name, x, weights, _unless_zero(bias), **attrs)


@emits(ops.max_pool, ops.average_pool, accepts=lambda node: node.output.rank <= 5)
def _pool(out: Scope, node: Node) -> Tensor:
    name = "MaxPool" if node.op is ops.max_pool else "AveragePool"
    return out.add(name, *node.inputs, kernel_shape=node.attrs["window"], **_geometry(node))


@emits(ops.lrn, accepts=lambda node: min(node.attrs["alpha"], node.attrs["beta"]) > 0)
def _lrn(out: Scope, node: Node) -> Tensor:
    size = 2 * node.attrs["radius"] + 1
    bias, alpha, beta = (float(node.attrs[name]) for name in ("bias", "alpha", "beta"))
    return out.add("LRN", *node.inputs, size=size, bias=bias, alpha=alpha * size, beta=beta)


@emits(ops.depth_to_space, ops.space_to_depth, dtypes=FLOATS)
def _space_and_depth(out: Scope, node: Node) -> Tensor:
    name = "DepthToSpace" if node.op is ops.depth_to_space else "SpaceToDepth"
    return out.add(name, *node.inputs, blocksize=node.attrs["block"])


def _resize(out: Scope, node: Node, coordinates: str | None, **attrs: str) -> Tensor:
    x, size = node.inputs
    absent = np.zeros(0, FLOAT32) if out.opset < 13 else None
    extent: list[Input]
    if factors := resizing.whole_factors(node):
        extent = [np.array([1, 1, *factors], FLOAT32)]
    elif node.output.is_static:
        extent = [absent, node.output.static_shape]
    else:
        kept = out.add("Slice", out.add("Shape", x), [0], [2])
        extent = [absent, out.add("Concat", kept, out.sizes(size), axis=0)]
    return out.add(
        "Resize", x, absent, *extent, coordinate_transformation_mode=coordinates, **attrs
    )


def _stays_in_place(node: Node) -> bool:
    """onnxruntime moves a Resize past this transpose, into a layout that it has no kernel for."""
    before = node.inputs[0].node
    return not before or before.attrs.get("perm") != (0, 2, 3, 1)


@emits(ops.resize_bilinear, accepts=_stays_in_place)
def _resize_bilinear(out: Scope, node: Node) -> Tensor:
    return _resize(out, node, node.attrs["coordinates"], mode="linear")


@emits(
    ops.resize_nearest,
    dtypes={FLOAT32, INT32, UINT8},
    accepts=lambda node: resizing.nearest_coordinates(node) is not None,
)
def _resize_nearest(out: Scope, node: Node) -> Tensor:
    coordinates = resizing.nearest_coordinates(node)
    rounding = "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
    return _resize(out, node, coordinates, mode="nearest", nearest_mode=rounding)


@emits(ops.layer_norm)
def _layer_norm(out: Scope, node: Node) -> Tensor:
    """Before opset 17, in the order of operations that onnxruntime fuses."""
    (x, scale, offset), epsilon = node.inputs, node.attrs["epsilon"]
    if out.opset >= 17:
        return out.add("LayerNormalization", x, scale, offset, axis=-1, epsilon=epsilon)
    centred = out.add("Sub", x, out.add("ReduceMean", x, axes=[-1]))
    variance = out.add("ReduceMean", out.add("Pow", centred, np.float32(2)), axes=[-1])
    deviation = out.add("Sqrt", out.add("Add", variance, np.float32(epsilon)))
    return out.add("Add", out.add("Mul", out.add("Div", centred, deviation), scale), offset)


@emits(ops.lstm, ops.gru)
def _recurrent(out: Scope, node: Node) -> list[Tensor]:
    """The operators have an axis for the direction, which is always forwards here."""
    x, w, r, bias, own_bias, *rest = node.inputs
    names = node.attrs["activations"]
    operators = ["HardSigmoid" if name == "unit_clip" else name.title() for name in names]
    attrs = {"hidden_size": r.shape[0], "activations": operators}
    if clips := names.count("unit_clip"):
        attrs |= {"activation_alpha": [1.0] * clips, "activation_beta": [0.0] * clips}
    peepholes = None
    if node.op is ops.gru:
        attrs["linear_before_reset"] = node.attrs["reset_after"]
    elif uniform(given := rest.pop(0)) != 0:
        peepholes = ops.unsqueeze(given, 0)
    lengths = rest.pop() if len(rest) == len(node.outputs) else None
    outputs, *finals = out.add_many(
        node.op.name.upper(),
        len(node.outputs),
        x,
        *(on_grid(ops.unsqueeze(ops.transpose(m, perm=(1, 0)), 0), m.grid) for m in (w, r)),
        ops.unsqueeze(ops.concat(bias, own_bias, axis=0), 0),
        lengths,
        *(out.add_with_axes("Unsqueeze", state, [0]) for state in rest),
        peepholes,
        **attrs,
    )
    finals = [out.add_with_axes("Squeeze", state, [0]) for state in finals]
    if lengths:  # onnxruntime gives zeros as the state of a row without steps
        has_steps = out.add_with_axes("Unsqueeze", out.add("Cast", lengths, to=BOOL), [1])
        finals = [out.add("Where", has_steps, *pair) for pair in zip(finals, rest, strict=True)]
    return [out.add_with_axes("Squeeze", outputs, [1]), *finals]
