"""Each mode on each target, against TensorFlow's float results."""

import numpy as np
import onnx
import pytest
import tensorflow as tf
from quantize.nets import Net, classifier, conv, images, weights

import tfport

TARGETS = ("tflite", "onnx")


@pytest.fixture
def net(tmp_path):
    return Net(classifier, tmp_path)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("mode", "share", "error"),
    [
        ("fp16", 0.6, 0.001),
        ("dynamic", 0.4, 0.02),
        ("int8", 0.45, 0.03),
        ("int16", 0.45, 0.005),
        ("uint8", 0.4, 0.03),
    ],
)
def test_a_mode_shrinks_the_file_and_stays_close(net, target, mode, share, error):
    full = net.convert(target, verify=False).size
    data = None if mode in ("fp16", "dynamic") else images(30)
    receipt = net.convert(target, quantize=mode, calibration=data)
    assert receipt.size < share * full
    assert receipt.verification.outcome == "close"
    assert net.error(images(4, seed=1)) < error
    if target == "onnx":
        onnx.checker.check_model(net.path, full_check=True)
    elif data:
        assert net.result_types() == {mode}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("edge", ["int8", "uint8"])
def test_integer_edges_have_the_scales_of_the_receipt(net, target, edge):
    receipt = net.convert(
        target, quantize="int8", calibration=images(20), input_type=edge, output_type=edge
    )
    (given,), (taken,), (sample,) = receipt.inputs, receipt.outputs, images(1, seed=1)
    levels = np.rint(sample / given.scale) + given.zero_point
    result = net.run(levels.clip(np.iinfo(edge).min, np.iinfo(edge).max).astype(edge))
    assert (given.dtype, taken.dtype, result.dtype) == (edge,) * 3
    real = (result.astype(float) - taken.zero_point) * taken.scale
    np.testing.assert_allclose(real, net.model.add_sample(sample)["y0"], atol=0.02)


def test_tensorrt_gets_symmetric_pairs_and_float_weights(net):
    net.convert("onnx", quantize="int8", calibration=images(20), profile="tensorrt-8.2")
    graph = onnx.load(net.path).graph
    stored = {x.name: onnx.numpy_helper.to_array(x) for x in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    layers = [node for node in graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    assert len(layers) == 5
    for layer in layers:
        for name in layer.input[:2]:
            zero = stored[makers[name].input[2]]
            assert zero.dtype == np.int8 and not zero.any()
            assert makers[makers[name].input[0]].op_type == "QuantizeLinear"
        assert all(stored[name].dtype == np.float32 for name in layer.input[2:])


def upsampling(x):
    x = tf.nn.leaky_relu(conv(x, 8, stride=2))
    x = tf.nn.conv2d_transpose(x, weights(3, 3, 4, 8), [1, 12, 12, 4], 2)
    return tf.tanh(tf.nn.depth_to_space(conv(x + 0.1, 4), 2))


def branching(x):
    y = conv(x, 4)
    joined = tf.concat([tf.nn.relu(y), y * tf.sigmoid(y), conv(x, 4, 1, gain=2)], 3)
    left, right = tf.split(tf.pad(joined, [[0, 0], [1, 2], [0, 0], [0, 0]]), 2, 3)
    return conv(tf.image.resize(tf.maximum(left, right) - left[:, :1], (20, 20)), 2)


def shared_weights(x):
    x, matrix = tf.reshape(x, [27, 16]), weights(16, 16)
    return tf.tanh(tf.tanh(x @ matrix) @ matrix + 0.5)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("function", [upsampling, branching, shared_weights])
def test_other_operators_stay_integer(tmp_path, target, function):
    net = Net(function, tmp_path)
    net.convert(target, quantize="int8", calibration=images(30), integer_only=True, verify=False)
    assert net.error(images(3, seed=1)) < 0.05


def test_a_dynamic_batch_stays_dynamic(tmp_path):
    net = Net(classifier, tmp_path, shape=[None, 12, 12, 3])
    net.convert(quantize="int8", calibration=np.concatenate(images(20)), verify=False)
    assert net.error([np.concatenate(images(3, seed=1))]) < 0.03


def test_what_has_no_kernel_stays_float_and_is_named(tmp_path):
    net = Net(lambda x: tf.exp(conv(x, 4) * 0.5, name="decode") + 1, tmp_path)
    receipt = net.convert(quantize="int8", calibration=images(10))
    assert any("exp (decode)" in decision for decision in receipt.decisions)
    with pytest.raises(tfport.UnsupportedError, match=r"exp \(decode\)"):
        net.convert(quantize="int8", calibration=images(10), integer_only=True)
    with pytest.raises(tfport.UnsupportedError, match="--output-type"):
        net.convert(quantize="int8", calibration=images(10), output_type="int8")


def test_an_attention_mask_stays_float(tmp_path):
    def attention(x):
        x = tf.reshape(x, [27, 16]) @ weights(16, 8)
        return tf.nn.softmax(tf.tanh(x) + np.float32([0] * 6 + [-10000] * 2)) @ weights(8, 4)

    net = Net(attention, tmp_path)
    net.convert(quantize="int8", calibration=images(10), verify=False)
    assert net.error(images(2, seed=1)) < 0.03


def trained(x):
    def fake(x, low, high, **more):
        return tf.quantization.fake_quant_with_min_max_args(x, low, high, **more)

    w = weights(3, 3, 3, 8)
    x = tf.cast(x, tf.float32) * (2 / 255) - 1
    x = tf.nn.conv2d(x, fake(w, w.min(), w.max(), narrow_range=True), 1, "SAME")
    return fake(conv(fake(tf.nn.relu6(x), 0, 1.5), 4, 1), -1, 1)


@pytest.mark.parametrize("mode", ["int8", "uint8"])
def test_fake_quant_ranges_need_no_data(tmp_path, mode):
    pixels = [((image + 1) * 127.5).astype("uint8") for image in images(3)]
    net = Net(trained, tmp_path, pixels[0])
    receipt = net.convert(quantize=mode, integer_only=True, output_type=mode)
    assert receipt.outputs[0].scale == pytest.approx(2 / 255)
    net.convert(quantize=mode, verify=False)
    assert net.result_types() == {mode}
    assert net.error(pixels) < 0.03


@pytest.mark.parametrize(
    "options",
    [{"quantize": "int16"}, {"quantize": "int8", "target": "onnx", "profile": "tensorrt-8.2"}],
)
def test_a_symmetric_grid_still_clips_at_the_trained_range(tmp_path, options):
    net = Net(lambda x: tf.quantization.fake_quant_with_min_max_args(conv(x, 4), -0.2, 1), tmp_path)
    net.convert(input_ranges={"x0": (-1, 1)}, verify=False, **options)
    assert net.error(images(2)) < 0.02


def test_given_ranges_stand_in_for_data(net):
    ranges = {"input_ranges": {"x0": (-1, 127 / 128)}, "default_range": (-6, 6)}
    receipt = net.convert(quantize="uint8", input_type="uint8", **ranges)
    assert (receipt.inputs[0].scale, receipt.inputs[0].zero_point) == (1 / 128, 128)
    assert net.result_types() == {"uint8"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantize": "int4"}, "not a way to quantise"),
        ({"quantize": "int8"}, "--calibration"),
        ({"calibration": images(1)}, "add --quantize"),
        ({"quantize": "fp16", "calibration": images(1)}, "takes no calibration"),
        ({"quantize": "int8", "input_type": "int16"}, "no int16 edges"),
        ({"quantize": "int8", "default_range": (1, 0)}, "the lower one first"),
        ({"quantize": "int8", "input_ranges": {"x": (0, 1)}}, "x is not an input"),
        ({"quantize": "fp16", "keep_float": ["nothing"]}, "no layer is called"),
        ({"quantize": "fp16", "profile": "micro"}, "cannot run fp16"),
        ({"quantize": "dynamic", "target": "onnx", "opset": 12}, "needs opset 13"),
        ({"quantize": "int8", "target": "onnx", "profile": "tensorrt-7.1"}, "8.2 or later"),
        ({"quantize": "fp16", "target": "uff"}, "holds floats"),
    ],
)
def test_contradictions_are_refused(net, options, message):
    with pytest.raises(tfport.UsageError, match=message):
        net.convert(verify=False, **options)
    assert not net.path.exists()
