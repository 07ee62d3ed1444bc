"""--for tflite-X.Y: rewrites and refusals. The files run on today's LiteRT here."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from profiles import models
from profiles.models import noise, run_by_position, run_tensorflow, tf1
from written import TFLITE_OPERATORS

import tfport

X = noise(2, 4, 4, 6)


def counted_loop(x):
    def step(i, x):
        for _ in range(10):
            x = tf.tanh(x) * 1.1
        return i + 1, x

    return tf1.while_loop(lambda i, _: i < 250, step, (0, x))[1]


def transposed_conv(x):
    return tf.nn.conv2d_transpose(x, noise(3, 3, 5, 6), [2, 4, 4, 5], 1) + noise(5)


# The function, and the operator and version that it takes by default, which 1.13 lacks.
REWRITTEN = {
    "select": (lambda x: tf.where(x > 0, x, 0.5), "SELECT_V2", 1),
    "broadcast": (lambda x: tf.broadcast_to(x[:, :1], [2, 3, 4, 6]), "BROADCAST_TO", 2),
    "matmul": (lambda x: tf.matmul(x, x, transpose_b=True), "BATCH_MATMUL", 1),
    "dense": (lambda x: tf.matmul(x, noise(6, 3)), "FULLY_CONNECTED", 5),
    "groups": (lambda x: tf.nn.conv2d(x, noise(3, 3, 3, 4), 1, "SAME"), "CONV_2D", 6),
    "deconvolution": (transposed_conv, "TRANSPOSE_CONV", 3),
    "resize": (lambda x: tf.image.resize(x, [7, 5]), "RESIZE_BILINEAR", 3),
    "cumsum": (lambda x: tf.cumsum(x, 2), "CUMSUM", 1),
    "atan": (lambda x: tf.atan(1 / x), "ATAN2", 1),
    "argmax": (lambda x: tf.argmax(x, 2), "ARG_MAX", 1),
    "booleans": (lambda x: tf.transpose(x > 0, [3, 0, 2, 1]), "TRANSPOSE", 3),
    "where": (lambda x: tf.where(x > 0), "WHERE", 1),
    "rank 5": (lambda x: tf.transpose(tf.stack([x, -x]), [4, 1, 3, 0, 2]), "TRANSPOSE", 4),
    "loop": (counted_loop, "WHILE", 1),
}


def contents(path):
    """The operators with their versions, and the stated runtime."""
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    stated = model.buffers[model.metadata[0].buffer].data.tobytes().rstrip(b"\0")
    codes = {(TFLITE_OPERATORS[code.builtinCode], code.version) for code in model.operatorCodes}
    return codes, tuple(map(int, stated.split(b".")[:2]))


def convert(model, profile=None, **options):
    path = model.with_suffix(".tflite")
    tfport.convert(model, path, profile=profile, verify=False, **options)
    return path


@pytest.mark.parametrize("name", REWRITTEN)
def test_what_the_runtime_lacks_is_rewritten(tmp_path, name):
    function, *code = REWRITTEN[name]
    model = models.function(tmp_path / "model.pb", function, X.shape)
    codes, release = contents(convert(model, outputs=["y"]))
    assert tuple(code) in codes and release > (1, 13)
    codes, release = contents(path := convert(model, "tflite-1.13", outputs=["y"]))
    assert tuple(code) not in codes and release <= (1, 13)
    np.testing.assert_allclose(*run_by_position(path, X), *run_tensorflow(model, X, "y"), atol=1e-5)


def test_a_maximum_of_nothing_needs_no_newer_operator(tmp_path):
    model = models.function(tmp_path / "model.pb", lambda x: tf.reduce_max(x, 0), [None, 2])
    path = convert(model, "tflite-1.15")
    for x in (noise(3, 2), noise(0, 2)):
        np.testing.assert_equal(run_by_position(path, x), run_tensorflow(model, x, "y"))


@pytest.mark.parametrize(
    ("function", "profile", "operator", "oldest"),
    [
        (lambda x: tf.cast(x, tf.int64) * 3, "tflite-1.15", "MUL version 5", "2.6"),
        (lambda x: tf.cond(x[0] > 0, lambda: -x, lambda: x * x), "tflite-1.14", "IF", "1.15"),
        (tf.round, "tflite-1.13", "ROUND", "1.14"),
    ],
)
def test_a_refusal_names_the_oldest_runtime(tmp_path, function, profile, operator, oldest):
    model = models.function(tmp_path / "model.pb", function, [3])
    with pytest.raises(tfport.UnsupportedError, match=f"(?s){operator}, at .*tflite-{oldest}"):
        convert(model, profile)
    assert contents(convert(model, f"tflite-{oldest}"))[1] == tuple(map(int, oldest.split(".")))


def test_a_detector_reaches_1_15_on_the_custom_operator(tmp_path):
    model = models.freeze(tmp_path / "model.pb", models.detector)
    with pytest.raises(tfport.UnsupportedError, match=r"tflite-2\.1, or add --custom-operator"):
        convert(model, "tflite-1.15")
    assert contents(convert(model, "tflite-1.15", custom_operator=True))[1] == (1, 15)


def test_quantising_is_held_to_the_runtime_too(tmp_path):
    model = models.function(tmp_path / "model.pb", lambda x: models.layer(x, 4), X.shape)
    options = {"quantize": "int8", "calibration": [{"image": X}]}
    with pytest.raises(tfport.UnsupportedError, match=r"(?s)CONV_2D version 3.*tflite-1\.14"):
        convert(model, "tflite-1.13", **options)
    assert contents(convert(model, "tflite-1.14", **options))[1] == (1, 14)


def test_runtimes_before_1_13_are_refused(tmp_path):
    with pytest.raises(tfport.UsageError, match=r"tflite-1\.13 and later"):
        convert(models.function(tmp_path / "model.pb", tf.negative, [3]), "tflite-1.12")
