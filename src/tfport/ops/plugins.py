"""Which detections TensorRT's NMS plugins select.

Unlike `detections`, a plugin has no limit for each class and only looks at the best candidates.
It leaves the order of equal scores open; here it is TensorFlow's.
"""

from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Op


class Selection(NamedTuple):
    """A score has to be above `floor`, and an overlap above `overlap` suppresses."""

    plugin: str
    limit: int
    overlap: float
    floor: float
    candidates: int
    candidates_are_per_class: bool


def select(boxes: np.ndarray, scores: np.ndarray, how: Selection) -> tuple[np.ndarray, ...]:
    pools = scores.T if how.candidates_are_per_class else scores.T.reshape(1, -1)
    left_out = np.argsort(-pools, axis=1, kind="stable")[:, how.candidates :]
    pools = pools.copy()
    np.put_along_axis(pools, left_out, -np.inf, axis=1)
    return ops.detections.evaluate(
        boxes,
        pools.reshape(scores.T.shape).T,
        np.ones(len(boxes), bool),
        limit=how.limit,
        per_class=how.limit,
        overlap=how.overlap,
        floor=how.floor,
    )


plugin_detections = Op(
    "plugin_detections",
    lambda boxes, scores, how: [(ops.INT32, (how.limit,))] * 2 + [(ops.INT32, ())],
    select,
    multiple=True,
)
"""(boxes [n, 4], scores [n, classes]) to the same results as `detections` has."""
