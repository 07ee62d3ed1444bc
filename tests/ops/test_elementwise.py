"""Ops that map each element, or each broadcast pair of elements."""

import numpy as np
import tensorflow as tf
from table import bools, each_case, floats, given, ints, op, positive, row, typed, weights

EVERYWHERE = [
    "Abs",
    "Neg",
    "Sign",
    "Square",
    "Exp",
    "Expm1",
    "Sin",
    "Cos",
    "Atan",
    "Sinh",
    "Cosh",
    "Tanh",
    "Asinh",
    "Erf",
    "Erfc",
    "Sigmoid",
    "Relu",
    "Relu6",
    "Elu",
    "Selu",
    "Softplus",
    "Softsign",
    "LeakyRelu",
    "Floor",
    "Ceil",
    "Round",
    "Rint",
]
FOR_POSITIVES = ["Sqrt", "Rsqrt", "Log", "Log1p", "Reciprocal", "Inv", "Lgamma", "Digamma"]
WITHIN_ONE = ["Tan", "Asin", "Acos", "Atanh", "Erfinv"]
ARITHMETIC = ["Add", "AddV2", "Sub", "Mul", "Maximum", "Minimum", "SquaredDifference"]
DIVISIONS = ["Div", "FloorDiv", "FloorMod", "Mod", "TruncateDiv", "TruncateMod"]
COMPARISONS = ["Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual"]
BITWISE = ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]
CASTABLE = ["float32", "int32", "int64", "uint8", "int8", "int16", "bool"]

HALVES = given([-2.5, -1.5, -0.5, -0.0, 0.49999997, 0.5, 1.5, 2.5, 8388609.0])
EXTREMES = given([-200.0, -90.0, -20.0, 0.0, 20.0, 90.0, 200.0])
NOT_FINITE = given([np.nan, np.inf, -np.inf, 0.0, -1.5, 3e38])
NUMERATORS, DENOMINATORS = [7, -7, 7, -7, 6, -6, 0, 1], [2, 2, -2, -2, 3, 3, -5, 9]

ROWS = [
    *(op(name, floats(2, 5, low=-7, high=7)) for name in EVERYWHERE),
    *(op(name, positive(2, 5)) for name in FOR_POSITIVES),
    *(op(name, floats(2, 5, low=-0.95, high=0.95)) for name in WITHIN_ONE),
    op("Acosh", floats(6, low=1, high=9)),
    op("Ndtri", floats(6, low=0.02, high=0.98)),
    op("LeakyRelu", floats(6), alpha=1.5),
    op("LeakyRelu", floats(6), alpha=-0.3),
    *(op(name, HALVES) for name in ("Round", "Rint", "Floor", "Ceil", "Sign")),
    *(op(name, EXTREMES) for name in ("Softplus", "Sigmoid", "Tanh", "Elu", "Selu", "Asinh")),
    *(op(name, NOT_FINITE) for name in ("IsNan", "IsInf", "IsFinite")),
    row("log1p_near_zero", lambda x: tf.math.log1p(x) * 1e9, given([1e-9, -3e-8, 2e-6])),
    row("expm1_near_zero", lambda x: tf.math.expm1(x) * 1e9, given([1e-9, -3e-8, 2e-6])),
    *(
        op(name, typed(dtype, 7))
        for name in ("Abs", "Neg", "Sign", "Square", "Relu", "Relu6")
        for dtype in ("int32", "int64")
    ),
    op("Round", ints(4)),
    *(
        op(name, typed(dtype, 2, 1, 3), typed(dtype, 4, 1))
        for name in ARITHMETIC
        for dtype in ("float32", "int32", "int64")
    ),
    *(
        op(name, floats(2, 1, 3, 2, 2, 1), positive(2, 3, 2, 1, 2))
        for name in ("Sub", "Maximum", "RealDiv", "Less")
    ),
    op("Mul", floats(2, 2, 2, 1, 1, 2, 2), floats(2, 3, 2, 1, 1)),
    op("Sub", floats(), floats()),
    op("Sub", 1.0, floats(3)),
    op("AddV2", floats(0, 3), floats(1, 3)),
    op("AddV2", floats(3), np.zeros((2, 3), "float32")),
    op("Mul", floats(2, 1), np.ones((1, 1, 3), "float32")),
    op("Mul", NOT_FINITE, 0.0),
    *(
        op(
            name,
            ints(8, low=100, high=256, dtype="uint8"),
            ints(8, low=100, high=256, dtype="uint8"),
        )
        for name in ("AddV2", "Sub", "Mul", "Maximum", "Div", "Less")
    ),
    *(
        op(
            name,
            ints(8, low=-128, high=128, dtype="int8"),
            ints(8, low=-128, high=128, dtype="int8"),
        )
        for name in ("AddV2", "Mul", "Minimum")
    ),
    op("Mul", given([300, -300], "int16"), given([200, 200], "int16")),
    *(
        op(name, given([2**24 + 1, -(2**30) - 3]), given([3, 7]))
        for name in ("AddV2", "FloorDiv", "FloorMod", "Maximum", "Div")
    ),
    *(
        op(name, given([2**53 + 1, -(2**40) - 3, 2**31], "int64"), given([3, 7, 1], "int64"))
        for name in ("AddV2", "Mul", "FloorDiv", "FloorMod", "Maximum", "Greater")
    ),
    *(
        op(name, given(NUMERATORS, dtype), given(DENOMINATORS, dtype))
        for name in DIVISIONS
        for dtype in ("float32", "int32", "int64")
    ),
    op("RealDiv", floats(2, 3), positive(3)),
    *(
        op(name, given([0.0, 0.0, 2.0, -3.0]), given([0.0, 2.0, 0.5, 4.0]))
        for name in ("Xlogy", "Xlog1py", "Xdivy")
    ),
    op("DivNoNan", given([0.0, 1.0, -2.0, 3.0]), given([0.0, 0.0, 4.0, -0.0])),
    op("MulNoNan", given([np.inf, np.nan, 2.0]), given([0.0, 0.0, 3.0])),
    op("Pow", positive(2, 3), floats(3)),
    op("Pow", given([-2.0, -2.0, 0.0, -1.5]), given([2.0, 3.0, 0.0, -1.0])),
    *(op("Pow", positive(4), exponent) for exponent in (0.0, 0.5, -0.5, 1.0, 2.0, 3.0, -1.0)),
    *(
        op("Pow", given([-3, 0, 7, 3], dtype), given([3, 0, 2, 19], dtype))
        for dtype in ("int32", "int64")
    ),
    op("Atan2", given([1.0, 1, -1, -1, 0, 0, 1, -1, 0]), given([1.0, -1, 1, -1, 1, -1, 0, 0, 0])),
    *(
        op(name, given([[1], [2], [3]], dtype), given([3, 2, 1], dtype))
        for name in COMPARISONS
        for dtype in ("float32", "int32", "int64")
    ),
    *(op(name, NOT_FINITE, 0.0) for name in COMPARISONS),
    *(
        op(name, bools(2, 1, 4), bools(3, 4))
        for name in ("LogicalAnd", "LogicalOr", "Equal", "NotEqual")
    ),
    op("LogicalNot", bools(2, 3)),
    op("ApproximateEqual", given([1.0, 2.0]), given([1.05, 2.5]), tolerance=0.1),
    *(
        op(name, typed(dtype, 2, 5), typed(dtype, 5))
        for name in BITWISE
        for dtype in ("int32", "uint8")
    ),
    op("Invert", ints(5)),
    *(
        op(name, given([-17, 17, -1, 2**30, 5]), given([2, 2, 31, 1, 0]))
        for name in ("LeftShift", "RightShift")
    ),
    *(
        op(name, given([200, 3], "uint8"), given([1, 7], "uint8"))
        for name in ("LeftShift", "RightShift")
    ),
    op("PopulationCount", given([0, 7, -1, 2**30])),
    *(
        op("AddN", [typed(dtype, 2, 3)] * count)
        for count in (1, 3)
        for dtype in ("float32", "int32")
    ),
    op("ClipByValue", floats(3, 4), -0.5, 1.0),
    op("ClipByValue", floats(3, 4), floats(3, 4, high=0), positive(3, 4)),
    op("ClipByValue", ints(9), given(-2), given(3)),
    op("Select", bools(3), floats(3, 3), floats(3, 3)),
    op("Select", bools(2, 3), ints(2, 3), ints(2, 3)),
    op("Select", given(False), floats(2, 3), floats(2, 3)),
    *(
        op("SelectV2", bools(3), typed(dtype, 2, 1), typed(dtype, 4, 1, 1))
        for dtype in ("float32", "int64", "uint8", "bool")
    ),
    op("SelectV2", bools(2, 1, 2, 1, 2, 1), floats(2, 1, 2, 1, 2), 0.0),
    row("select_hides_nan", lambda x: tf.where(x > 0, tf.sqrt(x), 0.0), floats(8)),
    *(
        op(
            "Cast",
            ints(6, low=0, high=3, dtype=source)
            if source != "float32"
            else given([0.0, 0.9, 2.7, 100.5]),
            tf.as_dtype(to),
        )
        for source in CASTABLE[:-1]
        for to in CASTABLE
        if source != to
    ),
    *(op("Cast", bools(6), to) for to in (tf.float32, tf.int32, tf.int64, tf.uint8)),
    *(op("Cast", given([-2.7, -0.5, 0.0, 1.5]), to) for to in (tf.int32, tf.int64, tf.bool)),
    *(
        op("Cast", given([-1, 256, 383, -129, 70000]), to)
        for to in (tf.uint8, tf.int8, tf.int16, tf.uint16, tf.bool)
    ),
    op("Cast", given([2**32 + 5, 2**31], "int64"), tf.int32),
    row("cast_round_trip", lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32), floats(6)),
    row(
        "cast_through_half",
        lambda x: tf.cast(tf.cast(x, tf.float16), tf.float32) - x,
        given([2049.0, 1000.3]),
    ),
    row("saturate_cast", lambda x: tf.saturate_cast(x, tf.uint8), given([-5.0, 7.5, 300.0])),
    op("Bitcast", floats(4), tf.int32),
    op("Bitcast", ints(4), tf.uint8),
    op("Bitcast", typed("uint8", 3, 4), tf.int32, dynamic=False),
    op("Bucketize", given([[-5.0, 0.0, 0.5], [1.0, 9.0, 10.0]]), boundaries=[0.0, 1.0, 10.0]),
    op("Bucketize", ints(9), boundaries=[-2.5, 0.0, 3.0]),
    op("Cross", floats(4, 3), floats(4, 3)),
    *(
        row(f"gelu_approximate_{flag}", lambda x, flag=flag: tf.nn.gelu(x, flag), floats(9))
        for flag in (False, True)
    ),
    row("swish", tf.nn.silu, floats(2, 4)),
    row("hard_swish", lambda x: x * tf.nn.relu6(x + 3) / 6, floats(9, low=-5, high=5)),
    row("prelu", lambda x: tf.nn.relu(x) - weights(3) * tf.nn.relu(-x), floats(2, 4, 3)),
    row(
        "leaky_relu_as_maximum", lambda x: [tf.maximum(x * 0.1, x), tf.maximum(x * 2, x)], floats(7)
    ),
    row(
        "relu_then_minimum",
        lambda x: [tf.minimum(tf.nn.relu(x), top) for top in (6.0, 1.0, -1.0)],
        floats(9, high=9),
    ),
    row(
        "complex_parts",
        lambda x, y: [
            f(tf.complex(x, y)) for f in (tf.math.real, tf.math.imag, tf.abs, tf.math.angle)
        ],
        floats(4),
        floats(4),
    ),
    row(
        "complex_product",
        lambda x, y: tf.math.imag(tf.complex(x, y) * tf.math.conj(tf.complex(y, x))),
        floats(4),
        floats(4),
    ),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
