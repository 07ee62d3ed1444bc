"""Client code written for tf2onnx's files has to feed tfport's unchanged."""

import zipfile
from pathlib import Path

import keras
import numpy as np
import onnx
import onnxruntime
import pytest
import tensorflow as tf
import tf2onnx as original
from commands import models
from commands.shell import attempt, succeed

import tfport
from tfport.compat import tf2onnx


def names(model="m.onnx"):
    graph = (onnx.load(model) if isinstance(model, str) else model).graph
    return [x.name for x in graph.input], [x.name for x in graph.output]


def test_frozen_graph_with_a_shape():
    model = models.segmenter("input_image", "mrcnn_mask/convolution")
    Path("m.pb").write_bytes(model)
    outcome = succeed(
        "tfport tf2onnx --input m.pb --inputs input_image:0[1,24,-1,3] --opset 12 --fold_const "
        "--outputs mrcnn_mask/convolution:0 --output m.onnx --inputs-as-nchw input_image:0"
    )
    image = np.float32(models.pixels(size=(24, 20))[None] / 255)
    session = onnxruntime.InferenceSession("m.onnx")
    ours = session.run(["mrcnn_mask/convolution:0"], {"input_image:0": image.transpose(0, 3, 1, 2)})
    theirs = models.tensorflow_gives(model, {"input_image": image}, ["mrcnn_mask/convolution"])
    np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4)
    assert onnx.load("m.onnx").opset_import[0].version == 12
    written = Path("m.onnx").read_bytes()
    succeed(outcome.out.splitlines()[0].removeprefix("Short form: "))
    assert Path("m.onnx").read_bytes() == written


def test_checkpoint():
    models.write_checkpoint("./model.ckpt", "input_img", "DetResults")
    succeed(
        "tfport tf2onnx --checkpoint model.ckpt.meta --inputs input_img:0 "
        "--outputs DetResults:0 --output m.onnx"
    )
    assert names() == (["input_img:0"], ["DetResults:0"])
    assert onnx.load("m.onnx").opset_import[0].version == 15


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", (["image"], ["logits", "scores"])),
        ("--use-graph-names --signature_def predict", (["pixels:0"], ["p:0"])),
        ("--tag serve --rename-inputs x --rename-outputs a,b", (["x"], ["a", "b"])),
    ],
)
def test_saved_model(flags, expected):
    models.write_saved_model("saved")
    succeed(f"tfport tf2onnx --saved-model saved --output m.onnx {flags}")
    assert names() == expected


def test_defaults_of_placeholders_and_the_zip():
    Path("m.pb").write_bytes(models.two_inputs())
    command = "tfport tf2onnx --graphdef m.pb --inputs a:0 --outputs halves:1"
    assert "Add --output" in succeed(command).out
    succeed(f"{command} --use_default gain --output m.onnx")
    assert names() == (["a:0"], ["halves:1"])
    succeed(f"{command} --ignore_default gain --large_model --output m.zip")
    assert names(zipfile.ZipFile("m.zip").extract("__MODEL_PROTO.onnx"))[0] == ["a:0", "gain:0"]


@pytest.mark.parametrize(
    "flags", ["--custom-ops Op", "--tflite m.tflite", "--target rs6", "--rename-inputs a,b"]
)
def test_refusals_name_the_flag(flags):
    Path("m.pb").write_bytes(models.dense())
    outcome = attempt(f"tfport tf2onnx --input m.pb --output m.onnx {flags}")
    assert outcome.code == 2 and flags.split()[0][2:] in outcome.err and not Path("m.onnx").exists()


def test_from_graph_def_has_the_originals_ends():
    graph_def = models.tf1.GraphDef.FromString(models.two_inputs())
    options = {
        "input_names": ["b:0", "a:0"],
        "output_names": ["difference:0"],
        "shape_override": {"a:0": [2, 4], "b:0": [2, 4]},
        "tensors_to_rename": {"b:0": "right"},
    }
    ours, storage = tf2onnx.convert.from_graph_def(graph_def, output_path="m.onnx", **options)
    theirs, _ = original.convert.from_graph_def(graph_def, **options)
    assert (ours.graph.input, ours.graph.output, storage) == (
        theirs.graph.input,
        theirs.graph.output,
        None,
    )
    assert names() == names(theirs)
    with pytest.raises(tfport.UsageError, match="custom_ops is not supported"):
        tf2onnx.convert.from_graph_def(graph_def, custom_ops={"Op": "domain"}, **options)


def test_live_objects():
    image = keras.Input([3], name="x")
    network, x = (
        keras.Model(image, keras.layers.Dense(2, name="out")(image)),
        np.float32([[1, 2, 3]]),
    )
    model, _ = tf2onnx.convert.from_keras(network, opset=13)
    (result,) = onnxruntime.InferenceSession(model.SerializeToString()).run(["out"], {"x": x})
    np.testing.assert_allclose(result, network(x), 1e-5, 1e-6)
    function, specs = (
        tf.function(lambda x: {"y": x + 1}, autograph=False),
        [tf.TensorSpec([None, 3], name="x")],
    )
    ours, theirs = (tool.convert.from_function(function, specs)[0] for tool in (tf2onnx, original))
    assert names(ours) == names(theirs)
