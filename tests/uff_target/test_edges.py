"""Where a UFF file begins, and what the user is told."""

import shlex

import numpy as np
import pytest
import tensorflow as tf
from click.testing import CliRunner
from oracle import convert, trace
from uff_target.files import assert_computes, assert_netron_reads

import tfport
from tfport.cli.convert import convert as convert_command

random = np.random.default_rng(0)
PHOTO = random.integers(0, 256, (9, 7, 3), np.uint8)
KERNEL = random.normal(size=(3, 3, 3, 2)).astype(np.float32)


def classifier(photo):
    resized = tf.compat.v1.image.resize_bilinear(tf.cast(photo, tf.float32)[None], (5, 6), name="a")
    return tf.nn.conv2d((resized - 128) / 128, KERNEL, 1, "SAME")


def test_cut_after_preprocessing(tmp_path):
    model, path = trace(classifier, PHOTO, shapes=[[None, None, 3]]), tmp_path / "my net.uff"
    receipt = tfport.convert(model.save(tmp_path), path)

    assert [(x.name, x.shape) for x in receipt.inputs] == [("a", (1, 5, 6, 3))]
    assert receipt.verification.outcome == "matches"
    text = str(receipt)
    assert "takes x0 (uint8[?,?,3]) and does this: cast to float32; " in text
    assert "resize to 5x6 (bilinear, asymmetric coordinates)" in text
    assert "TensorRT's parser has not been run" in text
    assert "parser.register_input('a', (3, 5, 6))" in text
    assert "trtexec '--uff=my net.uff' --uffInput=a,3,5,6 --output=y0" in text

    resized = tf.compat.v1.image.resize_bilinear(PHOTO[None], (5, 6)).numpy()
    assert_computes(path, [({"a": resized}, model.samples[0][1])])
    assert_netron_reads(path)


def test_other_inputs_survive_a_cut(tmp_path):
    model = trace(lambda a, b: tf.cast(a, tf.float32, name="c") * b, PHOTO[0], np.float32(PHOTO[1]))
    receipt = tfport.convert(model.save(tmp_path), tmp_path / "model.uff")
    assert [x.name for x in receipt.inputs] == ["x1", "c"]
    assert "parser.register_input('c', (3, 1, 1))" in str(receipt)


def test_named_input_is_never_cut(tmp_path):
    with pytest.raises(tfport.UnsupportedError, match=r"uint8\[9,7,3\], which is not float32"):
        convert(trace(classifier, PHOTO), tmp_path, "uff")


def test_layers_are_never_cut_off(tmp_path):
    def pooled(x):
        return tf.tanh(tf.reduce_mean(tf.nn.conv2d(x, KERNEL[:1, :1], 1, "SAME"), (1, 2)))

    model = trace(pooled, np.float32(PHOTO[None]), shapes=[[1, None, None, 3]])
    with pytest.raises(tfport.UnsupportedError, match="free size other than the batch"):
        convert(model, tmp_path, "uff", inputs=None)


def test_refusal_gives_a_command_that_writes_onnx(tmp_path):
    folder = tmp_path / "two words"
    folder.mkdir()
    model = trace(lambda x, scale: tf.argmax(x * scale, 1), KERNEL[0, 0], np.float32(2))
    with pytest.raises(tfport.UnsupportedError) as refusal:
        convert(model, folder, "uff", inputs={"x0": [None, 2]}, pin={"x1": np.float32(2)})

    words = shlex.split(str(refusal.value).rpartition("ONNX: ")[2])
    assert words[:2] == ["tfport", "convert"]
    assert CliRunner().invoke(convert_command, words[2:]).exit_code == 0
    assert (folder / "model.onnx").exists()


def test_second_output_cannot_be_an_id(tmp_path):
    model = trace(lambda x: tf.identity_n([x, tf.exp(x)], name="pair"), KERNEL[0, 0])
    with pytest.raises(tfport.UnsupportedError, match="pair:1 cannot be the id"):
        convert(model, tmp_path, "uff", outputs=["pair:1"])
