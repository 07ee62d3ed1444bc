"""The first runtime that runs an operator on given tensors, which its version does not always say.

The corrections come from running 1.13, 1.14, 1.15, 2.1, 2.7 and 2.14. Each names the first of those
on which the operator is right.
"""

from tfport.ir import dims
from tfport.ops import FLOAT16
from tfport.targets.tflite import integer, schema
from tfport.targets.tflite.subgraphs import Use

Release = tuple[int, ...]

_ALREADY_IN_1_13 = {
    *("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "MAXIMUM", "MINIMUM", "FLOOR_DIV", "SELECT"),
    *("SLICE", "LOG", "LOGISTIC", "LOG_SOFTMAX", "TANH"),
}
_LATER = {
    "ARG_MAX": (1, 14, 0),  # kept the axis before
    "ARG_MIN": (1, 14, 0),
    "WHERE": (2, 1, 0),  # gave int32 before
    "UNIQUE": (2, 7, 0),  # sorted its result before
}
_LATER_BY_TYPE = {
    ("EQUAL", "bool"): (1, 14, 0),
    ("NOT_EQUAL", "bool"): (1, 14, 0),
    ("SPLIT_V", "int32"): (1, 15, 0),
    ("CONCATENATION", "bool"): (2, 7, 0),
}
_FIRST_WITH_FLOAT16 = (1, 15, 0)
_FIRST_WITH_EMPTY_RANGES = (2, 7, 0)
FIRST_WITH_EXACT_INT32 = (2, 7, 0)
"""Before it, ADD, SUB and MUL round their results to float32."""


def first_release(use: Use) -> Release:
    (name, version, _, _, options), inputs, outputs = use
    is_early = version == 1 and name in _ALREADY_IN_1_13 and not any(x.grid for x in inputs)
    releases = [
        (1, 13, 0) if is_early else schema.first_release(name, version),
        _LATER.get(name, ()),
        _LATER_BY_TYPE.get((name, schema.type_name(inputs[0].dtype)), ()),
    ]
    if name == "FULLY_CONNECTED" and inputs[1].grid and inputs[1].grid.axis is not None:
        releases.append(integer.DENSE_PER_CHANNEL_SINCE)
    if any(x.stored_dtype == FLOAT16 for x in inputs):
        releases.append(_FIRST_WITH_FLOAT16)
    if name == "TFLite_Detection_PostProcess":
        has_background = inputs[1].shape[2] != options["num_classes"]
        releases += [(1, 14, 0)] * (not has_background) + [(1, 15, 0)] * options["use_regular_nms"]
    if name == "RANGE" and not dims.at_most(1, outputs[0].size):
        releases.append(_FIRST_WITH_EMPTY_RANGES)
    return max(releases)
