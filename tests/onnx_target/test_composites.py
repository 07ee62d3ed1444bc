"""Layers that models spell out become one operator, and lookalikes keep their results."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import check, operators, trace
from table import weights

X = weights(2, 5, 6, low=-4, high=4)
ALPHA, GAMMA, BETA = (weights(6, seed=seed) for seed in range(3))


def tanh_gelu(x, cubic=0.044715):
    return x * (0.5 * (1 + tf.tanh(0.7978845608 * (x + cubic * x * x * x))))


def moments_norm(x, axes, offset=BETA, scale=GAMMA):
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), offset, scale, 1e-3)


def plain_norm(x, divide):
    centred = x - tf.reduce_mean(x, -1, True)
    spread = tf.reduce_mean(centred**2, -1, True) + 1e-5
    return (centred / tf.sqrt(spread) if divide else centred * tf.math.rsqrt(spread)) * GAMMA + BETA


def raw_moments_norm(x, squares=tf.square):
    mean = tf.reduce_mean(x, -1, True)
    variance = tf.reduce_mean(squares(x), -1, True) - tf.square(mean)
    return tf.nn.batch_normalization(x, mean, variance, BETA, GAMMA, 1e-3)


SPELLINGS = {
    "gelu": (tf.nn.gelu, "Gelu"),
    "gelu_by_erf": (lambda x: x * (0.5 * (1 + tf.math.erf(x / 2**0.5))), "Gelu"),
    "gelu_approximate": (lambda x: tf.nn.gelu(x, approximate=True), "Gelu"),
    "gelu_by_products": (tanh_gelu, "Gelu"),
    "hard_swish": (lambda x: x * tf.nn.relu6(x + 3) / 6, "HardSwish"),
    "hard_swish_by_clip": (lambda x: tf.clip_by_value(x / 6 + 0.5, 0, 1) * x, "HardSwish"),
    "prelu_by_abs": (lambda x: tf.nn.relu(x) + ALPHA * (x - abs(x)) * 0.5, "PRelu"),
    "prelu_of_keras": (lambda x: tf.nn.relu(x) + -ALPHA * tf.nn.relu(-x), "PRelu"),
    "prelu_by_minimum": (lambda x: tf.maximum(0.0, x) + ALPHA * tf.minimum(0.0, x), "PRelu"),
    "prelu_by_where": (lambda x: tf.where(x > 0, x, x * ALPHA), "PRelu"),
    "leaky_by_abs": (lambda x: 0.6 * x + 0.4 * abs(x), "LeakyRelu"),
    "norm": (lambda x: moments_norm(x, [2]), "LayerNormalization"),
    "norm_unscaled": (lambda x: moments_norm(x, [2], None, None), "LayerNormalization"),
    "norm_by_raw_moments": (raw_moments_norm, "LayerNormalization"),
    "norm_by_rsqrt": (lambda x: plain_norm(x, divide=False), "LayerNormalization"),
    "norm_by_division": (lambda x: plain_norm(x, divide=True), "LayerNormalization"),
}
LOOKALIKES = {
    "other_cubic": lambda x: tanh_gelu(x, 0.05),
    "gelu_of_another": lambda x: x * (0.5 * (1 + tf.math.erf(-x / 2**0.5))),
    "other_ramp": lambda x: x * tf.nn.relu6(x + 2) / 6,
    "steeper": lambda x: tf.nn.relu(x) + ALPHA * x,
    "shifted": lambda x: tf.nn.relu(x) + ALPHA * tf.nn.relu(1 - x),
    "where_reversed": lambda x: tf.where(x < 0, x, x * ALPHA),
    "norm_by_other_moments": lambda x: raw_moments_norm(x, lambda x: x**4),
    "norm_over_the_middle": lambda x: moments_norm(x, [1]),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_spelling_becomes_one_operator(tmp_path, name):
    function, operator = SPELLINGS[name]
    model = trace(function, X, shapes=[[None, None, 6]])
    assert operators(check(model, tmp_path, "onnx", opset=20)) == [operator]
    check(model, tmp_path, "tflite")


def test_a_norm_over_several_axes(tmp_path):
    model = trace(lambda x: moments_norm(x, [1, 2]), X)
    assert "LayerNormalization" in operators(check(model, tmp_path, "onnx"))


@pytest.mark.parametrize("target", ["onnx", "tflite"])
@pytest.mark.parametrize("name", LOOKALIKES)
def test_a_lookalike_keeps_its_results(tmp_path, name, target):
    check(trace(LOOKALIKES[name], X), tmp_path, target)


UNITS = 4


def gates(x, h, count, seed=0):
    joined = tf.concat([x, h], 1)
    total = joined @ weights(joined.shape[1], count * UNITS, seed=seed) + weights(count * UNITS)
    return tf.split(total, count, 1)


def lstm(x, h, c, peep=0.0):
    i, g, f, o = gates(x, h, 4)
    c = tf.sigmoid(f + 1 + peep * c) * c + tf.sigmoid(i - peep * c) * tf.tanh(g)
    return [tf.sigmoid(o + peep * c) * tf.tanh(c), c]


def keras_2_lstm(x, h, c):
    """One product for each gate, and the old hard sigmoid."""
    i, f, g, o = (
        x @ weights(6, UNITS, seed=n) + h @ weights(UNITS, UNITS, seed=n) for n in range(4)
    )
    i, f, o = (tf.clip_by_value(0.2 * gate + 0.5, 0, 1) for gate in (i, f, o))
    c = f * c + i * tf.tanh(g)
    return [o * tf.tanh(c), c]


def gru(x, h):
    reset, z = map(tf.sigmoid, gates(x, h, 2))
    return [z * h + (1 - z) * tf.tanh(gates(x, reset * h, 1)[0])]


def keras_gru(x, h):
    fed = tf.split(x @ weights(6, 3 * UNITS) + weights(3 * UNITS), 3, 1)
    own = h @ weights(UNITS, 3 * UNITS) + weights(3 * UNITS, seed=1)
    z = tf.sigmoid(fed[0] + own[:, :UNITS])
    reset = tf.sigmoid(fed[1] + own[:, UNITS : 2 * UNITS])
    return [z * h + (1 - z) * tf.tanh(fed[2] + reset * own[:, 2 * UNITS :])]


def stacked(x, top, h, c):
    h, c = lstm(x, h, c)
    return [*gru(h, top), h, c]


def fed_back(x, top, h, c):
    h, c = lstm(tf.concat([x, top], 1), h, c)
    return [*gru(h, top), h, c]


CELLS = {
    "lstm": (lstm, 2, ["LSTM"]),
    "peepholes": (lambda *given: lstm(*given, peep=weights(UNITS)), 2, ["LSTM"]),
    "keras_2_lstm": (keras_2_lstm, 2, ["LSTM"]),
    "gru": (gru, 1, ["GRU"]),
    "keras_gru": (keras_gru, 1, ["GRU"]),
    "stacked": (stacked, 3, ["LSTM", "GRU"]),
    "fed_back": (fed_back, 3, ["Loop"]),
    "reads_its_cell": (lambda x, h, c: lstm(tf.concat([x, c], 1), h, c), 2, ["Loop"]),
}


def unrolled_by_a_loop(cell, x, initial, lengths=None):
    """The loop of dynamic_rnn, over x [time, batch, in]."""
    steps = tf.shape(x)[0]
    inputs = tf.TensorArray(x.dtype, steps).unstack(x)
    zeros = tf.zeros_like(initial[0])

    def body(time, outputs, *state):
        new = cell(inputs.read(time), *state)
        output = new[0]
        if lengths is not None:
            output = tf.compat.v1.where(time >= lengths, zeros, output)
            new = [
                tf.compat.v1.where(time >= lengths, *pair) for pair in zip(state, new, strict=True)
            ]
        return [time + 1, outputs.write(time, output), *new]

    start = [0, tf.TensorArray(x.dtype, steps, element_shape=[None, UNITS]), *initial]
    time, outputs, *state = tf.while_loop(lambda time, *_: time < steps, body, start)
    return [time, outputs.stack(), *state]


@pytest.mark.parametrize("control_flow", ["v1", "v2"])
@pytest.mark.parametrize("with_lengths", [False, True])
@pytest.mark.parametrize("name", CELLS)
def test_a_loop_over_cells_becomes_layers(tmp_path, name, with_lengths, control_flow):
    cell, states, expected = CELLS[name]

    def function(x, lengths):
        initial = [tf.fill([tf.shape(x)[1], UNITS], 0.1 * (n + 1)) for n in range(states)]
        return unrolled_by_a_loop(cell, x, initial, lengths if with_lengths else None)

    shapes = [[None, None, 6], [None]]
    model = trace(
        function, weights(5, 4, 6), np.int32([5, 0, 2, 9]), shapes=shapes, control_flow=control_flow
    )
    model.add_sample(weights(1, 2, 6), np.int32([-1, 1]))
    model.add_sample(weights(3, 0, 6), np.int32([]))
    found = operators(check(model, tmp_path, "onnx"))
    assert [name for name in found if name in ("LSTM", "GRU", "Loop")] == expected
