"""TFLite_Detection_PostProcess, against LiteRT's own kernel."""

import flatbuffers
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from core import ssd
from flatbuffers import flexbuffers
from profiles import models
from profiles.models import SCALES, add_postprocess, anchors, freeze, noise, run_by_position, tf1
from written import TARGETS, first_difference, operators

import tfport

BOXES, CLASSES = 60, 4
OUTPUTS = ("post", "post:1", "post:2", "post:3")
USUAL = {
    "max_detections": 12,
    "max_classes_per_detection": 1,
    "num_classes": CLASSES,
    "nms_score_threshold": 0.25,
    "nms_iou_threshold": 0.4,
}
VARIANTS = {
    "fast": {},
    "fast, two classes a box": {"max_classes_per_detection": 2},
    "fast, more classes than there are": {"max_classes_per_detection": 5},
    "fast, more rows than boxes": {"max_detections": 70, "nms_score_threshold": 0.0},
    "fast, no suppression": {"nms_iou_threshold": 1.0},
    "regular": {"use_regular_nms": True},
    "regular, two of each class": {"use_regular_nms": True, "detections_per_class": 2},
    "regular, spare rows": {"use_regular_nms": True, "max_classes_per_detection": 2},
    "regular, from zero": {"use_regular_nms": True, "nms_score_threshold": 0.0},
}


def model(folder, columns=CLASSES + 1, width=4, **options):
    def build():
        tf1.placeholder(tf.float32, [1, BOXES, width], "encodings")
        tf1.placeholder(tf.float32, [1, BOXES, columns], "scores")
        tf.constant(anchors(BOXES), name="anchors")

    path = freeze(folder / "model.pb", build)
    return add_postprocess(path, "encodings", "scores", "anchors", **(USUAL | options))


def kernel(folder, encodings, scores, **options):
    """The outputs of a file that holds nothing but the operator, with unwritten rows zeroed."""
    options, arrays = SCALES | USUAL | options, (encodings, scores, anchors(BOXES))
    operator = schema.OperatorT(
        inputs=[0, 1, 2], outputs=[3, 4, 5, 6], customOptions=list(flexbuffers.Dumps(options))
    )
    tensors = [schema.TensorT(shape=shape) for shape in [x.shape for x in arrays] + [()] * 4]
    graph = schema.SubGraphT(tensors, [0, 1, 2], [3, 4, 5, 6], [operator])
    code = schema.OperatorCodeT(32, "TFLite_Detection_PostProcess", 1, 32)
    builder = flatbuffers.Builder()
    file = schema.ModelT(3, [code], [graph], buffers=[schema.BufferT()])
    builder.Finish(file.Pack(builder), b"TFL3")
    (folder / "kernel.tflite").write_bytes(builder.Output())
    *tables, count = run_by_position(folder / "kernel.tflite", *arrays)
    row = np.arange(tables[0].shape[1])
    each = 1 if options.get("use_regular_nms") else options["max_classes_per_detection"]
    for table in tables:
        table[0, (row // each >= count) | (row % each >= CLASSES)] = 0
    return [*tables, count]


def samples(columns=CLASSES + 1, width=4):
    """Distinct scores; ties, some at the thresholds; a few scores high enough; none."""
    distinct = noise(1, BOXES, columns, low=0)
    # The kernel's order of a box's equal classes is unspecified, so each box has none.
    tied = (
        np.argsort(distinct, 2).astype(np.float32) / 4 - noise(1, BOXES, 1, low=0, high=5) // 1 / 4
    )
    for seed, scores in enumerate((distinct, tied, distinct * 0.26, distinct - 2)):
        yield noise(1, BOXES, width, seed=seed) * 3, scores


def assert_as_kernel(folder, target, options, **sizes):
    path = folder / f"model.{target}"
    receipt = tfport.convert(model(folder, **sizes, **options), path, verify=False)
    assert all(None not in x.shape for x in receipt.outputs)
    pairs = [
        (
            {"encodings": encodings, "scores": scores},
            dict(zip(OUTPUTS, kernel(folder, encodings, scores, **options), strict=True)),
        )
        for encodings, scores in samples(**sizes)
    ]
    assert any(expected["post:3"] > 0 for _, expected in pairs)
    assert first_difference(path, pairs) is None


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("variant", VARIANTS)
def test_builtin_operators_give_the_kernels_results(tmp_path, target, variant):
    assert_as_kernel(tmp_path, target, VARIANTS[variant])


@pytest.mark.parametrize("target", TARGETS)
def test_no_background_column_and_keypoints_after_the_box(tmp_path, target):
    assert_as_kernel(tmp_path, target, {}, columns=CLASSES, width=6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_classes": 2}, "not of 2 classes"),
        ({"max_detections": 0}, "must be positive"),
        ({"nms_iou_threshold": 1.5}, "above 1"),
    ],
)
def test_options_that_the_kernel_rejects_are_refused(tmp_path, options, cause):
    with pytest.raises(tfport.ConversionError, match=cause):
        tfport.convert(model(tmp_path, **options), tmp_path / "model.tflite")


@pytest.mark.parametrize("variant", ["fast", "regular, two of each class"])
def test_the_operator_can_be_kept(tmp_path, variant):
    path, options = tmp_path / "model.tflite", VARIANTS[variant]
    receipt = tfport.convert(model(tmp_path, **options), path, custom_operator=True)
    assert receipt.verification.outcome == "matches"
    assert operators(path) == ["CUSTOM"]
    sample = next(samples())
    np.testing.assert_equal(run_by_position(path, *sample), kernel(tmp_path, *sample, **options))


@pytest.mark.parametrize("style", [ssd.as_in_2017, ssd.as_in_2019])
def test_a_models_own_head_can_be_written_on_the_operator(tmp_path, style):
    def build():
        candidates = tf.split(tf1.placeholder(tf.float32, [200, 7], "image"), [4, 3], 1)
        for name, x in zip("bscn", style(*candidates), strict=True):
            tf.identity(x, name)

    source, path = freeze(tmp_path / "model.pb", build), tmp_path / "model.tflite"
    tfport.convert(source, path, outputs=list("bscn"), custom_operator=True, verify=False)
    assert operators(path).count("CUSTOM") == 1
    assert "NON_MAX_SUPPRESSION_V4" not in operators(path)
    boxes, scores = ssd.candidates(200, 3)
    for own in (scores, np.round(scores * 8) / 8, scores * 0.304, scores * 0):
        x = np.hstack([boxes, own])
        expected = models.run_tensorflow(source, x, *"bscn")
        for actual, wanted in zip(run_by_position(path, x), expected, strict=True):
            np.testing.assert_allclose(actual, wanted, atol=1e-6, strict=True)


def test_only_tflite_has_the_operator(tmp_path):
    with pytest.raises(tfport.UsageError, match=r"only applies to \.tflite"):
        tfport.convert(model(tmp_path), tmp_path / "model.onnx", custom_operator=True)
