"""Shifts the copies of a channel against each other, so that their rounding errors cancel.

The mean of k copies that lie a k-th of a step apart is rounded to a k-th of the step.
"""

import numpy as np

from tfport import ops
from tfport.ir import Grid, Node


def alike(layer: Node) -> list[list[int]]:
    """The layer's channels, in sets that have the same weights and bias."""
    w, bias = (x.array for x in layer.inputs[1:3])
    found: dict[bytes, list[int]] = {}
    for channel, weights in enumerate(np.concatenate([w.reshape(-1, len(bias)), bias[None]]).T):
        found.setdefault(weights.tobytes(), []).append(channel)
    return list(found.values())


def count(node: Node | None) -> int:
    """How many copies a node gives of each of its channels, at least."""
    return min(map(len, alike(node))) if node and node.op is ops.conv else 1


def spread(copies: int, grid: Grid, whole: int = 0) -> np.ndarray:
    """The offsets of one channel's copies, with `whole` further steps between them."""
    return (np.arange(copies, dtype="f") - (copies - 1) / 2) * (whole + 1 / copies) * grid.scale


def offsets(layer: Node, grid: Grid, whole: int = 0) -> np.ndarray:
    """For each channel of a layer whose equal channels are only ever averaged."""
    found = np.zeros(layer.inputs[2].static_shape, np.float32)
    for channels in alike(layer):
        found[channels] = spread(len(channels), grid, whole)
    return found
