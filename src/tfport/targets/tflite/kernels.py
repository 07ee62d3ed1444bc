"""Which operations TFLite has kernels for, and the operator that each one becomes.

The dtypes and ranks are those that work from tflite-runtime 2.14 on, with and without XNNPACK.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Node, Op, dims
from tfport.ir.builder import HIGHEST_RANK
from tfport.ops import BOOL, FLOAT32, INT32, INT64, UINT8
from tfport.ops.reductions import neutral_extreme
from tfport.passes.legalize import Kernel
from tfport.passes.simplify import uniform
from tfport.targets.tflite import schema
from tfport.targets.tflite.control import emit_branch, emit_loop
from tfport.targets.tflite.rewrites import has_plain_padding
from tfport.targets.tflite.subgraphs import Subgraph
from tfport.targets.tflite.suppression import padded_nms

Emitter = Callable[[Subgraph, Node], None]
KERNELS: dict[Op, Kernel] = {}
EMITTERS: dict[Op, Emitter] = {ops.branch: emit_branch, ops.loop: emit_loop}

FLOAT = {FLOAT32}
NARROW = {FLOAT32, INT32}
NUMBERS = {FLOAT32, INT32, INT64}
MOVABLE = {*NUMBERS, UINT8, BOOL}
ANY = set(schema.TENSOR_TYPES)


def emits(
    *operations: Op,
    dtypes: Collection[np.dtype] = FLOAT,
    rank: int = HIGHEST_RANK,
    accepts: Callable[[Node], bool] | None = None,
) -> Callable[[Emitter], Emitter]:
    def register(emitter: Emitter) -> Emitter:
        for op in operations:
            KERNELS[op], EMITTERS[op] = Kernel(dtypes, rank, accepts), emitter
        return emitter

    return register


def direct(
    op: Op, name: str, dtypes: Collection[np.dtype] = FLOAT, rank: int = HIGHEST_RANK
) -> None:
    """The operator takes the same inputs, and has the attributes as its options."""
    if "activation" in schema.BUILTINS[name].fields:
        emitter: Emitter = lambda out, node: out.add_activated(name, node.inputs, node)  # noqa: E731
    else:
        emitter = lambda out, node: out.add(name, node.inputs, node.outputs, **node.attrs)  # noqa: E731
    emits(op, dtypes=dtypes, rank=rank)(emitter)


direct(ops.add, "ADD", NUMBERS, 4)
direct(ops.sub, "SUB", NUMBERS, 4)
direct(ops.mul, "MUL", NUMBERS, 4)
direct(ops.div, "DIV", NARROW, 4)
direct(ops.floor_div, "FLOOR_DIV", {INT32}, 4)
direct(ops.floor_mod, "FLOOR_MOD", NUMBERS, 4)
direct(ops.power, "POW", FLOAT, 4)
direct(ops.maximum, "MAXIMUM", NUMBERS, 4)
direct(ops.minimum, "MINIMUM", NUMBERS, 4)
direct(ops.squared_difference, "SQUARED_DIFFERENCE", FLOAT, 4)
direct(ops.less, "LESS", NUMBERS, 4)
direct(ops.less_equal, "LESS_EQUAL", NUMBERS, 4)
direct(ops.equal, "EQUAL", {*NUMBERS, BOOL}, 4)
direct(ops.not_equal, "NOT_EQUAL", {*NUMBERS, BOOL}, 4)
direct(ops.logical_and, "LOGICAL_AND", {BOOL}, 4)
direct(ops.logical_or, "LOGICAL_OR", {BOOL}, 4)
direct(ops.logical_not, "LOGICAL_NOT", {BOOL})
direct(ops.neg, "NEG", NUMBERS)
direct(ops.absolute, "ABS")
direct(ops.square, "SQUARE")
direct(ops.floor, "FLOOR")
direct(ops.ceil, "CEIL")
direct(ops.round_even, "ROUND")
direct(ops.exp, "EXP")
direct(ops.log, "LOG")
direct(ops.sqrt, "SQRT")
direct(ops.rsqrt, "RSQRT")
direct(ops.sin, "SIN")
direct(ops.cos, "COS")
direct(ops.tanh, "TANH")
direct(ops.atan2, "ATAN2")
direct(ops.sigmoid, "LOGISTIC")
direct(ops.elu, "ELU")
direct(ops.leaky_relu, "LEAKY_RELU")
direct(ops.prelu, "PRELU", FLOAT, 4)
direct(ops.gelu, "GELU")
direct(ops.hard_swish, "HARD_SWISH")
direct(ops.cast, "CAST", ANY)
direct(ops.concat, "CONCATENATION", MOVABLE)
direct(ops.tile, "TILE", MOVABLE)
direct(ops.gather, "GATHER", MOVABLE)
direct(ops.gather_nd, "GATHER_ND", {*NUMBERS, UINT8})
direct(ops.scatter_add, "SCATTER_ND", NUMBERS)
direct(ops.update_window, "DYNAMIC_UPDATE_SLICE", {*NUMBERS, BOOL})
direct(ops.nonzero, "WHERE", {BOOL})
direct(ops.unique, "UNIQUE", NUMBERS)
direct(ops.top_k, "TOPK_V2", NUMBERS)
direct(ops.lrn, "LOCAL_RESPONSE_NORMALIZATION")
direct(ops.depth_to_space, "DEPTH_TO_SPACE", NUMBERS)
direct(ops.space_to_depth, "SPACE_TO_DEPTH", NUMBERS)
direct(padded_nms, "NON_MAX_SUPPRESSION_V4")


@emits(ops.kept_postprocess)
def _postprocess(out: Subgraph, node: Node) -> None:
    out.add(node.op.name, node.inputs, node.outputs, **node.attrs["settings"]._asdict())


def _bounds(clip: Node) -> tuple[float, float]:
    return clip.attrs["low"], clip.attrs["high"]


@emits(ops.clip, accepts=lambda node: _bounds(node) in schema.ACTIVATIONS)
def _clip(out: Subgraph, node: Node) -> None:
    out.add(schema.ACTIVATIONS[_bounds(node)][1], node.inputs, node.outputs)


@emits(ops.select, dtypes={*NUMBERS, BOOL}, rank=4)
def _select(out: Subgraph, node: Node) -> None:
    alike = len({x.shape for x in node.inputs}) == 1
    out.add("SELECT" if alike else "SELECT_V2", node.inputs, node.outputs)


@emits(ops.requantize)
def _requantize(out: Subgraph, node: Node) -> None:
    out.add("QUANTIZE" if node.output.grid else "DEQUANTIZE", node.inputs, node.outputs)


@emits(ops.reshape, dtypes=ANY)
def _reshape(out: Subgraph, node: Node) -> None:
    """An empty shape has no buffer, so a runtime would take a scalar result for a dynamic one."""
    if node.output.rank:
        out.add("RESHAPE", node.inputs, node.outputs)
    else:
        out.add("SQUEEZE", node.inputs[:1], node.outputs, axes=tuple(range(node.inputs[0].rank)))


@emits(ops.shape, dtypes=ANY)
def _shape(out: Subgraph, node: Node) -> None:
    out.add("SHAPE", node.inputs, node.outputs, out_type=schema.TENSOR_TYPES[INT32])


@emits(ops.iota, dtypes={INT32})
def _iota(out: Subgraph, node: Node) -> None:
    out.add("RANGE", [0, *node.inputs, 1], node.outputs)


@emits(ops.expand_dims, dtypes=ANY)
def _expand_dims(out: Subgraph, node: Node) -> None:
    out.add("EXPAND_DIMS", [*node.inputs, *node.attrs["axes"]], node.outputs)


@emits(ops.transpose, dtypes=MOVABLE, rank=5)
def _transpose(out: Subgraph, node: Node) -> None:
    out.add("TRANSPOSE", [*node.inputs, node.attrs["perm"]], node.outputs)


@emits(ops.broadcast_to, dtypes=MOVABLE, rank=8)
def _broadcast_to(out: Subgraph, node: Node) -> None:
    x, shape = node.inputs
    if x.rank or x.dtype == UINT8:
        out.add("BROADCAST_TO", [x, shape], node.outputs)
    else:
        out.add("FILL", [shape, x], node.outputs)


@emits(ops.split, dtypes=NARROW, accepts=lambda node: 0 not in node.attrs["sizes"])
def _split(out: Subgraph, node: Node) -> None:
    (x,), axis, sizes = node.inputs, node.attrs["axis"], node.attrs["sizes"]
    if len(set(sizes)) == 1:
        out.add("SPLIT", [axis, x], node.outputs, count=len(sizes))
    else:
        out.add("SPLIT_V", [x, sizes, axis], node.outputs, count=len(sizes))


@emits(ops.window, dtypes=MOVABLE, rank=5)
def _window(out: Subgraph, node: Node) -> None:
    out.add("SLICE", node.inputs, node.outputs)


@emits(ops.slice, dtypes=MOVABLE, rank=5)
def _slice(out: Subgraph, node: Node) -> None:
    x, *bounds = node.inputs
    masks = []
    for index, direction in enumerate((-1, 1)):
        listed = zip(bounds[index].dims, node.attrs["strides"], strict=True)
        is_open = [bound == direction * np.sign(stride) * ops.END for bound, stride in listed]
        masks.append(sum(int(flag) << axis for axis, flag in enumerate(is_open)))
        if bounds[index].is_constant:
            bounds[index] = ops.select(is_open, 0, bounds[index])
    inputs = [x, *bounds, node.attrs["strides"]]
    out.add("STRIDED_SLICE", inputs, node.outputs, begin_mask=masks[0], end_mask=masks[1])


@emits(ops.pad, dtypes=NUMBERS, rank=5)
def _pad(out: Subgraph, node: Node) -> None:
    is_zero = uniform(node.inputs[2]) == 0
    out.add("PAD" if is_zero else "PADV2", node.inputs[: 2 if is_zero else 3], node.outputs)


@emits(ops.mirror_pad, dtypes=NUMBERS, rank=5)
def _mirror_pad(out: Subgraph, node: Node) -> None:
    out.add("MIRROR_PAD", node.inputs, node.outputs, symmetric=int(not node.attrs["reflect"]))


def _reduction(op: Op, name: str, dtypes: Collection[np.dtype]) -> None:
    @emits(op, dtypes=dtypes)
    def emit(out: Subgraph, node: Node) -> None:
        inputs = [*node.inputs, node.attrs["axes"]]
        (x,), y = node.inputs, node.output
        count = dims.product(x.shape[axis] for axis in node.attrs["axes"]) if y.rank <= 4 else 1
        if name not in ("REDUCE_MAX", "REDUCE_MIN") or x.dtype != FLOAT32 or dims.at_most(1, count):
            return out.add(name, inputs, [y], keep_dims=node.attrs["keepdims"])
        # Of no elements these give the last finite float, and TensorFlow gives infinity.
        extreme = out.computed(name, inputs, y.dtype, y.shape, keep_dims=node.attrs["keepdims"])
        size = out.computed("REDUCE_PROD", [out.shape_of(x), [0]], INT32, ())
        has_elements = out.computed("LESS", [0, size], BOOL, ())
        out.add("SELECT_V2", [has_elements, extreme, neutral_extreme(y.dtype, "MIN" in name)], [y])


_reduction(ops.reduce_sum, "SUM", NUMBERS)
_reduction(ops.reduce_prod, "REDUCE_PROD", NUMBERS)
_reduction(ops.reduce_max, "REDUCE_MAX", NUMBERS)
_reduction(ops.reduce_min, "REDUCE_MIN", NUMBERS)
_reduction(ops.reduce_mean, "MEAN", FLOAT)
_reduction(ops.reduce_any, "REDUCE_ANY", {BOOL})


@emits(ops.argmax, ops.argmin, dtypes=NARROW)
def _arg_extreme(out: Subgraph, node: Node) -> None:
    name = "ARG_MAX" if node.op is ops.argmax else "ARG_MIN"
    to = schema.TENSOR_TYPES[node.output.dtype]
    out.add(name, [*node.inputs, node.attrs["axis"]], node.outputs, output_type=to)


@emits(ops.cumsum, dtypes=NUMBERS)
def _cumsum(out: Subgraph, node: Node) -> None:
    out.add("CUMSUM", [*node.inputs, node.attrs["axis"]], node.outputs, **node.attrs)


@emits(ops.softmax, ops.log_softmax, rank=4)
def _softmax(out: Subgraph, node: Node) -> None:
    out.add(
        "SOFTMAX" if node.op is ops.softmax else "LOG_SOFTMAX", node.inputs, node.outputs, beta=1.0
    )


@emits(ops.matmul, rank=5)
def _matmul(out: Subgraph, node: Node) -> None:
    out.add("BATCH_MATMUL", node.inputs, node.outputs)


@emits(ops.dense, rank=4)
def _dense(out: Subgraph, node: Node) -> None:
    x, w, bias = node.inputs
    inputs = [x, out.transposed(w, (1, 0)), bias]
    out.add_activated("FULLY_CONNECTED", inputs, node, keep_num_dims=x.rank > 2)


def _by_axis(**attrs: tuple[int, ...]) -> dict[str, int]:
    return {
        f"{name}_{axis}": size
        for name, sizes in attrs.items()
        for axis, size in zip("whd", reversed(sizes), strict=False)
    }


def _geometry(node: Node, **more: tuple[int, ...]) -> dict[str, Any]:
    padding = schema.SAME if node.attrs["padding"] == "same" else schema.VALID
    return {"padding": padding, **_by_axis(stride=node.attrs["strides"], **more)}


def _is_native_conv(node: Node) -> bool:
    return node.output.rank == 4 or (node.output.rank == 5 and node.attrs["groups"] == 1)


@emits(ops.conv, accepts=_is_native_conv)
def _conv(out: Subgraph, node: Node) -> None:
    (x, w, bias), groups = node.inputs, node.attrs["groups"]
    options = _geometry(node, dilation=node.attrs["dilations"])
    if x.rank == 5:
        out.add_activated("CONV_3D", node.inputs, node, **options)
    elif groups > 1 and w.shape[2] == 1:
        inputs = [x, out.transposed(w, (2, 0, 1, 3)), bias]
        out.add_activated(
            "DEPTHWISE_CONV_2D", inputs, node, multiplier=w.shape[3] // groups, **options
        )
    else:
        out.add_activated("CONV_2D", [x, out.transposed(w, (3, 0, 1, 2)), bias], node, **options)


def _is_native_conv_transpose(node: Node) -> bool:
    plain = node.attrs["dilations"] == (1, 1) and node.attrs["groups"] == 1
    return plain and has_plain_padding(node)


@emits(ops.conv_transpose, accepts=_is_native_conv_transpose)
def _conv_transpose(out: Subgraph, node: Node) -> None:
    x, w, bias, size = node.inputs
    whole: Any = node.output.shape
    if not node.output.is_static:
        batch = out.computed("SLICE", [out.shape_of(x), [0], [1]], INT32, (1,))
        whole = out.computed("CONCATENATION", [batch, size, [w.shape[2]]], INT32, (4,), axis=0)
    inputs = [whole, out.transposed(w, (2, 0, 1, 3)), x, *([] if uniform(bias) == 0 else [bias])]
    out.add("TRANSPOSE_CONV", inputs, node.outputs, **_geometry(node))


@emits(
    ops.max_pool,
    ops.average_pool,
    accepts=lambda node: node.output.rank == 4 and has_plain_padding(node),
)
def _pool(out: Subgraph, node: Node) -> None:
    name = "MAX_POOL_2D" if node.op is ops.max_pool else "AVERAGE_POOL_2D"
    out.add_activated(name, node.inputs, node, **_geometry(node, filter=node.attrs["window"]))


@emits(ops.resize_bilinear, ops.resize_nearest)
def _resize(out: Subgraph, node: Node) -> None:
    name = "RESIZE_BILINEAR" if node.op is ops.resize_bilinear else "RESIZE_NEAREST_NEIGHBOR"
    flags = {flag: node.attrs["coordinates"] == flag for flag in ("align_corners", "half_pixel")}
    out.add(name, node.inputs, node.outputs, **flags)


@emits(
    ops.space_to_batch,
    ops.batch_to_space,
    dtypes=NUMBERS,
    accepts=lambda node: (node.output.rank, len(node.attrs["blocks"])) == (4, 2),
)
def _space_and_batch(out: Subgraph, node: Node) -> None:
    name = "SPACE_TO_BATCH_ND" if node.op is ops.space_to_batch else "BATCH_TO_SPACE_ND"
    out.add(name, [node.inputs[0], node.attrs["blocks"], node.inputs[1]], node.outputs)
