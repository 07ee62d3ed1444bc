"""The layout, the metadata and the operators of --for android."""

import zipfile

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from core import ssd
from profiles import models
from profiles.models import freeze, noise, run_by_position, run_tensorflow, tf1
from profiles.read_metadata import read_metadata
from written import operators

import tfport

PHOTO = noise(1, 16, 16, 3, low=0, high=255).astype(np.uint8)
MAP = "item { id: 1 name: 'cat' } item { id: 3 name: '/m/1' display_name: 'émeu' }"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.tflite"


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return freeze(tmp_path_factory.mktemp("detector") / "model.pb", models.detector)


def for_android(model, path, **options):
    return tfport.convert(model, path, **({"profile": "android", "verify": False} | options))


def labels_file(path, text):
    (file := path.with_name("labels")).write_text(text, "utf-8")
    return file


def packed_labels(path):
    with zipfile.ZipFile(path) as archive:
        (entry,) = archive.infolist()
        assert (entry.filename, entry.compress_type) == ("labels.txt", zipfile.ZIP_STORED)
        return archive.read(entry).decode().splitlines()


def main_graph(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes()).subgraphs[0]


@pytest.mark.parametrize(
    ("style", "first_class"), [(ssd.as_in_2017, 1), (ssd.as_in_2019, 1), (ssd.combined, 0)]
)
def test_a_detector_gives_tensorflows_results_in_the_order_of_apps(path, style, first_class):
    model = freeze(path.with_suffix(".pb"), lambda: models.detector(style))
    receipt = for_android(model, path, verify=True)
    boxes, scores, classes, count = run_tensorflow(model, PHOTO, *models.MISLEADING_NAMES)
    assert count > 3
    expected = boxes, classes - first_class, scores, count.astype(np.float32)
    for actual, wanted in zip(run_by_position(path, PHOTO), expected, strict=True):
        np.testing.assert_allclose(actual, wanted, atol=1e-5, strict=True)
    assert receipt.verification.outcome == "matches"
    assert receipt.inputs[0].shape == (1, 16, 16, 3)
    assert "fixed image at [1,16,16,3]" in str(receipt)
    assert "NON_MAX_SUPPRESSION_V4" in receipt.decisions[-1]
    graph = main_graph(path)
    assert list(graph.outputs) == sorted(graph.outputs)
    assert all(x.shapeSignature is None for x in graph.tensors)


@pytest.mark.parametrize("rows", [3, 25])
def test_the_number_of_detections(detector, path, rows):
    for_android(detector, path)
    *whole, total = run_by_position(path, PHOTO)
    for_android(detector, path, detections=rows)
    *tables, count = run_by_position(path, PHOTO)
    assert count == min(total, rows)
    for table, original in zip(tables, whole, strict=True):
        assert table.shape[1] == rows
        np.testing.assert_array_equal(table[:, :10], original[:, :rows])
        assert not table[:, 10:].any()


def test_further_outputs_are_left_out(path):
    def build():
        boxes, scores = models.candidates()
        tf.identity(boxes[None], "raw")
        for name, x in zip("bscn", ssd.as_in_2017(boxes, scores), strict=True):
            tf.identity(x, name)

    model = freeze(path.with_suffix(".pb"), build)
    receipt = for_android(model, path, outputs=["n", "raw", "s", "c", "b"])
    assert [x.name for x in receipt.outputs] == ["b", "c", "s", "n"]
    assert "left out raw" in str(receipt)


def test_outputs_that_look_alike_are_not_guessed(path):
    def build():
        tf.identity(models.detector()[0] * 300, "in_pixels")

    model = freeze(path.with_suffix(".pb"), build)
    with pytest.raises(tfport.UsageError, match="in_pixels could be the detector's boxes"):
        for_android(model, path, outputs=[*models.MISLEADING_NAMES, "in_pixels"])


def test_a_detectors_metadata(detector, path):
    for_android(detector, path, labels=labels_file(path, MAP))
    found = read_metadata(path)
    assert found.image == {"colours": 1, "mean": [0], "std": [1]}
    assert found.outputs == [
        ("location", 3, (2, 2), None),
        ("category", 1, (2, 2), ("labels.txt", 3)),
        ("score", 1, (2, 2), None),
        ("number of detections", 1, None, None),
    ]
    assert found.corners == ([1, 0, 3, 2], 1, 0)
    assert found.groups == {"detection_result": ["location", "category", "score"]}
    assert packed_labels(path) == ["cat", "???", "émeu"]
    assert len(run_by_position(path, PHOTO)) == 4


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("a\nb\nc\n", ["a", "b", "c"]),
        ("???\na\n\nc", ["a", "???", "c"]),
        ("background\na\nb\nc", ["a", "b", "c"]),
        ("item { id: 2 name: 'b' }", ["???", "b", "???"]),
    ],
)
def test_line_k_names_class_k(detector, path, text, lines):
    for_android(detector, path, labels=labels_file(path, text))
    assert packed_labels(path) == lines


@pytest.mark.parametrize("text", ["a\nb", "a\nb\nc\nd", "item { id: 4 name: 'd' }"])
def test_labels_of_another_model_are_refused(detector, path, text):
    with pytest.raises(tfport.UsageError, match="and the model has 3"):
        for_android(detector, path, labels=labels_file(path, text))
    assert not path.exists()


def test_a_graph_with_the_custom_operator_has_the_layout_already(path):
    model = models.tflite_detector(path.with_suffix(".pb"))
    results = []
    for keeps in (False, True):
        for_android(model, path, mean=127.5, std=127.5, custom_operator=keeps, verify=True)
        assert read_metadata(path).outputs[0][0] == "location"
        results.append(run_by_position(path, noise(1, 16, 16, 3)))
    assert operators(path)[-1] == "CUSTOM"
    for opened, kept in zip(*results, strict=True):
        np.testing.assert_allclose(opened, kept, atol=1e-5, strict=True)


def network(path, prepare=lambda x: x, pools=True, shape=(None, 16, 16, 3), dtype=tf.float32):
    def build():
        x = models.layer(prepare(tf1.placeholder(dtype, shape, "image")), 3)
        tf.nn.softmax(tf.reduce_mean(x, [1, 2]) if pools else x)

    return freeze(path.with_suffix(".pb"), build)


@pytest.mark.parametrize(
    ("pools", "output"),
    [(True, ("probability", 1, None)), (False, ("segmentation_masks", 2, (1, 2)))],
)
def test_a_classifiers_and_a_segmenters_metadata(path, pools, output):
    labels = labels_file(path, "background\nb\nc")
    for_android(network(path, pools=pools), path, labels=labels, mean=[1, 2, 3], std=4, verify=True)
    found = read_metadata(path)
    assert found.image == {"colours": 1, "mean": [1, 2, 3], "std": [4, 4, 4]}
    assert found.outputs == [(*output, ("labels.txt", 2))]
    assert packed_labels(path) == ["background", "b", "c"]


def test_a_lone_picture_gets_a_batch(path):
    model = network(path, lambda x: tf.cast(x, tf.float32)[None], shape=(16, 16, 3), dtype=tf.uint8)
    assert for_android(model, path, verify=True).inputs[0].shape == (1, 16, 16, 3)


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: x / 255,
        lambda x: tf.pad(x / 127.5 - 1, [[0, 0], [1, 1], [1, 1], [0, 0]]),
        lambda x: x[..., ::-1] - [103.9, 116.8, 123.7],
        lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    ],
)
def test_a_graph_that_normalises_takes_raw_pixels(path, prepare):
    for_android(network(path, prepare), path)
    assert read_metadata(path).image == {"colours": 1, "mean": [0], "std": [1]}


@pytest.mark.parametrize("prepare", [lambda x: x, lambda x: x * 2 - 1, lambda x: x - 0.5])
def test_an_unknown_normalisation_is_asked_for(path, prepare):
    with pytest.raises(tfport.UsageError, match=r"--mean 127\.5 --std 127\.5"):
        for_android(network(path, prepare), path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"std": 0}, "positive"),
        ({"mean": "dark"}, "takes a number"),
        ({"mean": [1, 2]}, "1 or 3 numbers"),
        ({"std": 1, "detections": 5}, "leave out --detections"),
        ({"detections": 0}, "from 1 to"),
        ({"std": 1, "profile": None}, "need --for android"),
        ({"std": 1, "labels": "absent.txt"}, "cannot read absent.txt"),
        ({"std": 1, "custom_operator": True}, "finds none"),
    ],
)
def test_wrong_options(path, options, cause):
    with pytest.raises(tfport.ConversionError, match=cause):
        for_android(network(path), path, **options)


def test_a_quantised_input_has_to_take_a_pictures_bytes(path):
    options = {"quantize": "int8", "calibration": [{"image": noise(1, 16, 16, 3)}]}
    options |= {"input_type": "uint8", "input_ranges": {"image": (-1, 1)}}
    with pytest.raises(tfport.UsageError, match="the range 0,1"):
        for_android(network(path), path, std=255, **options)
    receipt = for_android(network(path), path, mean=127.5, std=127.5, **options)
    assert receipt.inputs[0].dtype == "uint8"


def upsampled(x):
    return tf.reshape(tf.stack([tf.stack([x, x + 1], 3)] * 2, 2), [2, 8, 12, 8])


def six_axes(function):
    return lambda x: tf.reshape(function(tf.reshape(x, [2, 2, 2, 3, 2, 8])), [2, -1])


FOR_THE_GPU = {
    "stack": upsampled,
    "transpose": six_axes(lambda x: tf.transpose(x, [0, 3, 1, 5, 2, 4])),
    "tile": six_axes(lambda x: tf.tile(x, [1, 2, 1, 1, 3, 1])),
    "reduce": six_axes(lambda x: tf.reduce_mean(x, [1, 3, 4])),
    "split": six_axes(lambda x: tf.subtract(*tf.split(x, 2, 4))),
    "gather": six_axes(lambda x: tf.gather(x, [[2, 0], [0, 1]], axis=3)),
    "top_k": six_axes(lambda x: tf.math.top_k(x, 3).values),
    "broadcast": lambda x: tf.broadcast_to(x[:, :1], [2, 5, 6, 8]),
    "slice of a matrix": lambda x: tf.reshape(x, [8, 48])[1:, ::2],
    "padded matrix": lambda x: tf.pad(tf.reshape(x, [8, 48]), [[1, 0], [0, 2]]),
    "unequal ranks": lambda x: x * tf.reduce_max(x, [0, 1]),
    "log_softmax": tf.nn.log_softmax,
    "lrn": tf.nn.local_response_normalization,
}


@pytest.mark.parametrize("name", FOR_THE_GPU)
def test_operators_and_ranks_are_the_gpu_delegates(path, name):
    x = noise(2, 4, 6, 8)
    model = models.function(path.with_suffix(".pb"), FOR_THE_GPU[name], x.shape)
    receipt = for_android(model, path)
    assert receipt.decisions[-1] == "the GPU delegate lists every operator"
    assert max(len(t.shape) for t in main_graph(path).tensors if t.shape is not None) <= 4
    np.testing.assert_allclose(*run_by_position(path, x), *run_tensorflow(model, x, "y"), atol=1e-5)


@pytest.mark.parametrize(
    ("function", "line"),
    [
        (lambda x: tf.argmax(x, 1, tf.int32), "stay on the CPU: 1 ARG_MAX"),
        (lambda x: tf.where(x > 0), "will refuse the whole file"),
    ],
)
def test_the_receipt_says_what_stays_on_the_cpu(path, function, line):
    assert line in str(
        for_android(models.function(path.with_suffix(".pb"), function, (2, 5)), path)
    )
