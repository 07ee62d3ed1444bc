"""Detectors become files with fixed shapes and TensorFlow's results, whatever the candidates."""

import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from core import ssd
from oracle import TARGETS, check, operators, trace

STYLES = [ssd.as_in_2017, ssd.as_in_2019, ssd.combined]


def is_static(path):
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    (graph,) = model.subgraphs
    return "WHERE" not in operators(path) and all(x.shapeSignature is None for x in graph.tensors)


def hard_samples(count, classes):
    boxes, scores = ssd.candidates(count, classes)
    yield boxes, scores * 0.2
    yield boxes, scores * 0.301
    yield boxes, np.where(np.arange(classes) == 1, 0.9 + scores / 10, scores / 2).astype("f")
    yield boxes + np.float32(0.9), scores
    # The best candidates all overlap, so the results lie far down the list.
    crowded, _ = ssd.candidates(count, classes, spread=0.01)
    is_far = np.arange(count)[:, None] < 20
    yield np.where(is_far, boxes, crowded), np.where(is_far, 0.31 + scores / 99, 0.5 + scores / 2)
    huge = boxes.copy()
    huge[scores.argmax() // classes] = [-1e9, -1e9, 1e9, 1e9]
    yield huge, scores


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(
    ("count", "classes", "settings"),
    [(40, 1, {}), (60, 3, {"per_class": 2}), (900, 5, {}), (900, 5, {"per_class": 3, "total": 12})],
)
def test_results_are_tensorflows(tmp_path, target, style, count, classes, settings):
    model = trace(lambda *inputs: style(*inputs, **settings), *ssd.candidates(count, classes))
    for sample in hard_samples(count, classes):
        model.add_sample(*sample)
    path = check(model, tmp_path, target)
    assert target != "tflite" or is_static(path)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("style", STYLES[:2])
def test_equal_scores_keep_tensorflows_order(tmp_path, target, style):
    boxes, scores = ssd.candidates(900, 5)
    assert check(trace(style, boxes, np.round(scores * 20) / 20), tmp_path, target).exists()


def test_a_class_costs_one_operator(tmp_path):
    few, many = (
        len(operators(check(trace(ssd.as_in_2019, *ssd.candidates(900, n)), tmp_path, "tflite")))
        for n in (5, 25)
    )
    assert many - few == 20


def sorted_by_area(boxes, scores):
    kept = tf.image.non_max_suppression(boxes, scores[:, 0], 10, 0.5)
    _, boxes = ssd.by_score(ssd.area(tf.gather(boxes, kept)), tf.gather(boxes, kept))
    return ssd.padded(boxes, 10)


def filtered_after_the_cut(boxes, scores):
    boxes = tf.gather(boxes, tf.image.non_max_suppression(boxes, scores[:, 0], 20, 0.5))[:10]
    return ssd.padded(*ssd.where(boxes[:, 0] > 0.4, boxes), 10)


def with_a_threshold_for_each_class(boxes, scores):
    kept = [tf.image.non_max_suppression(boxes, scores[:, i], 9, 0.5, 0.9 - i / 4) for i in (0, 1)]
    found = tf.concat([tf.gather(scores[:, i], kept[i]) for i in (0, 1)], 0)
    return ssd.padded(ssd.by_score(found)[0], 18)


def left_in_order_of_class(boxes, scores):
    kept = [tf.image.non_max_suppression(boxes, scores[:, i], 9, 0.5) for i in (0, 1)]
    return ssd.padded(tf.concat([tf.gather(boxes, own) for own in kept], 0), 18)


@pytest.mark.parametrize(
    "variant",
    [
        sorted_by_area,
        filtered_after_the_cut,
        with_a_threshold_for_each_class,
        left_in_order_of_class,
    ],
)
def test_what_only_resembles_a_head_keeps_its_meaning(tmp_path, variant):
    model = trace(variant, *ssd.candidates(60, 2))
    model.add_sample(*ssd.candidates(60, 2, seed=1, spread=0.1))
    assert check(model, tmp_path, "tflite").exists()
