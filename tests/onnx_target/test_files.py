"""What a user finds in the file: versions, names, layouts, external data and the same bytes."""

import json
import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
import tensorflow as tf
from oracle import check, convert, operators, trace
from table import weights
from written import difference, load

from tfport.errors import UsageError
from tfport.targets.onnx import container

IMAGE = weights(2, 12, 10, 3)


def network(x):
    """A residual block with a squeeze-and-excite gate, and an upsampling head."""
    y = tf.nn.relu6(tf.nn.conv2d(x * 2 - 1, weights(3, 3, 3, 16), 2, "SAME") + weights(16))
    gate = tf.sigmoid(tf.reduce_mean(y, [1, 2]) @ weights(16, 16))
    z = tf.nn.depthwise_conv2d(y * gate[:, None, None], weights(3, 3, 16, 1), [1] * 4, "SAME")
    y = tf.nn.max_pool(tf.concat([y + z, z], 3), 2, 1, "SAME")
    y = tf.image.resize(tf.pad(y, [[0, 0], [1, 1], [1, 1], [0, 0]]), [9, 9])
    return tf.nn.conv2d(y, weights(1, 1, 32, 5), 1, "VALID")


def sizes_of(port):
    return [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]


@pytest.mark.parametrize("opset", [None, *range(11, 22)])
def test_each_opset_has_its_ir_version(tmp_path, opset):
    model = onnx.load(check(trace(network, IMAGE), tmp_path, "onnx", opset=opset))
    assert model.opset_import[0].version == (opset or 17)
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)


@pytest.mark.parametrize("opset", [10, 22])
def test_other_opsets_are_refused(tmp_path, opset):
    with pytest.raises(UsageError, match="opsets 11 to 21"):
        convert(trace(tf.abs, IMAGE), tmp_path, "onnx", opset=opset)


@pytest.mark.parametrize("shape", [IMAGE.shape, [None, 12, 10, 3], [None, None, None, 3]])
def test_transposes_are_only_at_the_edges(tmp_path, shape):
    found = operators(check(trace(network, IMAGE, shapes=[shape]), tmp_path, "onnx"))
    assert found.count("Transpose") == 2
    assert found.index("Transpose") < found.index("Conv")
    assert found[-1] == "Transpose"


def test_nchw_edges_leave_no_transpose(tmp_path):
    model = trace(network, IMAGE, shapes=[[None, 12, 10, 3]])
    path = convert(model, tmp_path, "onnx", nchw_inputs=["x0:0"], nchw_outputs=["y0"], verify=True)
    assert "Transpose" not in operators(path)
    actual = load(path)["onnxruntime"]({"x0": IMAGE.transpose(0, 3, 1, 2)})["y0"]
    assert difference(actual, model.samples[0][1]["y0"].transpose(0, 3, 1, 2)) is None


def test_nchw_needs_an_image_among_the_edges(tmp_path):
    model = trace(lambda x: tf.reduce_sum(x, [1, 2]), IMAGE)
    with pytest.raises(UsageError, match="y0 is not an input; choose from x0"):
        convert(model, tmp_path, "onnx", nchw_inputs=["y0"])
    with pytest.raises(UsageError, match="NCHW needs"):
        convert(model, tmp_path, "onnx", nchw_outputs=["y0"])


def test_dynamic_sizes_are_named(tmp_path):
    model = trace(
        lambda x: [x + 1, tf.where(x > 0), tf.reduce_sum(x)], IMAGE[0], shapes=[[None, None, 3]]
    )
    graph = onnx.load(check(model, tmp_path, "onnx")).graph
    assert sizes_of(graph.input[0]) == ["x0_dim0", "x0_dim1", 3]
    assert list(map(sizes_of, graph.output)) == [["x0_dim0", "x0_dim1", 3], ["y1_dim0", 3], []]


def test_outputs_that_are_inputs_constants_or_twins(tmp_path):
    model = trace(lambda x: [x, tf.constant([1, 2]), *[tf.exp(x)] * 2], IMAGE)
    assert sorted(operators(check(model, tmp_path, "onnx"))) == ["Exp", *["Identity"] * 3]


def test_an_output_named_like_an_input(tmp_path):
    path = convert(trace(tf.exp, IMAGE), tmp_path, "onnx", outputs=["x0", "y0"], verify=True)
    assert np.array_equal(load(path)["onnxruntime"]({"x0": IMAGE})["x0:0"], IMAGE)


def test_weights_past_the_limit_go_beside_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "LARGEST_MESSAGE", 100_000)
    model = trace(lambda x: tf.tanh(x @ weights(4, 200)) @ weights(200, 300), weights(2, 4))
    path = check(model, tmp_path, "onnx", verify=True)
    assert path.stat().st_size < 2000
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        "model.onnx",
        "model.onnx.data",
        "model.pb",
    ]


def test_the_command_gives_the_same_bytes_and_never_imports_onnx(tmp_path):
    source = trace(network, IMAGE, shapes=[[None, None, None, 3]]).save(tmp_path)
    files = []
    for seed in "12":
        path = tmp_path / f"{seed}.onnx"
        arguments = [source, "-o", path, "--nchw-input", "x0", "--no-verify", "--json"]
        run = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "tfport", "convert", *arguments],
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
            text=True,
            check=True,
        )
        imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
        assert "numpy" in imported
        assert not imported & {"onnx", "onnxruntime"}
        assert json.loads(run.stdout)["inputs"][0]["shape"] == [None, 3, None, None]
        files.append(path.read_bytes())
    assert files[0] == files[1]
