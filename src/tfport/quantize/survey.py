"""One pass over the calibration data, in memory that does not grow with it."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from tfport.errors import UsageError
from tfport.ir import Graph, Node, Value
from tfport.ops.evaluation import EvaluationError, evaluate
from tfport.quantize.calibration import Sample

MANY_SAMPLES = 16
"""From this many kept samples on, what fits them closely is taken to fit new ones too."""
_PEAKS = 8
_HOLD_EVERY, _MOST_HELD = 10, 16
_KEPT_ELEMENTS = 80_000_000  # of all activations together, which bounds the later passes' time
_FEWEST_KEPT, _MOST_KEPT = 2, 256
_WIDE_ROW = 1024
_NEAR = 0.01  # of a range


def watch(graph: Graph, sample: Sample, see: Callable[[Value, np.ndarray], None]) -> None:
    """Shows `see` each tensor of a run."""

    def observe(node: Node, results: list[np.ndarray]) -> list[np.ndarray]:
        for x, array in zip(node.outputs, results, strict=True):
            see(x, array)
        return results

    for x, array in zip(graph.inputs, sample, strict=True):
        see(x, array)
    try:
        evaluate(graph, sample, observe)
    except EvaluationError as error:
        raise UsageError(f"the model itself fails on the calibration data: {error}") from None


class Peaks:
    """The greatest few of the samples' maxima, falling, as [rank, side, channel].

    Side 0 is the negated minimum. A tensor without a channel `axis` has one channel.
    """

    def __init__(self, axis: int | None) -> None:
        self.axis, self.count = axis, 0
        self.top = np.zeros((0, 2, 1), np.float32)

    def add(self, array: np.ndarray) -> None:
        if self.axis is None:
            extremes = np.array([[-float(array.min(initial=0))], [array.max(initial=0)]], "f")
        else:
            rows = np.moveaxis(array, self.axis, -1).reshape(-1, count := array.shape[self.axis])
            # NumPy reduces a few long rows much faster than many short ones.
            wide = rows.reshape(
                -1, count * np.gcd(len(rows), max(1, _WIDE_ROW >> count.bit_length()))
            )
            low, high = (f(wide, 0, initial=0).reshape(-1, count) for f in (np.min, np.max))
            extremes = np.stack([-low.min(0), high.max(0)])
        self.count += 1
        known = np.concatenate([self.top, extremes[None]]) if len(self.top) else extremes[None]
        self.top = -np.sort(-np.nan_to_num(known, nan=np.inf, posinf=np.inf), 0)[:_PEAKS]

    def scaled(self, gain: np.ndarray | None = None) -> np.ndarray:
        """[rank, side] of the whole tensor, with its channels multiplied by `gain`."""
        return (self.top if gain is None else self.top * gain).max(2)

    def channel_tails(self, gain: np.ndarray) -> np.ndarray:
        """[side] of the longer-tailed channels, which `scaled` hides behind the steady ones."""
        return np.quantile(tail_length(self.top) * gain, 0.75, 1)


def tail_length(peaks: np.ndarray) -> np.ndarray:
    """By how much a new sample that beats the record is expected to beat it.

    The excess over a high threshold is close to exponential, and then has the same mean anywhere.
    """
    return (peaks[:-1] - peaks[-1]).mean(0) if len(peaks) > 1 else 0.1 * peaks[0]


class Survey:
    """The peaks of tensors over all data, a random few samples, and some that were held back."""

    def __init__(
        self,
        graph: Graph,
        axes: Mapping[Value, int | None],
        samples: Iterable[Sample],
        holds_back: bool = True,
    ) -> None:
        self.peaks = {x: Peaks(axis) for x, axis in axes.items()}
        self._inputs = graph.inputs
        self.kept: list[Sample] = []
        self.held: list[Sample] = []
        self.count = self._elements = 0
        random = np.random.default_rng(0)
        for number, sample in enumerate(samples, 1):
            if holds_back and number % _HOLD_EVERY == 0 and len(self.held) < _MOST_HELD:
                self.held.append(sample)
                continue
            watch(graph, sample, self._see)
            self.count += 1
            room = _KEPT_ELEMENTS * self.count // max(1, self._elements)
            if len(self.kept) < min(max(room, _FEWEST_KEPT), _MOST_KEPT):
                self.kept.append(sample)
            elif (place := random.integers(self.count)) < len(self.kept):
                self.kept[place] = sample
        if not self.count:
            raise UsageError("the calibration data holds no sample")

    def _see(self, x: Value, array: np.ndarray) -> None:
        self._elements += array.size
        if x in self.peaks:
            self.peaks[x].add(array)

    @functools.cached_property
    def is_open(self) -> bool:
        """Whether an input may yet be larger: unlike pixels, it seldom reaches its extremes."""

        def seldom_reaches(x: Value, arrays: Sequence[np.ndarray]) -> bool:
            low, high = self.span(x)
            near = _NEAR * (high - low)
            count = sum(a.min() <= low + near or a.max() >= high - near for a in arrays if a.size)
            return x.dtype.kind == "f" and count < len(arrays) / 4

        return any(map(seldom_reaches, self._inputs, zip(*self.kept, strict=True)))

    def span(self, x: Value) -> tuple[float, float]:
        below, above = self.peaks[x].scaled()[0]
        return -float(below), float(above)

    def check_inputs(
        self, inputs: Sequence[Value], names: Sequence[str], ranges: Mapping[str, Sequence[float]]
    ) -> None:
        """Refuses data that plainly is not what the model takes."""
        if not any(any(self.span(x)) for x in inputs):
            raise UsageError("the calibration data is all zeros; give real inputs of the model")
        for x, name in zip(inputs, names, strict=True):
            (low, high), (least, most) = self.span(x), ranges.get(name, (-np.inf, np.inf))
            slack = (most - least) / 2
            if low < min(least, 0) - slack or high > max(most, 0) + slack:
                raise UsageError(
                    f"{name} takes {least:g} to {most:g}, and the calibration data runs from "
                    f"{low:g} to {high:g}; scale the data as the model expects"
                )
