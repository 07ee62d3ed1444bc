"""The methods that reduce the error, and the account that is given of it."""

import json
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
import tensorflow as tf
from quantize.nets import Net, classifier, conv, images, weights

import tfport
from tfport import report
from tfport.ir import Graph
from tfport.quantize.rounding import compensated, weight_grid
from tfport.receipt import Accuracy


def uneven_channels(x):
    """As folded batch norms leave them around a depthwise layer."""
    gain = np.geomspace(1, 20, 8, dtype="float32")
    x = tf.nn.relu(conv(x, 8, gain=gain))
    x = tf.nn.depthwise_conv2d(x, weights(3, 3, 8, 1) / gain[:, None], [1] * 4, "SAME")
    return conv(tf.nn.relu(x), 4, 1)


def test_the_error_is_under_half_of_tensorflows_on_uneven_channels(tmp_path):
    net, data, unseen = Net(uneven_channels, tmp_path), images(40), images(8, seed=1)
    net.convert(quantize="int8", calibration=data, verify=False)
    ours = net.error(unseen)
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(net.source), ["x0"], ["y0"])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample] for sample in data)
    peer = tf.lite.Interpreter(model_content=converter.convert())
    peer.allocate_tensors()

    def run(sample):
        peer.set_tensor(peer.get_input_details()[0]["index"], sample)
        peer.invoke()
        return peer.get_tensor(peer.get_output_details()[0]["index"])

    net.run = run
    assert ours < net.error(unseen) / 2


def test_rounding_makes_use_of_correlated_inputs():
    random = np.random.default_rng(0)
    rows = random.normal(size=(2000, 4)) @ random.normal(size=(4, 100))
    rows += 0.1 * random.normal(size=rows.shape)
    steps = random.uniform(-100, 100, (100, 8))
    levels = compensated(steps[None], (rows.T @ rows)[None], -127, 127)[0]
    assert np.array_equal(levels, np.rint(levels))
    nearest = np.linalg.norm(rows @ (np.rint(steps) - steps))
    assert np.linalg.norm(rows @ (levels - steps)) < nearest / 3


def test_the_receipt_has_the_error_of_the_file(tmp_path):
    net, data = Net(classifier, tmp_path), images(30)
    receipt = net.convert(quantize="int8", calibration=data)
    (output,) = receipt.accuracy.outputs
    assert (receipt.verification.reason, receipt.verification.samples) == ("held-back", 3)
    assert output.error == pytest.approx(net.error(data[9::10]), rel=0.01)
    assert output.agreement == 1
    assert "top-1" in str(receipt) and receipt.accuracy.worst_layers()[0] in str(receipt)
    assert json.loads(json.dumps(receipt.to_dict()))["accuracy"]["outputs"][0]["name"] == "y0"


def test_garbage_is_refused_and_the_advice_works(tmp_path):
    def lopsided(x):
        gain = np.float32([1e4, 1, 1, 1])
        x = tf.nn.elu(tf.tanh(conv(x, 4)))
        return tf.math.asinh(conv(x, 4, gain=gain, name="spiky") / gain**0.5)[..., 1:]

    net = Net(lopsided, tmp_path)
    with pytest.raises(tfport.VerificationError, match="--keep-float") as refusal:
        net.convert(quantize="int8", calibration=images(10))
    assert not net.path.exists()
    words = str(refusal.value).replace(")", " ").replace("(", " ").split()
    kept = [words[i + 1] for i, word in enumerate(words) if word == "--keep-float"]
    net.convert(quantize="int8", calibration=images(10), keep_float=kept, verify=False)
    assert net.error(images(2, seed=1)) < 0.05


def test_a_ranking_is_judged_before_its_choices(tmp_path):
    def ranked(x):
        scores = tf.reshape(conv(x, 4), [-1])
        return tf.gather(weights(1, 576)[0], tf.math.top_k(scores, 200).indices)

    receipt = Net(ranked, tmp_path).convert(quantize="int8", calibration=images(10))
    assert receipt.accuracy.outputs[0].error > 0.5 > 0.02 > receipt.verification.largest_error


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags |= {tag, *(name for name, _ in attrs)}

    def handle_data(self, data):
        self.text += data


def test_the_report_is_one_page_in_which_names_stay_text(tmp_path):
    net, path = Net(classifier, tmp_path), tmp_path / "report.html"
    net.convert(report=path, verify=False)
    assert "Size by layer" in path.read_text() and "Error by layer" not in path.read_text()
    receipt = net.convert(report=path, quantize="int8", calibration=images(10))
    page = Page(path.read_text())
    assert all(text in page.text for text in ("Error by layer", "Conv2D", "CONV_2D", "18,944"))
    assert not page.tags & {"script", "link", "img", "src", "href"}
    name = "<img src=x>&amp;"
    odd = receipt._replace(path=name, decisions=(name,), accuracy=Accuracy((), {name: 0.1}))
    page = Page(report.page(odd, Counter(), Graph((), (), ())))
    assert "img" not in page.tags and name in page.text


def test_weights_from_8_bit_training_stay_exact():
    trained = (np.random.default_rng(0).integers(-90, 91, (40, 8)) * 0.013).astype("float32")
    np.testing.assert_allclose(weight_grid(trained, 1).snap(trained), trained, atol=1e-6)
