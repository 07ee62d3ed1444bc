"""Ops that store or imitate 8-bit values inside a float graph."""

import numpy as np
import tensorflow as tf
from table import each_case, floats, op, row

raw = tf.raw_ops
MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
VALUES = floats(4, 3, low=-3, high=3)
LOWS, HIGHS = [-1.0, -0.3, 0.0], [1.1, 2.0, 2.5]


def stored(dtype, mode, low=-1.3, high=2.1, **attributes):
    codes = np.array([[0, 1, 127], [128, 200, 255]], "uint8").view(dtype.name.removeprefix("q"))

    def function(x):
        return x + raw.Dequantize(
            input=tf.constant(codes, dtype), min_range=low, max_range=high, mode=mode, **attributes
        )

    return row("_".join(["stored", dtype.name, mode, *attributes]), function, floats(2, 3))


def round_trip(dtype, mode, **attributes):
    def function(x):
        codes, low, high = raw.QuantizeV2(
            input=x, min_range=-1.3, max_range=2.1, T=dtype, mode=mode, **attributes
        )
        return raw.Dequantize(input=codes, min_range=low, max_range=high, mode=mode, **attributes)

    return row("_".join(["round_trip", dtype.name, mode, *attributes]), function, VALUES)


ROWS = [
    *(
        make(dtype, mode)
        for make in (stored, round_trip)
        for dtype in (tf.quint8, tf.qint8)
        for mode in MODES
    ),
    *(make(tf.qint8, "SCALED", narrow_range=True) for make in (stored, round_trip)),
    stored(tf.qint8, "SCALED", LOWS, HIGHS, axis=1),
    op("FakeQuantWithMinMaxArgs", VALUES),
    *(
        op("FakeQuantWithMinMaxArgs", VALUES, min=low, max=high)
        for low, high in [(-0.1, 1.3), (0.5, 2.0), (-2.0, -0.5)]
    ),
    op("FakeQuantWithMinMaxVars", VALUES, -1.1, 2.0, num_bits=4, narrow_range=True),
    op("FakeQuantWithMinMaxVars", VALUES, floats(high=-1), floats(low=1)),
    op("FakeQuantWithMinMaxVars", VALUES, 0.0, 0.0),
    op("FakeQuantWithMinMaxVarsPerChannel", VALUES, LOWS, HIGHS, num_bits=6),
    op("QuantizeAndDequantize", VALUES, range_given=True, input_min=-1.0, input_max=2.0),
    *(
        op(name, VALUES, -1.0, 2.0, range_given=fixed)
        for name in ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4")
        for fixed in (False, True)
    ),
    op(
        "QuantizeAndDequantizeV2",
        VALUES,
        0.0,
        2.0,
        signed_input=False,
        num_bits=4,
        range_given=True,
        round_mode="HALF_UP",
    ),
    op("QuantizeAndDequantizeV2", VALUES, -1.0, 2.0, range_given=True, narrow_range=True),
    op("QuantizeAndDequantizeV3", VALUES, -1.0, 2.0, 5),
    op("QuantizeAndDequantizeV3", VALUES, LOWS, HIGHS, 8, axis=1),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
