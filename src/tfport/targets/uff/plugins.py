"""The plugins of an SSD: what each computes, and how it is written and read."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Node, Op, Type, Value, constant, dims
from tfport.ops.plugins import Selection, select
from tfport.targets.uff.anchors import AnchorGrid, decode
from tfport.targets.uff.nodes import Emitter, Field, Network

NMS = "NMS_TRT"
_ROW = 7


class Scoring(NamedTuple):
    """`classes` counts the background, which is column 0 if there is one."""

    classes: int
    has_background: bool
    is_sigmoid: bool


def _evaluate_detection_output(
    locations: np.ndarray,
    confidences: np.ndarray,
    grid: AnchorGrid,
    scoring: Scoring,
    how: Selection,
) -> np.ndarray:
    boxes = decode(locations.reshape(-1, 4), grid.anchors(), grid.variance)
    scores = confidences.reshape(-1, scoring.classes)[:, int(scoring.has_background) :]
    scores = ops.sigmoid.evaluate(scores) if scoring.is_sigmoid else scores
    anchors, classes, count = select(boxes, scores, how)
    corners = boxes[anchors][:, [1, 0, 3, 2]].clip(0, 1)
    labels = classes + scoring.has_background
    rows = np.column_stack([np.zeros(how.limit), labels, scores[anchors, classes], corners])
    rows[count:] = [0, -1, 0, 0, 0, 0, 0]
    return rows[None, None]


def _infer_detection_output(
    locations: Value, confidences: Value, grid: AnchorGrid, scoring: Scoring, how: Selection
) -> Type:
    count = len(grid.anchors())
    dims.same(locations.size, count * 4, "the encodings and anchors of one image")
    dims.same(confidences.size, count * scoring.classes, "the scores and anchors of one image")
    return ops.FLOAT32, (1, 1, how.limit, _ROW)


flatten_concat = Op(
    "flatten_concat",
    lambda *parts: (
        ops.FLOAT32,
        (parts[0].shape[0], sum(dims.product(x.shape[1:]) for x in parts), 1, 1),
    ),
    lambda *parts: np.hstack([x.reshape(len(x), -1) for x in parts])[:, :, None, None],
)
detection_output = Op("detection_output", _infer_detection_output, _evaluate_detection_output)
"""GridAnchor_TRT and NMS_TRT: rows of image, label, score, left, top, right and bottom."""


def _add_plugin(network: Network, name: str, *inputs: Value | str, **parameters: Any) -> str:
    fields: dict[str, Field] = {"dtype": ops.FLOAT32}
    for key, value in parameters.items():
        if isinstance(value, tuple):
            suffix = "flist" if isinstance(value[0], float) else "ilist"
        else:
            suffix = "float" if isinstance(value, float) else "int"
        fields[f"{key}_u_{suffix}"] = int(value) if suffix == "int" else value
    return network.add(f"_{name}", *inputs, **fields)


def _emit_detection_output(network: Network, node: Node) -> str:
    grid, scoring, how = (node.attrs[name] for name in ("grid", "scoring", "how"))
    layers = _add_plugin(
        network,
        "GridAnchor_TRT",
        constant([1, 1], ops.FLOAT32),  # ignored, but the parser fails without an input
        numLayers=len(grid.sides),
        minSize=grid.min_size,
        maxSize=grid.max_size,
        aspectRatios=grid.ratios,
        variance=grid.variance,
        featureMapShapes=grid.sides,
    )
    return _add_plugin(
        network,
        NMS,
        network.add("Squeeze", node.inputs[0], axes=[2]),
        network.add("Concat", layers, axis=2),
        node.inputs[1],
        inputOrder=(0, 2, 1),
        shareLocation=True,
        varianceEncodedInTarget=False,
        isNormalized=True,
        backgroundLabelId=0 if scoring.has_background else -1,
        numClasses=scoring.classes,
        confSigmoid=scoring.is_sigmoid,
        topK=how.candidates,
        keepTopK=how.limit,
        confidenceThreshold=float(how.floor),
        nmsThreshold=float(how.overlap),
    )


EMITTERS: dict[Op, Emitter] = {
    flatten_concat: lambda network, node: _add_plugin(
        network, "FlattenConcat_TRT", *node.inputs, axis=1, ignoreBatch=False
    ),
    detection_output: _emit_detection_output,
}


def _require(fields: dict[str, Any], **usual: Any) -> None:
    for key, value in usual.items():
        if fields.get(key, value) != value:
            raise ValueError(f"{key} is not {value}")


def _read_flatten_concat(*parts: Value, **fields: Any) -> Value:
    _require(fields, axis_u_int=1, ignoreBatch_u_int=0)
    return flatten_concat(*parts)


def _read_grid_anchor(*_: Value, **fields: Any) -> AnchorGrid:
    """The grid stands for all its layers, and passes through their Concat as its one input."""
    sides = fields["featureMapShapes_u_ilist"]
    _require(fields, numLayers_u_int=len(sides))
    sizes = fields["minSize_u_float"], fields["maxSize_u_float"]
    return AnchorGrid(*sizes, fields["aspectRatios_u_flist"], sides, fields["variance_u_flist"])


def _read_nms(*inputs: Any, **fields: Any) -> Value:
    _require(fields, shareLocation_u_int=1, varianceEncodedInTarget_u_int=0, isNormalized_u_int=1)
    locations, confidences, grid = (inputs[place] for place in fields["inputOrder_u_ilist"])
    background, limit = fields["backgroundLabelId_u_int"], fields["keepTopK_u_int"]
    if not isinstance(grid, AnchorGrid) or background > 0 or limit > fields["topK_u_int"]:
        raise ValueError("its anchors, background or keepTopK are not those of an SSD")
    scoring = Scoring(fields["numClasses_u_int"], not background, bool(fields["confSigmoid_u_int"]))
    thresholds = fields["nmsThreshold_u_float"], fields["confidenceThreshold_u_float"]
    how = Selection(NMS, limit, *thresholds, fields["topK_u_int"], True)
    return detection_output(locations, confidences, grid=grid, scoring=scoring, how=how)


READERS: dict[str, Callable[..., Any]] = {
    "_FlattenConcat_TRT": _read_flatten_concat,
    "_GridAnchor_TRT": _read_grid_anchor,
    f"_{NMS}": _read_nms,
}
