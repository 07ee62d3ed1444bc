"""Networks that were trained with FakeQuant, and when they get integer kernels."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from oracle import check, convert, operators, trace

rounded = tf.quantization.fake_quant_with_min_max_args


def network(layers, size, rounds_weights=True):
    random = np.random.default_rng(0)

    def run(x):
        x = rounded(x, -3, 3)
        for _ in range(layers):
            w = np.float32(random.normal(0, 0.17, (3, 3, 8, 8)) * random.uniform(0.5, 1.3, 8))
            w = rounded(w, w.min(), w.max(), narrow_range=True) if rounds_weights else w
            bias = np.float32(random.normal(0.1, 0.1, 8))
            x = rounded(tf.nn.relu6(tf.nn.conv2d(x, w, 1, "SAME") + bias), 0, 6)
        return x

    return trace(run, np.float32(random.normal(0, 1, (1, size, size, 8))))


def test_integer_kernels_move_a_deep_network_no_more_than_faint_noise_does(tmp_path):
    model = network(16, 128)
    path = convert(model, tmp_path, "onnx")
    assert operators(path).count("QuantizeLinear") == 17
    feeds, expected = model.samples[0]
    (actual,) = onnxruntime.InferenceSession(path).run(None, feeds)
    shaken = model.add_sample(feeds["x0"] * np.float32(1.0001))["y0"]
    assert np.abs(actual - expected["y0"]).mean() < np.abs(shaken - expected["y0"]).mean()


def test_a_small_network_is_exact(tmp_path):
    assert "QuantizeLinear" not in operators(check(network(16, 3), tmp_path, "onnx"))


@pytest.mark.parametrize(("rounds_weights", "opset"), [(False, 17), (True, 12)])
def test_other_networks_stay_float(tmp_path, rounds_weights, opset):
    path = convert(network(16, 128, rounds_weights), tmp_path, "onnx", opset=opset, verify=False)
    assert "QuantizeLinear" not in operators(path)
