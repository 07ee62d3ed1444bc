"""tfport.inspect: what a model holds, and what to do with it next."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tfport.errors import only_conversion_errors
from tfport.inspection.converted import inspect_converted
from tfport.inspection.report import Report
from tfport.inspection.source import inspect_source
from tfport.options import Inputs, PathLike, make_request
from tfport.targets import listing

__all__ = ["Report", "inspect"]


@only_conversion_errors()
def inspect(
    file: PathLike,
    *,
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    tags: Iterable[str] | None = None,
    pin: Mapping[str, Any] | None = None,
    tensors: str | None = None,
) -> Report:
    """Describes a TensorFlow model, or a .tflite, .onnx or .uff file.

    Args:
        tensors: Also lists the tensors whose name or op holds this text; "" lists them all.
            The other options choose a part of a TensorFlow model, as in `convert`.
    """
    path, request = (
        Path(file).expanduser(),
        make_request(inputs, outputs, signature, pin, tags=tags),
    )
    if target := listing.target_of(path):
        report = inspect_converted(path, listing.read_whole(path, target, request))
    else:
        report = inspect_source(path, request, tensors is not None)
    if tensors is None:
        return report._replace(tensors=None)
    wanted = tensors.lower()
    matching = (x for x in report.tensors or () if wanted in f"{x.tensor.name}\n{x.op}".lower())
    return report._replace(tensors=tuple(matching))
