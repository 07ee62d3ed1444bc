"""The container, and the traps in LiteRT's kernels."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as official
from core.graphs import noise, tf1
from oracle import check, trace
from written import TARGETS, TFLITE_OPERATORS

from tfport.targets.tflite import container, schema


def parsed(path):
    return official.Model.GetRootAs(path.read_bytes())


def versions(model):
    codes = map(model.OperatorCodes, range(model.OperatorCodesLength()))
    return {TFLITE_OPERATORS[code.BuiltinCode()]: code.Version() for code in codes}


def oldest_runtime(model):
    assert model.Metadata(0).Name() == b"min_runtime_version"
    return model.Buffers(model.Metadata(0).Buffer()).DataAsNumpy().tobytes()


def test_operator_codes_are_the_official_ones():
    names = {name: TFLITE_OPERATORS[entry.code] for name, entry in schema.BUILTINS.items()}
    assert names == {name: name for name in names} | {"TFLite_Detection_PostProcess": "CUSTOM"}


def test_buffers_are_aligned_and_both_operator_codes_are_set(tmp_path):
    model = trace(lambda x: tf.cumsum(x @ noise(3, 5) + noise(5), 1) * noise(2, 5), noise(2, 3))
    root = parsed(check(model, tmp_path, "tflite"))
    buffers = [root.Buffers(index)._tab for index in range(1, root.BuffersLength())]
    assert {table.Vector(table.Offset(4)) % 16 for table in buffers} == {0}
    assert root.Buffers(0).DataLength() == 0
    for code in map(root.OperatorCodes, range(root.OperatorCodesLength())):
        assert code.DeprecatedBuiltinCode() == min(code.BuiltinCode(), 127)


def depthwise(dilation):
    weights = noise(2, 2, 2, 1)
    return lambda x: tf.nn.depthwise_conv2d(x, weights, [1] * 4, "SAME", dilations=[dilation] * 2)


@pytest.mark.parametrize(
    ("function", "expected", "release"),
    [
        (depthwise(1), {"DEPTHWISE_CONV_2D": 1}, b"1.5.0"),
        (depthwise(2), {"DEPTHWISE_CONV_2D": 2}, b"1.12.0"),
        (lambda x: tf1.image.resize_bilinear(x, [6, 6]), {"RESIZE_BILINEAR": 1}, b"1.7.0"),
        (lambda x: tf.image.resize(x, [6, 6]), {"RESIZE_BILINEAR": 3}, b"2.2.0"),
        (lambda x: tf.broadcast_to(x, [2, 4, 4, 2]), {"BROADCAST_TO": 2}, b"2.5.0"),
        (lambda x: tf.cast(x, tf.int64) * 3, {"CAST": 1, "MUL": 5}, b"2.6.0"),
    ],
)
def test_versions_are_the_lowest_that_are_true(tmp_path, function, expected, release):
    root = parsed(check(trace(function, noise(1, 4, 4, 2)), tmp_path, "tflite"))
    assert (versions(root), oldest_runtime(root)) == (expected, release.ljust(16, b"\0"))


def test_weights_past_the_flatbuffer_limit_go_after_it(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "_LARGEST_FLATBUFFER", 100)
    root = parsed(check(trace(lambda x: x @ noise(8, 8), noise(2, 8)), tmp_path, "tflite"))
    last = root.Buffers(root.BuffersLength() - 1)
    assert last.DataLength() == 0 and last.Offset() > 1 and last.Offset() % 16 == 0


@pytest.mark.parametrize("target", TARGETS)
def test_outputs_may_be_inputs_constants_or_repeated(tmp_path, target):
    model = trace(lambda x: (x, tf.constant([1, 2]), -x, -x), noise(2), shapes=[[None]])
    assert check(model, tmp_path, target).exists()


SQUARES = np.array([[0, 0, 2, 2], [0, 1, 2, 3], [5, 5, 5, 9], [7, 7, 8, 8], [0, 0, 2, 2]], "f")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("overlap", [0.0, float(np.float32(2) / np.float32(6)), 0.5, 1.0])
@pytest.mark.parametrize("scores", [[1] * 5, [1, 2, 5, 3, 2], [-1] * 5])
def test_nms_with_ties_flat_boxes_and_overlaps_at_the_limit(tmp_path, target, overlap, scores):
    def suppress(boxes, scores):
        return tf.image.non_max_suppression(boxes, scores, 7, overlap, 0.0)

    assert check(trace(suppress, SQUARES, np.float32(scores)), tmp_path, target).exists()


@pytest.mark.parametrize("target", TARGETS)
def test_an_output_can_become_empty_between_calls(tmp_path, target):
    model = trace(lambda x: tf.where(x > 0), np.float32([1, 2]))
    model.add_sample(np.float32([-1, -2]))
    assert check(model, tmp_path, target).exists()


@pytest.mark.parametrize("target", TARGETS)
def test_a_loop_can_grow_from_nothing(tmp_path, target):
    def collect(x, count):
        step = lambda i, found: (i + 1, tf.concat([found, x[i : i + 1] * 2], 0))  # noqa: E731
        shapes = [tf.TensorShape([]), tf.TensorShape([None])]
        return tf.while_loop(lambda i, _: i < count, step, [0, tf.zeros([0])], shapes)[1]

    assert check(trace(collect, noise(5), np.int32(4)), tmp_path, target).exists()


@pytest.mark.parametrize("target", TARGETS)
def test_a_branch_that_needs_a_larger_input_is_not_sized_for_a_small_one(tmp_path, target):
    def head(x):
        return tf.cond(tf.shape(x)[0] >= 6, lambda: tf.reshape(x[:6], [2, 3])[1], lambda: -x)

    model = trace(head, noise(8), shapes=[[None]])
    model.add_sample(noise(2))
    assert check(model, tmp_path, target).exists()


@pytest.mark.parametrize("target", TARGETS)
def test_a_resize_across_the_channels_of_a_convolution(tmp_path, target):
    def turned(x):
        y = tf.nn.conv2d(x, noise(3, 3, 3, 4), 1, "SAME")
        return tf.image.resize(tf.transpose(y, [0, 2, 3, 1]), [2, 3])

    assert check(trace(turned, noise(1, 2, 5, 3)), tmp_path, target).exists()


@pytest.mark.parametrize("flag", [False, True])
def test_sides_that_agree_in_shape_at_one_size_only(tmp_path, flag):
    def turned(x, flag):
        return tf.cond(flag, lambda: x + 1, lambda: tf.transpose(x)) * 2

    model = trace(turned, noise(2, 2), np.array(flag), shapes=[[None, None], []])
    model.add_sample(noise(5, 7), np.array(flag))
    assert check(model, tmp_path, "tflite").exists()


def test_a_stride_that_skips_elements_is_never_written_as_same(tmp_path):
    model = trace(lambda x: tf.nn.conv2d(x, noise(1, 1, 2, 2), 2, "SAME"), noise(1, 4, 4, 2))
    written = official.ModelT.InitFromPackedBuf(check(model, tmp_path, "tflite").read_bytes())
    assert written.subgraphs[0].operators[0].builtinOptions.padding == official.Padding.VALID


@pytest.mark.parametrize("target", TARGETS)
def test_a_slice_of_no_elements_from_a_dynamic_tensor(tmp_path, target):
    model = trace(lambda x: tf.split(x, [0, -1])[0], noise(1, 3), shapes=[[1, None]])
    assert check(model, tmp_path, target).exists()


@pytest.mark.parametrize("target", TARGETS)
def test_a_second_stage_can_get_no_candidates(tmp_path, target):
    def second_stage(x):
        kept = tf.boolean_mask(x, x[:, 0, 0, 0] > 0)
        for _ in range(2):
            kept = tf.nn.relu(tf.nn.conv2d(kept, noise(2, 2, 2, 2), 1, "VALID"))
        return kept, tf.matmul(kept, kept, transpose_b=True)

    model = trace(second_stage, np.abs(noise(3, 4, 4, 2)))
    model.add_sample(-np.abs(noise(3, 4, 4, 2)))
    assert check(model, tmp_path, target).exists()


@pytest.mark.parametrize("shape", [[None, 5, 6, 2], [None, 5, None, 2]])
@pytest.mark.parametrize("pick", [lambda x: x[1:], lambda x: tf.boolean_mask(x, x[:, 0, 0, 0] > 0)])
def test_a_convolution_of_no_images_keeps_its_other_sizes(tmp_path, shape, pick):
    def convolved(x):
        return tf.nn.conv2d(pick(x), np.ones((2, 3, 2, 4), np.float32), 1, "VALID")

    model = trace(convolved, np.full((1, 5, 6, 2), -1, np.float32), shapes=[shape])
    model.add_sample(np.ones((3, 5, 6, 2), np.float32))
    assert [expected["y0"].shape[0] > 0 for _, expected in model.samples] == [False, True]
    check(model, tmp_path, "tflite")


def test_an_empty_slice_of_six_axes_divides_by_no_size(tmp_path):
    def sliced(x, y, start):
        return (x + y)[start:-1:2, :2, -4:-1, :, 1, ::-2]

    shapes = [[2, None, None, 3, 2, None], [None], []]
    model = trace(sliced, noise(2, 2, 2, 3, 2, 2), noise(1), np.int32(3), shapes=shapes)
    model.add_sample(noise(2, 2, 5, 3, 2, 3), noise(3), np.int32(0))
    check(model, tmp_path, "tflite")


def test_a_product_of_a_slice_that_is_empty(tmp_path):
    model = trace(lambda x: x[:, 1:] @ noise(1, 3, 2), noise(1, 1, 3), shapes=[[1, None, 3]])
    model.add_sample(noise(1, 4, 3))
    check(model, tmp_path, "tflite")


@pytest.mark.parametrize("shapes", [None, [[None, None], [2, 3]]])
@pytest.mark.parametrize("rows", [4, 900])
@pytest.mark.parametrize("dtype", [np.int32, np.uint8, bool])
def test_only_floats_are_transposed_beside_layers(tmp_path, dtype, rows, shapes):
    data = np.random.default_rng(0).integers(-(2**31), 2**31, (rows, 5))
    data[0, :2] = -(2**31), 2**31 - 1
    data = data % 3 > 0 if dtype is bool else data.astype(dtype)
    model = trace(lambda x, y: [tf.transpose(x), y @ noise(3, 2)], data, noise(2, 3), shapes=shapes)
    written = parsed(check(model, tmp_path, "tflite"))
    graph = written.Subgraphs(0)
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        code = written.OperatorCodes(operator.OpcodeIndex()).BuiltinCode()
        if TFLITE_OPERATORS[code] == "TRANSPOSE":
            assert graph.Tensors(operator.Inputs(0)).Type() == official.TensorType.FLOAT32
