"""What tfport works out when it is told nothing."""

import numpy as np
import pytest
import tensorflow as tf
from core.graphs import Saved, names, noise, tf1
from oracle import trace
from written import operators

import tfport

FLOAT = tf.float32


def dense(x, units=3):
    return tf.matmul(x, noise(x.shape[-1], units))


def old_dropout(x, keep):
    return x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x)))


def batch_norm(x, training):
    gamma, beta, mean, variance = noise(2), noise(2), noise(2), noise(2) + 2
    return tf1.nn.fused_batch_norm(
        x, gamma, beta, *([] if training else [mean, variance]), is_training=training
    )[0]


def plain_batch_norm(x, flag):
    mean, variance = tf.nn.moments(x, [0, 1, 2])
    saved = lambda: (tf.constant(noise(2)), tf.constant(noise(2) + 2))  # noqa: E731
    moments = tf.cond(flag, lambda: (mean, variance), saved)
    return tf.nn.batch_normalization(x, *moments, None, None, 1e-3)


SWITCHED = {
    "batch norm": lambda x, f: tf.cond(
        f, lambda: batch_norm(x, True), lambda: batch_norm(x, False)
    ),
    "dropout": lambda x, f: tf.cond(f, lambda: tf.nn.dropout(x, 0.5), lambda: x + 1),
    "moments": plain_batch_norm,
}


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("kind", SWITCHED)
@pytest.mark.parametrize("is_inverted", [False, True])
def test_a_flag_is_pinned_to_inference_against_its_default(tmp_path, kind, is_inverted, version):
    def build():
        flag = tf1.placeholder_with_default(not is_inverted, [], "q")
        x = tf1.placeholder(FLOAT, [2, 3, 3, 2], "x")
        tf.identity(SWITCHED[kind](x, ~flag if is_inverted else flag), "y")

    saved = Saved(tmp_path, build, version)
    receipt = saved.convert(outputs=["y"])
    assert f"pinned q, a training flag, to {str(is_inverted).lower()}" in receipt.decisions
    saved.assert_matches({"x": noise(2, 3, 3, 2)}, q=is_inverted)


def test_a_pin_or_an_input_overrides_a_flag(tmp_path):
    def build():
        x, flag = tf1.placeholder(FLOAT, [2, 3, 3, 2], "x"), tf1.placeholder(tf.bool, name="q")
        tf.identity(SWITCHED["batch norm"](x, flag), "y")

    saved, x = Saved(tmp_path, build), noise(2, 3, 3, 2)
    saved.convert(pin={"q": True})
    saved.assert_matches({"x": x}, q=True)
    assert names(saved.convert(inputs={"x": None, "q": []}).inputs) == ["x", "q"]
    saved.assert_matches({"x": x, "q": np.array(True)})
    saved.assert_matches({"x": x, "q": np.array(False)})


def test_a_switch_that_has_nothing_to_do_with_training_stays_an_input(tmp_path):
    def build():
        x, flag = tf1.placeholder(FLOAT, [2], "x"), tf1.placeholder(tf.bool, [], "is_training")
        tf.identity(tf.cond(flag, lambda: x * 2, lambda: -x), "y")

    assert names(Saved(tmp_path, build).convert().inputs) == ["x", "is_training"]


@pytest.mark.parametrize(
    ("dropout", "value"),
    [
        (old_dropout, 1.0),
        (lambda x, rate: old_dropout(x, 1 - rate), 0.0),
        (lambda x, rate: tf.nn.dropout(x, rate), 0.0),
        (lambda x, keep: tf1.nn.dropout(x, keep_prob=keep), 1.0),
    ],
)
def test_dropout_is_switched_off_and_leaves_nothing(tmp_path, dropout, value):
    def build():
        x = tf1.placeholder(FLOAT, [None, 4], "x")
        tf.identity(dropout(dense(x), tf1.placeholder_with_default(0.5, [], "p")), "y")

    saved = Saved(tmp_path, build)
    saved.convert()
    assert operators(saved.written) == ["FULLY_CONNECTED"]
    saved.assert_matches({"x": noise(2, 4)}, p=value)


@pytest.mark.parametrize("has_optimiser", [False, True])
@pytest.mark.parametrize("loss", ["entropy", "squares"])
def test_losses_summaries_savers_and_asserts_are_passed_over(tmp_path, loss, has_optimiser):
    def build():
        x, target = (tf1.placeholder(FLOAT, [None, n], name) for n, name in [(4, "a"), (3, "b")])
        logits = tf.matmul(x, tf1.get_variable("w", [4, 3]))
        tf1.Assert(tf.reduce_all(x < 9), [x])
        tf1.summary.histogram("h", logits)
        y = tf.nn.softmax(logits, name="c")
        entropy = lambda: tf.nn.softmax_cross_entropy_with_logits(target, logits)  # noqa: E731
        total = tf.reduce_mean(entropy() if loss == "entropy" else tf.square(y - target))
        if has_optimiser:
            tf1.train.AdamOptimizer().minimize(total)

    saved = Saved(tmp_path, build)
    try:
        receipt = saved.convert()
    except tfport.UsageError as error:  # TensorFlow's own loss reshapes the logits first
        assert loss == "entropy" and "--output c " in str(error)
        receipt = saved.convert(outputs=["c"])
    assert (names(receipt.inputs), names(receipt.outputs)) == (["a"], ["c"])
    saved.assert_matches({"a": noise(2, 4)})


def test_two_heads_of_a_training_graph_are_listed(tmp_path):
    def build():
        x = tf1.placeholder(FLOAT, [None, 4], "x")
        for name in ("left", "right"):
            tf.tanh(tf.matmul(x, tf1.get_variable(f"{name}_w", [4, 3])), name)

    with pytest.raises(tfport.UsageError, match=r"(?s)--output left .*--output right "):
        Saved(tmp_path, build).convert()


def test_a_count_that_comes_from_a_shape_is_an_output(tmp_path):
    def build():
        x = tf1.placeholder(FLOAT, [5], "x")
        kept = tf.boolean_mask(x, x > 0)
        tf.reduce_sum(kept, name="total")
        tf.identity(tf.cast(tf.shape(kept)[0], FLOAT), "count")

    assert names(Saved(tmp_path, build).convert().outputs) == ["total", "count"]


def jpeg():
    return tf.cast(tf.io.decode_jpeg(tf1.placeholder(tf.string), 3, name="x"), FLOAT)


def queue():
    return tf1.FIFOQueue(9, [FLOAT], [[3]]).dequeue_many(2, "x")


def iterator():
    data = tf1.data.Dataset.from_tensor_slices(noise(8, 3)).batch(2)
    return tf1.data.make_one_shot_iterator(data).get_next("x")


@pytest.mark.parametrize(
    ("source", "shape"), [(jpeg, (None, None, 3)), (queue, (2, 3)), (iterator, (None, 3))]
)
def test_the_model_is_cut_after_what_feeds_it(tmp_path, source, shape):
    receipt = Saved(tmp_path, lambda: tf.tanh(source(), "y")).convert()
    assert [(x.name, x.shape) for x in receipt.inputs] == [("x", shape)]
    assert any(decision.startswith("cut after") for decision in receipt.decisions)


@pytest.mark.parametrize(
    ("use", "shape"),
    [
        (lambda x: tf.nn.conv2d(x / 255, noise(3, 3, 2, 4), 1, "VALID"), (None, None, None, 2)),
        (lambda x: tf.raw_ops.MatMul(a=x, b=noise(7, 2)), (None, 7)),
        (lambda x: tf.nn.relu(tf.reshape(x, [-1, 5, 2])), (None, 5, 2)),
    ],
)
def test_an_unknown_rank_is_inferred_from_use(tmp_path, use, shape):
    def build():
        x = tf1.placeholder(FLOAT, name="x")
        y = use(x)
        tf.identity(y, "y")

    saved = Saved(tmp_path, build)
    (found,) = saved.convert().inputs
    assert found.shape == shape
    saved.assert_matches({"x": noise(*found.start_shape)})


def test_a_rank_that_nothing_decides_is_asked_for(tmp_path):
    saved = Saved(tmp_path, lambda: tf.tanh(tf1.placeholder(FLOAT, name="x")))
    with pytest.raises(tfport.UsageError, match=r"--input 'x=\?,\?'"):
        saved.convert()


def test_a_cut_takes_its_shape_from_the_part_before_it(tmp_path):
    def build():
        tf.tanh(tf.identity(dense(tf1.placeholder(FLOAT, [2, 4]), 6), "middle"), "y")

    assert Saved(tmp_path, build).convert(inputs=["middle"]).inputs[0].shape == (2, 6)


def resizing():
    images = tf1.placeholder(FLOAT, [None, None, None, 3], "x")
    tf.identity(tf.map_fn(lambda image: tf.image.resize(image, [20, 30]), images), "y")


def test_a_batch_that_costs_a_loop_becomes_one(tmp_path):
    saved = Saved(tmp_path, resizing)
    (found,) = saved.convert().inputs
    assert (found.shape, found.start_shape) == ((1, None, None, 3), (1, 20, 30, 3))
    assert "WHILE" not in operators(saved.written)
    saved.assert_matches({"x": noise(1, 9, 7, 3)})


def test_an_explicit_question_mark_stays_dynamic(tmp_path):
    saved = Saved(tmp_path, resizing)
    assert saved.convert(inputs={"x": [None, 8, 8, 3]}).inputs[0].shape == (None, 8, 8, 3)
    saved.assert_matches({"x": noise(3, 8, 8, 3)})


def test_the_length_of_a_sequence_is_not_taken_for_a_batch(tmp_path):
    def build():
        steps = tf1.placeholder(FLOAT, [None, 3], "x")
        tf.identity(tf.scan(lambda state, x: tf.tanh(state + x), steps, tf.zeros(3)), "y")

    assert Saved(tmp_path, build).convert().inputs[0].shape == (None, 3)


def test_the_file_starts_at_a_size_that_works(tmp_path):
    def build():
        x = tf1.placeholder(FLOAT, [1, None, None, 1], "x")
        tf.nn.conv2d(x, noise(70, 70, 1, 1), 1, "VALID", name="y")

    saved = Saved(tmp_path, build)
    saved.assert_matches({"x": noise(*saved.convert().inputs[0].start_shape)})


@pytest.mark.parametrize("control_flow", ["v1", "v2"])
@pytest.mark.parametrize(
    "loop",
    [
        lambda x: tf.scan(tf.add, x),
        lambda x: tf.map_fn(tf.sin, x),
        lambda x: tf.while_loop(lambda i, _: i < len(x.shape), lambda i, v: (i + 1, v * x), [0, x])[
            1
        ],
    ],
)
def test_what_a_loop_leaves_over_is_no_output(tmp_path, control_flow, loop):
    model = trace(loop, noise(4, 3), shapes=[[None, 3]], control_flow=control_flow)
    receipt = tfport.convert(model.save(tmp_path), tmp_path / "model.onnx")
    assert names(receipt.outputs) == ["y0"]
