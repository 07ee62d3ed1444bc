"""tfport.convert: checks its arguments, and lets only ConversionError out."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfport import pipeline, targets
from tfport.destination import staged
from tfport.errors import ConversionError, UnsupportedError, UsageError
from tfport.options import Inputs, Options, PathLike, make_request
from tfport.pipeline import Progress
from tfport.profiles import parse_profile
from tfport.receipt import Receipt

if TYPE_CHECKING:
    from tfport.verify import Runner


def convert(
    model: PathLike,
    destination: PathLike,
    *,
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    pin: Mapping[str, Any] | None = None,
    profile: str | None = None,
    opset: int | None = None,
    nchw_inputs: Iterable[str] | None = None,
    nchw_outputs: Iterable[str] | None = None,
    verify: bool = True,
    data: Any = None,
    progress: Progress | None = None,
) -> Receipt:
    """Converts a TensorFlow model to the format that the destination's suffix names.

    Args:
        inputs: Tensor names, or a mapping from them to shapes with None for a dynamic size.
        outputs: Tensor names. "x" and "x:0" are the same tensor.
        signature: A SavedModel's signature, whose keys then name the inputs and outputs.
        pin: Tensors to fix at a value.
        profile: Where the file must run: "android", "micro", "tflite-2.14", "tensorrt-8.2".
        opset: The ONNX opset.
        nchw_inputs: NHWC inputs that the file is to take as NCHW. Their shapes stay NHWC in `inputs`.
        nchw_outputs: NHWC outputs that the file is to give as NCHW.
        verify: Whether to run the file and compare it with the model.
        data: Inputs to verify on: a .npy or .npz file, a {name: array}, or an iterable of those.
        progress: Called with the name of each stage, and the share of the work that is done.

    Raises:
        ConversionError: Nothing was written, and an existing destination is untouched.
    """
    request = make_request(inputs, outputs, signature, pin, nchw_inputs, nchw_outputs)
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
    try:
        with staged(destination, source) as path, _runner(target, verify) as runner:
            receipt = pipeline.run(source, path, target, request, options, runner, data, progress)
    except targets.NeedsOnnx as refusal:
        command = request.command(source, destination.with_suffix(".onnx"))
        raise UnsupportedError(f"{refusal}\nTensorRT also reads ONNX: {command}") from None
    except ConversionError:
        raise
    except MemoryError:
        raise ConversionError(
            "the conversion ran out of memory; give smaller input shapes"
        ) from None
    except Exception as error:
        raise ConversionError(
            f"tfport failed on this model ({type(error).__name__}: {error}). If the file is not "
            "damaged, this is a fault in tfport: please report it."
        ) from error
    return receipt._replace(path=str(destination))


def _runner(target: str, verify: bool) -> "contextlib.AbstractContextManager[Runner | None]":
    if not verify:
        return contextlib.nullcontext()
    from tfport.verify import Runner

    return Runner(target)
