"""A detector's suppression becomes TensorRT's plugin, and its outputs stay the model's."""

import numpy as np
import onnx
import pytest
import tensorflow as tf
from core import ssd
from oracle import trace
from tensorrt import small_ssd
from tensorrt.files import check, convert, results
from tensorrt.parser_table import attributes, violations

import tfport
from tfport.targets.onnx.tensorrt import readout
from tfport.targets.onnx.tensorrt.plugins import PLUGINS


def plugin_node(path):
    (node,) = (n for n in onnx.load(path).graph.node if n.op_type.endswith("_TRT"))
    return node


@pytest.mark.parametrize("version", ["7.1", "8.2", "8.6", "10"])
@pytest.mark.parametrize("finish", [ssd.as_in_2017, ssd.as_in_2019, ssd.combined])
def test_gives_tensorflows_detections(finish, version, tmp_path):
    model = small_ssd.model(finish, floor=0.7, total=30, per_class=30)
    model.add_sample(small_ssd.image(1))
    path, receipt = check(model, tmp_path, version)
    assert plugin_node(path).op_type == (
        "BatchedNMS_TRT" if version == "7.1" else "EfficientNMS_TRT"
    )
    assert receipt.inputs[0].dtype == ("uint8" if float(version) >= 8.5 else "float32")
    assert not {"TopK", "ArgMin"} & receipt.operators.keys()


def test_receipt(tmp_path):
    _, receipt = convert(small_ssd.model(), tmp_path, "8.0", verify=True)
    assert receipt.verification.outcome == "matches"
    for words in (
        "uint8 inputs became float32",
        "EfficientNMS_TRT does the suppression",
        "gives 10 of the model's 10 detections, and 0 others",
        "TensorRT 8.0 (ONNX opset 11); TensorRT has not been run",
        "init_libnvinfer_plugins",
        "trtexec --onnx=model.onnx",
    ):
        assert words in str(receipt)


def test_receipt_counts_what_the_plugin_changes(tmp_path):
    model = small_ssd.model(total=9, per_class=2)
    ((feeds, expected),) = model.samples
    path, receipt = convert(model, tmp_path, "8.2", verify=True, data=feeds)
    distances = np.abs(results(path, receipt, feeds)["y1"][0, :6, None] - expected["y1"][0, :6])
    shared = (distances < 1e-6).sum()
    assert 0 < shared < 6
    assert f"gives {shared} of the model's 6 detections, and {6 - shared} others" in str(receipt)


def one_class(boxes, scores, extra, overlap=0.5, floor=0.25):
    kept = tf.image.non_max_suppression(boxes, scores, 5, overlap, floor)
    return [ssd.padded(tf.gather(column, kept), 5) for column in (boxes, scores, extra)]


@pytest.mark.parametrize("version", ["7.1", "8.2"])
def test_other_columns_and_exact_thresholds(version, tmp_path):
    """The first two overlap by exactly the limit, and the last score is exactly the threshold."""
    boxes = np.float32([[0, 0, 1, 1], [0, 0, 1, 0.5], [0, 0, 1, 1], [2, 2, 3, 3], [5, 5, 6, 6]])
    scores, extra = np.float32([0.5, 0.75, 0.625, 0.875, 0.25]), np.float32([1, 2, 3, 4, 5])
    model = trace(one_class, boxes, scores, extra)
    assert model.samples[0][1]["y2"].tolist() == [4, 2, 3, 0, 0]
    _, receipt = check(model, tmp_path, version)
    assert "ArgMin" in receipt.operators


def test_rejected_rows_are_not_detections(tmp_path, monkeypatch):
    """Below a threshold of 0.007, EfficientNMS fills up with rejected boxes that score -2^15."""
    op = PLUGINS["EfficientNMS_TRT"]
    evaluate = op.evaluate

    def filling_up(boxes, scores, **attrs):
        count, found, best, classes = evaluate(boxes, scores, **attrs)
        rest = slice(count[0][0], None)
        found[0, rest], best[0, rest], classes[0, rest] = boxes[0, 0], -(2**15), 1
        return [[best.size]], found, best, classes

    monkeypatch.setattr(op, "evaluate", filling_up)
    boxes, scores = ssd.candidates(6, 2, spread=0.3)
    model = trace(lambda *xs: ssd.as_in_2017(*xs, floor=0.001), boxes, scores * (scores > 0.7))
    assert 0 < model.samples[0][1]["y3"] < 10
    path, _ = check(model, tmp_path, "8.2")
    assert attributes(plugin_node(path)).keys() == {
        *("score_threshold", "iou_threshold", "max_output_boxes"),
        *("background_class", "score_activation", "box_coding"),
    }


def test_negative_scores_keep_the_standard_operator(tmp_path):
    boxes, scores = ssd.candidates(20, 2)
    model = trace(lambda *xs: ssd.as_in_2017(*xs, floor=-0.8), boxes, scores - 1)
    _, receipt = check(model, tmp_path, "8.6")
    assert receipt.operators["NonMaxSuppression"] == 2
    assert "verification looks at all" in str(receipt)


@pytest.mark.parametrize(("suffix", "profile"), [("onnx", "tensorrt-8.2"), ("uff", None)])
def test_finding_nothing_proves_nothing(suffix, profile, tmp_path):
    source = small_ssd.model(year=2017, floor=0.9999).save(tmp_path)
    receipt = tfport.convert(source, tmp_path / f"model.{suffix}", profile=profile)
    assert receipt.verification.outcome == "inconclusive"
    assert "each step agrees" in str(receipt) and "difference is unknown" in str(receipt)


def test_verification_sees_a_wrong_attribute(tmp_path, monkeypatch):
    right = readout.attributes
    monkeypatch.setattr(readout, "attributes", lambda *xs: right(*xs) | {"iou_threshold": 0.01})
    with pytest.raises(tfport.ConversionError, match="converted file"):
        convert(small_ssd.model(), tmp_path, "8.2", verify=True)


def test_int8_stays_inside_the_table(tmp_path):
    images = [{"x0": small_ssd.image(seed)} for seed in range(4)]
    options = {"quantize": "int8", "calibration": images, "verify": True}
    path, receipt = convert(small_ssd.model(), tmp_path, "8.2", **options)
    assert violations(path, "8.2") == []
    assert {"EfficientNMS_TRT", "QuantizeLinear"} <= receipt.operators.keys()
