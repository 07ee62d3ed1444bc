"""The forms that calibration data takes."""

import subprocess
import sys
import wave
import weakref

import numpy as np
import pytest
import tensorflow as tf
from oracle import trace
from PIL import Image
from quantize.nets import Net, classifier, conv, images, weights

import tfport
from tfport.quantize import survey


@pytest.fixture
def net(tmp_path):
    return Net(classifier, tmp_path)


@pytest.fixture
def photos(tmp_path):
    folder = tmp_path / "photos"
    (folder / "more").mkdir(parents=True)
    halves = np.repeat(np.uint8([[0, 255]]), 20, 1).repeat(30, 0)
    Image.fromarray(halves).save(folder / "grey.png")
    Image.fromarray(halves.T).convert("RGB").save(folder / "more" / "colour.JPG")
    (folder / "notes.txt").write_text("not an image")
    return folder


def decided(net, calibration, **options):
    receipt = net.convert(quantize="int8", calibration=calibration, verify=False, **options)
    return "\n".join(receipt.decisions)


def test_images_are_resized_and_their_range_is_stated(net, photos, tmp_path):
    assert "on 2 samples, with x0 from -1 to 1" in decided(net, photos)
    assert "x0 from 0 to 1" in decided(net, photos, input_ranges={"x0": (0, 1)})
    assert "x0 from 0 to 255" in decided(Net(lambda x: conv(x / 255, 4), tmp_path), photos)


def test_sounds_are_cut_or_padded(tmp_path):
    for name, length in (("short", 40), ("long", 400)):
        with wave.open(str(tmp_path / f"{name}.wav"), "wb") as file:
            file.setparams((1, 2, 16000, 0, "NONE", ""))
            file.writeframes(np.resize(np.int16([16384, -8192]), length).tobytes())
    net = Net(lambda x: tf.matmul(x, weights(100, 4)), tmp_path, np.zeros((1, 100), "float32"))
    assert "on 2 samples, with x0 from -0.25 to 0.5" in decided(net, tmp_path)


def test_every_form_of_the_same_arrays_gives_the_same_file(net, tmp_path):
    data = images(6)
    np.save(tmp_path / "batch.npy", np.concatenate(data))
    np.savez(tmp_path / "stack.npz", x0=np.stack(data))
    files = set()
    for form in (tmp_path / "batch.npy", tmp_path / "stack.npz", ({"x0:0": x} for x in data)):
        decided(net, form)
        files.add(net.path.read_bytes())
    assert len(files) == 1


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([], "holds no sample"),
        ([np.ones((1, 3, 12, 12))], r"float32\[1,12,12,3\], and the calibration data is"),
        ([np.zeros((1, 12, 12, 3))], "all zeros"),
        ([np.full((1, 12, 12, 3), np.nan)], "NaN"),
        ([np.full((1, 12, 12, 3), 255)], "takes -1 to 1"),
        ("no/such/folder", "there is no"),
    ],
)
def test_data_that_does_not_fit_is_refused(net, data, message):
    with pytest.raises(tfport.UsageError, match=message):
        decided(net, data, input_ranges={"x0": (-1, 1)})


def test_a_damaged_image_is_named(net, photos):
    (photos / "cut.png").write_bytes((photos / "grey.png").read_bytes()[:40])
    with pytest.raises(tfport.UsageError, match=r"cut\.png"):
        decided(net, photos)


def test_only_a_bounded_number_of_samples_stays_in_memory(tmp_path, monkeypatch):
    seen, alive, watch = [], [], survey.watch

    def counting(graph, sample, see):
        seen.append(weakref.ref(sample[0]))
        alive.append(sum(reference() is not None for reference in seen))
        watch(graph, sample, see)

    monkeypatch.setattr(survey, "watch", counting)
    decided(Net(lambda x: conv(x, 2, 1), tmp_path), iter(images(1000)))
    assert max(alive[900:]) <= max(alive[:400])


def test_the_command_takes_the_same_options(net, photos, tmp_path):
    options = ["--quantize", "int8", "--calibration", photos, "--input-range", "x0=0,1"]
    options += ["--input-type", "uint8", "--keep-float", "wi*", "--report", tmp_path / "r.html"]
    command = [sys.executable, "-m", "tfport", "convert", net.source, "-o", tmp_path / "m.tflite"]
    text = subprocess.run([*command, *options], capture_output=True, text=True, check=True).stdout
    assert "uint8 [1,12,12,3], scale 0.00392157, zero point 0" in text
    assert "in float: wide" in text and (tmp_path / "r.html").exists()


def test_a_free_first_axis_that_cannot_be_one_is_no_batch(tmp_path):
    def over_frames(x):
        return tf.nn.conv1d(x[None], weights(5, 3, 4), 1, "VALID")

    frames = np.linspace(-1, 1, 60, dtype=np.float32).reshape(20, 3)
    path = trace(over_frames, frames, shapes=[[None, 3]]).save(tmp_path)
    options = {"quantize": "int8", "calibration": [frames, frames[:9]]}
    receipt = tfport.convert(path, tmp_path / "model.tflite", **options)
    assert any("on 2 samples" in decision for decision in receipt.decisions)


def test_a_loop_can_read_a_transposed_integer_result_in_onnx(tmp_path):
    def summed(ids):
        steps = tf.transpose(tf.gather(weights(9, 3), ids), [1, 0, 2])
        start = tf.zeros_like(tf.tanh(steps[0] @ weights(3, 4)))
        return tf.scan(lambda total, step: tf.tanh(total + step @ weights(3, 4)), steps, start)

    ids = np.arange(8, dtype=np.int32).reshape(2, 4)
    path = trace(summed, ids, shapes=[[None, None]]).save(tmp_path)
    receipt = tfport.convert(path, tmp_path / "model.onnx", quantize="int8", calibration=[ids])
    assert receipt.verification.outcome == "close" and "Loop" in receipt.operators
