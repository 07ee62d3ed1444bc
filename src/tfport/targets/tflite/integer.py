"""TFLite's kernels for quantised tensors, and the operator versions that brought them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Grid, Node, Value
from tfport.options import Options
from tfport.passes.integer import IntegerForm

_EVERY_WIDTH = {
    *(ops.conv, ops.conv_transpose, ops.dense, ops.add, ops.sub, ops.mul, ops.clip),
    *(ops.maximum, ops.minimum, ops.leaky_relu, ops.sigmoid, ops.tanh, ops.softmax),
    *(ops.max_pool, ops.average_pool, ops.reduce_mean, ops.reduce_max, ops.reduce_min),
    *(ops.reshape, ops.expand_dims, ops.transpose, ops.concat, ops.split, ops.slice, ops.window),
    *(ops.gather, ops.pad, ops.mirror_pad, ops.resize_bilinear, ops.resize_nearest, ops.shape),
}
_ONE_BYTE = {
    *(ops.argmax, ops.argmin, ops.hard_swish, ops.prelu, ops.depth_to_space, ops.space_to_depth),
    *(ops.space_to_batch, ops.batch_to_space),
}
_KERNELS = {
    "int8": {*_EVERY_WIDTH, *_ONE_BYTE, ops.matmul, ops.gelu, ops.reduce_sum, ops.tile},
    "uint8": _EVERY_WIDTH | _ONE_BYTE,
    "int16": {*_EVERY_WIDTH, ops.matmul},
}
_NO_INT16_ON_MICRO = (
    ops.gather,
    ops.mirror_pad,
    ops.reduce_max,
    ops.reduce_min,
    ops.resize_bilinear,
)
_FIXED = {  # the grids of probabilities, and of tanh
    "int8": (Grid(ops.INT8, 1 / 256, -128), Grid(ops.INT8, 1 / 128, 0)),
    "uint8": (Grid(ops.UINT8, 1 / 256, 0), Grid(ops.UINT8, 1 / 128, 128)),
    "int16": (Grid(ops.INT16, 1 / 32768), Grid(ops.INT16, 1 / 32768)),
}
DENSE_PER_CHANNEL_SINCE = (2, 14, 0)
"""No operator version marks it; this is the oldest runtime on which it is known to work."""

# The versions for int8 and for int16 data, where they are not 1.
_VERSIONS = {
    **dict.fromkeys(("ARG_MAX", "ARG_MIN", "GELU", "SUM", "SPLIT_V", "STRIDED_SLICE"), (2, 1)),
    **dict.fromkeys(("SPACE_TO_DEPTH", "DEPTH_TO_SPACE"), (2, 1)),
    **dict.fromkeys(("SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"), (2, 4)),
    **dict.fromkeys(("ADD", "AVERAGE_POOL_2D", "MAX_POOL_2D", "BATCH_MATMUL"), (2, 3)),
    **dict.fromkeys(("CONCATENATION", "DEQUANTIZE", "LOGISTIC", "TANH", "SOFTMAX"), (2, 3)),
    **dict.fromkeys(("MEAN", "REDUCE_MAX", "REDUCE_MIN", "RELU", "RELU6"), (2, 3)),
    **dict.fromkeys(("PAD", "PADV2", "MIRROR_PAD"), (2, 3)),
    **dict.fromkeys(("GATHER", "MAXIMUM", "MINIMUM", "MUL", "SLICE", "SPLIT"), (2, 4)),
    **dict.fromkeys(("RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"), (2, 4)),
    **dict.fromkeys(("SUB", "TRANSPOSE"), (2, 5)),
    "CONV_2D": (3, 4),
    "DEPTHWISE_CONV_2D": (3, 5),
    "FULLY_CONNECTED": (4, 7),
    "TRANSPOSE_CONV": (2, 3),
    "LEAKY_RELU": (1, 2),
    "TILE": (3, 1),
}
_HYBRID_VERSIONS = {"CONV_2D": 5, "DEPTHWISE_CONV_2D": 6, "FULLY_CONNECTED": 9}


def form(options: Options) -> IntegerForm:
    assert options.quantization
    mode, profile = options.quantization.mode, options.profile
    is_micro = profile.family == "micro"
    if is_micro and mode not in ("int8", "int16"):
        raise UsageError(f"TensorFlow Lite Micro cannot run {mode} files; use int8 or int16")
    if mode not in _KERNELS:
        # Float data with a scale for each of a dense layer's channels needs TFLite 2.17.
        return IntegerForm(lambda node: False, {}, dense_per_channel=False)

    def accepts(node: Node) -> bool:
        if node.op is ops.conv:
            is_plain = node.attrs["groups"] == 1 or node.inputs[1].shape[2] == 1
            return node.output.rank == 4 and (is_plain or mode == "int8")
        if node.op in (ops.reduce_max, ops.reduce_min) and not node.inputs[0].is_static:
            return False
        if is_micro and mode == "int16" and node.op in _NO_INT16_ON_MICRO:
            return False
        return node.op in _KERNELS[mode]

    probability, signed = _FIXED[mode]
    fixed = {ops.softmax: probability, ops.sigmoid: probability, ops.tanh: signed}
    is_old = profile.family == "tflite" and profile.version < DENSE_PER_CHANNEL_SINCE[:2]
    return IntegerForm(
        accepts,
        fixed,
        dense_per_channel=not is_old,
        symmetric=mode == "int16",
        may_grow=not profile.family,
    )


def is_hybrid(name: str, inputs: Sequence[Value]) -> bool:
    """Whether an operator takes float data with int8 weights, and quantises the data as it runs."""
    if name not in _HYBRID_VERSIONS or inputs[0].grid or inputs[1].stored_dtype != ops.INT8:
        return False
    return name != "CONV_2D" or inputs[0].shape[3] == inputs[1].shape[3]


def version(name: str, inputs: Sequence[Value], outputs: Sequence[Value]) -> int:
    """The oldest version of an operator that takes these grids."""
    if is_hybrid(name, inputs):
        return _HYBRID_VERSIONS[name]
    grids = [x.grid for x in (*inputs, *outputs) if x.grid]
    if name == "QUANTIZE":
        return 2 if grids[-1].dtype == ops.INT16 else 1
    if name == "DEQUANTIZE" and grids[0].axis is not None:
        return 5
    widths = {grid.dtype for grid in grids}
    if widths & {ops.INT16, ops.FLOAT16}:
        return _VERSIONS.get(name, (1, 1))[1]
    if name == "MUL" and grids[0].scale * grids[1].scale >= grids[2].scale:
        return 3
    return _VERSIONS.get(name, (1, 1))[0] if ops.INT8 in widths or name == "RELU" else 1


def extra_options(name: str, inputs: Sequence[Value]) -> dict[str, Any]:
    if name in ("ADD", "SUB") and inputs[0].stored_dtype == np.int16:
        return {"pot_scale_int16": False}
    return {"asymmetric_inputs": True} if is_hybrid(name, inputs) else {}
