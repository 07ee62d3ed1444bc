"""Turns what the user gives as calibration data into samples, one at a time."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfport import media, ops
from tfport.errors import UsageError
from tfport.ir import Graph, Value
from tfport.passes.simplify import RESHAPES
from tfport.passes.sizes import start_shapes
from tfport.text import show_shape

Sample = list[np.ndarray]
_SUFFIXES = (*media.IMAGE_SUFFIXES, *media.SOUND_SUFFIXES, *media.ARRAY_SUFFIXES)


class Reader(NamedTuple):
    """Reads samples for a graph. `notes` collects what it had to decide."""

    graph: Graph
    names: Sequence[str]
    ranges: Mapping[str, tuple[float, float]]
    notes: set[str]

    def samples(self, given: Any) -> Iterator[Sample]:
        if isinstance(given, str | os.PathLike):
            entries: Iterable[Any] = map(self._read, _files(Path(given).expanduser()))
        elif isinstance(given, Mapping | np.ndarray):
            entries = [given]
        elif isinstance(given, Iterable):
            entries = given
        else:
            raise UsageError("calibration takes a path, or an iterable of {name: array}")
        starts = start_shapes(self.graph)
        for entry in entries:
            given_arrays = list(map(np.asarray, self._by_input(entry)))
            columns = list(map(_split, self.names, self.graph.inputs, starts, given_arrays))
            pairs = list(zip(given_arrays, self.graph.inputs, strict=True))
            # The first axes of several inputs need not be a batch.
            if len(pairs) > 1 and all(_fits(array.shape, x.shape) for array, x in pairs):
                columns = [array[None] for array in given_arrays]
            if len({len(column) for column in columns}) > 1:
                raise UsageError("the calibration data has more samples for one input than another")
            for arrays in zip(*columns, strict=True):
                yield list(map(_converted, self.names, self.graph.inputs, arrays))

    def _by_input(self, entry: Any) -> list[Any]:
        if not isinstance(entry, Mapping):
            is_listed = isinstance(entry, list | tuple) and len(entry) == len(self.names)
            entry = dict(zip(self.names, entry if is_listed else [entry], strict=False))
        arrays = {str(key).removeprefix("in:").removesuffix(":0"): entry[key] for key in entry}
        if len(arrays) == len(self.names) == 1:
            return list(arrays.values())
        if missing := [name for name in self.names if name not in arrays]:
            raise UsageError(
                f"the calibration data has no array for the input {missing[0]}; "
                f"give one for each of {', '.join(self.names)}"
            )
        return [arrays[name] for name in self.names]

    def _read(self, path: Path) -> Any:
        suffix = path.suffix.lower()
        if suffix in media.ARRAY_SUFFIXES:
            return media.read_arrays(path)
        if len(self.names) != 1:
            raise UsageError(
                f"{path.name} can feed one input, and the model has {len(self.names)}; "
                "calibrate on a .npz file with an array for each"
            )
        return self._sound(path) if suffix in media.SOUND_SUFFIXES else self._image(path)

    def _image(self, path: Path) -> np.ndarray:
        (name,), (x,) = self.names, self.graph.inputs
        shape = x.shape[-3:]
        is_last = shape[-1:] and shape[-1] in media.IMAGE_MODES
        if x.rank not in (3, 4) or not (is_last or shape[0] in media.IMAGE_MODES):
            raise UsageError(f"{name} is {x}, which is not an image; calibrate on .npy or .npz")
        height, width, channels = shape if is_last else (*shape[1:], shape[0])
        size = (height, width) if isinstance(height, int) and isinstance(width, int) else None
        pixels = media.read_image(path, int(channels), size)  # type: ignore[arg-type]
        low, high = 0.0, 255.0
        if x.dtype.kind == "f":
            low, high = self.ranges.get(name) or ((0, 255) if self._scales_itself() else (-1, 1))
            pixels = pixels * np.float32((high - low) / 255) + np.float32(low)
        is_guess = x.dtype.kind == "f" and name not in self.ranges
        self.notes.add(
            f"images are fed to {name} from {low:g} for black to {high:g} for white"
            + f"; --input-range {name}=LOW,HIGH changes that" * is_guess
        )
        return _filling_batch(pixels if is_last else np.moveaxis(pixels, -1, 0), x)

    def _scales_itself(self) -> bool:
        """Whether the graph first shifts or shrinks its input as one would raw pixels."""
        raw = set(self.graph.inputs)
        for node in self.graph.nodes:
            if raw.isdisjoint(node.inputs):
                continue
            sizes = [float(np.abs(c.array).max(initial=0)) for c in node.inputs if c.is_constant]
            if node.op in (ops.add, ops.sub, ops.div, ops.mul):
                return any(size < 0.05 if node.op is ops.mul else size > 20 for size in sizes)
            if node.op in (*RESHAPES, ops.transpose, ops.cast, ops.resize_bilinear):
                raw.add(node.output)
        return False

    def _sound(self, path: Path) -> np.ndarray:
        (name,), (x,) = self.names, self.graph.inputs
        long = [dim for dim in x.shape if dim != 1]
        fixed = [dim for dim in long if isinstance(dim, int)]
        if x.dtype.kind != "f" or not long or len(fixed) > 1:
            raise UsageError(
                f"{name} is {x}, which is not a waveform; calibrate on its features in .npy or .npz"
            )
        wave = media.read_sound(path)[0].mean(1)
        if fixed:
            wave = np.pad(wave[: fixed[0]], (0, max(0, fixed[0] - len(wave))))
        self.notes.add(f"sounds are fed to {name} in mono from -1 to 1, at their own rate")
        along = x.shape.index((fixed or long)[-1])
        return wave.reshape([-1 if axis == along else 1 for axis in range(x.rank)])


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise UsageError(f"there is no {path} to calibrate on")
    found = sorted(path.rglob("[!.]*")) if path.is_dir() else [path]
    if files := [file for file in found if file.suffix.lower() in _SUFFIXES]:
        return files
    raise UsageError(f"{path} holds nothing to calibrate on; give images, .wav, .npy or .npz")


def _filling_batch(image: np.ndarray, x: Value) -> np.ndarray:
    if x.rank == 3:
        return image
    return np.repeat(image[None], x.shape[0] if isinstance(x.shape[0], int) else 1, 0)


def _fits(shape: Sequence[int], wanted: Sequence[Any]) -> bool:
    pairs = zip(wanted, shape, strict=False)
    return len(shape) == len(wanted) and all(a == b for a, b in pairs if isinstance(a, int))


def _split(name: str, x: Value, start: Sequence[int], array: np.ndarray) -> np.ndarray:
    """Samples along a new first axis, from one sample, a stack of them or one long batch.

    `start` is a shape at which the model works. A free first axis that cannot be 1 is no batch.
    """
    if array.size and array.dtype.kind in ("biuf" if x.dtype.kind == "f" else "biu"):
        batch = x.shape[0] if x.rank and isinstance(x.shape[0], int) else 1
        is_batched = x.rank > 1 and start[0] == batch
        if is_batched and _fits(array.shape[1:], x.shape[1:]) and len(array) >= batch:
            return array[: len(array) // batch * batch].reshape(-1, batch, *array.shape[1:])
        if _fits(array.shape, x.shape):
            return array[None]
        if _fits(array.shape[1:], x.shape):
            return array
        if _fits((1, *array.shape), x.shape):
            return array[None, None]
    raise UsageError(
        f"{name} is {x}, and the calibration data is {array.dtype}{show_shape(array.shape)}; "
        "give samples of that shape, or a stack of them"
    )


def _converted(name: str, x: Value, array: np.ndarray) -> np.ndarray:
    """A copy, since an iterable may fill one array again and again."""
    with np.errstate(all="ignore"):
        sample = np.array(array, x.dtype)
    if not (np.isfinite(sample).all() if x.dtype.kind == "f" else np.array_equal(sample, array)):
        raise UsageError(
            f"the calibration data for {name} holds NaN, infinity or numbers beyond {x.dtype}; "
            "take those samples out"
        )
    return sample
