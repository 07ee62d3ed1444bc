"""The Quantized* ops of eight-bit graphs. Codes must match exactly."""

import inspect

import tensorflow as tf
from table import each_case, floats, ints, row

RANGE, OTHER_RANGE, WIDE_RANGE = (-1.3, 2.1), (-0.7, 0.4), (-5e4, 5e4)


def codes(*shape):
    return ints(*shape, low=0, high=256, dtype="uint8")


def stored(*shape):
    return tf.constant(codes(*shape).array(7), tf.quint8)


def on_codes(name, feed, arguments, *, label="", **attributes):
    """`arguments` makes the op's inputs from the feed, which it gets as a quantised type."""

    def function(x):
        quantised = tf.bitcast(x, tf.quint8 if x.dtype == tf.uint8 else tf.qint32)
        raw = getattr(tf.raw_ops, name)
        inputs = dict(zip(inspect.signature(raw).parameters, arguments(quantised), strict=False))
        return [as_plain(y) for y in raw(**inputs, **attributes)]

    return row(name + label, function, feed)


def as_plain(y):
    return tf.bitcast(y, y.dtype.name.removeprefix("q")) if y.dtype.is_quantized else y


def quantised(dtype, mode, low, high, **attributes):
    def function(x):
        results = tf.raw_ops.QuantizeV2(
            input=x, min_range=low, max_range=high, T=dtype, mode=mode, **attributes
        )
        return [as_plain(y) for y in results]

    name = "_".join(["QuantizeV2", dtype.name, mode, str(low), *attributes])
    return row(name, function, floats(9, 3, low=-3, high=3))


SUMS = ints(40, 30, low=-90000, high=120000)
ROWS = [
    *(
        quantised(dtype, mode, *bounds)
        for dtype, bounds in [(tf.quint8, (0.5, 2.0)), (tf.qint8, RANGE), (tf.qint16, RANGE)]
        for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
    ),
    *(
        quantised(tf.qint8, mode, [-1.0, -0.3, 0.0], [1.1, 2.0, 2.5], axis=1)
        for mode in ("MIN_COMBINED", "SCALED")
    ),
    quantised(tf.qint8, "SCALED", *RANGE, round_mode="HALF_TO_EVEN"),
    on_codes("RequantizationRange", SUMS, lambda x: [x, *WIDE_RANGE]),
    on_codes("Requantize", SUMS, lambda x: [x, *WIDE_RANGE, *RANGE], out_type=tf.quint8),
    on_codes("QuantizeDownAndShrinkRange", SUMS, lambda x: [x, *WIDE_RANGE], out_type=tf.quint8),
    *(
        on_codes(
            "QuantizedMatMul",
            codes(3, 2500),
            lambda x, bounds=bounds: [x, stored(4, 2500), *RANGE, *bounds],
            label=str(bounds),
            transpose_b=True,
        )
        for bounds in (OTHER_RANGE, (1.0, 2.0))
    ),
    *(
        on_codes(
            "QuantizedConv2D",
            codes(2, 11, 10, 130),
            lambda x: [x, stored(3, 3, 130, 2), *RANGE, *OTHER_RANGE],
            label=f"_{padding}_{stride}",
            strides=[1, stride, stride, 1],
            padding=padding,
        )
        for padding in ("SAME", "VALID")
        for stride in (1, 2, 4, 6)
    ),
    *(
        on_codes(name, codes(9, 5), lambda x: [x, stored(5), *RANGE, *OTHER_RANGE], **attributes)
        for name, attributes in [
            ("QuantizedAdd", {}),
            ("QuantizedMul", {}),
            ("QuantizedBiasAdd", {"out_type": tf.qint32}),
        ]
    ),
    *(
        on_codes(name, codes(9, 5), lambda x: [x, -3.0, 9.0])
        for name in ("QuantizedRelu", "QuantizedRelu6")
    ),
    *(
        on_codes(
            name,
            codes(2, 7, 6, 3),
            lambda x: [x, *RANGE],
            ksize=[1, 3, 3, 1],
            strides=[1, 2, 2, 1],
            padding="SAME",
        )
        for name in ("QuantizedMaxPool", "QuantizedAvgPool")
    ),
    on_codes("QuantizedReshape", codes(4, 3), lambda x: [x, [-1], *RANGE]),
    on_codes(
        "QuantizedConcat",
        codes(9, 5),
        lambda x: [0, [x, stored(8, 5)], *map(list, zip(RANGE, OTHER_RANGE, strict=True))],
    ),
    *(
        on_codes(
            "QuantizedResizeBilinear",
            codes(1, 4, 5, 2),
            lambda x: [x, [7, 9], *RANGE],
            label="".join(sampling),
            **sampling,
        )
        for sampling in [{}, {"align_corners": True}, {"half_pixel_centers": True}]
    ),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
