"""Reductions, scans and the normalisations that are built from them."""

import numpy as np
import tensorflow as tf
from table import bools, each_case, floats, given, ints, op, positive, row, typed, weights

REDUCTIONS = ("Sum", "Mean", "Max", "Min", "Prod")
NO_AXES = np.zeros(0, "int32")
TIES = [[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]]
FAR_APART = given([[1000.0, 999.0, -1000.0], [-500.0, -501.0, -502.0]])
FLAGS = (False, True)
STATISTICS = (weights(3), weights(3, seed=1), weights(3, seed=2), weights(3, low=0.001, high=0.1))
NO_STATISTICS = (*STATISTICS[:2], np.zeros(0, "float32"), np.zeros(0, "float32"))


def normalised(axes):
    def function(x):
        mean, variance = tf.nn.moments(x, axes, keepdims=True)
        return tf.nn.batch_normalization(x, mean, variance, *STATISTICS[:2], 1e-5)

    return function


ROWS = [
    *(
        op(name, floats(2, 3, 4), axes, keep_dims=keep)
        for name in REDUCTIONS
        for axes, keep in [(1, False), ([0, -1], True), ([0, 1, 2], False), (NO_AXES, False)]
    ),
    *(op(name, typed(dtype, 3, 4), -1) for name in REDUCTIONS for dtype in ("int32", "int64")),
    *(op(name, floats(0, 3), 0) for name in ("Sum", "Max", "Min", "Prod")),
    *(op(name, ints(3, 4, low=0, high=256, dtype="uint8"), 1) for name in ("Max", "Min", "Sum")),
    op("Sum", given([2**24 + 1, 2**24 + 2]), 0),
    op("Sum", given([2**53 + 1, 2], "int64"), 0),
    op("Max", given([2**31, 5, -(2**40), 7], "int64"), 0),
    op("Sum", floats(2, 0), 0),
    op("Sum", floats(), NO_AXES),
    op("Sum", floats(2, 3, 4), given(1)),
    op("Mean", floats(2, 3, 4, 3), [1, 2], keep_dims=True),
    op("Max", floats(2, 3, 2, 3, 2, 3), np.int64([1, 3, 5])),
    op("EuclideanNorm", floats(3, 4), 1),
    op("L2Loss", floats(3, 4)),
    *(
        op(name, x, axes)
        for name in ("Any", "All")
        for x, axes in [(bools(4, 2), 1), (bools(2, 2), [0, 1]), (bools(0, 2), 0)]
    ),
    *(
        op(name, given(TIES, dtype), -1)
        for name in ("ArgMax", "ArgMin")
        for dtype in ("float32", "int32", "int64", "uint8", "bool")
    ),
    *(op(name, floats(3, 4, 2), 1, output_type=tf.int32) for name in ("ArgMax", "ArgMin")),
    op("ArgMax", floats(5), np.int64(0)),
    *(
        op(name, floats(3, 4), 1, exclusive=exclusive, reverse=reverse)
        for name in ("Cumsum", "Cumprod", "CumulativeLogsumexp")
        for exclusive in FLAGS
        for reverse in FLAGS
    ),
    *(
        op(name, typed(dtype, 4, 2), -2)
        for name in ("Cumsum", "Cumprod")
        for dtype in ("int32", "int64")
    ),
    op("Cumprod", given([-2.0, 3.0, -1.0, 0.0, 4.0]), 0),
    *(
        op(name, x)
        for name in ("Softmax", "LogSoftmax")
        for x in (floats(5), floats(2, 3, 4), floats(2, 1, 2, 2, 3), FAR_APART)
    ),
    row("softmax_over_an_inner_axis", lambda x: tf.nn.softmax(x, 1), floats(2, 3, 4)),
    row("logsumexp", lambda x: tf.reduce_logsumexp(x, 1), FAR_APART),
    op("SoftmaxCrossEntropyWithLogits", floats(3, 4), positive(3, 4)),
    op("SparseSoftmaxCrossEntropyWithLogits", floats(3, 4), given([2, 0, 1])),
    row("sigmoid_cross_entropy", tf.nn.sigmoid_cross_entropy_with_logits, positive(4), floats(4)),
    row(
        "l2_normalize",
        lambda x: tf.math.l2_normalize(x, -1),
        given([[3.0, 4.0], [1e-8, 0.0], [0.0, 0.0], [1e-5, 1e-5]]),
    ),
    row("l2_normalize_first_axis", lambda x: tf.math.l2_normalize(x, 0, 0.5), floats(2, 5)),
    row("variance", lambda x: tf.math.reduce_std(x, 1), floats(3, 4)),
    row("count_nonzero", lambda x: tf.math.count_nonzero(x, 1), ints(3, 4, low=0, high=2)),
    row("layer_norm", normalised([-1]), floats(2, 4, 3)),
    row("instance_norm", normalised([1, 2]), floats(2, 4, 4, 3)),
    *(
        op(f"FusedBatchNorm{version}", floats(2, 3, 4, 3), *STATISTICS, is_training=False, keep=1)
        for version in ("", "V2", "V3")
    ),
    *(
        op(f"FusedBatchNorm{version}", floats(2, 3, 4, 3), *NO_STATISTICS, keep=3)
        for version in ("", "V3")
    ),
    op("FusedBatchNormV3", floats(2, 3, 4, 3), *STATISTICS, exponential_avg_factor=0.25, keep=3),
    op(
        "FusedBatchNormV3",
        floats(2, 3, 4, 3),
        *STATISTICS,
        epsilon=0.1,
        data_format="NCHW",
        is_training=False,
        keep=1,
    ),
    op(
        "FusedBatchNormV3",
        floats(2, 2, 2, 2, 3),
        *STATISTICS,
        data_format="NDHWC",
        is_training=False,
        keep=1,
    ),
    op(
        "FusedBatchNormV3",
        floats(2, 2, 2, 3),
        floats(3),
        floats(3),
        floats(3),
        positive(3),
        is_training=False,
        keep=1,
    ),
    *(
        op(
            "BatchNormWithGlobalNormalization",
            floats(2, 2, 2, 3),
            floats(3),
            positive(3),
            *STATISTICS[:2],
            variance_epsilon=0.01,
            scale_after_normalization=scale,
            dynamic=False,  # The kernel does not check the channels of a smaller sample.
        )
        for scale in FLAGS
    ),
    op("LRN", floats(2, 2, 3, 8)),
    op("LRN", floats(2, 2, 3, 8), depth_radius=2, bias=2.0, alpha=0.3, beta=0.75),
    op("LRN", floats(1, 2, 3, 4), depth_radius=0),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
