"""Builds the `detections` operation for a set of rows, and reads columns at its results."""

import functools
import operator

from tfport import ops
from tfport.ir import Value, constant
from tfport.ops.heads import LOWEST
from tfport.passes.detectors.rows import Column, Rows, require, side_by_side, threshold_of


def floor_of(rows: Rows) -> float:
    """Every real row's score is above this."""
    floors = set()
    for part, suppression in zip(rows.parts, rows.suppressions, strict=True):
        thresholds = (threshold_of(mask, suppression.scores) for mask in part.masks)
        floors.add(max(suppression.floor, float(LOWEST), *(t for t in thresholds if t is not None)))
    require(len(floors) == 1)
    return floors.pop()


def scores_of(rows: Rows) -> Value:
    return side_by_side([suppression.scores for suppression in rows.suppressions])


def _all_of(masks: list[Value], count: int) -> Value:
    require(all(mask.shape == (count, 1) for mask in masks))
    return ops.flatten(functools.reduce(operator.and_, masks, constant([[True]] * count)))


def results(rows: Rows) -> tuple[Value, ...]:
    """Each detection's box and class, and their count. The builder shares equal heads."""
    first, count = rows.suppressions[0], rows.parts[0].boxes
    early = {
        tuple(mask for mask in part.masks if threshold_of(mask, suppression.scores) is None)
        for part, suppression in zip(rows.parts, rows.suppressions, strict=True)
    }
    settings = {(s.boxes, s.limit, s.overlap) for s in rows.suppressions}
    require(len(early) == len(settings) == 1 and 0 <= first.overlap < 1)
    require(first.boxes.shape == (count, 1, 4) and first.limit > 0 and rows.cap > 0)
    scores = ops.broadcast_to(scores_of(rows), [count, len(rows.parts)])
    if masks := list(early.pop()):
        takes_part = ops.unsqueeze(_all_of(masks, count), 1)
        scores = ops.minimum(scores, ops.select(takes_part, -LOWEST, LOWEST))
    return ops.detections.many(
        ops.reshape(first.boxes, [count, 4]),
        scores,
        _all_of(list(rows.masks), count),
        limit=min(rows.cap, first.limit * len(rows.parts)),
        per_class=first.limit,
        overlap=first.overlap,
        floor=floor_of(rows),
    )


def read(column: Column, length: int) -> Value:
    """The column as a tensor of `length` rows, the real ones first."""
    rows, table = column.rows, column.data
    if rows is None:
        return ops.broadcast_to(ops.pick(table, 0, 0), [length, *table.shape[2:]])
    require(rows.is_sorted and column.filler)
    assert column.filler
    anchors, classes, count = results(rows._replace(cap=min(rows.cap, length)))
    boxes, parts = table.static_shape[:2]
    places = anchors * (parts * (boxes > 1)) + classes * int(parts > 1)
    places = ops.pad_axis(places, 0, 0, length - places.shape[0])
    is_real = ops.append_axes(ops.iota(length) < count, table.rank - 2)
    found = ops.gather(ops.merge_axes(table, 0, 2), places, axis=0)
    return ops.select(is_real, found, ops.pick(column.filler, 0, 0))
