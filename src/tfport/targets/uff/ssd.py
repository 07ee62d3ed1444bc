"""Reads an SSD's parameters from its graph, by running its post-processing on chosen inputs."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Op, Value
from tfport.ops.evaluation import evaluate
from tfport.ops.heads import LOWEST
from tfport.passes.replay import made_by, replay
from tfport.passes.simplify import RESHAPES
from tfport.targets import NeedsOnnx
from tfport.targets.plugins import downstream
from tfport.targets.uff import anchors
from tfport.targets.uff.anchors import AnchorGrid

_ACTIVATIONS: dict[Op | None, Callable[[np.ndarray], np.ndarray]] = {
    ops.sigmoid: ops.sigmoid.evaluate,
    ops.softmax: lambda logits: ops.softmax.evaluate(logits, axis=1),
    None: lambda logits: logits,
}


class Predictors(NamedTuple):
    """Feature maps [1, side, side, channels], and all of them flattened and joined."""

    maps: list[Value]
    joined: Value


class Ssd(NamedTuple):
    """`decoder` takes the joined encodings to boxes that are not clipped.

    `orders` has for each map the model's place of each of GridAnchor's boxes in a cell.
    """

    encodings: Predictors
    logits: Predictors
    decoder: Graph
    grid: AnchorGrid
    orders: list[np.ndarray]
    activation: Op | None
    has_background: bool


def refusal(cause: str) -> NeedsOnnx:
    return NeedsOnnx(f"UFF holds a detector only as TensorRT's plugins for an SSD, but {cause}.")


def _feature_map(x: Value) -> Value | None:
    while node := made_by(x, *RESHAPES):
        x = node.inputs[0]
    is_map = x.rank == 4 and x.is_static and x.shape[0] == 1 and not x.is_constant
    return x if is_map else None


def _predictors(nodes: list[Node]) -> Predictors:
    """The last join of whole feature maps, one after the other."""
    for node in reversed(nodes):
        if node.op is ops.concat and set(node.output.shape[: node.attrs["axis"]]) <= {1}:
            maps = [found for x in node.inputs if (found := _feature_map(x))]
            if len(maps) == len(node.inputs):
                return Predictors(maps, node.output)
    raise refusal("its boxes and scores are not each joined from several feature maps")


def _between(graph: Graph, inputs: list[Value], outputs: list[Value]) -> Graph:
    part = Graph(inputs, downstream(graph, inputs), outputs)
    if part.captures:
        raise refusal("its boxes or scores depend on more than its predictors")
    return part


def _anchors_and_variance(decoder: Graph) -> tuple[np.ndarray, tuple[float, ...]]:
    """An encoding of zeros gives the anchor, and one of ones moves it by the variance."""

    def centres_and_sizes(fill: float) -> np.ndarray:
        (boxes,) = evaluate(decoder, [np.full(decoder.inputs[0].static_shape, fill, np.float32)])
        low, high = np.hsplit(boxes.astype(np.float64), 2)
        return np.hstack([(low + high) / 2, high - low])

    own, moved = centres_and_sizes(0), centres_and_sizes(1)
    with np.errstate(all="ignore"):
        steps = np.hstack([(moved - own)[:, :2] / own[:, 2:], np.log(moved[:, 2:] / own[:, 2:])])
    y, x, height, width = np.median(steps, 0).round(6).tolist()
    return own, (x, y, width, height)


def _by_map(own: np.ndarray, encodings: Predictors, logits: Predictors) -> list[np.ndarray]:
    shapes = [x.static_shape for x in encodings.maps]
    columns = math.prod(logits.joined.static_shape) // len(own)
    wanted = [(*shape[:3], shape[3] // 4 * columns) for shape in shapes]
    if [x.shape for x in logits.maps] != wanted or any(shape[3] % 4 for shape in shapes):
        raise refusal("its boxes and scores come from feature maps of different sizes")
    if oblong := [shape[1:3] for shape in shapes if shape[1] != shape[2]]:
        raise refusal("GridAnchor_TRT needs square feature maps, not {}x{}".format(*oblong[0]))
    ends = np.cumsum([math.prod(shape) // 4 for shape in shapes])
    parts = zip(np.split(own, ends[:-1]), shapes, strict=True)
    return [part.reshape(shape[1] ** 2, -1, 4) for part, shape in parts]


def _activation(logits: np.ndarray, scores: np.ndarray) -> Op | None:
    """Exports give the boxes that clipping leaves nothing of the lowest score."""
    takes_part = scores > LOWEST
    if takes_part.mean() > 0.5 and logits.shape[1] - scores.shape[1] in (0, 1):
        for op, activate in _ACTIVATIONS.items():
            wanted = activate(logits)[:, -scores.shape[1] :]
            if np.allclose(scores[takes_part], wanted[takes_part], atol=1e-6):
                return op
    raise refusal("its scores are not its class predictions, nor their sigmoid or softmax")


def recognise(graph: Graph, head: Node) -> Ssd:
    boxes, scores, _ = head.inputs
    count = boxes.static_shape[0]
    for_boxes, for_scores = (Graph(graph.inputs, graph.nodes, [x]).nodes for x in (boxes, scores))
    encodings = _predictors(list(for_boxes))
    logits = _predictors([node for node in for_scores if node not in for_boxes])
    if encodings.joined.size != count * 4:
        raise refusal("it does not predict four numbers for each box")
    without_clips = {ops.clip: [lambda node: node.inputs[0]]}
    decoder = replay(_between(graph, [encodings.joined], [boxes]), without_clips)
    own, variance = _anchors_and_variance(decoder)
    layers = _by_map(own, encodings, logits)

    whole = _between(graph, [encodings.joined, logits.joined], [boxes, scores])
    random = np.random.default_rng(0)
    trial = [random.standard_normal(x.static_shape, np.float32) for x in whole.inputs]
    actual_boxes, actual_scores = evaluate(whole, trial)
    with np.errstate(all="ignore"):
        decoded = anchors.decode(trial[0].reshape(-1, 4), own, variance)
    if not any(np.allclose(actual_boxes, x, 1e-4, 1e-5) for x in (decoded, decoded.clip(0, 1))):
        raise refusal("its boxes are not decoded as centre and size, or not clipped to [0, 1]")
    rows = trial[1].reshape(count, -1)
    activation = _activation(rows, actual_scores)

    fitted = anchors.fit(layers, variance)
    if isinstance(fitted, str):
        raise refusal(fitted)
    return Ssd(
        encodings, logits, decoder, *fitted, activation, rows.shape[1] > scores.static_shape[1]
    )
