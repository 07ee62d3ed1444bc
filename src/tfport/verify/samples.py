"""Seeded inputs that exercise a model, and the user's own."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfport import media, ops
from tfport.errors import UsageError
from tfport.ir import Graph, Value
from tfport.text import show_shape

Sample = list[np.ndarray]

# Without knowing a model's preprocessing, try the ranges that models are trained on.
_FLOAT_RANGES = ((-1.0, 1.0), (0.0, 255.0), (0.05, 1.0), (1.0, 4.0))
_INTEGER_RANGES = ((0, 256), (1, 5), (0, 2), (1, 2), (0, 1))


def _index_limits(graph: Graph) -> dict[Value, int]:
    """For inputs that end up as indices, the length of the shortest table."""
    behind = {x: x for x in graph.inputs}
    limits: dict[Value, int] = {}
    for node in graph.walk():
        if node.op is ops.gather and (source := behind.get(node.inputs[1])):
            length = node.inputs[0].shape[node.attrs["axis"]]
            if isinstance(length, int):
                limits[source] = min(length, limits.get(source, length))
        elif node.op.kind == "view" or node.op in (ops.cast, ops.window, ops.split):
            if source := behind.get(node.inputs[0]):
                behind.update(dict.fromkeys(node.outputs, source))
    return limits


def _texture(random: np.random.Generator, shape: Sequence[int]) -> np.ndarray:
    """In [0, 1). Images get patches of several sizes, since pure noise pools to a flat grey."""
    total = random.random(shape, np.float32)
    if len(shape) < 3 or not total.size:
        return total
    for patch in (4, 16, 64):
        coarse = random.random(
            [-(-size // patch) if size > 8 else size for size in shape], np.float32
        )
        for axis, size in enumerate(shape):
            coarse = coarse.take(np.arange(size) // patch, axis) if size > 8 else coarse
        total += coarse
    return (total - total.min()) / (np.ptp(total) * 1.001 + 1e-6)


def generated(graph: Graph, shapes: Sequence[Sequence[int]], seed: int) -> Iterator[Sample]:
    """Samples in one range after another, the likeliest first."""
    random, limits = np.random.default_rng(seed), _index_limits(graph)
    for attempt, integers in enumerate(_INTEGER_RANGES):
        sample = []
        for x, shape in zip(graph.inputs, shapes, strict=True):
            low, high = (
                _FLOAT_RANGES[attempt % len(_FLOAT_RANGES)] if x.dtype.kind == "f" else integers
            )
            if x.dtype == ops.BOOL:
                sample.append(
                    np.asarray(random.random(shape) < 0.5 if shape else (seed + attempt) % 2 == 0)
                )
                continue
            if x in limits and attempt < 2:
                low, high = 0, limits[x]
            elif x.dtype.kind != "f" and len(shape) < 3 and attempt == 0:
                low, high = (0, 2) if len(shape) == 2 else (1, 5)  # masks; sizes and lengths
            values = low + _texture(random, shape) * np.float64(high - low)
            sample.append(np.asarray(np.floor(values) if x in limits else values).astype(x.dtype))
        yield sample


def stretched(array: np.ndarray, low: float, high: float) -> np.ndarray:
    """Generated numbers, moved to fill the range of a quantised input."""
    own = array.min(initial=np.inf), array.max(initial=-np.inf)
    return np.asarray(np.interp(array, own, (low, high)), array.dtype)


def given(data: Any, graph: Graph, names: Sequence[str]) -> list[Sample]:
    """From a .npy or .npz file, a mapping of names to arrays, or an iterable of those."""
    if isinstance(data, str | Path):
        data = media.read_arrays(Path(data).expanduser())
    entries = [data] if isinstance(data, Mapping | np.ndarray) else list(data)
    if not entries:
        raise UsageError("the data holds no sample")
    return [_sample(entry, graph, names) for entry in entries]


def _sample(entry: Any, graph: Graph, names: Sequence[str]) -> Sample:
    if not isinstance(entry, Mapping):
        entry = dict(zip(names, [entry], strict=False))
    arrays = {key.removeprefix("in:").removesuffix(":0"): array for key, array in entry.items()}
    if len(arrays) == len(names) == 1:
        arrays = {names[0].removesuffix(":0"): next(iter(arrays.values()))}
    sample = []
    for name, x in zip(names, graph.inputs, strict=True):
        name = name.removesuffix(":0")
        if name not in arrays:
            raise UsageError(
                f"the data has no array for the input {name}; it has {', '.join(arrays)}"
            )
        array = np.asarray(arrays[name])
        fits = array.ndim == x.rank and all(
            not isinstance(dim, int) or dim == size
            for dim, size in zip(x.shape, array.shape, strict=True)
        )
        if not fits or array.dtype.kind not in ("biuf" if x.dtype.kind == "f" else "biu"):
            raise UsageError(
                f"{name} is {x}, and the data is {array.dtype}{show_shape(array.shape)}"
            )
        sample.append(array.astype(x.dtype))
    return sample
