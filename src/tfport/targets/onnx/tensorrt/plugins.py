"""The two NMS plugins as operations whose attributes are those of their ONNX nodes.

Each takes one image's boxes and scores, and gives a count, boxes, scores and classes.
"""

from typing import Any

import numpy as np

from tfport.ir import Op, Type, Value
from tfport.ops import FLOAT32, INT32
from tfport.ops.plugins import Selection, select

EFFICIENT, BATCHED = "EfficientNMS_TRT", "BatchedNMS_TRT"
EFFICIENT_CANDIDATES = 2000
"""Fixed in the plugin for the Jetson Nano, TX1 and TX2. Later GPUs get more."""


def _rows(boxes: np.ndarray, scores: np.ndarray, how: Selection, no_class: int) -> list[Any]:
    boxes, (scores,) = boxes.reshape(-1, 4), scores
    anchors, classes, count = select(boxes, scores, how)
    columns = [boxes[anchors], scores[anchors, classes], classes]
    for column, filler in zip(columns, (0, 0, no_class), strict=True):
        column[count:] = filler
    return [count, *(column[None] for column in columns)]


def _types(count_shape: tuple[int, ...], limit: int, of_classes: np.dtype) -> list[Type]:
    row = (1, limit)
    return [(INT32, count_shape), (FLOAT32, (*row, 4)), (FLOAT32, row), (of_classes, row)]


def _below(threshold: float) -> float:
    return float(np.nextafter(np.float32(threshold), np.float32(-np.inf)))


def _above(threshold: float) -> float:
    """Not a denormal, which a GPU may read as 0."""
    above = np.nextafter(np.float32(threshold), np.float32(np.inf))
    return float(max(above, np.finfo(np.float32).tiny))


_EFFICIENT_SETTINGS = {"background_class": -1, "score_activation": 0, "box_coding": 0}
_BATCHED_SETTINGS = {"shareLocation": 1, "backgroundLabelId": -1, "isNormalized": 1, "clipBoxes": 0}


def _require(settings: dict[str, Any], usual: dict[str, int]) -> None:
    if settings != usual:
        raise ValueError(f"tfport evaluates this plugin only with {usual}")


def _evaluate_efficient(
    boxes: np.ndarray,
    scores: np.ndarray,
    max_output_boxes: int,
    iou_threshold: float,
    score_threshold: float,
    **settings: Any,
) -> list[Any]:
    _require(settings, _EFFICIENT_SETTINGS)
    thresholds = _below(iou_threshold), _below(score_threshold)
    how = Selection(EFFICIENT, max_output_boxes, *thresholds, EFFICIENT_CANDIDATES, False)
    count, *columns = _rows(boxes, scores, how, 0)
    return [[[count]], *columns]


def _evaluate_batched(boxes: np.ndarray, scores: np.ndarray, **attrs: Any) -> list[Any]:
    own = map(attrs.pop, ("keepTopK", "iouThreshold", "scoreThreshold", "topK"))
    how = Selection._make([BATCHED, *own, True])
    _require(attrs, _BATCHED_SETTINGS | {"numClasses": scores.shape[2]})
    count, *columns = _rows(boxes, scores, how, -1)
    return [[count], *columns]


PLUGINS = {
    EFFICIENT: Op(
        EFFICIENT,
        lambda *_, **attrs: _types((1, 1), attrs["max_output_boxes"], INT32),
        _evaluate_efficient,
        multiple=True,
    ),
    BATCHED: Op(
        BATCHED,
        lambda *_, **attrs: _types((1,), attrs["keepTopK"], FLOAT32),
        _evaluate_batched,
        multiple=True,
    ),
}


def attributes(how: Selection, scores: Value) -> dict[str, Any]:
    if how.plugin == EFFICIENT:  # which compares with >=, where TensorFlow has >
        return _EFFICIENT_SETTINGS | {
            "max_output_boxes": how.limit,
            "iou_threshold": _above(how.overlap),
            "score_threshold": _above(how.floor),
        }
    return _BATCHED_SETTINGS | {
        "numClasses": scores.shape[-1],
        "topK": how.candidates,
        "keepTopK": how.limit,
        "iouThreshold": float(how.overlap),
        "scoreThreshold": float(how.floor),
    }
