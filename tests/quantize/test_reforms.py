"""Other forms of a float graph, which round better."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from quantize.nets import Net, conv, images, weights

from tfport import ops
from tfport.ir import Grid
from tfport.quantize import copies, full_integer, neighbours, rounding
from tfport.quantize.features import Features

GREY = (1, 16, 16, 1)


def gain_of_reforms(net, data, unseen, monkeypatch, note, target="tflite", **options):
    """By how much the error falls, in a file that is verified and hardly larger."""
    options |= {"quantize": "int8", "calibration": data}
    receipt = net.convert(target, **options)
    assert receipt.verification.largest_error < 0.1
    assert any(note in decision for decision in receipt.decisions), receipt.decisions
    assert target == "onnx" or net.result_types() == {"int8"}
    error = net.error(unseen)
    monkeypatch.setattr(full_integer, "_WORTH_A_REFORM", 0)
    assert receipt.size < 1.1 * net.convert(target, verify=False, **options).size
    return net.error(unseen) / error


def body(x):
    """Costs enough to leave room for a few more channels elsewhere."""
    return tf.nn.relu6(conv(tf.nn.relu6(conv(x, 64)), 96) * 0.02)


def peaked(count, seed):
    random = np.random.default_rng(seed)
    data = random.normal(size=(count, *GREY)).astype("float32")
    data[:, :, 0, :4] = random.uniform(-25, 25, (count, 1, 4, 1))
    return list(data)


def reads_peaks(x):
    x = tf.nn.relu6(conv(x, 16) + 1)
    return tf.nn.relu6(conv(tf.nn.relu6(conv(x, 64)), 64, gain=2))


def test_an_input_with_rare_large_values_gets_a_fine_grid(tmp_path, monkeypatch):
    net = Net(reads_peaks, tmp_path, peaked(1, 0)[0])
    assert gain_of_reforms(net, peaked(40, 0), peaked(8, 1), monkeypatch, "a fine and") > 1.3


@pytest.mark.parametrize("options", [{"input_type": "int8"}, {"profile": "micro"}])
def test_an_input_stays_whole_for_integer_edges_and_microcontrollers(tmp_path, options):
    net = Net(reads_peaks, tmp_path, peaked(1, 0)[0])
    net.convert(quantize="int8", calibration=peaked(40, 0), verify=False, **options)
    names = [op["op_name"] for op in Interpreter(str(net.path))._get_ops_details()]
    assert "CONCATENATION" not in names


def ends_in_tanh(x):
    y = conv(body(x), 4, 1, gain=4) + 1.5
    return tf.tanh(tf.nn.depth_to_space(tf.nn.bias_add(y * 0.3, [0.1] * 4), 2))


def ends_in_a_sum(x):
    detail = tf.nn.depth_to_space(conv(body(x), 4, 1, gain=8), 2)
    return tf.nn.depth_to_space(conv(x, 4, gain=0.1), 2) + tf.nn.leaky_relu(detail, 0.2)


@pytest.mark.parametrize("function", [ends_in_tanh, ends_in_a_sum])
def test_the_last_layers_give_the_mean_of_copies(tmp_path, monkeypatch, function):
    net = Net(function, tmp_path)
    assert gain_of_reforms(net, images(40), images(8, seed=1), monkeypatch, "mean of") > 1.1


def redundant(x):
    """Most channels keep their sign, and three of them say all."""
    signs = np.resize(np.float32([2, -2]), 32)
    x = tf.nn.leaky_relu(tf.nn.conv2d(x, weights(1, 1, 3, 32), 1, "SAME") + signs, 0.2)
    w = weights(1, 1, 32, 4)
    return tf.nn.conv2d(x, w, 1, "SAME") - np.maximum(signs, 0.2 * signs) @ w[0, 0]


@pytest.mark.parametrize("target", ["tflite", "onnx"])
def test_redundant_channels_are_reused(tmp_path, monkeypatch, target):
    net, data, unseen = Net(redundant, tmp_path), images(40), images(8, seed=1)
    assert gain_of_reforms(net, data, unseen, monkeypatch, "reused", target) > 1.2


def test_channels_that_all_count_are_kept():
    random = np.random.default_rng(0)
    features = Features(0.0, *random.normal(size=(3, 2000, 16)))
    (allotment,) = features.allotments({16})
    assert (allotment == 1).all()
    assert np.allclose(features.choice(allotment).mix, np.eye(16), atol=1e-3)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_mean_of_copies_has_a_finer_step(count):
    grid, values = Grid(ops.INT8, 0.1), np.linspace(-5, 5, 9973, dtype="float32")
    mean = grid.snap(values + copies.spread(count, grid)[:, None]).mean(0)
    assert np.abs(mean - values).max() < 0.0501 / count


def test_the_luckiest_scales_round_a_small_filter_better():
    w = np.random.default_rng(0).normal(size=(50, 9, 1)).astype("float32")
    least, moments = np.abs(w).max(1, keepdims=True) / 127, np.tile(np.eye(9), (50, 1, 1))
    scales = rounding.luckiest_scales(w, least, moments)
    before, after = (np.linalg.norm(np.rint(w / s) * s - w) for s in (least, scales))
    assert (scales >= least).all() and after < 0.8 * before


def test_logits_that_cannot_matter_are_cut_off():
    rows = np.random.default_rng(0).uniform(-30, 0, (100, 10)).astype("float32")
    rows[:, :2] = 8, 9
    whole = Grid(ops.INT8, 40 / 255, 63)
    low, high = neighbours.for_logits(whole, rows).span
    assert low > -5 and high > 9
    assert neighbours.for_logits(whole, rows[:5]) is whole
