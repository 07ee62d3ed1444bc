"""tfport verify, on files from tfport and from other converters."""

import json
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tf2onnx
from commands import models
from commands.shell import attempt, invoke, succeed

import tfport


def with_a_relu(model):
    """The same model, but for the last layer's activation."""
    graph_def = models.tf1.GraphDef.FromString(model)
    graph_def.node[-1].op = "Relu"
    return graph_def.SerializeToString()


@pytest.mark.parametrize("suffix", ["tflite", "onnx", "uff"])
def test_right_and_wrong_files(suffix):
    Path("m.pb").write_bytes(models.classifier())
    Path("other.pb").write_bytes(with_a_relu(models.classifier()))
    tfport.convert("m.pb", f"m.{suffix}", verify=False)
    assert json.loads(succeed(f"tfport verify m.pb m.{suffix} --json").out)["outcome"] == "matches"
    outcome = attempt(f"tfport verify other.pb m.{suffix}")
    assert outcome.code == 1 and "the output softmax is off by" in outcome.err


def test_tensorflows_file_with_a_cut():
    Path("m.pb").write_bytes(models.classifier())
    converter = models.tf1.lite.TFLiteConverter.from_frozen_graph("m.pb", ["features"], ["logits"])
    Path("m.tflite").write_bytes(converter.convert())
    assert tfport.verify_file("m.pb", "m.tflite").outcome == "matches"


def test_tf2onnx_gets_integer_division_wrong():
    with tf.Graph().as_default() as graph:
        tf.math.floordiv(models.tf1.placeholder(tf.int32, [None], "x"), 3, "y")
    Path("m.pb").write_bytes(graph.as_graph_def().SerializeToString())
    ends = {"input_names": ["x:0"], "output_names": ["y:0"]}
    tf2onnx.convert.from_graph_def(graph.as_graph_def(), output_path="m.onnx", **ends)
    Path("data").mkdir()
    np.save("data/1.npy", [4, 9])
    np.savez("data/2.npz", x=[-4])
    assert "matches on 1 sample" in succeed("tfport verify m.pb m.onnx --data data/1.npy").out
    outcome = attempt("tfport verify m.pb m.onnx --data data")
    assert outcome.code == 1 and "on sample 2" in outcome.err


def test_other_names_go_by_position():
    Path("m.pb").write_bytes(models.two_inputs())
    cut = "--input b --input a --output difference"
    succeed(f"tfport convert m.pb -o m.onnx {cut} --rename a=p --rename b=q --rename difference=r")
    assert "matches" in succeed(f"tfport verify m.pb m.onnx {cut}").out
    assert attempt("tfport verify m.pb m.onnx --output difference").code == 1
    assert "name one for each, in order" in attempt("tfport verify m.pb m.onnx").err


def test_pins_and_layout():
    Path("m.pb").write_bytes(models.two_inputs())
    tfport.convert("m.pb", "m.tflite", pin={"b": [[1, 2, 3, 4]]}, verify=False)
    assert "also needs b" in attempt("tfport verify m.pb m.tflite").err
    assert "matches" in succeed("tfport verify m.pb m.tflite --pin b=[[1,2,3,4]]").out
    Path("m.pb").write_bytes(models.classifier())
    tfport.convert("m.pb", "m.onnx", nchw_inputs=["image"], verify=False)
    assert "matches" in succeed("tfport verify m.pb m.onnx --nchw-input image").out


def test_the_signature_comes_from_the_file():
    models.write_saved_model("saved")
    tfport.convert("saved", "m.tflite", signature="predict", verify=False)
    assert tfport.verify_file("saved", "m.tflite").outcome == "matches"


def test_a_quantised_file_is_measured():
    Path("m.pb").write_bytes(models.classifier(trained=True))
    Path("other.pb").write_bytes(with_a_relu(models.classifier(trained=True)))
    flags = "--inference_type=QUANTIZED_UINT8 --mean_values=128 --std_values=128"
    succeed(f"tfport toco --input_file=m.pb --output_file=m.tflite {flags}")
    models.write_photo("photo.png")
    assert tfport.verify_file("m.pb", "m.tflite").outcome == "close"
    levels = models.pixels(size=(32, 32))[None]
    feeds = {"image": (levels - 128.0) / 128}
    (exact,) = models.tensorflow_gives(models.classifier(trained=True), feeds, ["softmax"])
    (rounded,) = invoke(Path("m.tflite"), levels)
    error = np.linalg.norm(rounded / 256 - exact) / np.linalg.norm(exact)
    outcome = tfport.verify_file("m.pb", "m.tflite", data=levels)
    assert (outcome.outcome, outcome.largest_error) == ("close", pytest.approx(error, rel=1e-3))
    assert attempt("tfport verify other.pb m.tflite --data photo.png").code == 1


@pytest.mark.parametrize("written", ["m.uff", "m.tflite --for android --detections 4"])
def test_detectors_in_other_layouts(written):
    Path("m.pb").write_bytes(models.detector())
    succeed(f"tfport convert m.pb --no-verify -o {written}")
    assert tfport.verify_file("m.pb", written.split()[0]).outcome == "matches"


def test_the_arguments_the_wrong_way_round():
    Path("m.pb").write_bytes(models.dense())
    tfport.convert("m.pb", "m.tflite", verify=False)
    assert "give the TensorFlow model first" in attempt("tfport verify m.tflite m.pb").err
