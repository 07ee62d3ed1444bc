"""Writes detector.pb: a small frozen graph with the things that stop other converters.

It resizes each image in a while loop over a TensorArray, has batch norm and dropout under a
training flag that defaults to true, and ends in non-maximum suppression. The weights are random.
"""

from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf

SIZE, CELLS, MOST_BOXES = 32, 8, 5
random = np.random.default_rng(0)


def weights(*shape):
    return tf.constant(random.normal(0, np.prod(shape[:-1]) ** -0.5, shape), tf.float32)


def layer(x, channels, is_training):
    x = tf.nn.conv2d(x, weights(3, 3, x.shape[-1], channels), 2, "SAME")
    scale, offset = 1 + weights(channels) / 10, weights(channels) / 10
    mean, variance = weights(channels) / 10, tf.ones(channels)
    x = tf.cond(
        is_training,
        lambda: tf.nn.dropout(tf.nn.fused_batch_norm(x, scale, offset)[0], rate=0.2),
        lambda: tf.nn.fused_batch_norm(x, scale, offset, mean, variance, is_training=False)[0],
    )
    return tf.nn.relu6(x)


def best_boxes(candidates):
    boxes, scores = candidates
    kept = tf.image.non_max_suppression(boxes, scores, MOST_BOXES, 0.3, 0.5)
    missing = MOST_BOXES - tf.size(kept)
    return (
        tf.pad(tf.gather(boxes, kept), [[0, missing], [0, 0]]),
        tf.pad(tf.gather(scores, kept), [[0, missing]]),
    )


def build():
    images = tf.placeholder(tf.uint8, [None, None, None, 3], "image")
    is_training = tf.placeholder_with_default(True, [], "is_training")
    x = tf.map_fn(lambda image: tf.image.resize(image, [SIZE, SIZE]), tf.cast(images, tf.float32))
    x = layer(layer(x / 127.5 - 1, 8, is_training), 16, is_training)
    head = tf.reshape(tf.nn.conv2d(x, weights(1, 1, 16, 5), 1, "SAME"), [-1, CELLS * CELLS, 5])
    centres = (np.indices((CELLS, CELLS)).reshape(2, -1).T + 0.5) / CELLS
    anchors = np.hstack([centres - 0.15, centres + 0.15]).astype(np.float32)
    candidates = (anchors + head[..., :4] / 10, tf.sigmoid(head[..., 4] + 0.5))
    boxes, scores = tf.map_fn(best_boxes, candidates)
    tf.identity(boxes, "boxes")
    tf.identity(scores, "scores")


if __name__ == "__main__":
    tf.disable_control_flow_v2()
    with tf.Graph().as_default() as graph:
        build()
    frozen = tf.graph_util.extract_sub_graph(graph.as_graph_def(), ["boxes", "scores"])
    Path(__file__).with_name("detector.pb").write_bytes(
        frozen.SerializeToString(deterministic=True)
    )
