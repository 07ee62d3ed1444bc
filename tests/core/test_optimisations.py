"""What is left of common patterns, and that it still gives TensorFlow's results."""

import numpy as np
import pytest
import tensorflow as tf
from core.graphs import noise, tf1
from oracle import check, operators, trace

IMAGE = noise(1, 12, 12, 4)
W, DEPTHWISE, CHANNELS = noise(3, 3, 4, 4), noise(3, 3, 4, 1), noise(4)


def conv(x, padding="SAME", strides=1):
    return tf.nn.conv2d(x, W, strides, padding)


def norm(x):
    statistics = (CHANNELS, CHANNELS / 2, CHANNELS / 3, CHANNELS + 2)
    return tf1.nn.fused_batch_norm(x, *statistics, is_training=False)[0]


def channels_first(x, function):
    return tf.transpose(function(tf.transpose(x, [0, 3, 1, 2])), [0, 2, 3, 1])


def atrous(x, inner):
    return tf.nn.with_space_to_batch(x, [2, 2], "SAME", lambda x, *_, **__: inner(x), [3, 3])


def twice(x):
    y = conv(x)
    return y * 2, y


PATTERNS = {
    "bias, norm, scale, relu6": (lambda x: tf.nn.relu6(norm(conv(x) + CHANNELS) * 3), ["CONV_2D"]),
    "relu and minimum": (lambda x: tf.minimum(tf.nn.relu(conv(x)), 6), ["CONV_2D"]),
    "depthwise": (
        lambda x: tf.nn.relu(norm(tf.nn.depthwise_conv2d(x, DEPTHWISE, [1] * 4, "SAME"))),
        ["DEPTHWISE_CONV_2D"],
    ),
    "dense": (
        lambda x: tf.nn.relu((tf.reshape(x, [-1, 4]) @ noise(4, 4) - CHANNELS) / 2),
        ["RESHAPE", "FULLY_CONNECTED"],
    ),
    "pad that is SAME": (
        lambda x: conv(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), "VALID"),
        ["CONV_2D"],
    ),
    "pad that is not": (
        lambda x: conv(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), "VALID", 2),
        ["PAD", "CONV_2D"],
    ),
    "sandwich": (lambda x: atrous(x, lambda y: conv(y, "VALID")), ["CONV_2D"]),
    "sandwich with a filling": (
        lambda x: atrous(x, lambda y: tf.nn.relu(norm(conv(y, "VALID")))),
        ["CONV_2D"],
    ),
    "transposes": (
        lambda x: channels_first(x, lambda y: tf.concat([tf.tanh(y), y], 1)),
        ["TANH", "CONCATENATION"],
    ),
    "constants": (lambda x: x + tf.reduce_sum(tf.exp(W)) * tf.ones([4]), ["ADD"]),
    "a shared layer is not copied": (twice, ["CONV_2D", "MUL"]),
}


@pytest.mark.parametrize("shape", [[1, 12, 12, 4], [None, None, None, 4]])
@pytest.mark.parametrize("name", PATTERNS)
def test_pattern(tmp_path, name, shape):
    function, expected = PATTERNS[name]
    assert operators(check(trace(function, IMAGE, shapes=[shape]), tmp_path, "tflite")) == expected


def test_equal_weights_are_stored_once(tmp_path):
    big = noise(256, 256)
    model = trace(lambda x: tf.tanh(x @ tf.constant(big)) @ tf.constant(big.copy()), noise(1, 256))
    assert check(model, tmp_path, "tflite").stat().st_size < 1.1 * big.nbytes


def test_a_huge_fill_stays_an_operation(tmp_path):
    model = trace(lambda x: tf.concat([tf.fill([1_000_000], 2.0), x], 0), noise(2))
    assert check(model, tmp_path, "tflite").stat().st_size < 10_000


def test_weights_that_are_written_in_pieces_are_whole(tmp_path):
    w, scale = noise(3, 3, 300, 400) / 50, noise(400)
    model = trace(lambda x: tf.nn.conv2d(x, w, 1, "SAME") * scale, noise(1, 2, 2, 300))
    assert operators(check(model, tmp_path, "tflite")) == ["CONV_2D"]


def test_a_short_loop_is_written_out_and_a_long_one_kept(tmp_path):
    def repeated(count):
        step = lambda i, x: (i + 1, tf.tanh(x))  # noqa: E731
        return trace(lambda x: tf.while_loop(lambda i, _: i < count, step, [0, x])[1], noise(2))

    assert operators(check(repeated(3), tmp_path, "tflite")) == ["TANH"] * 3
    assert "WHILE" in operators(check(repeated(2000), tmp_path, "tflite"))


def test_a_long_chain_needs_no_recursion(tmp_path):
    def chain(x):
        for _ in range(1500):
            x = tf.raw_ops.Sin(x=x)
        return x

    assert len(operators(check(trace(chain, np.ones(2, "f")), tmp_path, "tflite"))) == 1500
