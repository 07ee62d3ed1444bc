"""Non-maximum suppression, as TensorFlow 2 computes it.

Boxes are [n, 4] with corners in either order. A box needs a score above the threshold, an overlap
above the limit suppresses, and equal scores keep their order.
"""

import heapq

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, ShapeError, Type, Value, dims
from tfport.ops.dtypes import FLOAT32, INT32


def _count(boxes: Value, scores: Value, limit: Value) -> Dim:
    if boxes.rank != 2 or scores.rank != 1:
        raise ShapeError(f"boxes {boxes} and scores {scores} are not [n,4] and [n]")
    dims.same(boxes.shape[1], 4, "the coordinates of a box")
    candidates = dims.same(boxes.shape[0], scores.shape[0], "the numbers of boxes and scores")
    return dims.unknown(0, max(0, min(dims.bounds(candidates)[1], dims.bounds(limit.dims[0])[1])))


def _corners(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    low, high = np.minimum(boxes.T[:2], boxes.T[2:]), np.maximum(boxes.T[:2], boxes.T[2:])
    return low, high, (high - low).prod(0)


def _overlaps(corners: tuple[np.ndarray, ...], one: int, others: slice | list[int]) -> np.ndarray:
    low, high, area = corners
    sides = np.minimum(high[:, others], high[:, one, None]) - np.maximum(
        low[:, others], low[:, one, None]
    )
    shared = np.maximum(sides, 0).prod(0)
    return np.where(shared > 0, shared / (area[one] + area[others] - shared), np.float32(0))


def _evaluate_nms(
    boxes: np.ndarray, scores: np.ndarray, limit: np.ndarray, iou: np.ndarray, floor: np.ndarray
) -> list[int]:
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] > floor]
    corners, alive = _corners(boxes[order]), np.ones(len(order), bool)
    chosen: list[int] = []
    while len(chosen) < limit and alive.any():
        best = int(alive.argmax())
        chosen.append(order[best])
        alive[best:] &= ~(_overlaps(corners, best, slice(best, None)) > iou)
        alive[best] = False
    return chosen


def _evaluate_soft_nms(
    boxes: np.ndarray,
    scores: np.ndarray,
    limit: np.ndarray,
    floor: np.ndarray,
    sigma: np.ndarray,
) -> tuple[list[int], list[float]]:
    corners = _corners(boxes)
    queue = [(-score, index, 0) for index, score in enumerate(scores) if score > floor]
    heapq.heapify(queue)
    chosen: list[int] = []
    kept: list[float] = []
    while len(chosen) < limit and queue:
        before, index, seen = heapq.heappop(queue)
        score = -before
        for overlap in _overlaps(corners, index, chosen[seen:])[::-1]:
            score *= np.exp(np.float32(-0.5) / sigma * overlap * overlap)
            if score <= floor:
                break
        if score == -before:
            chosen.append(index)
            kept.append(score)
        elif score > floor:
            heapq.heappush(queue, (-score, index, len(chosen)))
    return chosen, kept


def _soft_nms(
    boxes: Value, scores: Value, limit: Value, floor: Value, sigma: Value
) -> tuple[Value, ...]:
    """A loop that takes the best box, and lowers the other scores by their overlap with it."""
    first, second = ops.split.many(boxes, axis=1, sizes=(2, 2))
    low, high = ops.minimum(first, second), ops.maximum(first, second)
    area = ops.reduce_prod(high - low, axes=(1,), keepdims=False)

    def goes_on(left: Value, chosen: Value) -> Value:
        any_left = ops.reduce_any(left > floor, axes=(0,), keepdims=False)
        return any_left & (limit > chosen.shape[0])

    def step(left: Value, chosen: Value, kept: Value) -> tuple[Value, list[Value]]:
        best = ops.unsqueeze(ops.argmax(left, axis=0, to=INT32), 0)
        own_low, own_high, own_area, score = (
            ops.gather(x, best, axis=0) for x in (low, high, area, left)
        )
        sides = ops.maximum(ops.minimum(high, own_high) - ops.maximum(low, own_low), 0)
        shared = ops.reduce_prod(sides, axes=(1,), keepdims=False)
        overlap = ops.select(shared > 0, shared / (area + own_area - shared), 0)
        stays = ops.not_equal(ops.iota(left.shape[0]), best) & (left > floor)
        left = ops.select(stays, left * ops.exp(-0.5 / sigma * overlap * overlap), -np.inf)
        chosen = ops.join([chosen, best], 0)
        return goes_on(left, chosen), [left, chosen, ops.join([kept, score], 0)]

    start = [scores, ops.full((0,), 0, INT32), ops.full((0,), 0, FLOAT32)]
    return ops.repeat_while(goes_on(*start[:2]), start, step)[1:]


def _infer_soft_nms(boxes: Value, scores: Value, limit: Value, *_: Value) -> list[Type]:
    count = _count(boxes, scores, limit)
    return [(INT32, (count,)), (FLOAT32, (count,))]


nms = Op("nms", lambda b, s, limit, *_: (INT32, (_count(b, s, limit),)), _evaluate_nms)
"""(boxes, scores, most boxes, overlap limit, score threshold) to the indices of those kept."""
soft_nms = Op("soft_nms", _infer_soft_nms, _evaluate_soft_nms, decompose=_soft_nms, multiple=True)
"""(boxes, scores, most boxes, score threshold, sigma > 0) to indices and lowered scores."""
