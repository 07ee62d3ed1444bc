"""Rounds a layer's weights and bias to their grids."""

import numpy as np

from tfport import ops
from tfport.ir import Grid
from tfport.quantize.ranges import spanning

_BLOCK = 64
_SEARCH_WORK, _MOST_SCALES = 1 << 20, 48
_LARGEST_BIAS = 2.0**30


def weight_grid(w: np.ndarray, axis: int | None, least: np.ndarray | float = 0.0) -> Grid:
    """Symmetric int8, with no scale below `least`."""
    others = None if axis is None else tuple(a for a in range(w.ndim) if a != axis)
    largest = np.maximum(w.max(others), -w.min(others))
    least = np.max(least) if axis is None else least
    # XNNPACK refuses a channel whose scale is vanishingly small.
    floor = float(np.max(largest)) * 2.0**-16 or 1.0
    scale = np.maximum(np.maximum(largest, floor) / 127, least)
    if step := _lattice_step(w):  # a scale that divides it keeps the weights exact
        parts = np.floor(step / scale * (1 + 1e-5))
        scale = np.where(parts >= 1, step / np.maximum(parts, 1), scale)
    return Grid(ops.INT8, scale, axis=axis)


def _lattice_step(w: np.ndarray) -> float:
    """The step of weights that were rounded to 8 bits before, as in training, or else 0."""
    levels = np.unique(w.flat[:4096]).astype(float)
    if not 2 < len(levels) <= 256 or not np.isfinite(span := levels[-1] - levels[0]):
        return 0
    step = span / np.rint(span / np.diff(levels).min())
    is_lattice = span < 256 * step and np.abs(levels / step - np.rint(levels / step)).max() < 0.01
    return float(step) if is_lattice else 0


def legacy_weight_grid(w: np.ndarray, least: np.ndarray) -> Grid:
    """Asymmetric uint8. Training rounds weights to 255 levels, and those are kept exactly."""
    low, high = min(float(w.min()), 0), max(float(w.max()), 0)
    high = max(high, low + 255 * float(least.max()))
    grids = [spanning(ops.UINT8, False, low - spare * (high - low) / 254, high) for spare in (0, 1)]
    return min(grids, key=lambda grid: np.square(grid.snap(w) - w).sum())


def least_scales(bias: np.ndarray, data: Grid) -> np.ndarray:
    """The weight scales below which a bias would overflow the accumulator."""
    return np.abs(bias) / (data.scale * _LARGEST_BIAS)


def bias_grid(data: Grid, weights: Grid) -> Grid:
    dtype = ops.INT64 if data.dtype == ops.INT16 else ops.INT32
    return Grid(dtype, data.scale * weights.scale, axis=None if weights.axis is None else 0)


def compensated(steps: np.ndarray, moments: np.ndarray, least: float, most: float) -> np.ndarray:
    """Rounds one input's weights after another, and lets the later ones make up for the error.

    `steps` is [group, in, out] in units of the grid, and `moments` [group, in, in] holds the
    inputs' products. This is nearest-plane rounding, as in Frantar et al.'s GPTQ.
    """
    order = np.argsort(np.einsum("gii->i", moments))  # the strongest input is rounded first
    lower = np.linalg.cholesky(moments[:, order][:, :, order])
    shares = (lower / np.einsum("gii->gi", lower)[:, None]).transpose(0, 2, 1).astype(np.float32)
    wanted = steps[:, order].astype(np.float32)
    rounded, errors = np.empty_like(wanted), np.zeros_like(wanted)
    for end in range(len(order), 0, -_BLOCK):
        start = max(0, end - _BLOCK)
        aims = wanted[:, start:end] + shares[:, start:end, end:] @ errors[:, end:]
        for i in reversed(range(start, end)):
            owed = shares[:, i : i + 1, i + 1 : end] @ errors[:, i + 1 : end]
            rounded[:, i] = np.clip(np.rint(aims[:, i - start] + owed[:, 0]), least, most)
            errors[:, i] = wanted[:, i] - rounded[:, i]
    return rounded[:, np.argsort(order)]


def luckiest_scales(w: np.ndarray, scales: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """For each output, the scale from `scales` up at which its weights round best.

    The fewer weights it has, the further the best of many lies below the average.
    """
    groups, width, outer = w.shape
    count = min(_SEARCH_WORK // (w.size * (1 + width // _BLOCK)), _MOST_SCALES)
    if count < 2:
        return scales
    tried = scales * (1 + np.arange(count, dtype=np.float32)[:, None] / 256)
    steps = (w[:, :, None] / tried[:, None]).reshape(groups, width, -1)
    errors = (compensated(steps, moments, -127, 127) - steps) * tried.reshape(groups, 1, -1)
    costs = (errors * (moments @ errors)).sum(1).reshape(groups, count, outer)
    return np.take_along_axis(tried, costs.argmin(1, keepdims=True), 1)
