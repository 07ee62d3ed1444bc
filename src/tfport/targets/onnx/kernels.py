"""Which operations each opset has kernels for, and the operators that each one becomes.

The dtypes are those that onnxruntime's CPU kernels compute correctly, which are fewer than the
standard allows. Spatial operations arrive with their channels first.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Node, Op, Value, dims
from tfport.ops import BOOL, FLOAT32, FLOAT64, INT32, INT64, UINT8
from tfport.ops.functions import GELU_CUBIC, GELU_TANH_SCALE
from tfport.ops.quantization import on_grid
from tfport.passes.legalize import Kernel
from tfport.passes.simplify import literal_shape, uniform
from tfport.passes.transposes import moves_nothing
from tfport.targets.onnx import resizing
from tfport.targets.onnx.container import DATA_TYPES
from tfport.targets.onnx.graphs import Emitter, Input, Scope, Tensor, emit_branch, emit_loop
from tfport.targets.onnx.rewrites import output_padding, truncated_mod, whole_conv_transpose
from tfport.targets.onnx.suppression import listed_nms
from tfport.targets.onnx.trained import activation_grid

EMITTERS: dict[Op, Emitter] = {ops.branch: emit_branch, ops.loop: emit_loop}
_ROWS: list[tuple[int, Op, Kernel]] = []

FLOAT = {FLOAT32}
FLOATS = {FLOAT32, FLOAT64}
NUMBERS = {*FLOATS, INT32, INT64}
ANY = set(DATA_TYPES)
INTEGERS = {dtype for dtype in ANY if dtype.kind in "iu"}


def table(opset: int) -> dict[Op, Kernel]:
    """A new table for the caller to narrow. What it lacks is widened or decomposed."""
    return {op: kernel for since, op, kernel in _ROWS if since <= opset}


def emits(
    *operations: Op,
    dtypes: Collection[np.dtype] = FLOAT,
    since: int = 11,
    accepts: Callable[[Node], bool] | None = None,
) -> Callable[[Emitter], Emitter]:
    """A later row for an operation replaces the earlier one from its opset on."""

    def register(emitter: Emitter) -> Emitter:
        for op in operations:
            _ROWS.append((since, op, Kernel(dtypes, accepts=accepts)))
            EMITTERS[op] = emitter
        return emitter

    return register


def direct(
    op: Op, name: str, dtypes: Collection[np.dtype] = FLOAT, since: int = 11, **more: Any
) -> None:
    """The operator takes the same inputs and attributes."""
    register = emits(op, dtypes=dtypes, since=since)
    register(lambda out, node: out.add(name, *node.inputs, **node.attrs, **more))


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
direct(ops.concat, "Concat", ANY)
direct(ops.gather, "Gather", ANY)
direct(ops.matmul, "MatMul", NUMBERS)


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


@emits(ops.shape, dtypes=ANY)
def _shape(out: Scope, node: Node) -> Tensor:
    return out.narrowed(out.add("Shape", *node.inputs), node.output)


@emits(ops.iota, dtypes={INT32})
def _iota(out: Scope, node: Node) -> Tensor:
    (count,) = node.inputs
    limit = out.add("Squeeze", count) if count.rank else count
    return out.add("Range", np.int32(0), limit, np.int32(1))


@emits(ops.reshape, dtypes=ANY)
def _reshape(out: Scope, node: Node) -> Tensor:
    x, shape = node.inputs
    target = out.sizes(shape)
    may_be_zero = [axis for axis, dim in enumerate(shape.dims) if dim != -1]
    may_be_zero = [axis for axis in may_be_zero if not dims.at_most(1, shape.dims[axis])]
    if all(x.shape[axis : axis + 1] == (shape.dims[axis],) for axis in may_be_zero):
        return out.add("Reshape", x, target)
    if out.opset >= 14:
        return out.add("Reshape", x, target, allowzero=1)
    # A size of 0 copies the input's, so an empty input first gets its zeros on the same axes.
    column = out.add("Reshape", x, [-1] + [1] * (node.output.rank - 1))
    filled = out.add("Cast", out.add("Cast", target, to=BOOL), to=INT64)
    return out.add("Reshape", out.add("Expand", column, filled), target)


@emits(ops.squeeze, ops.expand_dims, dtypes=ANY)
def _squeeze(out: Scope, node: Node) -> Tensor:
    name = "Squeeze" if node.op is ops.squeeze else "Unsqueeze"
    return out.add_with_axes(name, node.inputs[0], node.attrs["axes"])


@emits(ops.transpose, dtypes=ANY)
def _transpose(out: Scope, node: Node) -> Tensor:
    (x,), perm = node.inputs, node.attrs["perm"]
    target = literal_shape(node.output.shape)
    if moves_nothing(x.shape, perm) and target and 0 not in target:
        return out.add("Reshape", x, target)  # type: ignore[arg-type]
    return out.add("Transpose", x, perm=perm)


@emits(ops.tile, dtypes=ANY - {ops.FLOAT16})
def _tile(out: Scope, node: Node) -> Tensor:
    return out.add("Tile", node.inputs[0], out.sizes(node.inputs[1]))


@emits(ops.broadcast_to, dtypes=ANY)
def _broadcast_to(out: Scope, node: Node) -> Tensor:
    x, shape = node.inputs
    if x.is_constant and x.size == 1:
        return out.add("ConstantOfShape", out.sizes(shape), value=x.array.reshape(1))
    return out.add("Expand", x, out.sizes(shape))


@emits(ops.split, dtypes=ANY, accepts=lambda node: 0 not in node.attrs["sizes"])
def _split(out: Scope, node: Node) -> list[Tensor]:
    (x,), axis, sizes = node.inputs, node.attrs["axis"], node.attrs["sizes"]
    if out.opset < 13:
        return out.add_many("Split", len(sizes), x, axis=axis, split=sizes)
    return out.add_many("Split", len(sizes), x, sizes, axis=axis)


def _cut_axes(whole: Value, part: Value) -> list[int]:
    return [axis for axis in range(whole.rank) if whole.shape[axis] != part.shape[axis]]


@emits(ops.window, dtypes=ANY)
def _window(out: Scope, node: Node) -> Tensor:
    x, begin, size = node.inputs
    axes = _cut_axes(x, node.output)
    starts, lengths = out.sizes(begin, axes), out.sizes(size, axes)
    if starts.constant and lengths.constant:
        return out.add("Slice", x, starts, starts.constant + lengths.constant, axes)
    return out.add("Slice", x, starts, out.add("Add", starts, lengths), axes)


@emits(ops.slice, dtypes=ANY)
def _slice(out: Scope, node: Node) -> Tensor:
    (x, begin, end), strides = node.inputs, node.attrs["strides"]
    bounds = enumerate(zip(begin.dims, end.dims, strides, strict=True))
    axes = [axis for axis, bound in bounds if bound != (0, ops.END, 1)]
    if not axes:
        return out.tensor(x)
    steps = [strides[axis] for axis in axes]
    return out.add("Slice", x, out.sizes(begin, axes), out.sizes(end, axes), axes, steps)


@emits(ops.update_window, dtypes=ANY, accepts=lambda node: len(_cut_axes(*node.inputs[:2])) == 1)
def _update_window(out: Scope, node: Node) -> Tensor:
    x, update, begin = node.inputs
    (axis,) = _cut_axes(x, update)
    places = out.sizes(begin, [axis])
    if update.shape[axis] != 1:
        length = out.add("Gather", out.add("Shape", update), axis)
        places = out.add("Add", out.add("Range", 0, length, 1), places)
    if axis == 0:
        return out.add("ScatterND", x, out.add_with_axes("Unsqueeze", places, [1]), update)
    return _scatter_along(out, x, places, update, axis)


def _scatter_along(
    out: Scope, x: Input, places: Tensor, updates: Value, axis: int, **attrs: str
) -> Tensor:
    line = out.add("Reshape", places, [-1 if a == axis else 1 for a in range(updates.rank)])
    indices = out.add("Expand", line, out.add("Shape", updates))
    return out.add("ScatterElements", x, indices, updates, axis=axis, **attrs)


@emits(ops.scatter, dtypes=ANY)
def _scatter(out: Scope, node: Node) -> Tensor:
    x, indices, updates = node.inputs
    return _scatter_along(out, x, out.int64(indices), updates, 0)


@emits(ops.scatter_add, dtypes=NUMBERS, since=16)
def _scatter_add(out: Scope, node: Node) -> Tensor:
    indices, updates, shape = node.inputs
    zeros = out.add("ConstantOfShape", out.sizes(shape), value=np.zeros(1, updates.dtype))
    return _scatter_along(out, zeros, out.int64(indices), updates, 0, reduction="add")


@emits(ops.gather_nd, dtypes=ANY)
def _gather_nd(out: Scope, node: Node) -> Tensor:
    return out.add("GatherND", node.inputs[0], out.int64(node.inputs[1]))


def _pads(out: Scope, paddings: Value) -> Tensor:
    """All the befores, then all the afters."""
    count = len(paddings.dims)
    return out.sizes(paddings, [*range(0, count, 2), *range(1, count, 2)])


@emits(ops.pad, dtypes={*NUMBERS, UINT8})
def _pad(out: Scope, node: Node) -> Tensor:
    x, paddings, fill = node.inputs
    return out.add("Pad", x, _pads(out, paddings), None if uniform(fill) == 0 else fill)


def _has_a_pad_mode(node: Node) -> bool:
    """A symmetric border of one element repeats the edge."""
    return node.attrs["reflect"] or set(node.inputs[1].dims) <= {0, 1}


@emits(ops.mirror_pad, dtypes={*NUMBERS, UINT8}, accepts=_has_a_pad_mode)
def _mirror_pad(out: Scope, node: Node) -> Tensor:
    x, paddings = node.inputs
    mode = "reflect" if node.attrs["reflect"] else "edge"
    return out.add("Pad", x, _pads(out, paddings), mode=mode)


@emits(ops.nonzero, dtypes={BOOL})
def _nonzero(out: Scope, node: Node) -> Tensor:
    return out.add("Transpose", out.add("NonZero", *node.inputs), perm=(1, 0))


@emits(ops.unique, dtypes={FLOAT32, INT64})
def _unique(out: Scope, node: Node) -> list[Tensor]:
    values, _, places = out.add_many("Unique", 3, *node.inputs, sorted=0)
    return [values, out.narrowed(places, node.outputs[1])]


@emits(ops.top_k, dtypes=NUMBERS)
def _top_k(out: Scope, node: Node) -> list[Tensor]:
    x, count = node.inputs
    values, places = out.add_many("TopK", 2, x, out.sizes(count), axis=x.rank - 1)
    return [values, out.narrowed(places, node.outputs[1])]


def _reduce(out: Scope, name: str, node: Node, x: Tensor | None = None) -> Tensor:
    since, keepdims = 13 if name == "ReduceSum" else 18, node.attrs["keepdims"]
    data = x or node.inputs[0]
    return out.add_with_axes(name, data, node.attrs["axes"], since, keepdims=keepdims)


emits(ops.reduce_prod, dtypes=FLOATS)(lambda out, node: _reduce(out, "ReduceProd", node))
emits(ops.reduce_max, dtypes=NUMBERS)(lambda out, node: _reduce(out, "ReduceMax", node))
emits(ops.reduce_min, dtypes=NUMBERS)(lambda out, node: _reduce(out, "ReduceMin", node))


@emits(ops.reduce_sum, dtypes=NUMBERS)
def _sum(out: Scope, node: Node) -> Tensor:
    """An int32 sum would saturate where TensorFlow's wraps."""
    if node.output.dtype != INT32:
        return _reduce(out, "ReduceSum", node)
    return out.add("Cast", _reduce(out, "ReduceSum", node, out.int64(node.inputs[0])), to=INT32)


def _has_elements(mean: Node) -> bool:
    """ReduceMean gives 0 for none, and TensorFlow NaN."""
    sizes = (mean.inputs[0].shape[axis] for axis in mean.attrs["axes"])
    return _is_global_pool(mean) or all(dims.at_most(1, size) for size in sizes)


@emits(ops.reduce_mean, dtypes=FLOATS, accepts=_has_elements)
def _mean(out: Scope, node: Node) -> Tensor:
    """onnxruntime keeps its blocked layout through a pool, and not through a reduction."""
    (x,), axes = node.inputs, node.attrs["axes"]
    if not _is_global_pool(node):
        return _reduce(out, "ReduceMean", node)
    pooled = out.add("GlobalAveragePool", x)
    return pooled if node.attrs["keepdims"] else out.add_with_axes("Squeeze", pooled, axes)


def _is_global_pool(mean: Node) -> bool:
    """Whether this averages the pixels of what a spatial operation made."""
    (x,) = mean.inputs
    if (x.rank, mean.attrs["axes"], x.dtype) != (4, (2, 3), FLOAT32):
        return False
    while x.node and (x.node.op.kind == "elementwise" or x.op is ops.concat):
        x = max(x.node.inputs, key=lambda operand: (not operand.is_constant, operand.rank))
    return x.node is not None and "channels_first" in x.node.attrs


@emits(ops.argmax, ops.argmin, dtypes={*FLOATS, INT32})
def _arg_extreme(out: Scope, node: Node) -> Tensor:
    name = "ArgMax" if node.op is ops.argmax else "ArgMin"
    places = out.add(name, *node.inputs, axis=node.attrs["axis"], keepdims=0)
    return out.narrowed(places, node.output)


@emits(ops.cumsum, dtypes=NUMBERS)
def _cumsum(out: Scope, node: Node) -> Tensor:
    flags = {flag: node.attrs[flag] for flag in ("exclusive", "reverse")}
    return out.add("CumSum", node.inputs[0], node.attrs["axis"], **flags)


@emits(ops.softmax, ops.log_softmax, dtypes=FLOATS)
def _softmax(out: Scope, node: Node) -> Tensor:
    (x,), axis, last = node.inputs, node.attrs["axis"], node.output.rank - 1
    name = "Softmax" if node.op is ops.softmax else "LogSoftmax"
    if axis == last or out.opset >= 13:
        return out.add(name, x, axis=axis)
    swap = [{axis: last, last: axis}.get(a, a) for a in range(x.rank)]
    return out.add("Transpose", out.add(name, out.transposed(x, (*swap,)), axis=last), perm=swap)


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


@emits(ops.nms)
def _nms(out: Scope, node: Node) -> Tensor:
    boxes, scores, limit, *thresholds = node.inputs
    rows = out.add(
        "NonMaxSuppression",
        out.add_with_axes("Unsqueeze", boxes, [0]),
        out.add_with_axes("Unsqueeze", scores, [0, 1]),
        out.sizes(limit),
        *(ops.flatten(x) if x.is_constant else out.add("Reshape", x, [1]) for x in thresholds),
    )
    return out.narrowed(out.add("Gather", rows, 2, axis=1), node.output)


@emits(listed_nms)
def _listed_nms(out: Scope, node: Node) -> Tensor:
    return out.add("NonMaxSuppression", *node.inputs)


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
