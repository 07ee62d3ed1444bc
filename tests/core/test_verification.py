"""Verification must catch planted faults, and raise no alarm over rounding."""

import numpy as np
import pytest
import tensorflow as tf
from core.graphs import Saved, noise, tf1

import tfport
from tfport import ops, passes
from tfport.targets.tflite import kernels, schema
from tfport.verify import runner


def network():
    x = tf1.placeholder(tf.float32, [None, 8, 8, 3], "x")
    x = tf.nn.relu6(tf.nn.conv2d(x, noise(3, 3, 3, 4) * 4, 1, "SAME") + noise(4), "first")
    tf.nn.softmax(tf.reduce_mean(tf.tanh(x / 9, "squash"), [1, 2]), name="y")


def test_a_right_file_matches_at_two_sizes(tmp_path):
    checked = Saved(tmp_path, network).convert(verify=True).verification
    assert (checked.outcome, checked.samples) == ("matches", 2)
    assert checked.largest_error < 1e-5


def test_a_fault_in_a_pass_is_caught_and_placed(tmp_path, monkeypatch):
    monkeypatch.setitem(passes.FUSE, ops.add, [lambda node: node.inputs[0]])
    with pytest.raises(tfport.VerificationError, match="first differs at first,"):
        Saved(tmp_path, network).convert(verify=True)
    assert [path.name for path in tmp_path.iterdir()] == ["model.pb"]


def test_a_fault_in_the_writer_is_caught_and_placed(tmp_path, monkeypatch):
    monkeypatch.setitem(kernels.EMITTERS, ops.tanh, kernels.EMITTERS[ops.sin])
    with pytest.raises(tfport.VerificationError, match="first differs at squash,"):
        Saved(tmp_path, network).convert(verify=True)


def test_a_wrong_fused_activation_is_caught(tmp_path, monkeypatch):
    monkeypatch.setitem(schema.ACTIVATIONS, (0.0, 6.0), (1, "RELU"))
    with pytest.raises(tfport.VerificationError, match="first differs at first,"):
        Saved(tmp_path, network).convert(verify=True)


def test_a_file_that_the_runtime_rejects_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setitem(kernels.EMITTERS, ops.tanh, kernels.EMITTERS[ops.add])
    with pytest.raises(tfport.VerificationError, match="the runtime cannot run"):
        Saved(tmp_path, network).convert(verify=True)


def near_ties(pick):
    """Columns that differ in their last bits, so that the order of summing decides."""

    def build():
        weights = noise(64, 1) * (1 + 1e-7 * noise(64, 40)).astype(np.float32)
        scores = (tf1.placeholder(tf.float32, [50, 64], "x") @ weights + 0.3) * 0.7
        tf.identity(pick(scores), "y")

    return build


BOXES = np.float32([[0, index, 1, index + 2] for index in range(40)])


@pytest.mark.parametrize(
    "pick",
    [
        lambda scores: tf.argmax(scores, 1),
        lambda scores: tf.math.top_k(scores, 5).indices,
        lambda scores: tf.image.non_max_suppression(BOXES, scores[0], 9, 0.2),
    ],
)
def test_near_ties_raise_no_alarm(tmp_path, pick):
    checked = Saved(tmp_path, near_ties(pick)).convert(verify=True, outputs=["y"]).verification
    assert checked.outcome == "matches" or "near ties" in checked.reason


def test_a_fault_is_caught_even_among_near_ties(tmp_path, monkeypatch):
    monkeypatch.setitem(passes.FUSE, ops.add, [lambda node: node.inputs[0]])
    with pytest.raises(tfport.VerificationError):
        Saved(tmp_path, near_ties(lambda scores: tf.argmax(scores, 1))).convert(verify=True)


def detector(threshold):
    def build():
        scores = tf.tanh(tf1.placeholder(tf.float32, [40], "x") / 100) * 100
        tf.identity(tf.image.non_max_suppression(BOXES, scores, 9, 0.2, threshold), "y")

    return build


def test_inputs_are_varied_until_a_detector_finds_something(tmp_path):
    assert Saved(tmp_path, detector(50.0)).convert(verify=True).verification.outcome == "matches"


def test_finding_nothing_is_inconclusive_until_real_data_is_given(tmp_path):
    saved = Saved(tmp_path, detector(99.9))
    checked = saved.convert(verify=True).verification
    assert checked.outcome == "inconclusive" and "finds nothing" in checked.reason
    np.save(tmp_path / "x.npy", noise(40) * 1000)
    assert saved.convert(verify=True, data=tmp_path / "x.npy").verification.outcome == "matches"


def test_a_fault_is_caught_although_nothing_is_found(tmp_path, monkeypatch):
    monkeypatch.setitem(kernels.EMITTERS, ops.tanh, kernels.EMITTERS[ops.sigmoid])
    with pytest.raises(tfport.VerificationError):
        Saved(tmp_path, detector(99.9)).convert(verify=True)


def test_indices_stay_inside_their_table(tmp_path):
    saved = Saved(tmp_path, lambda: tf.gather(noise(3, 2), tf1.placeholder(tf.int32, [1, 5, 5])))
    assert saved.convert(verify=True).verification.outcome == "matches"


def test_data_that_does_not_fit_is_named(tmp_path):
    with pytest.raises(tfport.UsageError, match=r"x is float32\[\?,8,8,3\], and the data is"):
        Saved(tmp_path, network).convert(verify=True, data={"x": noise(8, 8, 3)})


@pytest.mark.parametrize(
    ("child", "message"),
    [("import os; os.abort()", "died"), ("import time; time.sleep(99)", "did not finish")],
)
def test_a_runtime_that_aborts_or_hangs_leaves_the_caller_alive(
    tmp_path, monkeypatch, child, message
):
    monkeypatch.setattr(runner, "_START", child)
    with (
        runner.Runner("tflite") as child_runner,
        pytest.raises(runner.RuntimeFailure, match=message),
    ):
        child_runner.run(tmp_path, {}, seconds=1.0 if "finish" in message else 30.0)


def test_without_a_runtime_the_file_is_written_with_the_reason(tmp_path, monkeypatch):
    hide = "import sys; sys.modules['ai_edge_litert'] = None; "
    monkeypatch.setattr(runner, "_START", hide + runner._START)
    checked = Saved(tmp_path, network).convert(verify=True).verification
    assert checked.outcome == "inconclusive" and "is not installed" in checked.reason
