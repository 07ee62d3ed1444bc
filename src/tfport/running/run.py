"""tfport.run: a TensorFlow model in NumPy, or a converted file on its runtime."""

import contextlib
import functools
import statistics
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfport import formats, frontend, passes
from tfport.errors import ConversionError, UsageError, only_conversion_errors
from tfport.labels import parse_labels, read_labels
from tfport.ops.evaluation import EvaluationError, evaluate
from tfport.options import Inputs, PathLike, Request, make_request
from tfport.running import feeds, findings
from tfport.running.findings import Class
from tfport.running.result import Result
from tfport.targets import listing
from tfport.targets.listing import Tensor
from tfport.verify.runner import Runner, RuntimeFailure, RuntimeMissing
from tfport.verify.worker import timed

Arrays = dict[str, np.ndarray]

_LONGEST_SECONDS = 600.0
_TIMED_SECONDS = 1.0
_LARGEST_LABELS = 1 << 24


class _Program(NamedTuple):
    inputs: Sequence[Tensor]
    call: Callable[[list[Arrays]], list[tuple[Arrays, float]]]
    """The outputs and the seconds for each of several feeds."""
    for_apps: bool = False
    pixel_range: feeds.PixelRange | None = None


@only_conversion_errors()
def run(
    file: PathLike,
    *samples: Any,
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    tags: Iterable[str] | None = None,
    pin: Mapping[str, Any] | None = None,
    labels: "PathLike | None" = None,
    pixel_range: tuple[float, float] | None = None,
    top: int = 5,
    threshold: float = 0.5,
    time: bool = False,
) -> list[Result]:
    """Runs a TensorFlow model, or a .tflite, .onnx or .uff file. Gives a result per sample.

    Args:
        samples: Images, WAV, .npy or .npz files, arrays, or mappings from input names to those.
        labels: A text file or a label map. By default, the labels in a .tflite file's metadata.
        pixel_range: What black and white are fed as. By default as metadata says, or 0 and 255.
        top: How many classes to list.
        threshold: The lowest score of a detection to list.
        time: Whether to time further calls.
            The other options choose a part of a TensorFlow model, as in `convert`.
    """
    path, request = (
        Path(file).expanduser(),
        make_request(inputs, outputs, signature, pin, tags=tags),
    )
    target = listing.target_of(path)
    names = read_labels(labels) if labels else _packed_labels(path) if target == "tflite" else {}
    with _converted(path, target, request) if target else _source(path, request) as program:
        prepared = feeds.samples(samples, program.inputs, pixel_range or program.pixel_range)
        answers = program.call([sample.feeds for sample in prepared])
        return [
            _result(sample, arrays, names, top, threshold, program.for_apps)._replace(
                seconds=_median_seconds(program, sample.feeds, seconds) if time else None
            )
            for sample, (arrays, seconds) in zip(prepared, answers, strict=True)
        ]


@contextlib.contextmanager
def _source(path: Path, request: Request) -> Iterator[_Program]:
    imported = frontend.import_model(formats.load(path, request.signature, request.tags), request)
    graph = passes.optimize(imported.graph)

    def call(arrays: Arrays) -> Arrays:
        results = evaluate(graph, list(arrays.values()), None, _LONGEST_SECONDS)
        return dict(zip(imported.outputs, results, strict=True))

    inputs = list(map(listing.described, imported.inputs, graph.inputs))
    try:
        yield _Program(inputs, lambda series: list(map(functools.partial(timed, call), series)))
    except EvaluationError as error:
        raise UsageError(f"the model fails on this input: {error}") from None


@contextlib.contextmanager
def _converted(path: Path, target: str, request: Request) -> Iterator[_Program]:
    with Runner(target) as runner:
        file = listing.read_whole(path, target, request)

        def call(series: list[Arrays]) -> list[tuple[Arrays, float]]:
            answers = runner.run_series(path, series, _LONGEST_SECONDS, **file.choices)
            return [({x.name: x.to_real(a[x.name]) for x in file.outputs}, s) for a, s in answers]

        pixel_range = None
        if file.normalization and all("float" in x.dtype for x in file.inputs):
            mean, std = map(np.array, file.normalization)
            pixel_range = -mean / std, (255 - mean) / std
        try:
            yield _Program(file.inputs, call, file.has_metadata, pixel_range)
        except RuntimeMissing as missing:
            raise ConversionError(f"running {path} needs {missing}; install it") from None
        except RuntimeFailure as failure:
            cause = " ".join(str(failure).split())[:400]
            raise ConversionError(f"the runtime cannot run {path} on this input: {cause}") from None


def _packed_labels(path: Path) -> dict[int, str]:
    """Metadata keeps its label file in a zip archive at the end of the model."""
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if "label" in member.filename.lower() and member.file_size <= _LARGEST_LABELS:
                return parse_labels(archive.read(member), path)
    return {}


def _median_seconds(program: _Program, arrays: Arrays, first: float) -> float:
    """The first call also sets the runtime up, so it does not count."""
    calls = int(np.clip(_TIMED_SECONDS / max(first, 1e-6), 3, 50))
    return statistics.median(seconds for _, seconds in program.call([arrays] * (calls + 1))[1:])


def _result(
    sample: feeds.Sample,
    outputs: Arrays,
    labels: dict[int, str],
    top: int,
    threshold: float,
    for_apps: bool,
) -> Result:
    detections = findings.detections(outputs, labels, threshold, for_apps)
    classes, mask, shares = {}, None, []
    if detections is None:
        classes = {
            name: best
            for name, x in outputs.items()
            if (best := findings.top_classes(x, labels, top))
        }
        mask = next((m for m in map(findings.mask, outputs.values()) if m is not None), None)
    if mask is not None:
        numbers, counts = (column.tolist() for column in np.unique(mask, return_counts=True))
        every = (
            Class(n, labels.get(n, ""), c / mask.size) for n, c in zip(numbers, counts, strict=True)
        )
        shares = sorted(every, key=lambda share: -share.score)[:top]
    return Result(sample, outputs, classes, detections, mask, shares, None)
