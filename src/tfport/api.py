"""tfport.convert: checks its arguments, and lets only ConversionError out."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfport import pipeline, targets
from tfport.destination import staged
from tfport.errors import UnsupportedError, UsageError, only_conversion_errors
from tfport.options import Inputs, Options, PathLike, make_request
from tfport.pipeline import Progress
from tfport.profiles import parse_profile
from tfport.receipt import Receipt

if TYPE_CHECKING:
    from tfport.verify import Runner


@only_conversion_errors()
def convert(
    model: PathLike,
    destination: PathLike,
    *,
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    tags: Iterable[str] | None = None,
    pin: Mapping[str, Any] | None = None,
    drop_fake_quant: bool = False,
    quantize: str | None = None,
    calibration: Any = None,
    input_type: str | None = None,
    output_type: str | None = None,
    input_ranges: Mapping[str, Sequence[float]] | None = None,
    default_range: Sequence[float] | None = None,
    keep_float: Iterable[str] | None = None,
    integer_only: bool = False,
    profile: str | None = None,
    labels: "PathLike | None" = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    detections: int | None = None,
    custom_operator: bool = False,
    opset: int | None = None,
    nchw_inputs: Iterable[str] | None = None,
    nchw_outputs: Iterable[str] | None = None,
    rename: Mapping[str, str] | None = None,
    verify: bool = True,
    data: Any = None,
    report: "PathLike | None" = None,
    progress: Progress | None = None,
) -> Receipt:
    """Converts a TensorFlow model to the format that the destination's suffix names.

    Args:
        inputs: Tensor names, or a mapping from them to shapes with None for a dynamic size.
        outputs: Tensor names. "x" and "x:0" are the same tensor.
        signature: A SavedModel's signature, whose keys then name the inputs and outputs.
        tags: The tags of a SavedModel's graph, if it holds several.
        pin: Tensors to fix at a value.
        drop_fake_quant: Whether to leave out the FakeQuant nodes of quantisation-aware training.
        quantize: "fp16", "dynamic", "int8", "int16" (with int8 weights) or "uint8" (as TOCO).
            With "inputs" the model stays float, behind inputs of `input_type` and `input_ranges`.
        calibration: Typical inputs: a folder of images or WAV files, a .npy or .npz file, or an
            iterable of {name: array}.
        input_type: The type of a quantised file's float inputs: "float32", or its integer type.
        output_type: The same for its outputs.
        input_ranges: For inputs, the real (low, high) that their lowest and highest level, and
            black and white in calibration images, stand for.
        default_range: The (low, high) of tensors whose range neither training nor data gives.
        keep_float: Names of layers or scopes, or patterns with *, that are not to be quantised.
        integer_only: Whether to refuse a model of which a part would stay float.
        profile: Where the file must run: "android", "micro", "tflite-2.14", "tensorrt-8.2".
        labels: For android: class names, as a text file or a label map.
        mean: For android: apps feed (pixel - mean) / std. One number, or one for each channel.
        std: See `mean`.
        detections: For android: how many rows a detector's outputs have.
        custom_operator: Whether a detector's head is written as TFLite_Detection_PostProcess.
        opset: The ONNX opset.
        nchw_inputs: NHWC inputs that the file is to take as NCHW. `inputs` still gives NHWC.
        nchw_outputs: NHWC outputs that the file is to give as NCHW.
        rename: Other names for the file's inputs and outputs, by their usual ones.
        verify: Whether to run the file and compare it with the model.
        data: Inputs to verify on: a .npy or .npz file, a {name: array}, or an iterable of those.
        report: An .html file to write, with the receipt, operators, sizes and errors by layer.
        progress: Called with the name of each stage, and the share of the work that is done.

    Raises:
        ConversionError: Nothing was written, and an existing destination is untouched.
    """
    request = make_request(
        inputs, outputs, signature, pin, nchw_inputs, nchw_outputs, tags, rename, drop_fake_quant
    )
    source, destination = Path(model).expanduser(), Path(destination).expanduser()
    target = destination.suffix[1:].lower()
    if target not in targets.TARGETS:
        suffixes = ", ".join(f".{name}" for name in targets.TARGETS)
        raise UsageError(
            f"the output's suffix picks the format, so end {destination} in one of {suffixes}"
        )
    if opset is not None and target != "onnx":
        raise UsageError("an opset only applies to .onnx; leave it out")
    if data is not None and not verify:
        raise UsageError("data is only used for verification; leave it out, or verify")
    options = Options(opset=opset, profile=parse_profile(profile, target))
    if custom_operator and target != "tflite":
        raise UsageError("the custom operator only applies to .tflite; leave it out")
    if custom_operator and options.profile.family == "micro":
        raise UsageError("tfport cannot size Micro's arena for the custom operator; leave it out")
    options = options._replace(custom_operator=custom_operator)
    if any(given is not None for given in (labels, mean, std, detections)):
        from tfport.targets.tflite.apps.settings import checked_app

        options = options._replace(app=checked_app(options.profile, labels, mean, std, detections))
    ranges = calibration, input_type, output_type, input_ranges, default_range, keep_float
    if integer_only or any(given is not None for given in (quantize, *ranges)):
        from tfport.quantize.settings import checked

        options = options._replace(quantization=checked(target, quantize, *ranges, integer_only))
    try:
        with (
            _staged_report(report, source) as page,
            staged(destination, source) as path,
            _runner(target, verify) as runner,
        ):
            return pipeline.run(
                pipeline.read(source, request, progress),
                path,
                target,
                options,
                runner,
                data,
                progress,
                destination,
                page,
            )
    except targets.NeedsOnnx as refusal:
        command = request.command(source, destination.with_suffix(".onnx"))
        raise UnsupportedError(f"{refusal}\nTensorRT also reads ONNX: {command}") from None


def _staged_report(
    report: "PathLike | None", source: Path
) -> contextlib.AbstractContextManager[Path | None]:
    if report is None:
        return contextlib.nullcontext()
    if Path(report).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"the report is a web page, so end {report} in .html")
    return staged(Path(report).expanduser(), source)


def _runner(target: str, verify: bool) -> "contextlib.AbstractContextManager[Runner | None]":
    if not verify:
        return contextlib.nullcontext()
    from tfport.verify import Runner

    return Runner(target)
