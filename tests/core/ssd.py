"""A detector's post-processing, in the ways that exports of different years spell it."""

import numpy as np
import tensorflow as tf

tf1 = tf.compat.v1


def clipped(boxes):
    corners = tf.split(boxes, 4, 1)
    return tf.concat([tf.maximum(tf.minimum(corner, 1.0), 0.0) for corner in corners], 1)


def area(boxes):
    top, left, bottom, right = tf.split(boxes, 4, 1)
    return tf.squeeze((bottom - top) * (right - left), [1])


def where(mask, *columns):
    kept = tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)
    return [tf.gather(column, kept) for column in columns]


def by_score(scores, *columns):
    order = tf.math.top_k(scores, tf.size(scores)).indices
    return [tf.gather(column, order) for column in (scores, *columns)]


def first(count, columns):
    return [tf.gather(column, tf.range(count)) for column in columns]


def padded(x, length):
    missing = tf.concat([[length - tf.shape(x)[0]], tf.shape(x)[1:]], 0)
    return tf.concat([x, tf.zeros(missing, x.dtype)], 0)


def outputs(scores, boxes, classes, total):
    count = tf.cast(tf.shape(scores)[:1], tf.float32)
    boxes, scores, classes = (padded(x, total)[None] for x in (boxes, scores, classes))
    return boxes, scores, classes + 1, count


def as_in_2017(boxes, scores, total=10, per_class=10, overlap=0.5, floor=0.3):
    """Each class is filtered and clipped first. Gives boxes, scores, classes and a count."""
    found = []
    for index in range(scores.shape[1]):
        own = tf.reshape(tf.slice(scores, [0, index], [-1, 1]), [-1])
        own, own_boxes = where(own > floor, own, boxes)
        own_boxes = clipped(own_boxes)
        own, own_boxes = where(area(own_boxes) > 0, own, own_boxes)
        limit = tf.minimum(per_class, tf.shape(own)[0])
        kept = tf.image.non_max_suppression(own_boxes, own, limit, overlap)
        own = tf.gather(own, kept)
        found.append((own, tf.gather(own_boxes, kept), tf.zeros_like(own) + index))
    columns = by_score(*(tf.concat(parts, 0) for parts in zip(*found, strict=True)))
    return outputs(*first(tf.minimum(total, tf.size(columns[0])), columns), total)


def as_in_2019(boxes, scores, total=10, per_class=10, overlap=0.5, floor=0.3):
    """Each class is padded after its suppression, and boxes are clipped and dropped at the end."""
    found = []
    for index in range(scores.shape[1]):
        own = scores[:, index]
        kept = tf.image.non_max_suppression(boxes, own, per_class, overlap, floor)
        is_real, kept = tf.range(per_class) < tf.size(kept), padded(kept, per_class)
        own = tf.where(is_real, tf.gather(own, kept), -tf.ones(per_class))
        found.append((own, tf.gather(boxes, kept), tf.zeros_like(own) + index))
    scores, boxes, classes = by_score(*(tf.concat(parts, 0) for parts in zip(*found, strict=True)))
    boxes = clipped(boxes)
    scores, boxes, classes = where(area(boxes) > 0, scores, boxes, classes)
    count = tf.reduce_sum(tf.cast(scores >= 0, tf.int32))
    return outputs(*first(tf.minimum(total, count), [scores, boxes, classes]), total)


def combined(boxes, scores, total=10, per_class=10, overlap=0.5, floor=0.3):
    return tf.image.combined_non_max_suppression(
        boxes[None, :, None], scores[None], per_class, total, overlap, floor
    )


def candidates(count, classes, seed=0, spread=1.0):
    """Boxes, some outside the image or flat, and distinct scores. A small `spread` crowds them."""
    random = np.random.default_rng(seed)
    centres = 0.5 + spread * random.uniform(-0.7, 0.7, (count, 2))
    sides = random.uniform(0.1, 0.15, (count, 2)) * (random.random((count, 2)) > 0.02)
    scores = (random.permutation(count * classes) + 0.5).reshape(count, classes) / (count * classes)
    return np.hstack([centres - sides, centres + sides]).astype("f"), scores.astype("f")
