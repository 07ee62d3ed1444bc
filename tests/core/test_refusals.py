"""A refusal names the cause and the next step, and leaves nothing behind."""

import itertools
import shlex

import pytest
import tensorflow as tf
from core.graphs import Saved, noise, tf1

import tfport


def x():
    return tf1.placeholder(tf.float32, [3, 3], "x")


def with_unsupported_ops():
    before = tf.tanh(x(), "before")
    first, second = (tf.raw_ops.Svd(input=before * k, name=f"svd{k}").s for k in (1, 2))
    tf.nn.relu(tf.raw_ops.BesselJ0(x=first + second, name="bessel"), "y")


def test_all_blockers_come_at_once_with_cuts_that_convert(tmp_path):
    saved = Saved(tmp_path, with_unsupported_ops)
    with pytest.raises(tfport.UnsupportedError) as refusal:
        saved.convert()
    message = str(refusal.value)
    assert "Svd is not supported (svd" in message and "and 1 more)" in message
    assert "BesselJ0 is not supported (bessel)" in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.pb"]
    cuts = [shlex.split(line.partition("use:")[2]) for line in message.splitlines()[-2:]]
    for words in cuts:
        named = {
            f"{side}s": [b for a, b in itertools.pairwise(words) if a == f"--{side}"]
            for side in ("input", "output")
        }
        named["inputs"] = {name: [3] if name == "bessel" else None for name in named["inputs"]}
        assert saved.convert(**named).outputs


def test_a_refusal_leaves_the_old_file(tmp_path):
    (tmp_path / "model.tflite").write_bytes(b"old")
    with pytest.raises(tfport.ConversionError):
        Saved(tmp_path, with_unsupported_ops).convert()
    assert (tmp_path / "model.tflite").read_bytes() == b"old"


def test_an_unsupported_op_in_a_dead_branch_is_no_obstacle(tmp_path):
    def build():
        data = x()
        tf.identity(tf.cond(tf.constant(False), lambda: tf.linalg.svd(data)[1], lambda: -data), "y")

    saved = Saved(tmp_path, build)
    saved.convert(outputs=["y"])
    saved.assert_matches({"x": noise(3, 3)})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": ["sofmax"]}, "Did you mean head/softmax|Did you mean .*softmax"),
        ({"outputs": ["Softmax"]}, "Did you mean head/softmax"),
        ({"inputs": {"x": [3]}}, r"x is \[3,3\] in the model"),
        ({"inputs": {"x": [3, 4]}}, r"(?s)MatMul does not fit.*Check the shapes"),
        ({"inputs": {"x": "33"}}, "must list integers"),
        ({"pin": {"x": [1, 2]}}, r"float32\[3,3\], and cannot be pinned"),
        ({"signature": "predict"}, "it has none"),
        ({"opset": 13}, "only applies to .onnx"),
        ({"profile": "iphone"}, "is not a profile"),
    ],
)
def test_a_wrong_option_is_explained(tmp_path, options, message):
    saved = Saved(tmp_path, lambda: tf.nn.softmax(x() @ noise(3, 2), name="head/softmax"))
    with pytest.raises(tfport.ConversionError, match=message):
        saved.convert(**options)


def test_live_randomness_is_never_frozen(tmp_path):
    with pytest.raises(tfport.UnsupportedError, match="draws random numbers"):
        Saved(tmp_path, lambda: tf.nn.dropout(x(), 0.5)).convert()


@pytest.mark.parametrize("use_resource", [False, True])
def test_state_is_never_frozen(tmp_path, use_resource):
    def build():
        total = tf1.get_variable("total", [3, 3], use_resource=use_resource)
        y = total + x()
        with tf.control_dependencies([tf1.assign(total, y)]):
            tf.identity(y, "y")

    with pytest.raises(tfport.UnsupportedError, match=r"carries state .*\(total\)"):
        Saved(tmp_path, build).convert(outputs=["y"])


def test_a_write_that_no_output_depends_on_is_harmless(tmp_path):
    def build():
        calls = tf1.get_variable("calls", [], use_resource=True)
        with tf.control_dependencies([calls.assign_add(1.0)]):
            tf.tanh(x(), "y")

    saved = Saved(tmp_path, build)
    saved.convert(outputs=["y"])
    saved.assert_matches({"x": noise(3, 3)})


def edited(tmp_path, change):
    saved = Saved(tmp_path, lambda: tf.nn.relu(tf.tanh(x(), "a"), "y"))
    graph = saved.graph.as_graph_def()
    change({node.name: node for node in graph.node})
    saved.path.write_bytes(graph.SerializeToString())
    return saved


def unfreeze(nodes):
    nodes["x"].op = "VariableV2"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda nodes: nodes["a"].input.__setitem__(0, "gone"), "needs 'gone', which is not in"),
        (lambda nodes: nodes["a"].input.__setitem__(0, "y"), "has a cycle"),
        (lambda nodes: nodes["y"].input.append("x"), "Relu is malformed"),
        (unfreeze, "never frozen"),
    ],
)
def test_a_damaged_graph_is_named(tmp_path, change, message):
    with pytest.raises(tfport.ConversionError, match=message):
        edited(tmp_path, change).convert(outputs=["y"])


def test_a_destination_that_cannot_be_written(tmp_path):
    saved = Saved(tmp_path, lambda: tf.tanh(x()))
    with pytest.raises(tfport.ConversionError, match="cannot write"):
        tfport.convert(saved.path, saved.path / "model.tflite")
    with pytest.raises(tfport.UsageError, match="suffix picks the format"):
        tfport.convert(saved.path, tmp_path / "model.bin")
    source = saved.path.rename(tmp_path / "graph.tflite")
    with pytest.raises(tfport.UsageError, match="is the model itself"):
        tfport.convert(source, source)
