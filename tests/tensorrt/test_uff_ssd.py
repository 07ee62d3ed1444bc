"""An SSD becomes the plugin chain of NVIDIA's samples, with parameters from its graph."""

import numpy as np
import pytest
import tensorflow as tf
from core import ssd
from tensorrt import small_ssd
from uff_target.files import assert_netron_reads, decoded, operators

import tfport
from tfport.targets.uff import plugins, runtime


def convert(model, folder, **options):
    path = folder / "model.uff"
    return path, tfport.convert(model.save(folder), path, outputs=model.outputs, **options)


def rows_of(path, pixels):
    return runtime.load(path)({"Input": small_ssd.prepared(pixels).numpy()})["NMS"][0, 0]


def as_rows(expected, first_label=1):
    (boxes,), (scores,), (classes,), (count,) = expected.values()
    rows = np.column_stack([0 * scores, classes - 1 + first_label, scores, boxes[:, [1, 0, 3, 2]]])
    rows[int(count) :] = [0, -1, 0, 0, 0, 0, 0]
    return rows


def node(path, operation):
    return next(n for n in decoded(path).graphs[0].nodes if n.operation == operation)


def parameters(path, operation):
    values = {
        f.key: getattr(f.value, f.value.WhichOneof("kind")) for f in node(path, operation).fields
    }
    return {key: list(x.val) if key.endswith("list") else x for key, x in values.items()}


@pytest.mark.parametrize(
    "choices",
    [
        {},
        {"year": 2017},
        {"activate": tf.nn.softmax},
        {"background": 0},
        {"floor": 0.7, "total": 40, "per_class": 40},
    ],
    ids=["2018", "2017", "softmax", "no background", "unused rows"],
)
def test_gives_tensorflows_detections(choices, tmp_path):
    model = small_ssd.model(**choices)
    path, receipt = convert(model, tmp_path)
    assert receipt.verification.outcome == "matches"
    assert any("permuted" in line for line in receipt.decisions) == ("year" in choices)
    for pixels in map(small_ssd.image, (0, 1)):
        wanted = as_rows(model.add_sample(pixels), choices.get("background", 1))
        assert wanted[0, 1] >= 0 and (wanted[-1, 1] < 0) == ("floor" in choices)
        np.testing.assert_allclose(rows_of(path, pixels), wanted, atol=1e-4)


def test_chain_is_that_of_the_samples(tmp_path):
    path, receipt = convert(small_ssd.model(year=2017, shape=[1, None, None, 3]), tmp_path)
    assert_netron_reads(path)
    assert [str(x) for x in (*receipt.inputs, *receipt.outputs)] == [
        "Input  float32 [1,32,32,3]",
        "NMS  float32 [1,1,10,7]",
    ]
    assert "resize to 32x32" in str(receipt) and "init_libnvinfer_plugins" in receipt.usage[0]
    assert operators(path)[-4:] == ["_GridAnchor_TRT", "Squeeze", "Concat", "_NMS_TRT"]
    assert [d.id for d in decoded(path).descriptors] == ["tensorflow_extension", "custom"]
    float32 = {"dtype": 0x20020}
    assert parameters(path, "_FlattenConcat_TRT") == float32 | {
        "axis_u_int": 1,
        "ignoreBatch_u_int": 0,
    }
    assert parameters(path, "_GridAnchor_TRT") == float32 | {
        "numLayers_u_int": 3,
        "minSize_u_float": 0.25,
        "maxSize_u_float": 0.75,
        "aspectRatios_u_flist": [1, 2, 0.5, 3, 0.3333],
        "variance_u_flist": [1 / 8, 1 / 10, 1 / 4, 1 / 5],
        "featureMapShapes_u_ilist": [4, 2, 1],
    }
    assert parameters(path, "_NMS_TRT") == float32 | {
        "inputOrder_u_ilist": [0, 2, 1],
        "shareLocation_u_int": 1,
        "varianceEncodedInTarget_u_int": 0,
        "isNormalized_u_int": 1,
        "backgroundLabelId_u_int": 0,
        "numClasses_u_int": 4,
        "confSigmoid_u_int": 1,
        "topK_u_int": 78,
        "keepTopK_u_int": 10,
        "confidenceThreshold_u_float": pytest.approx(0.3),
        "nmsThreshold_u_float": 0.5,
    }
    feeders = {n.id: n.operation for n in decoded(path).graphs[0].nodes}
    inputs = [feeders[name] for name in node(path, "_NMS_TRT").inputs]
    assert inputs == ["Squeeze", "Concat", "_FlattenConcat_TRT"]


def test_receipt_counts_what_the_plugin_changes(tmp_path):
    """This export clips before it suppresses, and keeps 4 boxes of a class."""
    model = small_ssd.model(ssd.as_in_2017, total=12, per_class=4)
    ((feeds, expected),) = model.samples
    path, receipt = convert(model, tmp_path, data=iter([small_ssd.prepared(feeds["x0"]).numpy()]))
    distances = np.abs(rows_of(path, feeds["x0"])[:, None] - as_rows(expected)).max(2)
    shared = (distances < 1e-4).sum()
    assert 0 < shared < 12
    wanted = f"gives {shared} of the model's 12 detections, and {12 - shared} others"
    assert wanted in str(receipt)


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"offset": 0.4}, "cannot make the anchors of feature map 0"),
        ({"grow": lambda t: 1 + tf.tanh(t)}, "not decoded as centre and size"),
        ({"activate": lambda x: tf.sigmoid(x / 2)}, "scores are not its class predictions"),
        ({"finish": ssd.as_in_2017, "activate": tf.identity, "floor": -0.5}, "negative scores"),
        ({"finish": lambda b, s: tf.image.non_max_suppression(b, s[:, 0], 5)}, "padded to a fixed"),
    ],
)
def test_refuses_what_the_plugins_cannot_compute(choices, cause, tmp_path):
    with pytest.raises(tfport.ConversionError, match=f"(?s){cause}.*also reads ONNX"):
        convert(small_ssd.model(**choices), tmp_path)
    assert not (tmp_path / "model.uff").exists()


def test_verification_sees_a_wrong_parameter(tmp_path, monkeypatch):
    add = plugins._add_plugin

    def with_other_anchors(network, name, *inputs, **given):
        return add(
            network, name, *inputs, **given | ({"maxSize": 0.8} if "maxSize" in given else {})
        )

    monkeypatch.setattr(plugins, "_add_plugin", with_other_anchors)
    with pytest.raises(tfport.ConversionError, match="converted file"):
        convert(small_ssd.model(), tmp_path)
