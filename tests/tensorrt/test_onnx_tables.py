"""A file stays inside its parser's table, or the refusal names a version that works."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import trace
from tensorrt.files import check, convert
from tensorrt.parser_table import violations

import tfport

VERSIONS = ["7.1", "8.2", "8.6", "10"]
RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.standard_normal((1, 6, 5, 2), np.float32)
KERNEL = RANDOM.standard_normal((3, 3, 2, 4), np.float32)
INTEGERS = RANDOM.integers(-(2**28), 2**28, (3, 7), np.int32)
PIXELS = RANDOM.integers(0, 256, (1, 4, 4, 3), np.uint8)


def long_loop(x):
    return tf.while_loop(lambda i, _: i < 300, lambda i, y: (i + 1, tf.sin(y) + x), (0, x))[1]


def layer_norm(x):
    mean, variance = tf.nn.moments(x, [3], keepdims=True)
    return tf.nn.batch_normalization(x, mean, variance, [1.0, 2.0], [3.0, 4.0], 1e-3)


REWRITTEN = {
    "modulo": (lambda x: (x % 7, x % -7, x // 5), INTEGERS),
    "integer reductions": (
        lambda x: (tf.reduce_sum(x, 1), tf.reduce_max(x), tf.argmin(x, 1), tf.reduce_any(x > 0, 0)),
        INTEGERS,
    ),
    "bools": (lambda x: (tf.gather(x > 0, [2, 0]), tf.broadcast_to(x > 0, [2, 3, 7])), INTEGERS),
    "borders": (
        lambda x: (
            tf.pad(x, [[0, 0], [1, 2], [0, 1], [1, 0]], constant_values=3),
            tf.pad(x, [[0, 0], [1, 2], [2, 1], [0, 0]], "REFLECT"),
        ),
        IMAGE,
    ),
    "resizes": (
        lambda x: (tf.image.resize(x, [9, 7]), tf.image.resize(x, [12, 10], "nearest")),
        IMAGE,
    ),
    "newer operators": (
        lambda x: (tf.cumsum(x, 1), tf.sign(x), x <= 0.5, tf.gather_nd(x, [[0, 2], [0, 1]])),
        IMAGE,
    ),
    "composites": (lambda x: (tf.nn.gelu(x), x * tf.nn.relu6(x + 3) / 6, layer_norm(x)), IMAGE),
    "computed weights": (lambda x: tf.nn.conv2d(x, KERNEL * x[0, 0, 0, 0], 1, "SAME"), IMAGE),
    "uint8 wraps": (lambda x: (x * x + 200, tf.cast(x[0, ::-1], tf.int8), x[:, 1:]), PIXELS),
    "float64": (lambda x: tf.exp(x) + 1, IMAGE.astype(np.float64)),
    "int64": (lambda x: tf.gather(KERNEL, x % 3), INTEGERS.astype(np.int64)),
    "long loop": (long_loop, IMAGE),
}


@pytest.mark.parametrize("name", REWRITTEN)
def test_rewrites(name, tmp_path):
    model = trace(*REWRITTEN[name])
    path, _ = convert(model, tmp_path, None)
    assert violations(path, "7.1")[1:], "the plain file has to break more than the opset's limit"
    for version in VERSIONS:
        check(model, tmp_path, version)


def test_sum_over_a_free_size(tmp_path):
    check(trace(lambda x: tf.reduce_sum(x, 1), INTEGERS, shapes=[[3, None]]), tmp_path, "8.2")


def growing(x):
    def step(y):
        return [tf.concat([y, y], 0)]

    invariants = [tf.TensorShape([None, 6, 5, 2])]
    return tf.while_loop(lambda y: tf.reduce_sum(y * y) < 500, step, [x], invariants)


@pytest.mark.parametrize(
    ("function", "version", "oldest"),
    [
        (lambda x: tf.round(x, "culprit"), "7.1", "8.2"),
        (lambda x: tf.cond(x[0, 0, 0, 0] > 0, lambda: x, lambda: -x, name="culprit"), "8.0", "8.2"),
        (lambda x: tf.where(x > 0, name="culprit"), "8.2", "8.6"),
        (lambda x: tf.range(tf.cast(x[0, 0, 0, 0] * 5, tf.int32), name="culprit"), "8.4", "8.6"),
        (
            lambda x: tf.math.top_k(tf.tile(x[0, 0, 0], [999]), 1500, name="culprit")[0],
            "8.2",
            "8.6",
        ),
        (lambda x: tf.add(tf.cast(x, tf.int64), 2**40, "culprit"), "8.6", "10"),
    ],
)
def test_refusal_names_the_node_and_a_version_that_works(function, version, oldest, tmp_path):
    model = trace(function, IMAGE)
    with pytest.raises(tfport.ConversionError, match=f"(?s)at culprit.*--for tensorrt-{oldest}"):
        convert(model, tmp_path, version)
    assert not (tmp_path / "model.onnx").exists()
    check(model, tmp_path, oldest)


def test_refusal_by_every_version(tmp_path):
    with pytest.raises(tfport.ConversionError, match=r"(?s)change their shape.*No later TensorRT"):
        convert(trace(growing, IMAGE), tmp_path, "8.2")


@pytest.mark.parametrize(
    ("version", "opset", "dtype"),
    [("7.2", 11, "float32"), ("8.4", 13, "float32"), ("8.5", 13, "uint8"), ("10.3", 17, "uint8")],
)
def test_versions_in_between(version, opset, dtype, tmp_path):
    model = trace(lambda x: tf.cast(x[0], tf.float32) / 255, PIXELS, shapes=[[1, None, 4, 3]])
    _, receipt = convert(model, tmp_path, version, verify=True)
    assert f"opset {opset}" in receipt.oldest_runtime and receipt.inputs[0].dtype == dtype
    assert receipt.verification.outcome == "matches"
    assert receipt.usage == ("trtexec --onnx=model.onnx --shapes=x0:1x16x4x3",)


@pytest.mark.parametrize(
    ("version", "options", "advice"),
    [
        ("6", {}, "write a .uff file"),
        ("8.2", {"opset": 14}, "opsets up to 13"),
        ("8.2", {"quantize": "fp16"}, "trtexec --fp16"),
    ],
)
def test_contradictions(version, options, advice, tmp_path):
    with pytest.raises(tfport.ConversionError, match=advice):
        convert(trace(tf.exp, IMAGE), tmp_path, version, **options)
