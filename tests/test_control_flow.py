"""Conds, loops, arrays, lists, calls and recurrent cells, in both of TensorFlow's encodings."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import TARGETS, check, trace
from table import each_case, floats, given, op, row, weights

raw = tf.raw_ops
MATRIX, SEQUENCES, LENGTHS = floats(4, 3), floats(5, 2, 3), given([4, 2])
UNITS = 4


def repeat(count, body, state, **options):
    """The last state of a loop whose body takes the counter and the state."""
    return tf.while_loop(
        lambda i, _: i < count, lambda i, s: (i + 1, body(i, s)), (0, state), **options
    )[1]


def nested_cond(x, n):
    return tf.cond(n > 0, lambda: tf.cond(n > 1, lambda: x * 2, lambda: -x), lambda: x + 1)


def two_conds_on_one_predicate(x, n):
    predicate = n > 0
    first = tf.cond(predicate, lambda: x + 1, lambda: x * 3)
    return tf.cond(predicate, lambda: first * x, lambda: first)


def three_types(x, n):
    return tf.cond(n > 0, lambda: (x, n + 1, x > 0), lambda: (-x, n * 2, x < 1))


def switch_and_merge(x, n):
    if_false, if_true = raw.Switch(data=x, pred=n > 0)
    return raw.Merge(inputs=[if_false * 2, if_true + 1])


def dropout_when_training(x):
    training = tf.compat.v1.placeholder_with_default(False, [])
    return tf.cond(training, lambda: tf.nn.dropout(x, 0.5), lambda: x * 2)


def asserted(x):
    with tf.control_dependencies([tf.Assert(tf.reduce_max(x) < 99, [x]), tf.no_op()]):
        return x + 1


def growing(x, n):
    invariants = (tf.TensorShape([]), tf.TensorShape([None, x.shape[1]]))
    return repeat(n, lambda i, s: tf.concat([s, s[-1:] * 2], 0), x, shape_invariants=invariants)


def doubled_until_large(x):
    return tf.while_loop(
        lambda s, n: tf.reduce_max(tf.abs(s)) < 20, lambda s, n: (s * 2, n + 1), (x, 0)
    )


def collected(x, n):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
    array = repeat(n + 2, lambda i, a: a.write(i, x * tf.cast(i, tf.float32)), array)
    return array.stack(), array.size()


def written_without_a_loop(x):
    return tf.TensorArray(tf.float32, 2).write(1, x).write(0, -x).stack()


def partly_written(x):
    return tf.TensorArray(tf.float32, 3, element_shape=x.shape).write(1, x).stack()


def unstacked(x):
    array = tf.TensorArray(tf.float32, tf.shape(x)[0], clear_after_read=False).unstack(x)
    return array.read(1), array.size(), array.gather([2, 0])


def scattered(x, order):
    return tf.TensorArray(tf.float32, 4).scatter(order, x).stack()


def split_and_joined(x):
    array = tf.TensorArray(tf.float32, 2, infer_shape=False, clear_after_read=False)
    array = array.split(x, [1, 3])
    return array.read(1), array.concat()


def ragged_rows(x):
    array = tf.TensorArray(tf.float32, 3, infer_shape=False, element_shape=[None, 3])
    return repeat(3, lambda i, a: a.write(i, x[: i + 1]), array).concat()


def tensor_array_v2(x):
    handle = raw.TensorArrayV2(size=2, dtype=tf.float32, clear_after_read=False)
    flow = raw.TensorArrayScatterV2(handle=handle, indices=[0], value=x[None], flow_in=0.0)
    flow = raw.TensorArrayWriteV2(handle=handle, index=1, value=-x, flow_in=flow)
    array = {"handle": handle, "flow_in": flow}
    return (
        raw.TensorArrayReadV2(index=1, dtype=tf.float32, **array),
        raw.TensorArrayGatherV2(indices=[1, 0], dtype=tf.float32, **array),
        raw.TensorArraySizeV2(**array),
    )


def stacked(handle, element):
    return raw.TensorListStack(
        input_handle=handle, element_shape=tf.shape(element), element_dtype=tf.float32
    )


def pushed_and_popped(x):
    handle = raw.EmptyTensorList(
        element_shape=tf.shape(x), max_num_elements=-1, element_dtype=tf.float32
    )
    for scale in (1.0, 2.0, 3.0):
        handle = raw.TensorListPushBack(input_handle=handle, tensor=x * scale)
    handle, last = raw.TensorListPopBack(
        input_handle=handle, element_shape=tf.shape(x), element_dtype=tf.float32
    )
    return stacked(handle, x), last, raw.TensorListLength(input_handle=handle)


def resized_list(x):
    handle = raw.TensorListFromTensor(tensor=x, element_shape=tf.shape(x[0]))
    return [stacked(raw.TensorListResize(input_handle=handle, size=n), x[0]) for n in (2, 6)]


def nested_calls(x):
    inner = tf.function(lambda a, b: (a * b, a - weights(3)), autograph=False)
    outer = tf.function(lambda a: inner(*inner(a, x)), autograph=False)
    return outer(x + 1)


def lstm_cell(x, state):
    hidden, cell = state
    gates = tf.concat([x, hidden], 1) @ weights(3 + UNITS, 4 * UNITS) + weights(4 * UNITS)
    write, candidate, forget, read = tf.split(gates, 4, 1)
    cell = tf.sigmoid(forget + 1) * cell + tf.sigmoid(write) * tf.tanh(candidate)
    return tf.sigmoid(read) * tf.tanh(cell), cell


def gru_cell(x, state):
    (hidden,) = state
    gates = tf.sigmoid(tf.concat([x, hidden], 1) @ weights(3 + UNITS, 2 * UNITS))
    reset, update = tf.split(gates, 2, 1)
    candidate = tf.tanh(tf.concat([x, reset * hidden], 1) @ weights(3 + UNITS, UNITS))
    return (update * hidden + (1 - update) * candidate,)


def recurrent(cell, state_count):
    """As dynamic_rnn: past a sequence's length, its outputs are zero and its state stays."""

    def function(x, lengths=None):
        steps = tf.shape(x)[0]
        inputs = tf.TensorArray(tf.float32, steps).unstack(x)
        zeros = tf.zeros([tf.shape(x)[1], UNITS])

        def step(time, carried):
            outputs, state = carried
            new = cell(inputs.read(time), state)
            output = new[0]
            if lengths is not None:
                done = time >= lengths
                output = tf.compat.v1.where(done, zeros, output)
                new = tuple(
                    tf.compat.v1.where(done, *pair) for pair in zip(state, new, strict=True)
                )
            return outputs.write(time, output), tuple(tf.ensure_shape(s, zeros.shape) for s in new)

        outputs, state = repeat(
            steps, step, (tf.TensorArray(tf.float32, steps), (zeros,) * state_count)
        )
        return outputs.stack(), state

    return function


def backwards_lstm(x, lengths):
    def reverse(y):
        return tf.reverse_sequence(y, lengths, seq_axis=0, batch_axis=1)

    return reverse(recurrent(lstm_cell, 2)(reverse(x), lengths)[0])


def greedy_decoder(token):
    def step(i, carried):
        token, tokens = carried
        token = tf.argmax(tf.gather(weights(6, 6), token), -1, tf.int32)
        return token, tokens.write(i, token)

    return repeat(4, step, (token, tf.TensorArray(tf.int32, 4)))[1].stack()


BRANCHING = {
    "cond": lambda x, n: tf.cond(n > 0, lambda: x * 2, lambda: tf.tanh(x)),
    "cond_passes_through": lambda x, n: tf.cond(n > 0, lambda: x, lambda: -x),
    "cond_of_constants": lambda x, n: x + tf.cond(n > 0, lambda: 1.0, lambda: 2.0),
    "cond_shapes_differ": lambda x, n: tf.cond(n > 0, lambda: x[:1], lambda: tf.tile(x, [2, 1])),
    "cond_guards_an_index": lambda x, n: tf.cond(n < 4, lambda: tf.gather(x, n), lambda: x[0]),
    "cond_guards_a_division": lambda x, n: tf.cond(n > 0, lambda: 12 // n, lambda: n),
    "cond_nested": nested_cond,
    "cond_twice_on_one_predicate": two_conds_on_one_predicate,
    "cond_of_three_types": three_types,
    "switch_and_merge": switch_and_merge,
    "case_chain": lambda x, n: tf.case(
        [(n < 1, lambda: x + 1), (n < 3, lambda: x * 2)], lambda: -x
    ),
    "switch_case": lambda x, n: tf.switch_case(n - 1, [lambda: x + 1, lambda: x * 2, lambda: -x]),
    "while_count_is_an_input": lambda x, n: repeat(n, lambda i, s: tf.tanh(s) + x, x),
    "while_maximum_iterations": lambda x, n: repeat(n, lambda i, s: s + 1, x, maximum_iterations=3),
    "while_grows": growing,
    "while_swaps": lambda x, n: repeat(n, lambda i, s: (s[1], s[0]), (x, -x)),
    "while_nested": lambda x, n: repeat(n, lambda i, s: repeat(i, lambda j, t: t * 0.9 + x, s), x),
    "while_twice": lambda x, n: repeat(n, lambda i, s: s * 0.5, repeat(2, lambda i, s: s + x, x)),
    "while_in_cond": lambda x, n: tf.cond(
        n > 1, lambda: repeat(n, lambda i, s: s + x, x), lambda: x
    ),
    "cond_in_while": lambda x, n: repeat(
        n, lambda i, s: tf.cond(i % 2 > 0, lambda: s + x, lambda: -s), x
    ),
    "invariant_cond_in_while": lambda x, n: repeat(
        3, lambda i, s: tf.cond(n > 1, lambda: s + x, lambda: -s), x
    ),
    "array_of_dynamic_size": collected,
}

STRUCTURED = [
    row("cond_on_data", lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x, lambda: x * x), MATRIX),
    row(
        "cond_on_a_dimension",
        lambda x: tf.cond(tf.shape(x)[0] > 3, lambda: x[:3], lambda: -x),
        MATRIX,
    ),
    row(
        "cond_on_rank", lambda x: tf.cond(raw.Rank(input=x) < 3, lambda: x[None], lambda: x), MATRIX
    ),
    row(
        "cond_on_a_constant",
        lambda x: tf.cond(
            tf.constant(2) * 3 > 7, lambda: repeat(3, lambda i, s: s + x, x), lambda: -x
        ),
        MATRIX,
    ),
    row("dropout_when_training", dropout_when_training, MATRIX),
    row("assert", asserted, MATRIX),
    *(
        row(
            f"while_runs_{n}_times", lambda x, n=n: repeat(n, lambda i, s: tf.sin(s) + x, x), MATRIX
        )
        for n in (0, 1, 3, 300)
    ),
    row("while_depends_on_data", doubled_until_large, MATRIX),
    row(
        "while_slices_by_its_counter",
        lambda x: repeat(tf.shape(x)[0], lambda i, s: s * 0.5 + x[i], x[0]),
        MATRIX,
    ),
    row("array_without_a_loop", written_without_a_loop, MATRIX),
    row("array_partly_written", partly_written, MATRIX, dynamic=False),
    row("array_unstacked", unstacked, MATRIX),
    row("array_scattered", scattered, MATRIX, given([2, 0, 3, 1])),
    row("array_split_and_joined", split_and_joined, MATRIX),
    row("array_of_ragged_rows", ragged_rows, MATRIX),
    row("map_fn", lambda x: tf.map_fn(tf.nn.softmax, x), MATRIX),
    row(
        "map_fn_over_one_image",
        lambda x: tf.map_fn(lambda image: tf.image.resize(image, [3, 3]), x),
        floats(1, 4, 5, 2),
    ),
    row(
        "map_fn_over_pairs",
        lambda x, y: tf.map_fn(
            lambda p: (p[0] * p[1], tf.argmax(p[0])),
            (x, y),
            fn_output_signature=(tf.float32, tf.int64),
        ),
        MATRIX,
        floats(4),
    ),
    row("map_fn_nested", lambda x: tf.map_fn(lambda r: tf.map_fn(tf.cumsum, r), x), SEQUENCES),
    row("scan", lambda x: tf.scan(lambda total, r: total * 0.5 + r, x), MATRIX),
    row("scan_reversed", lambda x: tf.scan(tf.maximum, x, x[0], reverse=True), MATRIX),
    row(
        "folds",
        lambda x: [fold(lambda a, r: a * 0.5 - r, x) for fold in (tf.foldl, tf.foldr)],
        MATRIX,
    ),
    row("nested_calls", nested_calls, MATRIX),
    row("lstm", recurrent(lstm_cell, 2), SEQUENCES),
    row("lstm_with_lengths", recurrent(lstm_cell, 2), SEQUENCES, LENGTHS),
    row("lstm_backwards", backwards_lstm, SEQUENCES, LENGTHS),
    row("gru", recurrent(gru_cell, 1), SEQUENCES),
    row("gru_with_lengths", recurrent(gru_cell, 1), SEQUENCES, LENGTHS),
    row("greedy_decoder", greedy_decoder, given([0, 3, 5])),
]

STATE = floats(2, UNITS)
LSTM_WEIGHTS = (
    weights(3 + UNITS, 4 * UNITS),
    *(weights(UNITS, seed=seed) for seed in range(3)),
    weights(4 * UNITS),
)
LSTM_OPTIONS = [{}, {"use_peephole": True, "cell_clip": 0.5}]
SINGLE_ENCODING = [
    row("tensor_array_v2", tensor_array_v2, MATRIX, producer=25),
    row("list_pushed_and_popped", pushed_and_popped, MATRIX),
    row("list_resized", resized_list, MATRIX),
    *(
        op("LSTMBlockCell", floats(2, 3), STATE, STATE, *LSTM_WEIGHTS, **options)
        for options in [*LSTM_OPTIONS, {"forget_bias": 0.0}]
    ),
    *(
        op(name, np.int64(5), SEQUENCES, STATE, STATE, *LSTM_WEIGHTS, **options)
        for name in ("BlockLSTM", "BlockLSTMV2")
        for options in LSTM_OPTIONS
    ),
    row(
        "block_lstm_stops_early",
        lambda x, state, n: (
            raw.BlockLSTM(
                seq_len_max=n,
                x=x,
                cs_prev=state,
                h_prev=state,
                **dict(zip(["w", "wci", "wcf", "wco", "b"], LSTM_WEIGHTS, strict=True)),
            ).h
        ),
        SEQUENCES,
        STATE,
        given(3, "int64"),
    ),
    op(
        "GRUBlockCell",
        floats(2, 3),
        STATE,
        weights(3 + UNITS, 2 * UNITS),
        weights(3 + UNITS, UNITS),
        weights(2 * UNITS),
        weights(UNITS),
    ),
]

each_encoding = pytest.mark.parametrize("version", ["v1", "v2"])


@each_encoding
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shape", [[4, 3], [None, None]], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", BRANCHING)
def test_one_file_takes_every_path(name, shape, target, version, tmp_path):
    x = weights(4, 3)
    model = trace(BRANCHING[name], x, np.int32(2), shapes=[shape, []], control_flow=version)
    for n in (0, 5, 1):
        model.add_sample(weights(5, 2) if None in shape and n == 5 else x, np.int32(n))
    check(model, tmp_path, target)


@each_encoding
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n", [0, 2])
@pytest.mark.parametrize("name", BRANCHING)
def test_a_pinned_input_picks_the_path(name, n, target, version, tmp_path):
    model = trace(BRANCHING[name], weights(4, 3), np.int32(n), control_flow=version)
    check(model, tmp_path, target, inputs={"x0": [4, 3]}, pin={"x1": n})


@each_encoding
@each_case(STRUCTURED)
def test_matches_tensorflow(case, form, target, version, tmp_path):
    case.check(form, tmp_path, target, control_flow=version)


@each_case(SINGLE_ENCODING)
def test_cells_and_raw_lists_match_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
