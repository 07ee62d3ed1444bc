"""What UFF holds directly, what is rewritten for it, and what is refused."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import convert, trace
from uff_target.files import check, decoded, operators

import tfport

IMAGE, ROWS, VECTOR = (6, 8, 4), (5, 4), (4,)
nn, tf1 = tf.nn, tf.compat.v1


def noise(*shape):
    return np.random.default_rng(sum(shape)).uniform(-2, 2, shape).astype(np.float32)


def batched(function, example, batch=None):
    """A model on a free batch is also run on one of another size."""
    model = trace(function, noise(batch or 2, *example), shapes=[[batch, *example]])
    if batch is None:
        model.add_sample(noise(3, *example))
    return model


def bordered(x, rows, columns):
    return tf.pad(x, [(0, 0), rows, columns, (0, 0)])


def upsampled(x, kernel, size, padding):
    shape = [tf.shape(x)[0], *size, 3]
    return nn.conv2d_transpose(x, noise(kernel, kernel, 3, 4), shape, 2, padding)


def depthwise(x, multiplier):
    return nn.depthwise_conv2d(x, noise(3, 2, 4, multiplier), [1, 2, 2, 1], "SAME")


KERNEL = noise(3, 3, 4, 5)
DIRECT = {
    "conv": (lambda x: nn.conv2d(x, KERNEL, (2, 1), "SAME") + noise(5), "Conv Binary:add"),
    "dilated": (lambda x: nn.conv2d(x, KERNEL, 1, "VALID", dilations=(1, 2)), "Conv"),
    "even_border": (lambda x: nn.conv2d(bordered(x, (2, 2), (1, 1)), KERNEL, 1, "VALID"), "Conv"),
    "uneven_border": (
        lambda x: nn.conv2d(bordered(x, (2, 0), (1, 1)), KERNEL, 1, "VALID"),
        "Pad Conv",
    ),
    "border_of_same": (
        lambda x: nn.conv2d(bordered(x, (0, 1), (0, 1)), KERNEL, 2, "VALID"),
        "Conv",
    ),
    "depthwise": (lambda x: depthwise(x, 1), "Conv"),
    "transposed_same": (lambda x: upsampled(x, 3, (12, 16), "SAME"), "ConvTranspose"),
    "transposed_valid": (lambda x: upsampled(x, 3, (13, 17), "VALID"), "ConvTranspose"),
    "max_pool": (lambda x: nn.max_pool2d(x, (3, 2), (1, 2), "VALID"), "Pool:max"),
    "average_pool": (lambda x: nn.avg_pool2d(x, 3, 2, "SAME"), "Pool:avg"),
    "lrn": (lambda x: nn.lrn(x, 1, 2.0, 0.3, 0.75), "LRN"),
    "concat": (lambda x: tf.concat([x, nn.relu6(x * 4)], -1), "Binary:mul Activation:relu6 Concat"),
    "transpose": (lambda x: tf.transpose(x, (0, 3, 1, 2)), "Transpose"),
    "pad": (lambda x: bordered(x, (1, 2), (0, 3)), "Pad"),
    "mean": (lambda x: tf.reduce_mean(x, (1, 2)), "Reduce:mean Reshape"),
    "sum": (lambda x: tf.reduce_sum(x, -1, keepdims=True), "Reduce:sum"),
    "constant_first": (lambda x: noise(4) - x, "Binary:sub"),
    "classifier": (
        lambda x: nn.softmax(tf.reshape(x, [tf.shape(x)[0], -1]) @ noise(192, 3)),
        "Flatten FullyConnected Softmax",
    ),
}


@pytest.mark.parametrize("name", DIRECT)
def test_direct_form(name, tmp_path):
    function, expected = DIRECT[name]
    assert operators(check(batched(function, IMAGE), tmp_path)) == expected.split()


def test_functions_keep_their_names(tmp_path):
    activations = ("relu", "relu6", "tanh", "sigmoid", "elu", "selu", "softsign", "softplus")
    unary = ("abs", "sqrt", "rsqrt", "square", "exp", "log", "floor", "ceil", "sin", "cos", "tan")
    unary += ("asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh")

    def everything(x):
        return [getattr(nn, f)(x) for f in activations] + [getattr(tf.math, f)(x) for f in unary]

    written = operators(check(batched(everything, VECTOR), tmp_path))
    expected = [f"Activation:{f}" for f in activations] + [f"Unary:{f}" for f in unary]
    assert sorted(written) == sorted(expected)


REWRITTEN = {
    "leaky_relu": (lambda x: nn.leaky_relu(x, 0.1), VECTOR),
    "clip": (lambda x: tf.clip_by_value(nn.relu(x), 0.5, 1), VECTOR),
    "cube": (lambda x: x**3, VECTOR),
    "log_softmax": (nn.log_softmax, VECTOR),
    "softmax_per_pixel": (nn.softmax, IMAGE),
    "softmax_of_one_pixel": (nn.softmax, (1, 1, 7)),
    "excitation": (lambda x: x * tf.reduce_max(x, (1, 2), keepdims=True), (7, 11, 3)),
    "mean_image": (lambda x: noise(6, 8, 1) - x, IMAGE),
    "ones_around_a_constant": (lambda x: x / noise(1, 1, 1, 4) + noise(1, 1), IMAGE),
    "tile": (lambda x: tf.tile(x, (1, 2, 5)), ROWS),
    "matmul_on_rows": (lambda x: x @ noise(4, 3) + noise(3), ROWS),
    "tensordot": (lambda x: tf.tensordot(x, noise(4, 3), 1) + noise(3), IMAGE),
    "conv1d": (lambda x: nn.conv1d(x, noise(3, 4, 2), 1, "SAME"), ROWS),
    "channel_multiplier": (lambda x: depthwise(x, 3), IMAGE),
    "nearest": (lambda x: tf1.image.resize_nearest_neighbor(x, (12, 24)), IMAGE),
    "depth_to_space": (lambda x: nn.depth_to_space(x, 2), (3, 5, 12)),
    "space_to_depth": (lambda x: nn.space_to_depth(x, 2), IMAGE),
    "one_tensor_twice": (lambda x: [x, y := tf.exp(x), y], VECTOR),
}


def field(node, key):
    return next(entry.value for entry in node.fields if entry.key == key)


@pytest.mark.parametrize("batch", [None, 1])
@pytest.mark.parametrize("name", REWRITTEN)
def test_rewritten_form(name, batch, tmp_path):
    nodes = decoded(check(batched(*REWRITTEN[name], batch), tmp_path)).graphs[0].nodes
    constants = {node.id: node for node in nodes if node.operation == "Const"}
    operands = [x for node in nodes if node.operation == "Binary" for x in node.inputs]
    ranks = [len(field(constants[x], "shape").i_list.val) for x in operands if x in constants]
    assert max(ranks, default=0) <= 1


def test_inputs_share_one_batch(tmp_path):
    model = trace(lambda a, b: tf.concat([a * b, b], 1), noise(2, 3), -noise(2, 3))
    path = check(model, tmp_path, inputs={"x0": [None, 3], "x1": [None, 3]})
    assert operators(path) == ["Binary:mul", "Concat"]


BATCH = "axis 0"
REFUSED = {
    "reduce_batch": (lambda x: tf.reduce_sum(x, 0, keepdims=True, name="bad"), BATCH),
    "join_batch": (lambda x: tf.concat([x, x], 0, name="bad"), BATCH),
    "move_batch": (lambda x: tf.transpose(x, (1, 0, 2, 3), name="bad"), BATCH),
    "fold_batch": (lambda x: tf.reshape(x, (-1, 4), name="bad"), BATCH),
    "pad_batch": (lambda x: tf.pad(x, [(1, 0), (0, 0), (0, 0), (0, 0)], name="bad"), BATCH),
    "slice": (lambda x: tf.slice(x, (0, 1, 0, 0), (-1, 2, -1, -1), name="bad"), "no UFF operator"),
    "argmax": (lambda x: tf.argmax(x, 3, name="bad"), "argmax has no UFF operator"),
    "bilinear": (lambda x: tf1.image.resize_bilinear(x, (9, 9), name="bad"), "no UFF operator"),
    "uneven_nearest": (
        lambda x: tf1.image.resize_nearest_neighbor(x, (18, 24), align_corners=True, name="bad"),
        "no UFF operator",
    ),
    "border_of_ones": (
        lambda x: tf.pad(x, [(0, 0), (1, 1), (0, 0), (0, 0)], constant_values=1, name="bad"),
        "zeros",
    ),
    "rank_five": (lambda x: tf.expand_dims(x, 1, name="bad"), "1 to 3 further axes"),
}


@pytest.mark.parametrize("batch", [None, 1, 6])
@pytest.mark.parametrize("name", REFUSED)
def test_refusal_names_the_node(name, batch, tmp_path):
    function, reason = REFUSED[name]
    with pytest.raises(tfport.UnsupportedError, match=rf"{reason}.* \(bad\)"):
        convert(batched(function, IMAGE, batch), tmp_path, "uff")
    assert not (tmp_path / "model.uff").exists()


def test_constant_with_a_batch_is_refused(tmp_path):
    model = batched(lambda x: tf.add(x, noise(2, 4), name="bad"), VECTOR, 2)
    with pytest.raises(tfport.UnsupportedError, match=r"along the batch \(bad\)"):
        convert(model, tmp_path, "uff")


def test_cropped_transposed_convolution_is_refused(tmp_path):
    model = batched(lambda x: upsampled(x, 3, (11, 16), "SAME"), IMAGE)
    with pytest.raises(tfport.UnsupportedError, match="output size"):
        convert(model, tmp_path, "uff")


def test_different_batches_are_refused(tmp_path):
    with pytest.raises(tfport.UnsupportedError, match="one batch for all inputs"):
        convert(trace(tf.add, noise(2, 3), noise(1, 3)), tmp_path, "uff")
