"""Non-maximum suppression on TFLite's kernel, which differs from TensorFlow's in three ways.

It orders equal scores arbitrarily, so it gets ranks in place of scores. It suppresses an overlap
equal to the limit, so the limit is raised by one step. It relies on a chosen box suppressing
itself, so boxes without area, which overlap nothing, are moved far apart.
"""

import numpy as np

from tfport import ops
from tfport.ir import Node, Op, Operand, Type, Value, current, dims
from tfport.ops import FLOAT32, INT32
from tfport.ops.heads import LOWEST, shortlist
from tfport.passes.replay import RuleSet

RULES = RuleSet()
_FAR_AWAY = np.float32(-(2.0**22))
_ABOVE_ANY_SCORE = 2.0**64


def _infer_padded_nms(boxes: Value, scores: Value, limit: Value, *_: Value) -> list[Type]:
    return [(INT32, limit.dims), (INT32, ())]


def _evaluate_padded_nms(*inputs: np.ndarray) -> tuple[np.ndarray, int]:
    chosen = ops.nms.evaluate(*inputs)
    return np.pad(np.array(chosen, int), (0, inputs[2].item() - len(chosen))), len(chosen)


padded_nms = Op("padded_nms", _infer_padded_nms, _evaluate_padded_nms, multiple=True)
"""NON_MAX_SUPPRESSION_V4: indices padded with zeros, and how many of them count."""


def _kernel_operands(boxes: Value, limit: Operand) -> tuple[Value, Value]:
    overlap, tiny = current().operand(limit), np.finfo(np.float32).tiny
    low, high = ops.split.many(boxes, axis=1, sizes=(2, 2))
    height, width = ops.split.many(high - low, axis=1, sizes=(1, 1))
    place = ops.unsqueeze(ops.astype(ops.iota(boxes.shape[0]), FLOAT32), 1)
    apart = place * [-2, 0, -2, 0] + (_FAR_AWAY + np.array([0, 0, 1, 1], np.float32))
    overlaps = (ops.absolute(height * width) > 0) & (overlap < 1)
    raised = (
        np.nextafter(overlap.array, np.float32(2))
        if overlap.is_constant
        else overlap * (1 + 2.0**-23)
    )
    return ops.select(overlaps, boxes, apart), ops.clamp(raised, tiny, 1)


@RULES.on(ops.nms)
def one_class(node: Node) -> Value:
    boxes, scores, limit, overlap, floor = node.inputs
    count = boxes.shape[0] if isinstance(boxes.shape[0], int) else scores.shape[0]
    if not dims.at_most(1, count):  # TOPK_V2 divides by the length
        boxes, scores = ops.pad_axis(boxes, 0, 0, 1), ops.pad_axis(scores, 0, 0, 1, -np.inf)
        count += 1
    falling, order = ops.top_k.many(scores, count)
    ranks = ops.select(falling > floor, ops.astype(ops.sub(count, ops.iota(count)), FLOAT32), 0)
    boxes, overlap = _kernel_operands(ops.gather(boxes, order, axis=0), overlap)
    padded, chosen = padded_nms.many(boxes, ranks, ops.clamp(limit, 0, count), overlap, 0.0)
    (length,) = ops.clamp(chosen, 0, dims.bounds(node.output.shape[0])[1]).dims
    return ops.gather(order, ops.narrow(padded, 0, 0, length), axis=0)


@RULES.on(ops.class_nms)
def each_class(node: Node) -> Value:
    """One operator a class. Sorting every score would cost more than a backbone, so only the
    shortlist gets ranks. A box in front that is never chosen makes the padding recognisable.
    """
    boxes, scores, floor = node.inputs
    classes, count = scores.static_shape
    best, places = shortlist(scores)
    ranks = np.arange(best.static_shape[0], 0, -1, dtype=np.float32) * _ABOVE_ANY_SCORE
    raises = ops.select(best > floor, ranks, 0)
    keys = scores + ops.reshape(
        ops.scatter_add(ops.unsqueeze(places, 1), raises, [scores.size]), scores.shape
    )
    keys = ops.flatten(ops.join([ops.full([classes, 1], LOWEST, FLOAT32), keys], 1))
    boxes, overlap = _kernel_operands(boxes, node.attrs["overlap"])
    boxes = ops.pad_axis(boxes, 0, 1, 0)
    chosen = [
        padded_nms.many(boxes, own, node.attrs["limit"], overlap, ops.maximum(floor, LOWEST))[0]
        for own in ops.split.many(keys, axis=0, sizes=(count + 1,) * classes)
    ]
    return ops.reshape(ops.join(chosen, 0) - 1, node.output.shape)
