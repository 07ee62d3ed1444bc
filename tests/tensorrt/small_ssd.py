"""A whole SSD with three feature maps, built as TensorFlow's Object Detection API builds one."""

import numpy as np
import tensorflow as tf
from core import ssd
from oracle import trace

SIZE, SIDES, CLASSES = 32, (4, 2, 1), 3
RATIOS = (1.0, 2.0, 0.5, 3.0, 0.3333)
SCALES = (0.25, 0.5, 0.75, 1.0)
FACTORS = (10.0, 8.0, 5.0, 4.0)
"""For y, x, height and width, all different so that a mix-up shows."""


def cell_boxes(layer, year):
    """(scale, ratio). Exports of 2017 have the box between two scales second, later ones last."""
    scale = SCALES[layer]
    if layer == 0:
        return [(0.1, 1.0), (scale, 2.0), (scale, 0.5)]
    boxes = [(scale, ratio) for ratio in RATIOS]
    boxes.insert(1 if year == 2017 else len(boxes), (np.sqrt(scale * SCALES[layer + 1]), 1.0))
    return boxes


def anchors(year, offset):
    return np.float32(
        [
            (
                (row + offset) / side,
                (column + offset) / side,
                scale / ratio**0.5,
                scale * ratio**0.5,
            )
            for layer, side in enumerate(SIDES)
            for row in range(side)
            for column in range(side)
            for scale, ratio in cell_boxes(layer, year)
        ]
    )


def decoded(encodings, priors, grow):
    y, x, height, width = (t / f for t, f in zip(tf.unstack(encodings, 4, 1), FACTORS, strict=True))
    y, x = y * priors[:, 2] + priors[:, 0], x * priors[:, 3] + priors[:, 1]
    height, width = grow(height) * priors[:, 2], grow(width) * priors[:, 3]
    return tf.stack([y - height / 2, x - width / 2, y + height / 2, x + width / 2], 1)


def prepared(image):
    return tf.compat.v1.image.resize_bilinear(tf.cast(image, tf.float32), [SIZE, SIZE]) / 127.5 - 1


def image(seed=0, size=SIZE):
    return np.random.default_rng(seed).integers(0, 256, (1, size, size, 3), np.uint8)


def model(
    finish=ssd.as_in_2019,
    year=2018,
    offset=0.5,
    grow=tf.exp,
    activate=tf.sigmoid,
    background=1,
    shape=None,
    **settings,
):
    random = np.random.default_rng(1)

    def conv(x, channels, stride):
        weights = random.normal(0, 1 / np.sqrt(9 * x.shape[3]), (3, 3, x.shape[3], channels))
        bias = random.normal(0, 0.1, channels).astype("f")
        return tf.nn.bias_add(tf.nn.conv2d(x, weights.astype("f"), stride, "SAME"), bias)

    def detect(pixels):
        x, encodings, logits = tf.nn.relu6(conv(prepared(pixels), 8, 4)), [], []
        for layer in range(len(SIDES)):
            x, count = tf.tanh(conv(x, 8, 2) * 3), len(cell_boxes(layer, year))
            columns = CLASSES + background
            encodings.append(tf.reshape(conv(x, count * 4, 1), [1, -1, 1, 4]))
            logits.append(tf.reshape(conv(x, count * columns, 1), [1, -1, columns]))
        boxes = decoded(tf.reshape(tf.concat(encodings, 1), [-1, 4]), anchors(year, offset), grow)
        return finish(boxes, activate(tf.concat(logits, 1))[0, :, background:], **settings)

    return trace(detect, image(), shapes=shape and [shape])
