"""Writes TFLite_Detection_PostProcess itself: where a model holds it, or for a model's own head."""

import numpy as np

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Graph, Node, Value
from tfport.ops import FLOAT32, INT32
from tfport.ops.tflite_head import Settings
from tfport.passes.replay import replay
from tfport.passes.simplify import uniform

_TINY = float(np.finfo(np.float32).tiny)
_ROUNDING = 2.0**-21
_FAR_AWAY = -(2.0**20)


def kept(graph: Graph) -> Graph:
    """Optimising would otherwise open the operator up. The result is verification's reference."""
    if not any(node.op is ops.postprocess for node in graph.walk()):
        return graph
    keep = [lambda node: ops.kept_postprocess.many(*node.inputs, **node.attrs)]
    result = replay(graph, {ops.postprocess: keep})
    result.forget_sources()
    return result


def _with_areas(boxes: Value) -> tuple[Value, Value]:
    """Centres and sizes. A flat box overlaps nothing, and old kernels reject it: it moves away."""
    first, second = ops.split.many(boxes, axis=1, sizes=(2, 2))
    centres, sizes = (first + second) * 0.5, ops.absolute(second - first)
    spare = sizes - ops.absolute(centres) * _ROUNDING
    has_area = ops.along(ops.reduce_min, spare, 1, keepdims=True) > 0
    apart = _FAR_AWAY - 2 * np.arange(boxes.static_shape[0], dtype=np.float32)[:, None]
    return ops.select(has_area, centres, apart), ops.select(has_area, sizes, 1)


def _boxes_behind(
    boxes: Value, classes: Value, best: Value, corners: Value, scores: Value
) -> Value:
    """The operator gives no positions. A row's box is the nearest one with the row's score."""
    columns = (ops.split.many(x, axis=1, sizes=(1,) * 4) for x in (boxes, corners))
    distances = [ops.squared_difference(a, ops.flatten(b)) for a, b in zip(*columns, strict=True)]
    own = ops.gather(ops.transpose(scores, perm=(1, 0)), classes, axis=0)
    is_other = ops.astype(ops.not_equal(own, ops.unsqueeze(best, 1)), FLOAT32)
    return ops.argmin(sum(distances, is_other), axis=1, to=INT32)


def _on_the_operator(node: Node, notes: set[str]) -> list[Value]:
    """The model decodes and clips its boxes itself, so they go in as offsets to a unit anchor."""
    boxes, scores, counted = node.inputs
    limit, per_class, floor = (node.attrs[key] for key in ("limit", "per_class", "floor"))
    (count, classes), rows = scores.static_shape, limit
    if not uniform(counted):
        rows = max(limit, min(2 * limit, per_class * classes))
        if rows < per_class * classes:
            notes.add(
                f"the model drops some boxes after suppression, so the custom operator finds "
                f"{rows} for its {limit}; if more than {rows - limit} go, the last ones are missing"
            )
    centres, sizes = _with_areas(boxes)
    encodings = ops.join([centres, ops.log(sizes)], 1)
    above = float(np.nextafter(np.float32(floor), np.float32(np.inf))) if floor else _TINY
    overlap = max(node.attrs["overlap"], _TINY)
    settings = Settings(rows, 1, classes, above, overlap, 1.0, 1.0, 1.0, 1.0, True, per_class)
    found, labels, best, total = (
        ops.squeeze(x, axes=(0,))
        for x in ops.kept_postprocess.many(
            ops.unsqueeze(encodings, 0),
            ops.unsqueeze(scores, 0),
            np.tile(np.array([0, 0, 1, 1], FLOAT32), (count, 1)),
            settings=settings,
        )
    )
    labels = ops.astype(labels, INT32)
    corners = ops.join([centres - sizes * 0.5, centres + sizes * 0.5], 1)
    chosen = _boxes_behind(found, labels, best, corners, scores)
    place = np.arange(rows, dtype=np.float32)
    is_real = ops.astype(place < total, FLOAT32)
    is_real *= ops.gather(ops.astype(counted, FLOAT32), chosen, axis=0)
    ranks, order = ops.top_k.many(is_real * (rows - place), limit)
    ones = ops.astype(ranks > 0, INT32)
    results = [ops.gather(x, order, axis=0) * ones for x in (chosen, labels)]
    return [*results, ops.along(ops.reduce_sum, ones, 0)]


def written(graph: Graph, notes: set[str]) -> Graph:
    heads = {node.op for node in graph.walk()} & {ops.detections, ops.kept_postprocess}
    if not heads:
        raise UsageError(
            "the custom operator replaces the post-processing of a single-stage detector with a "
            "batch of 1, and tfport finds none in this model; leave --custom-operator out"
        )
    if ops.detections not in heads:
        return graph
    return replay(graph, {ops.detections: [lambda node: _on_the_operator(node, notes)]})
