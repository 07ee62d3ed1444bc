"""Non-maximum suppression over batches and classes, or with given overlaps."""

import numpy as np

from tfport import ops
from tfport.frontend.registry import Source, as_size, imports, int32, scalar
from tfport.ir import Dim, Value, dims


def _one_image(
    node: Source, boxes: Value, scores: Value, total: Dim, each: Dim, overlap: float, floor: float
) -> list[Value]:
    """With shared boxes and constant settings, this is a detector's head."""
    boxes, scores = ops.reshape(boxes, [-1, 4]), ops.pick(scores, 0, 0)
    counted = ops.full(scores.shape[:1], True, ops.BOOL)
    floor = max(floor, float(np.finfo(np.float32).min))
    anchors, classes, found = ops.detections.many(
        boxes, scores, counted, limit=total, per_class=each, overlap=overlap, floor=floor
    )
    corners, is_real = ops.gather(boxes, anchors, axis=0), ops.iota(total) < found
    if node.attr("clip_boxes", True):
        corners = ops.clip(corners, low=0.0, high=1.0)
    best = ops.gather(ops.flatten(scores), anchors * scores.shape[1] + classes, axis=0)
    corners, best = ops.select(ops.unsqueeze(is_real, 1), corners, 0), ops.select(is_real, best, 0)
    return [ops.unsqueeze(x, 0) for x in (corners, best, ops.astype(classes, ops.FLOAT32), found)]


@imports("CombinedNonMaxSuppression")
def combined(node: Source, boxes: Value, scores: Value, *settings: Value) -> list[Value]:
    batch, count, classes = scores.shape
    asked, total = map(as_size, settings[:2])
    overlap, floor = map(scalar, settings[2:])
    if node.attr("pad_per_class", False):
        total = dims.minimum(total, asked * classes)
    each, box_sets = dims.minimum(dims.minimum(asked, total), count), boxes.shape[2]
    is_fixed = (
        dims.is_static([*scores.shape, each, total]) and overlap.is_constant and floor.is_constant
    )
    if is_fixed and batch == box_sets == 1 and dims.at_most(1, each):
        return _one_image(
            node, boxes, scores, total, each, overlap.array.item(), floor.array.item()
        )
    boxes = ops.reshape(ops.move_axis(boxes, 2, 1), [batch * box_sets, count, 4])
    scores = ops.reshape(ops.move_axis(scores, 2, 1), [batch * classes, count])

    def box_set(lane: Value) -> Value:
        return lane // classes * box_sets + lane % classes % box_sets

    def step(lane: Value, chosen: Value) -> list[Value]:
        own = ops.gather(boxes, box_set(lane), axis=0), ops.gather(scores, lane, axis=0)
        kept = ops.nms(*own, each, overlap, floor)
        padded = ops.narrow(ops.pad_axis(kept + lane * count, 0, 0, each, -1), 0, 0, each)
        return [ops.update_window(chosen, ops.unsqueeze(padded, 0), [lane, 0])]

    # Each entry is a position in the flattened scores, or -1.
    (chosen,) = ops.repeat(
        batch * classes, [ops.full([batch * classes, each], -1, ops.INT32)], step
    )
    chosen = ops.reshape(chosen, [batch, classes * each])
    chosen = ops.pad_axis(chosen, 1, 0, dims.maximum(total - classes * each, 0), -1)
    found = ops.gather(ops.pad_axis(ops.flatten(scores), 0, 1, 0, -np.inf), chosen + 1, axis=0)
    best, order = ops.top_k.many(found, total)
    chosen = ops.gather_batched(chosen, order, 1, 1)
    is_valid, places = chosen >= 0, ops.maximum(chosen, 0)
    lanes = places // count
    corners = ops.gather(
        ops.merge_axes(boxes, 0, 2), box_set(lanes) * count + places % count, axis=0
    )
    if node.attr("clip_boxes", True):
        corners = ops.clip(corners, low=0.0, high=1.0)
    return [
        ops.select(ops.unsqueeze(is_valid, 2), corners, 0),
        ops.select(is_valid, best, 0),
        ops.astype(lanes % classes, ops.FLOAT32),
        ops.along(ops.reduce_sum, int32(is_valid), 1),
    ]


@imports("NonMaxSuppressionWithOverlaps")
def with_overlaps(_: Source, overlaps: Value, scores: Value, *settings: Value) -> Value:
    limit, overlap, floor = map(scalar, settings)
    order = ops.rising_order(-scores)
    place = ops.iota(scores.shape[0])
    clashes = ops.gather(ops.gather(overlaps, order, axis=0), order, axis=1) > overlap

    def step(index: Value, alive: Value) -> list[Value]:
        is_chosen = ops.gather(alive, index, axis=0)
        return [alive & ~(ops.gather(clashes, index, axis=1) & (place > index) & is_chosen)]

    (alive,) = ops.repeat(scores.shape[0], [ops.gather(scores, order, axis=0) > floor], step)
    kept = ops.true_positions(alive & (ops.running_sum(int32(alive)) <= limit))
    return ops.gather(order, kept, axis=0)
