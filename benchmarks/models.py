"""Writes the benchmark's models, with input x and output y: python models.py KIND SIZE FOLDER."""

import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

random = np.random.default_rng(0)


def weights(*shape):
    return tf.constant(random.normal(0, np.prod(shape[:-1]) ** -0.5, shape).astype(np.float32))


def norm(x):
    ones = np.ones(x.shape[-1], np.float32)
    statistics = (
        ones + weights(len(ones)) / 9,
        weights(len(ones)) / 9,
        weights(len(ones)) / 9,
        ones,
    )
    return tf.nn.relu6(tf.nn.fused_batch_norm(x, *statistics, is_training=False)[0])


def conv(x, channels, kernel, stride=1):
    return norm(tf.nn.conv2d(x, weights(kernel, kernel, x.shape[-1], channels), stride, "SAME"))


def separable_net(_):
    x = conv(tf.placeholder(tf.float32, [1, 224, 224, 3], "x"), 32, 3, 2)
    for channels in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if 64 < channels != x.shape[-1] else 1
        x = tf.nn.depthwise_conv2d(
            x, weights(3, 3, x.shape[-1], 1) * 9, [1, stride, stride, 1], "SAME"
        )
        x = conv(norm(x), channels, 1)
    return tf.reduce_mean(x, [1, 2]) @ weights(1024, 1000)


def residual_net(_):
    x = tf.nn.max_pool(
        conv(tf.placeholder(tf.float32, [1, 224, 224, 3], "x"), 64, 7, 2), 3, 2, "SAME"
    )
    for channels, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        x = conv(x, channels, 1, 1 + (channels > 64))
        for _ in range(blocks):
            x += conv(conv(x, channels, 3), channels, 3)
    return tf.reduce_mean(x, [1, 2]) @ weights(512, 1000)


def transformer(_):
    def layer_norm(x):
        mean, variance = tf.nn.moments(x, [-1], keep_dims=True)
        return tf.nn.batch_normalization(x, mean, variance, weights(512), 1 + weights(512), 1e-6)

    x = tf.placeholder(tf.float32, [128, 512], "x")
    for _ in range(6):
        q, k, v = (
            tf.transpose(tf.reshape(x @ weights(512, 512), [128, 8, 64]), [1, 0, 2]) for _ in "qkv"
        )
        mixed = tf.transpose(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 8) @ v, [1, 0, 2])
        x = layer_norm(x + tf.reshape(mixed, [128, 512]) @ weights(512, 512))
        x = layer_norm(x + tf.nn.relu(x @ weights(512, 2048)) @ weights(2048, 512))
    return x


def chain(nodes):
    x = tf.placeholder(tf.float32, [1, 16], "x")
    for index in range(nodes // 3):
        x = tf.raw_ops.Sin(x=tf.raw_ops.AddV2(x=x, y=float(index)))
    return x


def fan(nodes):
    x = tf.placeholder(tf.float32, [1, 16], "x")
    parts = [tf.raw_ops.Sin(x=tf.raw_ops.Mul(x=x, y=index / nodes)) for index in range(nodes // 3)]
    return tf.concat(parts, 1)


def conds(nodes):
    x = tf.placeholder(tf.float32, [], "x")
    for _ in range(nodes // 11):
        x = tf.cond(x > 0.5, lambda x=x: tf.cos(x) * 0.5, lambda x=x: tf.exp(x))
    return x


def unrolled_rnn(nodes):
    steps = tf.unstack(tf.placeholder(tf.float32, [nodes // 6, 1, 16], "x"))
    state, w, bias = tf.zeros([1, 16]), weights(32, 16) / 2, weights(16)
    for step in steps:
        state = tf.tanh(tf.concat([step, state], 1) @ w + bias)
    return state


def heavy(megabytes):
    """Dense layers of 64 MB each, as a checkpoint, since a frozen graph ends at 2 GB."""
    x = tf.placeholder(tf.float32, [1, 4000], "x")
    for index in range(round(megabytes / 64)):
        x = tf.tanh(x @ tf.get_variable(f"w{index}", [4000, 4000]))
    return x


if __name__ == "__main__":
    kind, size, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, tf.Session() as session:
        tf.identity(globals()[kind](size), "y")
        if tf.global_variables():
            session.run(tf.global_variables_initializer())
            tf.train.Saver().save(session, str(folder / "model"))
        else:
            (folder / "model.pb").write_bytes(graph.as_graph_def().SerializeToString())
