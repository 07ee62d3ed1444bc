"""Chooses the range of a tensor that costs the outputs least on data yet to come."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Graph, Grid, Value
from tfport.quantize.intervals import ANYTHING, Span
from tfport.quantize.sensitivity import Prober
from tfport.quantize.survey import Peaks, Survey, tail_length

_DEPTHS = np.linspace(0, 0.75, 25)  # how much of a sample's peak is cut off
_EMPTY_SCALE = 2.0**-12  # kernels refuse to add tensors whose scales lie very far apart
_BINS = 192
_INSURANCE = 0.08  # of the squared error, spent on room for data unlike any that was seen
_OPEN_TAILS = 2.0  # any one of many channels can set a record
_MOST_ROOM = 6.0
_TAIL = np.linspace(0, 12, 25)  # in tail lengths
_TAIL_SHARES = np.exp(-_TAIL - _TAIL**2 / 8)  # far out, it thins faster than an exponential
_TAIL_SHARES /= _TAIL_SHARES.sum()


def spanning(dtype: np.dtype, symmetric: bool, low: float, high: float) -> Grid:
    """The grid that covers a range and has zero as a level."""
    limits, low, high = np.iinfo(dtype), min(low, 0.0), max(high, 0.0)
    if symmetric:
        return Grid(dtype, max(-low, high) / limits.max or _EMPTY_SCALE)
    scale = (high - low) / (limits.max - limits.min) or _EMPTY_SCALE
    return Grid(dtype, scale, limits.min + int(np.floor(0.5 - low / scale)))


def is_on_a_grid(values: np.ndarray, dtype: np.dtype, symmetric: bool, span: Span) -> bool:
    """Whether the grid of a range holds the values as they are, as it does 8-bit pixels."""
    grid = spanning(dtype, symmetric, *span)
    return bool(np.abs(grid.snap(values) - values).max(initial=0) < grid.scale / 16)


def _clipping_curve(values: np.ndarray, gradient: np.ndarray, peak: float) -> np.ndarray:
    """The outputs' squared error from clipping a sample at each depth, for a peak of 1."""
    (near,) = np.nonzero(values > peak * (1 - _DEPTHS[-1]))
    bins = ((1 - values[near] / peak) * _BINS).astype(np.intp)
    cut = np.maximum(_DEPTHS[:, None] - (np.arange(_BINS) + 0.5) / _BINS, 0)
    # Clipping errs in one direction, so the errors may add up where those of rounding cancel.
    together = (cut @ np.bincount(bins, gradient[near], _BINS)) ** 2
    return np.maximum(together, cut**2 @ np.bincount(bins, gradient[near] ** 2, _BINS))


class Costs:
    """What rounding and clipping a tensor cost, from the kept samples and the peaks of all."""

    def __init__(self, peaks: Peaks, gain: np.ndarray | None, is_open: bool) -> None:
        self.peaks, self.samples = peaks.scaled(gain).astype(float), peaks.count
        self.extremes = -float(self.peaks[0, 0]), float(self.peaks[0, 1])
        self.tails = tail_length(self.peaks)
        self.has_room = is_open and gain is not None
        if is_open and gain is not None:
            self.tails = np.maximum(self.tails, _OPEN_TAILS * peaks.channel_tails(gain))
        self.rounding = 0.0
        self.curves: tuple[list[tuple[float, np.ndarray]], ...] = ([], [])
        self.some = np.zeros(0, np.float32)
        self.rows: list[np.ndarray] = []
        """Some whole rows, if the tensor holds logits."""

    def add(self, array: np.ndarray, gradient: np.ndarray) -> None:
        array, gradient = array.ravel(), gradient.ravel()
        effect = float((gradient * (array != 0)) @ gradient)
        self.rounding += effect
        if self.has_room:  # few samples are sensitive, and the next record may be set by one
            gradient = gradient / np.float32(math.sqrt(effect) or 1)
        for side, curves in enumerate(self.curves):
            values = array if side else -array
            peak = float(values.max(initial=0))
            curves.append((peak, _clipping_curve(values, gradient, peak) if peak else 0 * _DEPTHS))
        self.some = np.concatenate([self.some, array[:: len(array) // 254 | 1]])

    @property
    def negative_share(self) -> float:
        return float((self.some < 0).sum() / max(1, len(self.some)))

    def _clipping(self, side: int, bound: float) -> tuple[np.ndarray, np.ndarray]:
        """Candidate distances of one end from zero, and what each costs for a sample."""
        top, kept = self.peaks[:, side], sorted(self.curves[side], key=lambda pair: -pair[0])
        tail = float(self.tails[side])
        ends = np.concatenate([top[0] * np.linspace(0.3, 1, 36), top[0] + tail * _TAIL[1:]])
        ends = np.minimum(ends, max(bound, top[0]))
        # New samples have peaks like those seen, the highest of them spread over a
        # tail, and are shaped like the samples with high peaks.
        lower = [peak for peak, _ in kept if peak < top[-1]]
        peaks = np.concatenate([lower, top, top[-1] + tail * _TAIL]).clip(
            1e-30, max(bound, top[0], 1e-30)
        )
        rare = len(top) / self.samples / 2
        shares = np.concatenate(
            [
                np.full(len(lower), 1 / len(kept)),
                np.full(len(top), rare / len(top)),
                rare * _TAIL_SHARES,
            ]
        )
        shape = np.sqrt(np.mean([curve for _, curve in kept[: max(4, len(kept) // 3)]], 0))
        if self.has_room:
            shape *= math.sqrt(self.rounding / len(kept))
        errors = np.interp(1 - ends[:, None] / peaks, _DEPTHS, shape) * peaks
        return ends, errors**2 @ shares

    def step_cost(self, dtype: np.dtype, symmetric: bool, below: Any, above: Any) -> Any:
        """Of rounding, on the grid from -below to above."""
        length = 2 * np.maximum(below, above) if symmetric else below + above
        return (
            self.rounding / max(1, len(self.curves[0])) * (length / 256**dtype.itemsize) ** 2 / 12
        )

    def best(self, dtype: np.dtype, symmetric: bool, bounds: Span) -> Span | None:
        """None where nothing beats the extremes. `bounds` are what the tensor cannot exceed."""
        if (
            is_on_a_grid(self.some, dtype, symmetric, self.extremes)
            or not 0 < self.rounding < np.inf
        ):
            return None
        below, cut_below = self._clipping(0, -bounds[0])
        above, cut_above = self._clipping(1, bounds[1])
        errors = self.step_cost(dtype, symmetric, below[:, None], above)
        errors += (cut_below[:, None] + cut_above) / 2  # the insurance covers the rest of the risk
        i, j = np.unravel_index(errors.argmin(), errors.shape)
        return -float(below[i]), float(above[j])


def best_spans(
    known: Mapping[Value, Costs], dtype: np.dtype, symmetric: bool, bounds: Mapping[Value, Span]
) -> dict[Value, Span]:
    """The best ranges, each widened as far as its share of the insurance pays for.

    The tensors that matter little thus get much room, and those that matter most next to none.
    """
    limits = {x: bounds.get(x, ANYTHING) for x in known}
    best = {x: span for x in known if (span := known[x].best(dtype, symmetric, limits[x]))}
    paid = {x: known[x].step_cost(dtype, symmetric, -low, high) for x, (low, high) in best.items()}
    share = _INSURANCE * sum(paid.values()) / max(1, len(paid))
    spans = {x: costs.extremes for x, costs in known.items()}
    for x, (low, high) in best.items():
        own = share / 4 if known[x].has_room else share
        room = min(math.sqrt(1 + own / paid[x]), _MOST_ROOM) if paid[x] else 1
        spans[x] = (
            max(low * room, min(limits[x][0], low)),
            min(high * room, max(limits[x][1], high)),
        )
    return spans


def costs(
    graph: Graph, survey: Survey, tensors: Collection[Value], gain: Mapping[Value, np.ndarray]
) -> dict[Value, Costs]:
    """For the outputs of `graph`, of each tensor after its gain."""
    found = {
        x: Costs(survey.peaks[x], gain[x].ravel() if x in gain else None, survey.is_open)
        for x in tensors
    }
    softmaxes = [node for node in graph.nodes if node.op is ops.softmax]
    logits = {n.inputs[0] for n in softmaxes if n.attrs["axis"] == n.output.rank - 1}

    def see(x: Value, array: np.ndarray, gradient: np.ndarray) -> None:
        found[x].add(*((array * gain[x], gradient / gain[x]) if x in gain else (array, gradient)))
        if x in logits and array.size:
            found[x].rows.append(
                array.reshape(-1, array.shape[-1])[:: array.size // 4096 | 1].copy()
            )

    prober = Prober(graph, found)
    for sample in survey.kept:
        prober.probe(sample, see)
    return found
