"""Cheaper forms must give TensorFlow's results, and really replace the plain ones."""

import numpy as np
import pytest
import tensorflow as tf
from core.graphs import noise, tf1
from oracle import TARGETS, check, operators, trace

MASK = noise(1, 70, 70, 2) * 9


def pointwise(x, channels=3):
    return tf.nn.relu(tf.nn.conv2d(x, noise(1, 1, x.shape[-1], channels), 1, "SAME") + 0.1)


def with_image_pooling(x):
    pooled = tf1.image.resize_bilinear(tf.reduce_mean(x, [1, 2], keepdims=True), [70, 70])
    return pointwise(tf.concat([x, pooled, -x], 3))


def rounded_layers(x):
    for low in (0.0, -3.0):
        x = tf.quantization.fake_quant_with_min_max_args(pointwise(x), low, 4.0, 4)
    return x


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("function", "gone"),
    [
        (tf.nn.softmax, "SOFTMAX"),
        (lambda x: tf.argmax(tf.round(x), 3), "ARG_MAX"),
        (lambda x: tf.tile(x[..., :1], [1, 1, 1, 3]), "TILE"),
        (with_image_pooling, "RESIZE_BILINEAR"),
        (lambda x: tf.concat([x, tf.zeros([1, 70, 70, 3])], 3) @ noise(5, 4), "CONCATENATION"),
        (rounded_layers, "SUB"),
    ],
)
def test_the_cheaper_form_agrees(tmp_path, target, function, gone):
    assert gone not in operators(check(trace(function, MASK), tmp_path, target))


def test_the_pixels_of_an_image_of_any_size_count_as_many(tmp_path):
    model = trace(
        lambda x: tf.nn.softmax(tf.reshape(x, [-1, 2])), MASK, shapes=[[1, None, None, 2]]
    )
    assert "SOFTMAX" not in operators(check(model, tmp_path, "tflite"))


def test_a_pointwise_layer_runs_before_an_enlargement(tmp_path):
    model = trace(lambda x: pointwise(tf.image.resize(x, [9, 9])), noise(1, 3, 3, 8))
    assert operators(check(model, tmp_path, "tflite")) == ["CONV_2D", "RESIZE_BILINEAR", "RELU"]


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(
    ("kernel", "stride", "size"), [(4, 2, 10), (3, 2, 9), (5, 3, 11), (2, 3, 8)]
)
def test_a_narrow_transposed_convolution(tmp_path, padding, kernel, stride, size):
    given = -(-(size - (kernel - 1) * (padding == "VALID")) // stride)

    def enlarged(x):
        w = noise(kernel, kernel, 3, 2)
        return tf.nn.conv2d_transpose(x, w, [2, size, size, 3], stride, padding) + noise(3)

    path = check(trace(enlarged, noise(2, given, given, 2)), tmp_path, "tflite")
    assert "TRANSPOSE_CONV" not in operators(path)


@pytest.mark.parametrize("size", [8, 9])
@pytest.mark.parametrize("target", TARGETS)
def test_pixels_that_a_stride_skips_are_not_computed(tmp_path, target, size):
    def blocks(x):
        inner = tf.nn.relu(tf.nn.conv2d(x, noise(3, 3, 2, 4), 1, "SAME"))
        y = tf.nn.relu(tf.nn.conv2d(inner, noise(1, 1, 4, 2), 1, "SAME") + x)
        return [tf.nn.conv2d(y, noise(1, 1, 2, n), 2, "VALID") for n in (3, 5)]

    path = check(trace(blocks, noise(1, size, size, 2)), tmp_path, target)
    assert {"MAX_POOL_2D", "MaxPool"} & set(operators(path))


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shapes", [None, [[None, None, None, 2]]])
@pytest.mark.parametrize(
    ("first", "second", "stride", "left"),
    [
        ((2, "SAME"), (3, "VALID"), 1, 1),
        ((3, "VALID"), (2, "VALID"), 2, 1),
        ((4, "SAME"), (1, "SAME"), 2, 1),
        ((2, "VALID"), (3, "SAME"), 1, 2),
    ],
)
def test_convolutions_in_a_row_are_one(tmp_path, target, shapes, first, second, stride, left):
    def layers(x):
        x = tf.nn.conv2d(x, noise(first[0], 3, 2, 16), 1, first[1]) + noise(16)
        return tf.nn.conv2d(x, noise(second[0], second[0], 16, 3), stride, second[1]) + noise(3)

    listed = operators(check(trace(layers, noise(2, 8, 9, 2), shapes=shapes), tmp_path, target))
    assert listed.count("CONV_2D") + listed.count("Conv") == left


@pytest.mark.parametrize(("between", "left"), [(32, 1), (2, 2)])
def test_dense_layers_in_a_row_are_one_if_that_is_smaller(tmp_path, between, left):
    def layers(x):
        return (x @ noise(8, between) + noise(between)) @ noise(between, 6) + noise(6)

    path = check(trace(layers, noise(3, 8)), tmp_path, "tflite")
    assert operators(path) == ["FULLY_CONNECTED"] * left


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("vocabulary", "products"), [(7, 2), (70, 3)])
def test_a_small_vocabulary_is_multiplied_beforehand(tmp_path, target, vocabulary, products):
    def cell(ids):
        state, w = tf.zeros([2, 4]), noise(9, 4)
        for step in tf.split(tf.gather(noise(vocabulary, 5), ids), 3, 1):
            state = tf.tanh(tf.concat([tf.squeeze(step, 1), state], 1) @ w + noise(4))
        return state

    listed = operators(check(trace(cell, np.int32([[6, 0, 3], [1, 1, 5]])), tmp_path, target))
    assert sum(map(listed.count, ("FULLY_CONNECTED", "Gemm", "MatMul"))) == products


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
@pytest.mark.parametrize(("scale", "is_first"), [([2.0, 0.5], True), ([2.0, -0.5], False)])
def test_a_max_pool_goes_before_rising_functions(tmp_path, padding, scale, is_first):
    def pooled(x):
        return tf.nn.max_pool2d(tf.nn.leaky_relu(tf.nn.elu(x)) * scale + noise(2), 3, 2, padding)

    path = check(trace(pooled, noise(1, 8, 7, 2)), tmp_path, "tflite")
    assert (operators(path)[0] == "MAX_POOL_2D") == is_first


def test_a_crop_goes_before_work_on_each_pixel(tmp_path):
    model = trace(lambda x: tf.nn.softmax((x * noise(2)) @ noise(2, 3))[:, 3:9, 5:20], MASK)
    assert operators(check(model, tmp_path, "tflite"))[0] == "SLICE"


@pytest.mark.parametrize("channels", [5, 8])
def test_onnx_does_without_prelu_after_a_convolution(tmp_path, channels):
    def layer(x):
        x = tf.nn.conv2d(x, noise(3, 3, 2, channels), 1, "SAME")
        return tf.nn.relu(x) + noise(channels) * 2 * tf.minimum(x, 0)

    assert "PRelu" not in operators(check(trace(layer, noise(2, 6, 7, 2)), tmp_path, "onnx"))


@pytest.mark.parametrize("count", [0, 3])
def test_what_does_not_change_leaves_a_loop(tmp_path, count):
    def repeated(x, y, divisor, count):
        step = lambda i, v: (i + 1 + 7 // divisor, v * tf.sin(y))  # noqa: E731
        return tf.while_loop(lambda i, _: i < count, step, [0, x])[1]

    model = trace(repeated, noise(3), noise(1), np.int32(9 * count), np.int32(count))
    names = operators(check(model, tmp_path, "tflite"))
    assert names.index("SIN") < names.index("WHILE") < names.index("FLOOR_DIV")
