"""TFLite_Detection_PostProcess, as LiteRT's kernel computes it.

Unlike TensorFlow's own suppression it keeps a score equal to the threshold, and it never clips.
The kernel leaves some rows past the count unwritten; here they are zero.
"""

from typing import Any, NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Builder, Op, ShapeError, Type, Value, constant, dims
from tfport.ops.dtypes import FLOAT32, INT32
from tfport.ops.evaluation import evaluate


class Settings(NamedTuple):
    """The operator's options, under their own names."""

    max_detections: int
    max_classes_per_detection: int
    num_classes: int
    nms_score_threshold: float
    nms_iou_threshold: float
    y_scale: float
    x_scale: float
    h_scale: float
    w_scale: float
    use_regular_nms: bool = False
    detections_per_class: int = 100

    @property
    def rows(self) -> int:
        return self.max_detections * self.max_classes_per_detection


def _infer(encodings: Value, scores: Value, anchors: Value, settings: Settings) -> list[Type]:
    if (encodings.rank, scores.rank, anchors.rank) != (3, 3, 2):
        raise ShapeError(f"{encodings}, {scores} and {anchors} are not [1,n,4], [1,n,c] and [n,4]")
    count, _ = anchors.static_shape
    dims.same(anchors.shape[1], 4, "the coordinates of an anchor")
    for x in (encodings, scores):
        dims.same(x.static_shape[0], 1, "the batches of the kernel and the model")
        dims.same(x.shape[1], count, "the numbers of boxes and anchors")
    if encodings.static_shape[2] < 4 or scores.static_shape[2] - settings.num_classes not in (0, 1):
        raise ShapeError(f"{encodings} and {scores} are not of {settings.num_classes} classes")
    per_class = settings.detections_per_class if settings.use_regular_nms else 1
    if min(*settings[:3], per_class, settings.nms_iou_threshold) <= 0:
        raise ShapeError("its limits, its number of classes and its overlap must be positive")
    if settings.nms_iou_threshold > 1:
        raise ShapeError("nms_iou_threshold is above 1")
    rows = settings.rows
    return [(FLOAT32, shape) for shape in ((1, rows, 4), (1, rows), (1, rows), (1,))]


def _decoded(encodings: Value, anchors: Value, settings: Settings) -> Value:
    """Corners from offsets to the anchors' centres and logarithms of the ratios of sizes."""
    offsets, ratios = (ops.narrow(encodings, 1, start, 2) for start in (0, 2))
    centres, sizes = (ops.narrow(anchors, 1, start, 2) for start in (0, 2))
    middle = offsets * (sizes / [settings.y_scale, settings.x_scale]) + centres
    half = ops.exp(ratios / [settings.h_scale, settings.w_scale]) * (sizes * 0.5)
    return ops.join([middle - half, middle + half], 1)


def _just_below(threshold: float) -> float:
    """Runtimes flush subnormal numbers, so the step below zero is the smallest normal one."""
    below = np.nextafter(np.float32(threshold), np.float32(-np.inf))
    return float(below if threshold else -np.finfo(np.float32).tiny)


def opened(*inputs: Value, settings: Settings) -> list[Value]:
    encodings, scores, anchors = inputs
    (_, count, columns), classes = scores.static_shape, settings.num_classes
    limit, each = settings.max_detections, settings.max_classes_per_detection
    boxes = _decoded(ops.squeeze(encodings, axes=(0,)), anchors, settings)
    scores = ops.narrow(ops.squeeze(scores, axes=(0,)), 1, columns - classes, classes)
    is_regular = settings.use_regular_nms
    chosen, labels, found = ops.detections.many(
        boxes,
        scores if is_regular else ops.along(ops.reduce_max, scores, 1, keepdims=True),
        constant(np.ones(count, bool)),
        limit=limit,
        per_class=min(settings.detections_per_class if is_regular else limit, limit, count),
        overlap=settings.nms_iou_threshold,
        floor=_just_below(settings.nms_score_threshold),
    )
    if is_regular:
        best = ops.gather(ops.flatten(scores), chosen * classes + labels, axis=0)
        best, labels = ops.unsqueeze(best, 1), ops.unsqueeze(labels, 1)
    else:
        best, labels = ops.top_k.many(ops.gather(scores, chosen, axis=0), min(each, classes))
    is_real = found > np.arange(limit, dtype=INT32)[:, None]

    def as_rows(table: Value) -> Value:
        """[limit, classes given, ...] to [1, rows, ...]."""
        table = ops.select(ops.append_axes(is_real, table.rank - 2), table, 0)
        if not is_regular:
            table = ops.pad_axis(table, 1, 0, each - table.shape[1])
        table = ops.merge_axes(table, 0, 2)
        return ops.unsqueeze(ops.pad_axis(table, 0, 0, settings.rows - table.shape[0]), 0)

    corners = ops.unsqueeze(ops.gather(boxes, chosen, axis=0), 1)
    return [
        as_rows(ops.broadcast_to(corners, [limit, best.shape[1], 4])),
        as_rows(ops.astype(labels, FLOAT32)),
        as_rows(best),
        ops.reshape(ops.astype(found, FLOAT32), [1]),
    ]


def _evaluate(*arrays: np.ndarray, **attrs: Any) -> list[np.ndarray]:
    with Builder() as builder:
        encodings, scores, anchors = (builder.input(x.dtype, x.shape) for x in arrays)
        graph = builder.finish(opened(encodings, scores, anchors, **attrs))
    return evaluate(graph, arrays)


postprocess = Op("postprocess", _infer, _evaluate, decompose=opened, multiple=True)
"""(encodings, scores, anchors) to boxes, classes, scores and their count."""
kept_postprocess = Op("TFLite_Detection_PostProcess", _infer, _evaluate, multiple=True)
"""The same, to be written as the custom operator."""
