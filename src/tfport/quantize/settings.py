"""Checks the quantising arguments of a conversion against each other."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfport.errors import UsageError
from tfport.options import Quantization

_EDGE_TYPES = {
    "fp16": (),
    "dynamic": (),
    "inputs": (),
    "int8": ("int8", "uint8"),
    "int16": ("int16",),
    "uint8": ("uint8",),
}


def checked(
    target: str,
    mode: str | None,
    calibration: Any,
    input_type: str | None,
    output_type: str | None,
    input_ranges: Mapping[str, Sequence[float]] | None,
    default_range: Sequence[float] | None,
    keep_float: Iterable[str] | None,
    integer_only: bool,
) -> Quantization:
    if mode is None:
        raise UsageError("these options only apply to a quantised file; add --quantize int8")
    if mode not in _EDGE_TYPES:
        raise UsageError(f"{mode!r} is not a way to quantise; use {', '.join(_EDGE_TYPES)}")
    if target == "uff":
        raise UsageError("a .uff file holds floats, and TensorRT quantises it; write .onnx instead")
    if not isinstance(input_ranges or {}, Mapping):
        raise UsageError("input_ranges maps the names of inputs to (low, high)")
    settings = Quantization(
        mode,
        calibration,
        input_type or "float32",
        output_type or "float32",
        {name.removesuffix(":0"): _range(name, r) for name, r in (input_ranges or {}).items()},
        None if default_range is None else _range("the default", default_range),
        (keep_float,) if isinstance(keep_float, str) else tuple(keep_float or ()),
        integer_only,
    )
    allowed = ("float32", *_EDGE_TYPES[mode])
    # A model that computes in float can still take bytes, given the range that they stand for.
    takes_bytes = not settings.is_integer and settings.input_type in _EDGE_TYPES["int8"]
    if mode == "inputs" and not takes_bytes:
        raise UsageError("--quantize inputs needs --input-type uint8 or int8, and --input-range")
    for edge in (*[settings.input_type] * (not takes_bytes), settings.output_type):
        if edge not in allowed:
            raise UsageError(f"{mode} files have no {edge} edges; use {' or '.join(allowed)}")
    has_ranges = calibration is not None or settings.default_range is not None
    has_ranges |= bool(settings.input_ranges) and not takes_bytes
    if not settings.is_integer and (has_ranges or integer_only):
        raise UsageError(
            f"{mode} computes in float and takes no calibration data or ranges; leave them out, "
            "or use --quantize int8"
        )
    if integer_only and settings.keep_float:
        raise UsageError("--integer-only forbids what --keep-float asks for; leave one out")
    return settings


def _range(name: str, given: Any) -> tuple[float, float]:
    try:
        low, high = map(float, given)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise UsageError(f"the range of {name} must be two numbers, the lower one first")
    return low, high
