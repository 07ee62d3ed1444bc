"""The anchors that GridAnchor_TRT makes, and the parameters with which it makes given ones.

An anchor is (centre y, centre x, height, width), as in TensorFlow's box coder.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_SMALLEST_SCALE = 0.1
_FIRST_LAYER_BOXES = 3
_DIGITS = 5
_TOLERANCE = 2e-5


class AnchorGrid(NamedTuple):
    """`variance` is for x, y, width and height."""

    min_size: float
    max_size: float
    ratios: tuple[float, ...]
    sides: tuple[int, ...]
    variance: tuple[float, ...]

    def layers(self) -> list[np.ndarray]:
        """For each feature map, [cells, boxes in a cell, 4]."""
        scales = [*np.linspace(self.min_size, self.max_size, len(self.sides)), 1.0]
        layers = []
        for index, side in enumerate(self.sides):
            scale = scales[index]
            if index:
                sizes = np.array([scale] * len(self.ratios) + [(scale * scales[index + 1]) ** 0.5])
                stretch = np.sqrt([*self.ratios, 1.0])
            else:
                sizes = np.array([_SMALLEST_SCALE, scale, scale])
                stretch = np.sqrt(self.ratios[:_FIRST_LAYER_BOXES])
            y, x = (np.indices((side, side)).reshape(2, -1, 1) + 0.5) / side
            layers.append(np.stack(np.broadcast_arrays(y, x, sizes / stretch, sizes * stretch), 2))
        return layers

    def anchors(self) -> np.ndarray:
        return np.concatenate([layer.reshape(-1, 4) for layer in self.layers()])


def decode(encodings: np.ndarray, anchors: np.ndarray, variance: Sequence[float]) -> np.ndarray:
    """Encodings (y, x, height, width) to corners (top, left, bottom, right)."""
    steps = encodings * np.array(variance)[[1, 0, 3, 2]]
    centres = anchors[:, :2] + steps[:, :2] * anchors[:, 2:]
    halves = anchors[:, 2:] * np.exp(steps[:, 2:]) / 2
    return np.hstack([centres - halves, centres + halves]).astype(np.float32)


def _scales_and_ratios(layer: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    heights, widths = layer[len(layer) // 2, :, 2:].T
    return np.sqrt(heights * widths), widths / heights


def _likely_grid(layers: Sequence[np.ndarray], variance: tuple[float, ...]) -> AnchorGrid:
    """In each cell, all boxes but one have the layer's own scale."""
    first_scales, first_ratios = _scales_and_ratios(layers[0])
    smallest = int(np.abs(first_scales - _SMALLEST_SCALE).round(_DIGITS).argmin())
    leading = [first_ratios[smallest], *np.delete(first_ratios, smallest)]
    scales, ratios = _scales_and_ratios(layers[-1])
    rest = np.delete(ratios, np.abs(scales - np.median(scales)).argmax())
    for ratio in leading:
        rest = np.delete(rest, np.abs(rest - ratio).argmin())
    low, high, *ordered = (
        round(float(number), _DIGITS)
        for number in (np.median(first_scales), np.median(scales), *leading, *rest)
    )
    sides = tuple(round(len(layer) ** 0.5) for layer in layers)
    return AnchorGrid(low, high, tuple(ordered), sides, variance)


def fit(
    layers: Sequence[np.ndarray], variance: tuple[float, ...]
) -> tuple[AnchorGrid, list[np.ndarray]] | str:
    """The grid and each layer's order of boxes in a cell, or why there is no such grid."""
    first, *later = counts = [layer.shape[1] for layer in layers]
    if first != _FIRST_LAYER_BOXES or len(set(later)) != 1 or later[0] <= _FIRST_LAYER_BOXES:
        return (
            f"the feature maps have {counts} boxes in a cell, and GridAnchor_TRT makes 3 "
            "and then equally many, at least 4"
        )
    grid, orders = _likely_grid(layers, variance), []
    for index, (own, made) in enumerate(zip(layers, grid.layers(), strict=True)):
        order = np.abs(made[0, :, None] - own[0]).sum(2).argmin(1)
        error = np.abs(own[:, order] - made).max()
        if not error <= _TOLERANCE or len(set(order)) < len(order):
            return f"GridAnchor_TRT cannot make the anchors of feature map {index}"
        orders.append(order)
    return grid, orders
