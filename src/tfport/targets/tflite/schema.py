"""The numbers of TFLite's schema that tfport writes, and the operator versions that it uses."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

TENSOR_TYPES = {
    np.dtype(name): code
    for name, code in {
        **{"float32": 0, "float16": 1, "int32": 2, "uint8": 3, "int64": 4, "bool": 6, "int16": 7},
        **{"int8": 9, "float64": 10, "uint64": 12, "uint32": 15, "uint16": 16},
    }.items()
}
SAME, VALID = 0, 1
CUSTOM = 32
ACTIVATIONS = {
    (0.0, np.inf): (1, "RELU"),
    (-1.0, 1.0): (2, "RELU_N1_TO_1"),
    (0.0, 6.0): (3, "RELU6"),
}
"""The clips that have a kernel: their code as a fused activation, and their operator."""


class Builtin(NamedTuple):
    """`releases` lists the first runtime with each version of the operator, from version 1.

    `options` is the code of its options table, and `fields` that table's fields in order, each
    as name:type, with =default where that is not zero.
    """

    code: int
    releases: str
    options: int = 0
    fields: str = ""


_ACT = "activation:Int8"
_SUM = f"{_ACT} pot_scale_int16:Bool=1"
_STRIDES = "padding:Int8 stride_w:Int32 stride_h:Int32"
_DILATIONS = "dilation_w:Int32=1 dilation_h:Int32=1"
_POOL = (5, f"{_STRIDES} filter_w:Int32 filter_h:Int32 {_ACT}")
_REDUCER = (27, "keep_dims:Bool")

BUILTINS = {
    "ABS": Builtin(101, "1.13 2.4 2.5 2.6 2.12"),
    "ADD": Builtin(0, "1.5 1.14 2.4 2.6", 11, _SUM),
    "ARG_MAX": Builtin(56, "1.9 1.14", 40, "output_type:Int8"),
    "ARG_MIN": Builtin(79, "1.9 1.14", 57, "output_type:Int8"),
    "ATAN2": Builtin(156, "2.10"),
    "AVERAGE_POOL_2D": Builtin(1, "1.5 1.14 2.3", *_POOL),
    "BATCH_MATMUL": Builtin(126, "2.3 2.3 2.4", 101, "adj_x:Bool adj_y:Bool"),
    "BATCH_TO_SPACE_ND": Builtin(37, "1.6 1.14"),
    "BROADCAST_TO": Builtin(130, "2.5 2.5 2.5"),
    "CAST": Builtin(53, "1.5 2.7 2.8 2.9 2.12"),
    "CEIL": Builtin(104, "1.14"),
    "CONCATENATION": Builtin(2, "1.5 1.14 2.3", 10, "axis:Int32"),
    "CONV_2D": Builtin(3, "1.5 1.14 1.14 2.3 2.4 2.9", 1, f"{_STRIDES} {_ACT} {_DILATIONS}"),
    "CONV_3D": Builtin(
        132,
        "2.5",
        106,
        f"padding:Int8 stride_d:Int32 stride_w:Int32 stride_h:Int32 {_ACT} "
        f"dilation_d:Int32=1 {_DILATIONS}",
    ),
    "COS": Builtin(108, "1.14"),
    "CUMSUM": Builtin(128, "2.4", 102, "exclusive:Bool reverse:Bool"),
    "DEPTHWISE_CONV_2D": Builtin(
        4, "1.5 1.12 1.14 2.2 2.3 2.3", 2, f"{_STRIDES} multiplier:Int32 {_ACT} {_DILATIONS}"
    ),
    "DEPTH_TO_SPACE": Builtin(5, "2.1 2.5", 94, "block:Int32"),
    "DEQUANTIZE": Builtin(6, "1.13.1 1.14 1.15 2.2 2.7"),
    "DIV": Builtin(42, "1.6", 29, _ACT),
    "DYNAMIC_UPDATE_SLICE": Builtin(151, "2.9"),
    "ELU": Builtin(111, "1.14"),
    "EQUAL": Builtin(71, "1.14 1.14"),
    "EXP": Builtin(47, "1.7"),
    "EXPAND_DIMS": Builtin(70, "1.10"),
    "FILL": Builtin(94, "1.13 2.3"),
    "FLOOR": Builtin(8, "1.9"),
    "FLOOR_DIV": Builtin(90, "1.14 1.14"),
    "FLOOR_MOD": Builtin(95, "1.13"),
    "FULLY_CONNECTED": Builtin(
        9,
        "1.5 1.10 1.14 1.14 2.0 2.1 2.3 2.3 2.3",
        8,
        f"{_ACT} weights_format:Int8 keep_num_dims:Bool asymmetric_inputs:Bool",
    ),
    "GATHER": Builtin(36, "1.6 1.14 1.15 2.4", 23, "axis:Int32"),
    "GATHER_ND": Builtin(107, "1.14"),
    "GELU": Builtin(150, "2.9 2.9", 116, "approximate:Bool"),
    "HARD_SWISH": Builtin(117, "1.15"),
    "IF": Builtin(118, "1.15", 92, "then:Int32 otherwise:Int32"),
    "LEAKY_RELU": Builtin(98, "1.13.1 2.3", 75, "alpha:Float32"),
    "LESS": Builtin(58, "1.14 1.14"),
    "LESS_EQUAL": Builtin(63, "1.14 1.14"),
    "LOCAL_RESPONSE_NORMALIZATION": Builtin(
        13, "1.5", 13, "radius:Int32 bias:Float32 alpha:Float32 beta:Float32"
    ),
    "LOG": Builtin(73, "1.14"),
    "LOGICAL_AND": Builtin(86, "1.11"),
    "LOGICAL_NOT": Builtin(87, "1.11"),
    "LOGICAL_OR": Builtin(84, "1.11"),
    "LOGISTIC": Builtin(14, "1.14 1.14 2.3"),
    "LOG_SOFTMAX": Builtin(50, "1.14 1.14"),
    "MAXIMUM": Builtin(55, "1.14 1.14 2.3 2.3"),
    "MAX_POOL_2D": Builtin(17, "1.5 1.14 2.3", *_POOL),
    "MEAN": Builtin(40, "1.6 1.14 2.4", *_REDUCER),
    "MINIMUM": Builtin(57, "1.14 1.14 2.3 2.3"),
    "MIRROR_PAD": Builtin(100, "1.13.1 2.3 2.12", 77, "symmetric:Int8"),
    "MUL": Builtin(18, "1.5 1.14 1.15 2.3 2.6", 21, _ACT),
    "NEG": Builtin(59, "1.9"),
    "NON_MAX_SUPPRESSION_V4": Builtin(120, "2.1"),
    "NOT_EQUAL": Builtin(72, "1.14 1.14"),
    "PAD": Builtin(34, "1.5 1.14 2.4 2.6"),
    "PADV2": Builtin(60, "1.9 1.14 2.4 2.6"),
    "POW": Builtin(78, "1.10"),
    "PRELU": Builtin(54, "1.8"),
    "QUANTIZE": Builtin(114, "1.14 1.15"),
    "RANGE": Builtin(96, "1.13"),
    "REDUCE_ALL": Builtin(140, "2.6", *_REDUCER),
    "REDUCE_ANY": Builtin(91, "1.11", *_REDUCER),
    "REDUCE_MAX": Builtin(82, "1.11 1.14 2.5", *_REDUCER),
    "REDUCE_MIN": Builtin(89, "1.11 1.14 2.5", *_REDUCER),
    "REDUCE_PROD": Builtin(81, "1.11", *_REDUCER),
    "RELU": Builtin(19, "1.5 2.1 2.5"),
    "RELU6": Builtin(21, "1.5 1.14 2.5"),
    "RELU_N1_TO_1": Builtin(20, "1.5"),
    "RESHAPE": Builtin(22, "1.5"),
    "RESIZE_BILINEAR": Builtin(
        23, "1.7 1.14 2.2 2.5", 15, "_:Int32 _:Int32 align_corners:Bool half_pixel:Bool"
    ),
    "RESIZE_NEAREST_NEIGHBOR": Builtin(
        97, "1.13.1 1.14 2.3 2.4", 74, "align_corners:Bool half_pixel:Bool"
    ),
    "ROUND": Builtin(116, "1.14"),
    "RSQRT": Builtin(76, "1.10"),
    "SCATTER_ND": Builtin(122, "2.1"),
    "SELECT": Builtin(64, "1.14 1.14"),
    "SELECT_V2": Builtin(123, "2.2"),
    "SHAPE": Builtin(77, "1.10", 55, "out_type:Int8"),
    "SIN": Builtin(66, "1.9"),
    "SLICE": Builtin(65, "1.14 1.14 1.14 2.4 2.5"),
    "SOFTMAX": Builtin(25, "1.5 1.14 2.3", 9, "beta:Float32"),
    "SPACE_TO_BATCH_ND": Builtin(38, "1.6 1.14"),
    "SPACE_TO_DEPTH": Builtin(26, "1.5 1.14", 19, "block:Int32"),
    "SPLIT": Builtin(49, "1.5 1.14 1.14 2.3", 35, "count:Int32"),
    "SPLIT_V": Builtin(102, "1.13.1 2.3", 79, "count:Int32"),
    "SQRT": Builtin(75, "1.10"),
    "SQUARE": Builtin(92, "1.12"),
    "SQUARED_DIFFERENCE": Builtin(99, "1.13.1 2.5"),
    "SQUEEZE": Builtin(43, "1.6", 30, "axes:UOffsetTRelative"),
    "STRIDED_SLICE": Builtin(45, "1.6 1.14 2.1 2.2", 32, "begin_mask:Int32 end_mask:Int32"),
    "SUB": Builtin(41, "1.6 1.14 2.3 2.4 2.4", 28, _SUM),
    "SUM": Builtin(74, "1.10 1.15", *_REDUCER),
    "TANH": Builtin(28, "1.14 1.14 2.3"),
    "TFLite_Detection_PostProcess": Builtin(CUSTOM, "1.13"),
    "TILE": Builtin(69, "1.10.1 2.2 2.8"),
    "TOPK_V2": Builtin(48, "1.7 1.14"),
    "TRANSPOSE": Builtin(39, "1.6 1.14 1.15 2.3 2.4"),
    "TRANSPOSE_CONV": Builtin(67, "1.9 2.2 2.3", 49, _STRIDES),
    "UNIQUE": Builtin(103, "1.14", 80, "index_type:Int8=2"),
    "WHERE": Builtin(109, "1.14"),
    "WHILE": Builtin(119, "1.15", 93, "condition:Int32 body:Int32"),
}

_BY_TYPE = {
    ("ABS", "int32"): 5,
    ("ADD", "int64"): 4,
    ("SUB", "int64"): 4,
    ("MUL", "int64"): 5,
    ("FLOOR_DIV", "float32"): 2,
    ("GATHER", "bool"): 3,
    ("TRANSPOSE", "bool"): 3,
    ("STRIDED_SLICE", "bool"): 3,
    ("SPLIT", "int32"): 3,
    ("FILL", "bool"): 2,
}
_AT_RANK_5 = {"TRANSPOSE": 4, "STRIDED_SLICE": 4, "SLICE": 5, "PAD": 4, "PADV2": 4}
_CAST_VERSIONS = {"uint32": 2, "int8": 3, "uint16": 4, "float16": 5, "float64": 5}


@functools.cache
def type_name(dtype: np.dtype) -> str:
    """NumPy works it out anew each time."""
    return dtype.name


def lowest_version(
    name: str, inputs: Sequence[Any], outputs: Sequence[Any], options: dict[str, Any]
) -> int:
    """The oldest version of an operator that understands these tensors and options."""
    if name == "CAST":
        return max(_CAST_VERSIONS.get(x.dtype.name, 1) for x in (*inputs, *outputs))
    data = inputs[name in ("SPLIT", "FILL")]
    if name in _AT_RANK_5 and data.rank > 4:
        return _AT_RANK_5[name]
    if name == "CONV_2D" and data.shape[3] != inputs[1].shape[3] and isinstance(data.shape[3], int):
        return 6
    if name == "DEPTHWISE_CONV_2D" and (options["dilation_w"], options["dilation_h"]) != (1, 1):
        return 2
    if name == "TRANSPOSE_CONV" and len(inputs) > 3:
        return 3
    if options.get("half_pixel") or (
        name == "RESIZE_NEAREST_NEIGHBOR" and options["align_corners"]
    ):
        return 3
    if options.get("keep_num_dims"):
        return 5
    return 2 if name == "BROADCAST_TO" else _BY_TYPE.get((name, type_name(data.dtype)), 1)


def first_release(name: str, version: int) -> tuple[int, ...]:
    numbers = tuple(map(int, BUILTINS[name].releases.split()[version - 1].split(".")))
    return (*numbers, 0)[:3]
