"""Convolutions and pools, alone and in the patterns that get fused."""

import tensorflow as tf
from table import each_case, floats, ints, op, row, sizes, weights

IMAGE, VOLUME = floats(2, 7, 8, 4), floats(2, 4, 5, 6, 2)
ONE_IMAGE = floats(1, 7, 8, 4)
PLANES = floats(2, 4, 7, 8)
FILTER, DEPTHWISE = weights(3, 3, 4, 2), weights(3, 3, 4, 1)
ONES, TWOS = [1, 1, 1, 1], [1, 2, 2, 1]
PADDINGS = ("SAME", "VALID")
EXPLICIT = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 2, 0, 1, 2, 0, 0]}
BORDER = [[0, 0], [1, 1], [1, 1], [0, 0]]


def conv(x, strides=1, padding="SAME"):
    return tf.nn.conv2d(x, FILTER, strides, padding)


def batch_norm(x):
    statistics = [weights(2, low=0.1, seed=seed) for seed in range(4)]
    return tf.compat.v1.nn.fused_batch_norm(x, *statistics, is_training=False)[0]


def shared_filter(x):
    shared = tf.constant(FILTER)
    return tf.nn.conv2d(x, shared, 1, "SAME") * weights(2) + 1, tf.nn.conv2d(x, shared, 2, "SAME")


def doubled(x):
    batch, height, width, _ = tf.unstack(tf.shape(x))
    return tf.nn.conv2d_transpose(x, weights(3, 3, 2, 4), [batch, height * 2, width * 2, 2], 2)


def channels_first(function):
    """TensorFlow's CPU kernels lack NCHW for some ops, and transposes stand in for it."""
    return lambda x: tf.transpose(function(tf.transpose(x, [0, 2, 3, 1])), [0, 3, 1, 2])


ROWS = [
    *(
        op(name, floats(1, 4, 6, 8, 2), [1, 2, 1, 1, 1], [1, 4, 3, 4, 1], "SAME")
        for name in ("AvgPool3D", "MaxPool3D", "ExtractVolumePatches")
    ),
    op("Conv3D", floats(1, 4, 6, 8, 2), weights(2, 1, 1, 2, 3), [1, 4, 3, 4, 1], "SAME"),
    *(
        op("Conv2D", IMAGE, weights(*kernel, 4, 3), strides, padding)
        for padding in PADDINGS
        for kernel, strides in [
            ((3, 3), ONES),
            ((3, 3), TWOS),
            ((2, 4), ONES),
            ((1, 1), TWOS),
            ((3, 2), [1, 3, 1, 1]),
            ((2, 2), [1, 4, 3, 1]),
        ]
    ),
    *(op("Conv2D", IMAGE, FILTER, ONES, padding, dilations=[1, 2, 3, 1]) for padding in PADDINGS),
    op("Conv2D", IMAGE, FILTER, TWOS, "SAME", dilations=TWOS),
    op("Conv2D", IMAGE, FILTER, TWOS, **EXPLICIT),
    op("Conv2D", IMAGE, floats(3, 3, 4, 2), TWOS, "SAME", dynamic=False),
    op("Conv2D", IMAGE, weights(3, 3, 2, 6), ONES, "SAME", dynamic=False),
    op("Conv2D", IMAGE, weights(3, 3, 1, 8), ONES, "SAME", dynamic=False),
    op("Conv2D", floats(1, 2, 2, 4), weights(5, 5, 4, 2), ONES, "SAME"),
    op("Conv2D", floats(0, 4, 4, 4), FILTER, ONES, "SAME"),
    op("Conv", IMAGE, FILTER, TWOS, "SAME"),
    op("Conv", VOLUME, weights(2, 2, 2, 2, 3), [1] * 5, "VALID"),
    row("conv1d", lambda x: tf.nn.conv1d(x, weights(3, 2, 4), 2, "SAME"), floats(2, 8, 2)),
    row(
        "conv1d_transposed",
        lambda x: tf.nn.conv1d_transpose(x, weights(3, 4, 2), [2, 8, 4], 2),
        floats(2, 4, 2),
    ),
    *(
        op("DepthwiseConv2dNative", IMAGE, weights(3, 2, 4, multiplier), strides, padding)
        for multiplier, strides in [(1, ONES), (2, TWOS)]
        for padding in PADDINGS
    ),
    op("DepthwiseConv2dNative", IMAGE, DEPTHWISE, ONES, **EXPLICIT),
    op("DepthwiseConv2dNative", IMAGE, floats(2, 2, 4, 2), ONES, "SAME", dynamic=False),
    row(
        "depthwise_dilated",
        lambda x: tf.nn.depthwise_conv2d(x, DEPTHWISE, ONES, "SAME", dilations=[2, 2]),
        IMAGE,
    ),
    *(
        op("Conv2DBackpropInput", [2, *size, 4], FILTER, floats(2, 3, 4, 2), strides, padding)
        for size, strides, padding in [
            ((6, 8), TWOS, "SAME"),
            ((5, 7), TWOS, "SAME"),
            ((7, 9), TWOS, "VALID"),
            ((8, 10), TWOS, "VALID"),
            ((3, 4), ONES, "SAME"),
            ((12, 4), [1, 4, 1, 1], "SAME"),
        ]
    ),
    op("Conv2DBackpropInput", [2, 5, 6, 4], FILTER, floats(2, 3, 4, 2), TWOS, **EXPLICIT),
    op("Conv2DBackpropInput", sizes([2, 6, 7, 4]), FILTER, floats(2, 3, 4, 2), TWOS, "SAME"),
    op(
        "Conv2DBackpropInput",
        [2, 6, 8, 4],
        floats(2, 2, 4, 2),
        floats(2, 3, 4, 2),
        TWOS,
        "SAME",
        dynamic=False,
    ),
    row("transposed_to_a_computed_size", doubled, floats(2, 3, 4, 4)),
    *(
        op(
            "DepthwiseConv2dNativeBackpropInput",
            [2, 6, 7, 2],
            weights(3, 3, 2, multiplier),
            floats(2, 3, 4, 2 * multiplier),
            TWOS,
            "SAME",
        )
        for multiplier in (1, 2)
    ),
    *(
        op("Conv3D", VOLUME, weights(2, 3, 3, 2, 3), [1, 1, 2, 2, 1], padding)
        for padding in PADDINGS
    ),
    op(
        "Conv3DBackpropInputV2",
        [1, 4, 5, 6, 2],
        weights(2, 3, 3, 2, 3),
        floats(1, 2, 3, 3, 3),
        [1, 2, 2, 2, 1],
        "SAME",
    ),
    op(
        "Conv3DBackpropInputV2",
        [1, 3, 5, 5, 2],
        weights(2, 3, 3, 2, 3),
        floats(1, 2, 3, 3, 3),
        [1] * 5,
        "VALID",
    ),
    # TensorFlow's fused kernels repeat the first image's result for the rest of a batch.
    op("FusedPadConv2D", ONE_IMAGE, BORDER, FILTER, "REFLECT", ONES, "VALID"),
    op("FusedResizeAndPadConv2D", ONE_IMAGE, [9, 9], BORDER, FILTER, "SYMMETRIC", ONES, "VALID"),
    *(
        op("Dilation2D", IMAGE, weights(2, 3, 4), strides, rates, padding)
        for strides, rates in [(TWOS, ONES), (ONES, TWOS)]
        for padding in PADDINGS
    ),
    *(
        op("ExtractImagePatches", IMAGE, [1, 3, 2, 1], strides, rates, padding)
        for strides, rates in [(TWOS, ONES), (ONES, TWOS)]
        for padding in PADDINGS
    ),
    op("ExtractImagePatches", ints(1, 4, 4, 2), TWOS, TWOS, ONES, "VALID"),
    op("ExtractVolumePatches", VOLUME, [1, 2, 2, 2, 1], [1, 2, 2, 2, 1], "SAME"),
    *(
        op(name, IMAGE, window, strides, padding)
        for name in ("MaxPool", "AvgPool")
        for padding in PADDINGS
        for window, strides in [
            ([1, 3, 3, 1], TWOS),
            (TWOS, TWOS),
            ([1, 2, 5, 1], ONES),
            (ONES, TWOS),
            (TWOS, [1, 3, 4, 1]),
        ]
    ),
    op("AvgPool", floats(1, 2, 3, 2), [1, 5, 5, 1], ONES, "SAME"),
    op("MaxPool", floats(1, 5, 5, 2, high=-1), [1, 3, 3, 1], TWOS, "SAME"),
    op("MaxPool", IMAGE, [1, 3, 3, 1], TWOS, **EXPLICIT),
    op("MaxPool", IMAGE, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
    op("MaxPool", ints(1, 4, 4, 2), TWOS, TWOS, "VALID"),
    op("MaxPoolV2", IMAGE, [1, 3, 2, 1], TWOS, "SAME"),
    *(
        op("MaxPoolWithArgmax", IMAGE, [1, 3, 3, 1], TWOS, padding, include_batch_in_index=batch)
        for padding, batch in [("SAME", False), ("VALID", True)]
    ),
    *(
        op(name, VOLUME, [1, 2, 3, 3, 1], [1, 1, 2, 2, 1], padding)
        for name in ("MaxPool3D", "AvgPool3D")
        for padding in PADDINGS
    ),
    row(
        "pools_1d",
        lambda x: [pool(x, 3, 2, "SAME") for pool in (tf.nn.max_pool1d, tf.nn.avg_pool1d)],
        floats(2, 8, 2),
    ),
    row(
        "dilated_pool",
        lambda x: tf.nn.pool(x, [2, 2], "MAX", dilations=[2, 2]),
        IMAGE,
        dynamic=False,
    ),
    *(
        row(
            f"atrous_{padding}",
            lambda x, padding=padding: tf.nn.atrous_conv2d(x, FILTER, 2, padding),
            IMAGE,
        )
        for padding in PADDINGS
    ),
    row(
        "separable_atrous",
        lambda x: tf.nn.separable_conv2d(
            x, DEPTHWISE, weights(1, 1, 4, 3), ONES, "SAME", dilations=[2, 2]
        ),
        IMAGE,
    ),
    row(
        "bias_batch_norm_relu6",
        lambda x: tf.nn.relu6(batch_norm(tf.nn.bias_add(conv(x), weights(2)))),
        IMAGE,
    ),
    row("scale_after_relu", lambda x: tf.nn.relu(conv(x)) * [-1.0, 2.0], IMAGE),
    row("shift_before_same_padding", lambda x: conv(x * weights(4) + weights(4, seed=1)), IMAGE),
    row("offset_along_the_width", lambda x: conv(x) + weights(2, 1), floats(1, 3, 2, 4)),
    row("constant_minus_conv", lambda x: weights(2) - conv(x), IMAGE),
    row("conv_read_before_its_activation", lambda x: [y := conv(x), tf.nn.relu(y)], IMAGE),
    row("one_filter_used_twice", shared_filter, IMAGE),
    row("pad_that_looks_like_same", lambda x: conv(tf.pad(x, BORDER), 2, "VALID"), IMAGE),
    row(
        "pad_with_ones_before_conv",
        lambda x: conv(tf.pad(x, BORDER, constant_values=1), 1, "VALID"),
        IMAGE,
    ),
    *(
        row(
            f"pad_before_{pool.__name__}",
            lambda x, pool=pool: pool(tf.pad(x, BORDER), 3, 1, "VALID"),
            floats(1, 4, 4, 2, high=-1),
        )
        for pool in (tf.nn.max_pool2d, tf.nn.avg_pool2d)
    ),
    row("flatten_then_dense", lambda x: tf.reshape(conv(x, 2), [-1, 32]) @ weights(32, 3), IMAGE),
    row(
        "channels_first_net",
        channels_first(lambda x: tf.nn.max_pool2d(conv(x), 2, 2, "SAME")),
        PLANES,
    ),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
