"""Non-maximum suppression."""

import numpy as np

from tfport import ops
from tfport.frontend.registry import Source, imports, int32, known, scalar
from tfport.ir import Value
from tfport.ops.tflite_head import Settings


@imports("NonMaxSuppression", *(f"NonMaxSuppressionV{version}" for version in (2, 3, 4, 5)))
def non_max_suppression(
    node: Source, boxes: Value, scores: Value, limit: Value, *rest: Value
) -> list[Value]:
    given = [ops.astype(scalar(value), ops.FLOAT32) for value in rest]
    overlap = given[0] if given else node.attr("iou_threshold", 0.5)
    floor = given[1] if len(given) > 1 else np.finfo(np.float32).min
    dtype, limit = scores.dtype, int32(scalar(limit))
    boxes, scores = (ops.astype(x, ops.FLOAT32) for x in (boxes, scores))
    if len(given) > 2 and known(given[2], "sigma") > 0:
        indices, kept = ops.soft_nms.many(boxes, scores, limit, floor, given[2])
    else:
        indices = ops.nms(boxes, scores, limit, overlap, floor)
        kept = ops.gather(scores, indices, axis=0)
    count = ops.astype(indices.shape[0], ops.INT32)
    if node.attr("pad_to_max_output_size", False):
        indices, kept = (ops.pad_axis(x, 0, 0, limit.dims[0] - x.shape[0]) for x in (indices, kept))
    return [indices, ops.astype(kept, dtype), count] if len(given) > 2 else [indices, count]


@imports("TFLite_Detection_PostProcess")
def tflite_postprocess(node: Source, *inputs: Value) -> tuple[Value, ...]:
    defaults = Settings._field_defaults
    options = {
        name: kind(node.attr(name, defaults[name]) if name in defaults else node.attr(name))
        for name, kind in Settings.__annotations__.items()
    }
    floats = (ops.astype(x, ops.FLOAT32) for x in inputs)
    return ops.postprocess.many(*floats, settings=Settings(**options))
