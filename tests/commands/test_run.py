"""tfport run."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import models
from commands.shell import attempt, succeed
from PIL import Image

import tfport
from tfport.running import findings

LABEL_MAP = "item { id: 1 name: 'cat' } item { id: 2 name: 'dog' }"


@pytest.fixture(autouse=True)
def photo(in_scratch_folder):
    models.write_photo("photo.png")
    Path("labels.txt").write_text("\n".join(models.LABELS))


def resized(side):
    return np.asarray(Image.open("photo.png").resize((side, side), Image.Resampling.BILINEAR))[None]


@pytest.mark.parametrize(
    ("file", "options"),
    [("m.pb", None), ("m.tflite", {}), ("m.onnx", {"nchw_inputs": ["image"]}), ("m.uff", {})],
)
def test_top_classes_are_tensorflows(file, options):
    Path("m.pb").write_bytes(models.classifier())
    if options is not None:
        tfport.convert("m.pb", file, verify=False, **options)
    line = f"tfport run {file} photo.png --labels labels.txt --pixel-range -1,1 --top 2 --json"
    (result,) = json.loads(succeed(f"{line} -o scores.npy").out)
    feeds = {"image": resized(32) / 127.5 - 1}
    (expected,) = models.tensorflow_gives(models.classifier(), feeds, ["softmax"])
    np.testing.assert_allclose(np.load("scores.npy"), expected, 1e-3, 1e-4)
    best = [models.LABELS[index] for index in np.argsort(-expected[0])[:2]]
    assert [found["label"] for found in result["classes"]["softmax"]] == best


def test_quantised_ends_and_metadata_need_no_options():
    Path("m.pb").write_bytes(models.classifier(trained=True))
    (expected,) = tfport.run("m.pb", "photo.png", pixel_range=(0, 1), labels="labels.txt")
    edges = {"input_type": "int8", "output_type": "int8", "input_ranges": {"image": (0, 1)}}
    tfport.convert("m.pb", "int8.tflite", quantize="int8", verify=False, **edges)
    (quantised,) = tfport.run("int8.tflite", "photo.png")
    np.testing.assert_allclose(quantised.outputs["softmax"], expected.outputs["softmax"], atol=0.04)
    succeed(
        "tfport convert m.pb -o app.tflite --for android --labels labels.txt --mean 0 --std 255"
    )
    (app,) = tfport.run("app.tflite", "photo.png", time=True)
    np.testing.assert_allclose(app.outputs["softmax"], expected.outputs["softmax"], 1e-3, 1e-4)
    assert app.classes["softmax"][0].label == expected.classes["softmax"][0].label != ""
    assert "a call takes" in str(app)


def test_detections_have_the_same_labels_in_every_layout():
    Path("m.pb").write_bytes(models.detector())
    Path("map.pbtxt").write_text(LABEL_MAP)
    Image.fromarray(resized(300)[0]).save("photo.png")
    feeds = {"image_tensor": resized(300)}
    boxes, scores, classes, _ = models.tensorflow_gives(
        models.detector(), feeds, models.DETECTOR_OUTPUTS
    )
    succeed("tfport convert m.pb -o app.tflite --for android --labels map.pbtxt --no-verify")
    succeed("tfport convert m.pb -o m.uff --no-verify")
    for file, options in {
        "m.pb": {"labels": "map.pbtxt"},
        "app.tflite": {},
        "m.uff": {"labels": "labels.txt", "pixel_range": (-1, 1)},
    }.items():
        best = tfport.run(file, "photo.png", **options)[0].detections[0]
        assert best.label == models.LABELS[int(classes[0, 0])]
        np.testing.assert_allclose(
            [best.score, *best.box], [scores[0, 0], *boxes[0, 0]], 1e-3, 1e-4
        )
    succeed(f"tfport run m.pb photo.png --threshold {scores[0, :2].mean()} -o boxes.png")
    top, left, bottom, right = (boxes[0, 0] * 299).astype(int)
    changed = (np.asarray(Image.open("boxes.png")) != resized(300)[0]).any(2)
    assert changed[bottom, left:right].all() and not changed[(top + bottom) // 2 + 8, left + 4]


def test_outputs_without_names_are_told_apart_by_their_values():
    boxes, columns = (
        np.float32([[[0, 0, 1, 1], [0, 0, 9, 9]]]),
        np.float32([[[0, 0]], [[0.9, 0.8]]]),
    )
    outputs = {"a": boxes, "b": columns[0], "c": columns[1], "d": np.float32([1])}
    for labels in ({0: "???", 1: "cat"}, {0: "cat"}, {1: "cat"}):
        (found,) = findings.detections(outputs, labels, 0.5, False)
        assert (found.number, found.label, found.score) == (0, "cat", np.float32(0.9))


def test_a_mask_tints_its_class_only():
    Path("m.pb").write_bytes(models.segmenter())
    models.write_photo("other.jpg", 1)
    text = succeed("tfport run m.pb photo.png other.jpg --pixel-range -1,1 -o mask.png").out
    feeds = {"image": models.pixels()[None] / 127.5 - 1}
    is_object = models.tensorflow_gives(models.segmenter(), feeds, ["mask"])[0][0].argmax(2) == 1
    assert ((np.asarray(Image.open("mask-1.png")) != models.pixels()).any(2) == is_object).all()
    assert f"{is_object.mean():.1%}" in text and Path("mask-2.png").exists()


def test_a_sound_brings_its_rate():
    Path("m.pb").write_bytes(models.listener())
    models.write_sound("word.wav")
    (result,) = tfport.run("m.pb", "word.wav")
    feeds = {"wav": Path("word.wav").read_bytes()}
    (expected,) = models.tensorflow_gives(models.listener(), feeds, ["word"])
    np.testing.assert_allclose(result.outputs["word"], expected, 1e-3, 1e-4)
    assert "cut the sound to 800 samples" in str(result)


def test_several_inputs_by_order_or_by_name():
    Path("m.pb").write_bytes(models.two_inputs())
    a, b = np.arange(8.0).reshape(2, 4)
    np.save("a.npy", a)
    np.save("b.npy", b)
    np.savez("both.npz", b=b, a=a)
    for files in ("a.npy b.npy", "both.npz"):
        succeed(f"tfport run m.pb {files} -o out.npz")
        assert np.load("out.npz")["difference"].tolist() == [[-4] * 4]
    assert "the model takes a, b" in attempt("tfport run m.pb a.npy").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("photo.png", "which is no image"),
        ("missing.npy", "cannot read missing.npy"),
        ("short.npy", "x is float32 [?,16], and short.npy gives float64 [1, 3]"),
        ("x.npy -o out.png", "a picture needs"),
        ("x.npy -o out.txt", "end out.txt in .npz"),
        ("x.npy -o x.npy", "choose another name"),
        ("x.npy --pixel-range 1", "write it like -1,1"),
    ],
)
def test_refusals(arguments, message):
    Path("m.pb").write_bytes(models.dense())
    np.save("short.npy", np.ones(3))
    np.save("x.npy", np.ones(16))
    outcome = attempt(f"tfport run m.pb {arguments}")
    assert outcome.code == 2 and message in outcome.err and not list(Path().glob("out*"))
