"""Finds the form of Resize that picks the same pixels as TensorFlow."""

import numpy as np

from tfport import ops
from tfport.ir import Dim, Node

_LARGE_SIDE = 4096


def _tensorflow_picks(old: int, new: int, coordinates: str) -> np.ndarray:
    ramp = np.arange(old).reshape(1, old, 1, 1)
    return ops.resize_nearest.evaluate(ramp, np.array([new, 1]), coordinates=coordinates).ravel()


def _onnx_picks(old: int, new: int, coordinates: str, dtype: type[np.floating]) -> np.ndarray:
    """Resize divides by the scale where TensorFlow multiplies by its inverse."""
    index, scale = np.arange(new).astype(dtype), dtype(new) / dtype(old)
    if coordinates == "align_corners":
        at = index * dtype(old - 1) / dtype(max(new - 1, 1)) + np.float64(0.5)
    else:
        at = (index + dtype(coordinates == "half_pixel") / 2) / scale
    return np.minimum(at.astype(int), old - 1)


def whole_factors(node: Node) -> list[int] | None:
    """By how much the height and the width grow, if those are whole numbers."""
    sides = list(zip(node.inputs[0].shape[2:], node.output.shape[2:], strict=True))
    factors = [new // old if old != 0 else 0 for old, new in sides]
    whole = [k for k, (old, new) in zip(factors, sides, strict=True) if k * old == new]
    return whole if len(whole) == 2 and all(isinstance(k, int) for k in whole) else None  # type: ignore[return-value]


def nearest_coordinates(node: Node) -> str | None:
    """The mode that gives TensorFlow's picks in either precision; None if rounding spoils all."""
    sides: list[tuple[Dim, Dim]] = list(
        zip(node.inputs[0].shape[2:], node.output.shape[2:], strict=True)
    )
    own = node.attrs["coordinates"]
    if not all(isinstance(size, int) for side in sides for size in side):
        factors = whole_factors(node)
        if own == "align_corners" or factors is None or max(factors) > 64:
            return None
        sides = [(_LARGE_SIDE, _LARGE_SIDE * factor) for factor in factors]
    for mode in ("asymmetric", own):  # runtimes are fastest at the first
        if all(
            np.array_equal(_tensorflow_picks(old, new, own), _onnx_picks(old, new, mode, dtype))  # type: ignore[arg-type]
            for old, new in sides
            for dtype in (np.float32, np.float64)
        ):
            return mode
    return None
