"""Gives an SSD the input, the plugins and the output that NVIDIA's samples have."""

import numpy as np

from tfport import ops
from tfport.ir import Builder, Graph, Interface, Value, current
from tfport.ops.plugins import Selection, plugin_detections
from tfport.passes.replay import Replay
from tfport.targets import Plugged
from tfport.targets import plugins as shared
from tfport.targets.uff import plugins, preprocessing
from tfport.targets.uff.ssd import Predictors, Ssd, recognise, refusal

INPUT, OUTPUT = "Input", "NMS"


def _in_grid_order(predictors: Predictors, ssd: Ssd, *row: int) -> list[Value]:
    """Each map as [1, boxes, *row]. A rewrite moves the gather into the convolution's weights."""
    parts = []
    for x, order in zip(predictors.maps, ssd.orders, strict=True):
        channels = np.arange(x.static_shape[3], dtype=np.int32).reshape(len(order), -1)
        current().origin = x.node.origin if x.node else OUTPUT
        parts.append(ops.reshape(ops.gather(x, channels[order].ravel(), axis=3), [1, -1, *row]))
    current().origin = OUTPUT
    return parts


def _plugin_chain(ssd: Ssd, scoring: plugins.Scoring, how: Selection) -> Value:
    scores = _in_grid_order(ssd.logits, ssd, scoring.classes)
    if ssd.activation is ops.softmax:
        scores = [ops.softmax(x, axis=2) for x in scores]
    locations = plugins.flatten_concat(*_in_grid_order(ssd.encodings, ssd, 1, 4))
    confidences = plugins.flatten_concat(*scores)
    return plugins.detection_output(locations, confidences, grid=ssd.grid, scoring=scoring, how=how)


def _model_places(ssd: Ssd) -> np.ndarray:
    """For each of GridAnchor's anchors, its number in the model."""
    places: list[int] = []
    for side, order in zip(ssd.grid.sides, ssd.orders, strict=True):
        places += (len(places) + np.arange(side**2)[:, None] * len(order) + order).ravel().tolist()
    return np.array(places, np.int32)


def _expected(ssd: Ssd, scoring: plugins.Scoring, how: Selection) -> list[Value]:
    """The output's rows from the model's own anchors and decoding, and what was selected."""
    (boxes,) = Replay().inline(ssd.decoder, [ssd.encodings.joined])
    scores = ops.reshape(ssd.logits.joined, [-1, scoring.classes])
    if ssd.activation:
        scores = ops.sigmoid(scores) if scoring.is_sigmoid else ops.softmax(scores, axis=1)
    places, first = _model_places(ssd), int(scoring.has_background)
    objects = ops.narrow(scores, 1, first, scoring.classes - first)
    ordered = (ops.gather(x, places, axis=0) for x in (boxes, objects))
    found, classes, count = plugin_detections.many(*ordered, how=how)
    anchors, labels = ops.gather(places, found, axis=0), classes + first
    best = ops.gather(ops.flatten(scores), anchors * scoring.classes + labels, axis=0)
    corners = ops.gather(ops.gather(boxes, anchors, axis=0), [1, 0, 3, 2], axis=1)
    leading = ops.stack([best * 0, ops.astype(labels, ops.FLOAT32), best], 1)
    rows = ops.concat(leading, ops.clamp(corners, 0, 1), axis=1)
    unused = np.array([0, -1, 0, 0, 0, 0, 0], np.float32)
    rows = ops.select(ops.unsqueeze(ops.iota(how.limit) < count, 1), rows, unused)
    return [ops.expand_dims(rows, axes=(0, 1)), anchors, classes, count]


def with_plugins(graph: Graph, reference: Graph, interface: Interface) -> Plugged:
    head, *others = (node for node in graph.walk() if node.op in (ops.detections, ops.nms))
    if others or head.op is ops.nms:
        raise refusal("it is not one stage on a batch of 1, with outputs padded to a fixed size")
    ssd, floor = recognise(graph, head), shared.plugin_floor(head)
    if floor is None:
        raise refusal("it keeps negative scores, which NMS_TRT cannot")
    how = shared.per_class_selection(plugins.NMS, head, floor)
    classes = head.inputs[1].static_shape[1] + ssd.has_background
    scoring = plugins.Scoring(classes, ssd.has_background, ssd.activation is ops.sigmoid)
    with Builder() as builder:
        written = shared.extended(graph, builder, [_plugin_chain(ssd, scoring, how)])
        rows, *selected = _expected(ssd, scoring, how)
        checked = shared.extended(graph, builder, [rows, *head.outputs, *selected])
    checked = shared.grafted(checked, reference)
    notes = [
        f"{OUTPUT} replaces {', '.join(interface.outputs)}: each row is image, label, score, left, "
        "top, right, bottom, and an unused one has the label -1",
        f"{shared.in_words(how)}; it clips boxes afterwards, and keeps those left empty",
    ]
    if any((order != np.sort(order)).any() for order in ssd.orders):
        notes.append("permuted the predictors' channels into GridAnchor_TRT's order of anchors")
    interface = interface._replace(outputs=(OUTPUT,))
    if cut := preprocessing.whole_preprocessing(written, interface.inputs):
        image, decision = cut
        assert image.source
        written, checked = _from(written, image), _from(checked, image.source)
        interface = interface._replace(inputs=(INPUT,), start_shapes=(image.static_shape,))
        notes.insert(0, f"cut at {INPUT}, as in NVIDIA's samples; {decision}")
    return Plugged.split(written, checked, interface, notes)


def _from(graph: Graph, x: Value) -> Graph:
    later = Graph([x], [node for node in graph.nodes if x not in node.outputs], graph.outputs)
    if later.captures:
        raise refusal("it uses its input after the preprocessing; fix its size with --input")
    return later
