"""Settles what an app must do to a picture's pixels before it feeds them."""

import numpy as np

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Graph
from tfport.ops.evaluation import EvaluationError, evaluate
from tfport.options import App

Numbers = tuple[float, ...]


def _normalises(graph: Graph) -> bool:
    """Whether black and white reach the first layer as they would after a usual normalisation."""
    (image,) = graph.inputs
    layer = next((n for n in graph.nodes if n.op in (ops.conv, ops.matmul, ops.dense)), None)
    if layer is None:
        return False
    before = Graph(graph.inputs, graph.nodes, layer.inputs[:1])
    try:
        black, white = (
            evaluate(before, [np.full(image.static_shape, level, image.dtype)])[0].ravel()
            for level in (0, 255)
        )
    except EvaluationError:
        return False
    is_picture = black != white  # and not its padding
    low, span = black[is_picture], (white - black)[is_picture]
    is_scaled = (span > 0.9) & (span < 5.5) & (low <= 0) & (low > -3)
    is_centred = np.isclose(span, 255, rtol=1e-3) & (low < -80) & (low > -160)
    return bool(is_picture.any() and (is_scaled | is_centred).all())


def normalization(graph: Graph, name: str, app: App) -> tuple[Numbers, Numbers, str]:
    """The mean, the standard deviation, and a line for the receipt."""
    (image,) = graph.inputs
    channels = image.static_shape[3]
    if app.mean or app.std:
        if image.dtype == ops.UINT8:
            raise UsageError(f"{name} takes raw bytes; leave out --mean and --std")
        if not {len(app.mean), len(app.std)} <= {0, 1, channels}:
            raise UsageError(f"{name} is {image}, so give --mean and --std 1 or {channels} numbers")
        mean, std = (
            tuple(x.tolist()) for x in np.broadcast_arrays(app.mean or (0.0,), app.std or (1.0,))
        )
        shown = (",".join(f"{number:g}" for number in numbers) for numbers in (mean, std))
        return mean, std, "apps feed (pixel - {}) / {}".format(*shown)
    if image.dtype == ops.UINT8 or _normalises(graph):
        return (0.0,), (1.0,), "apps feed pixels from 0 to 255, as the graph takes them"
    raise UsageError(
        f"the graph does not normalise {name}, so apps must be told how. They feed "
        "(pixel - mean) / std: give --mean 127.5 --std 127.5 for a model trained on -1 to 1, "
        "--std 255 for 0 to 1, or --std 1 for raw pixels."
    )
