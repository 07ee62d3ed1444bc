"""What LiteRT's GPU delegate takes, after its compatibility check. A device may take less."""

from collections import Counter

from tfport import ops
from tfport.targets.tflite import narrowing
from tfport.targets.tflite.subgraphs import Subgraph, Use

_HIGHEST_RANK = 4
_OPERATORS = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR", "SOFTMAX"),
    *("RELU", "RELU6", "RELU_N1_TO_1", "LEAKY_RELU", "PRELU", "ELU", "GELU", "HARD_SWISH"),
    *("ABS", "CEIL", "COS", "EXP", "FLOOR", "LOG", "LOGISTIC", "NEG", "ROUND", "RSQRT", "SIN"),
    *("SQRT", "SQUARE", "TANH", "ADD", "SUB", "MUL", "DIV", "FLOOR_DIV", "FLOOR_MOD", "POW"),
    *("ATAN2", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "EQUAL", "NOT_EQUAL", "LESS"),
    *("LESS_EQUAL", "LOGICAL_AND", "LOGICAL_OR", "LOGICAL_NOT", "SELECT", "SELECT_V2", "CAST"),
    *("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "REDUCE_ANY", "CUMSUM", "TOPK_V2"),
    *("RESHAPE", "TRANSPOSE", "CONCATENATION", "SPLIT", "SPLIT_V", "TILE", "GATHER", "SLICE"),
    *("STRIDED_SLICE", "PAD", "PADV2", "MIRROR_PAD", "DEPTH_TO_SPACE", "SPACE_TO_DEPTH"),
    *("DYNAMIC_UPDATE_SLICE", "QUANTIZE", "DEQUANTIZE"),
}
_ON_IMAGES = {"SLICE", "STRIDED_SLICE", "PAD", "PADV2", "MIRROR_PAD"}
_CASTS = [{ops.FLOAT32, ops.INT32}, {ops.FLOAT32, ops.BOOL}]


def _takes(use: Use) -> bool:
    (operator, inputs, outputs), name = use, use.operator.name
    if name not in _OPERATORS or any(x.rank > _HIGHEST_RANK for x in (*inputs, *outputs)):
        return False
    if name in _ON_IMAGES:
        is_fixed = all(x.is_constant for x in inputs[1:])
        return is_fixed and inputs[0].rank >= 3 and not operator.options.get("symmetric")
    if name == "CAST":
        return {inputs[0].dtype, outputs[0].dtype} in _CASTS
    if name in ("ADD", "MUL"):
        low, high = sorted(x.rank for x in inputs)
        return low <= 1 or low == high
    return name != "GATHER" or inputs[1].rank == 1


def table() -> narrowing.Table:
    return narrowing.narrowed("TFLite", _takes, _HIGHEST_RANK, is_optional=True)


def placement(parts: list[Subgraph]) -> str:
    """A line for the receipt."""
    main = parts[0]
    if dynamic := next((x for x in main.tensors if not x.is_static), None):
        return (
            f"the size of {main.names[dynamic]} depends on the data, "
            "so the GPU delegate will refuse the whole file; run it on the CPU"
        )
    left = Counter(use.operator.name for use in main.uses() if not _takes(use))
    if not left:
        return "the GPU delegate lists every operator"
    names = ", ".join(f"{count} {name}" for name, count in left.most_common())
    return f"with the GPU delegate, these stay on the CPU: {names}"
