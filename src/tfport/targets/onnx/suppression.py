"""Suppression of all classes in one NonMaxSuppression."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Op, Value, dims
from tfport.passes.replay import RuleSet

RULES = RuleSet()


def _evaluate_listed_nms(*inputs: np.ndarray) -> np.ndarray:
    boxes, scores, limit, overlap, floor = inputs
    chosen = ops.class_nms.evaluate(boxes[0], scores[0], floor[0], limit.item(), overlap.item())
    classes, ranks = np.nonzero(chosen >= 0)
    return np.stack([0 * classes, classes, chosen[classes, ranks]], 1)


listed_nms = Op("listed_nms", lambda *_: (ops.INT64, (dims.unknown(), 3)), _evaluate_listed_nms)
"""The operator as it is: a row (image, class, box) for each box kept, class after class."""


@RULES.on(ops.class_nms)
def each_class(node: Node) -> Value:
    boxes, scores, floor = node.inputs
    classes, limit = node.output.static_shape
    settings = np.array([limit], np.int64), [node.attrs["overlap"]], ops.flatten(floor)
    rows = listed_nms(ops.unsqueeze(boxes, 0), ops.unsqueeze(scores, 0), *settings)
    owners, chosen = (ops.astype(ops.pick(rows, 1, column), ops.INT32) for column in (1, 2))
    is_before = owners < np.arange(classes + 1, dtype=np.int32)[:, None]
    ends = ops.reduce_sum(ops.astype(is_before, ops.INT32), axes=(1,), keepdims=True)
    places = ops.narrow(ends, 0, 0, classes) + np.arange(limit, dtype=np.int32)
    found = ops.gather(ops.join([chosen, ops.full([limit], -1, ops.INT32)], 0), places, axis=0)
    return ops.select(places < ops.narrow(ends, 0, 1, classes), found, -1)
