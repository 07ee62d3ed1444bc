"""A detector's head: suppression within each class, then the best boxes of all classes.

Everything here has fixed shapes. The decomposition first proves, on the best candidates, how low
a score can still matter, so that the suppression proper looks at a few hundred boxes. If the
proof fails it looks at all of them, so no candidate that could change the result is dropped.
"""

import math

import numpy as np

from tfport import ops
from tfport.ir import Op, Type, Value
from tfport.ops.dtypes import FLOAT32, INT32

LOWEST = np.finfo(np.float32).min
MOST_CLASSES = 36 * 36
_SHORTLIST = 1024
_SPARE_SURVIVORS = 8


def shortlist(scores: Value) -> tuple[Value, Value]:
    """The best scores of [classes, boxes], falling, and their positions in the flat tensor."""
    total = math.prod(scores.static_shape)
    best, places = ops.top_k.many(
        ops.flatten(scores), total if total <= 2 * _SHORTLIST else _SHORTLIST
    )
    return best, places


def _evaluate_class_nms(
    boxes: np.ndarray, scores: np.ndarray, floor: np.ndarray, limit: int, overlap: float
) -> np.ndarray:
    result = np.full((len(scores), limit), -1)
    for row, own in zip(result, scores, strict=True):
        chosen = ops.nms.evaluate(boxes, own, limit, np.float32(overlap), floor)
        row[: len(chosen)] = chosen
    return result


def _class_nms(boxes: Value, scores: Value, floor: Value, limit: int, overlap: float) -> Value:
    rows = []
    for own in ops.unstack(scores, 0, scores.static_shape[0]):
        chosen = ops.nms(boxes, own, limit, overlap, floor)
        rows.append(ops.pad_axis(chosen, 0, 0, limit - chosen.shape[0], -1))
    return ops.stack(rows)


class_nms = Op(
    "class_nms",
    lambda boxes, scores, floor, limit, overlap: (INT32, (scores.shape[0], limit)),
    _evaluate_class_nms,
    decompose=_class_nms,
)
"""`nms` of shared boxes for each row of scores [classes, boxes], padded with -1 to `limit`."""


def _infer_detections(
    boxes: Value, scores: Value, counted: Value, limit: int, **_: float
) -> list[Type]:
    return [(INT32, (limit,)), (INT32, (limit,)), (INT32, ())]


def _evaluate_detections(
    boxes: np.ndarray,
    scores: np.ndarray,
    counted: np.ndarray,
    limit: int,
    per_class: int,
    overlap: float,
    floor: float,
) -> tuple[np.ndarray, np.ndarray, int]:
    chosen = _evaluate_class_nms(boxes, scores.T, np.asarray(floor, np.float32), per_class, overlap)
    classes, ranks = np.nonzero((chosen >= 0) & counted[chosen])
    anchors = chosen[classes, ranks]
    order = np.argsort(-scores[anchors, classes], kind="stable")[:limit]
    missing = (0, limit - len(order))
    return np.pad(anchors[order], missing), np.pad(classes[order], missing), len(order)


def _cells(classes: int) -> np.ndarray:
    """Powers of four for each class, which scale boxes inside [1, 2] apart without rounding."""
    side = math.isqrt(classes - 1) + 1
    exponents = np.stack(np.divmod(np.arange(classes), side), 1) - side // 2
    return np.tile(np.float32(4) ** exponents.astype(np.float32), 2)


def _lowest_useful_score(
    boxes: Value,
    scores: Value,
    counted: Value,
    limit: int,
    per_class: int,
    overlap: float,
    floor: float,
) -> Value:
    """The shortlist's last score, if enough of the boxes above it survive; or else `floor`."""
    best, places = shortlist(scores)
    (classes, count), length = scores.static_shape, best.static_shape[0]
    depth = limit + limit // 2 + _SPARE_SURVIVORS
    if length == classes * count or depth > length or classes > MOST_CLASSES:
        return ops.astype(floor, FLOAT32)
    cutoff = ops.maximum(ops.pick(best, 0, length - 1), floor)
    anchors, owners = places % count, places // count
    own = ops.gather(boxes, anchors, axis=0)
    low, high = (
        extreme(own, axes=(0, 1), keepdims=False) for extreme in (ops.reduce_min, ops.reduce_max)
    )
    apart = ((own - low) / (high - low) + 1) * ops.gather(_cells(classes), owners, axis=0)
    chosen = ops.flatten(
        class_nms(apart, ops.unsqueeze(best, 0), cutoff, limit=depth, overlap=overlap)
    )
    at = ops.maximum(chosen, 0)
    counts = (chosen >= 0) & ops.gather(counted, ops.gather(anchors, at, axis=0), axis=0)
    if per_class < depth:
        owner = ops.astype(ops.gather(owners, at, axis=0), FLOAT32)
        differs = ops.minimum(ops.absolute(ops.unsqueeze(owner, 1) - owner), 1)
        earlier = (1 - differs) * np.tri(depth, k=-1, dtype=np.float32)
        counts &= ops.reduce_sum(earlier, axes=(1,), keepdims=False) < per_class
    survivors = ops.reduce_sum(ops.astype(counts, INT32), axes=(0,), keepdims=False)
    # Moving the boxes rounds them, which must be far too little to matter.
    first, second = ops.split.many(own, axis=1, sizes=(2, 2))
    sides = ops.absolute(second - first)
    smallest = ops.reduce_min(ops.select(sides > 0, sides, np.inf), axes=(0, 1), keepdims=False)
    is_proven = (survivors >= limit + _SPARE_SURVIVORS) & (high - low < smallest * 2.0**14)
    return ops.select(is_proven, cutoff, floor)


def _detections(
    boxes: Value,
    scores: Value,
    counted: Value,
    limit: int,
    per_class: int,
    overlap: float,
    floor: float,
) -> tuple[Value, Value, Value]:
    count, classes = scores.static_shape
    scores = ops.transpose(scores, perm=(1, 0))
    useful = _lowest_useful_score(boxes, scores, counted, limit, per_class, overlap, floor)
    chosen = class_nms(boxes, scores, useful, limit=per_class, overlap=overlap)
    anchors = ops.maximum(chosen, 0)
    places = ops.flatten(anchors + np.arange(classes, dtype=np.int32)[:, None] * count)
    is_real = ops.flatten((chosen >= 0) & ops.gather(counted, anchors, axis=0))
    keys = ops.select(is_real, ops.gather(ops.flatten(scores), places, axis=0), LOWEST)
    missing = max(0, limit - classes * per_class)
    best, order = ops.top_k.many(ops.pad_axis(keys, 0, 0, missing, LOWEST), limit)
    is_found = ops.astype(best > LOWEST, INT32)
    places = ops.gather(ops.pad_axis(places, 0, 0, missing), order, axis=0) * is_found
    return places % count, places // count, ops.reduce_sum(is_found, axes=(0,), keepdims=False)


detections = Op(
    "detections", _infer_detections, _evaluate_detections, decompose=_detections, multiple=True
)
"""(boxes [n, 4], scores [n, classes], counted [n]) to each detection's box and class, and a count.

Each class keeps up to `per_class` boxes with scores above `floor`. Of those, the `limit` best whose
box is `counted` are given, with equal scores by class and then by box, and zeros after them.
"""
