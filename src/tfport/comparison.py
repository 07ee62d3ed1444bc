"""tfport.verify_file: finds the part of a model that a converted file stands for, and compares."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tfport import formats, frontend, media, targets
from tfport.errors import FormatError, UsageError, VerificationError, only_conversion_errors
from tfport.frontend.names import choose_signature, resolve
from tfport.ir import Graph
from tfport.ops.evaluation import EvaluationError
from tfport.ops.windows import to_channels_last
from tfport.options import App, GivenShape, Inputs, Options, PathLike, Request, make_request
from tfport.passes import channels, sizes
from tfport.preparation import Source, prepare
from tfport.profiles import parse_profile
from tfport.receipt import Verification
from tfport.running import feeds
from tfport.targets import listing
from tfport.targets.listing import Listing, Tensor
from tfport.verify import Runner, check, finished
from tfport.verify.samples import stretched

_DATA_SUFFIXES = (*media.ARRAY_SUFFIXES, *media.IMAGE_SUFFIXES, *media.SOUND_SUFFIXES)


@only_conversion_errors()
def verify_file(
    model: PathLike,
    file: PathLike,
    *,
    data: Any = None,
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    tags: Iterable[str] | None = None,
    pin: Mapping[str, Any] | None = None,
    nchw_inputs: Iterable[str] | None = None,
    nchw_outputs: Iterable[str] | None = None,
    drop_fake_quant: bool = False,
    profile: str | None = None,
) -> Verification:
    """Checks a .tflite, .onnx or .uff file from any converter against its TensorFlow model.

    The cut and the shapes come from the file. Where its names are not the model's, the options of
    `convert` name the tensors, in the file's order.

    Args:
        data: Inputs to compare on: a file or a folder of them, a {name: array}, or a list of those.

    Raises:
        VerificationError: The file differs, or its runtime rejects it.
    """
    request = make_request(
        inputs, outputs, signature, pin, nchw_inputs, nchw_outputs, tags, None, drop_fake_quant
    )
    path = Path(file).expanduser()
    if (target := listing.target_of(path)) is None:
        cause = "is not a .tflite, .onnx or .uff file" if path.exists() else "does not exist"
        raise FormatError(
            f"{path} {cause}; give the TensorFlow model first, then the converted file"
        )
    with Runner(target) as runner:
        listed = listing.read(path, target, signature)
        source = formats.load(Path(model).expanduser(), signature or listed.signature, request.tags)
        if signature is None and listed.signature in source.signatures:
            request = request._replace(signature=listed.signature)
        options = _as_written_for(profile, target, listed)
        if options is None:
            graph, names, listed = _plain_reference(source, request, listed)
        else:
            graph, names = _adapted_reference(source, request, listed, target, options)
        failures: list[str] = []
        if data is None:
            trials = _generated(graph, listed.inputs, failures)
        else:
            named = [x._replace(name=name) for name, x in zip(names, listed.inputs, strict=True)]
            trials = _given(graph, named, data)
        if not trials:
            return check.no_sample(failures)
        return finished.compare(graph, trials, data is not None, path, listed, runner)


def _as_written_for(profile: str | None, target: str, file: Listing) -> Options | None:
    """The options that gave the file other inputs and outputs than the model's, if any did."""
    shapes = [x.shape or () for x in file.outputs]
    rows = shapes[0][1] if len(shapes) == 4 and shapes[0][::2] == (1, 4) else None
    if profile is None and rows and file.has_metadata:
        profile = "android"
    if profile is None and not any(operator.type.endswith("_TRT") for operator in file.operators):
        return None
    return Options(profile=parse_profile(profile, target), app=App(detections=rows))


def _plain_reference(
    model: formats.Model, request: Request, file: Listing
) -> tuple[Graph, Sequence[str], Listing]:
    """The graph, the model's names for its inputs, and the file with its ends in the same order."""
    fed, fetched = _paired(model, request, file)
    shapes = {name: _shape(name, x, request) for name, x in fed.items()}
    request = request._replace(inputs=shapes, outputs=tuple(fetched))
    imported = frontend.import_model(model, request)
    if missing := imported.inputs[len(fed) :]:
        raise UsageError(
            f"the model also needs {', '.join(missing)}, which the file does not take; "
            "give the value that it was converted with, as --pin NAME=VALUE"
        )
    graph = channels.first_at_edges(imported.graph, imported.inputs, imported.outputs, request)
    return graph, list(fed), file._replace(inputs=(*fed.values(),), outputs=(*fetched.values(),))


def _adapted_reference(
    model: formats.Model, request: Request, file: Listing, target: str, options: Options
) -> tuple[Graph, Sequence[str]]:
    """The graph that `convert` checks such a file against, and the names of its inputs."""
    if not request.inputs and all(x.name in model.nodes for x in file.inputs):
        request = request._replace(inputs={x.name: _shape(x.name, x, request) for x in file.inputs})
    source = Source(model, request, frontend.import_model(model, request))
    imported, _, interface, _ = prepare(source, targets.target(target), options)
    if (len(interface.inputs), len(interface.outputs)) != (len(file.inputs), len(file.outputs)):
        raise UsageError(
            f"the file does not have the ends {', '.join(interface.inputs + interface.outputs)}; "
            "give the --input, --output and --for that it was converted with"
        )
    return imported.graph, interface.inputs


def _paired(
    model: formats.Model, request: Request, file: Listing
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The file's inputs and outputs, by the model's names for them."""
    key, signature = choose_signature(model, request.signature, False)
    input_keys, output_keys = (signature.inputs, signature.outputs) if signature else ({}, {})

    def known(x: Tensor, keys: dict[str, formats.Tensor]) -> str | None:
        for name in (x.name, x.name.removesuffix(":0").removeprefix(f"{key}_")):
            with contextlib.suppress(UsageError):
                return resolve(model, keys, name)[0]
        return None

    def pair(
        side: str, ends: Sequence[Tensor], keys: dict[str, formats.Tensor], given: Iterable[str]
    ) -> dict[str, Tensor]:
        found = [known(x, keys) for x in ends]
        wanted = [resolve(model, keys, name)[0] for name in given]
        by_name = {name: x for name, x in zip(found, ends, strict=True) if name}
        if len(by_name) == len(ends) and by_name.keys() >= set(wanted):
            chosen = wanted if wanted and side == "outputs" else by_name
            return {name: by_name[name] for name in chosen}
        if not wanted:
            wanted = list(getattr(frontend.import_model(model, request), side))
        if len(wanted) != len(ends):
            raise (VerificationError if given else UsageError)(
                f"the file's {side} are {', '.join(x.name for x in ends) or 'none'}, and the "
                f"model's are {', '.join(wanted) or 'none'}; name one for each, in order, "
                f"with --{side[:-1]}"
            )
        # Those that the file calls by other names go by position.
        rest = (
            x
            for name, x in zip(found, ends, strict=True)
            if name not in wanted or by_name[name or ""] is not x
        )
        return {name: by_name.get(name) or next(rest) for name in wanted}

    return (
        pair("inputs", file.inputs, input_keys, request.inputs),
        pair("outputs", file.outputs, output_keys, request.outputs),
    )


def _shape(name: str, x: Tensor, request: Request) -> GivenShape | None:
    for spelling in (name, f"{name}:0"):
        if (given := request.inputs.get(spelling)) is not None:
            return given
        if spelling in request.nchw_inputs and x.shape and len(x.shape) > 2:
            return tuple(x.shape[axis] for axis in to_channels_last(len(x.shape)))
    return x.shape


def _generated(graph: Graph, inputs: Sequence[Tensor], failures: list[str]) -> list[check.Expected]:
    first = sizes.start_shapes(graph)
    second = next(sizes.working_shapes(graph, first), first)
    trials = list(check.generated(graph, first, second, failures))
    if not any(x.quantization for x in inputs):
        return trials
    # A quantised input gets its whole range, and both sides get the same numbers.
    samples = (
        [
            x.to_real(_spread(array, x.dtype)).astype(array.dtype)
            if x.quantization and array.dtype.kind == "f"
            else array
            for x, array in zip(inputs, trial.sample, strict=True)
        ]
        for trial in trials
    )
    return [check.expectation(graph, sample) for sample in samples]


def _spread(array: np.ndarray, dtype: str) -> np.ndarray:
    limits = np.iinfo(dtype)
    return stretched(array, limits.min, limits.max).astype(dtype)


def _given(graph: Graph, inputs: Sequence[Tensor], data: Any) -> list[check.Expected]:
    entries: list[Any] = []
    for entry in [data] if isinstance(data, str | Path | Mapping | np.ndarray) else data:
        if isinstance(entry, str | Path) and Path(entry).is_dir():
            entries += sorted(
                f for f in Path(entry).iterdir() if f.suffix.lower() in _DATA_SUFFIXES
            )
        else:
            entries.append(entry)
    if not entries:
        raise UsageError("the data holds no sample; give .npy, .npz, image or WAV files")
    shaped = [
        x._replace(shape=listing.described("", own).shape)
        for x, own in zip(inputs, graph.inputs, strict=True)
    ]
    trials = []
    for sample in feeds.samples(entries, shaped, None):
        arrays = [
            (x.to_real(array) if own.dtype.kind == "f" else array).astype(own.dtype)
            for x, own, array in zip(shaped, graph.inputs, sample.feeds.values(), strict=True)
        ]
        try:
            trials.append(check.expectation(graph, arrays)._replace(weakness=""))
        except EvaluationError as error:
            raise UsageError(f"the model itself fails on {sample.label}: {error}") from None
    return trials
