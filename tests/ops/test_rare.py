"""Warps, glimpses, axes chosen at run time, and small helpers of TensorFlow's own functions."""

import tensorflow as tf
from table import each_case, floats, given, ints, op, row, sizes

IMAGE = floats(2, 5, 7, 2)
WARPS = given([[1.9, 0.63, -9.21, -0.71, 2.1, -3.33, 0, 0], [3.1, 0, 2.2, 1, 2.3, 0.1, 0.01, 0.02]])
FRAMES = sizes([[[0.1, 0.2, 0.8, 0.9], [-0.4, 0.3, 0.5, 1.4], [0.9, 0.1, 0.2, 0.5]]])
NESTED_FRAMES = given([[[n / 25, n / 25, 1 - n / 25, 1 - n / 25] for n in range(12)]])
FLAGS = (False, True)


def through_an_optional(x):
    optional = tf.experimental.Optional.from_value(x)
    return optional.get_value() * tf.cast(optional.has_value(), x.dtype)


ROWS = [
    *(
        op("ImageProjectiveTransformV2", IMAGE, WARPS, [6, 8], method, fill_mode=mode)
        for method in ("BILINEAR", "NEAREST")
        for mode in ("REFLECT", "WRAP", "NEAREST")
    ),
    *(
        op(
            name,
            IMAGE,
            [3, 4],
            given([[0.3, -0.6], [-1.2, 0.9]]),
            centered=centred,
            normalized=normalised,
            uniform_noise=False,
            noise="zero",
        )
        for name in ("ExtractGlimpse", "ExtractGlimpseV2")
        for centred in FLAGS
        for normalised in FLAGS
    ),
    op("Dilation2D", ints(1, 4, 4, 2), ints(2, 2, 2).array(1), [1] * 4, [1] * 4, "SAME"),
    op("MaxPoolWithArgmax", ints(2, 5, 5, 2, low=-2, high=1), [1, 3, 3, 1], [1] * 4, "SAME"),
    op("Transpose", floats(2, 3, 4), sizes([2, 0, 1])),
    op("ConcatV2", [floats(2, 3, 4), floats(2, 2, 4)], given(-2)),
    op("ExpandDims", floats(2, 3), given(1)),
    op("Split", given(1), floats(2, 4, 3), 2),
    op("GatherV2", floats(3, 4), given([[1, 0]]), given(1)),
    *(
        op("StridedSlice", floats(5, 6), [1, -2], [9, -9], sizes(strides), **masks)
        for strides, masks in [([2, -1], {}), ([-2, 4], {"begin_mask": 3, "end_mask": 3})]
    ),
    *(op("DrawBoundingBoxes", floats(1, 9, 8, depth), FRAMES) for depth in (1, 3)),
    op("DrawBoundingBoxes", floats(1, 30, 30, 4), NESTED_FRAMES, dynamic=False),
    op("DrawBoundingBoxesV2", floats(1, 9, 8, 1), FRAMES, floats(2, 4).array(0)),
    op("ReverseV2", floats(2, 3, 4), sizes([0, -1])),
    # These ops write into their operand, which therefore must not be the sample itself.
    row(
        "InplaceAdd",
        lambda x: tf.raw_ops.InplaceAdd(x=-x, i=[1, 0, 1], v=x),
        sizes([[1], [2], [4]]),
    ),
    row("InplaceUpdate", lambda x: tf.raw_ops.InplaceUpdate(x=-x, i=[2], v=x[:1]), floats(4, 2)),
    op("DataFormatDimMap", given([0, 1, -1])),
    op("DataFormatVecPermute", sizes([1, 2, 3, 4])),
    op("DataFormatVecPermute", sizes([1, 2]), dst_format="NCWH"),
    op("HistogramFixedWidth", ints(40), [-6, 6], 4),
    op("HistogramFixedWidth", given([n / 10 for n in range(11)]), [0.0, 1.0], 10),
    op("HistogramFixedWidth", floats(40), sizes([-1.0, 1.5]), given(5)),
    row("optional", through_an_optional, floats(3)),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
