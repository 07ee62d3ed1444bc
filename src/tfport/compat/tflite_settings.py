"""What toco's flags and TFLiteConverter's attributes both mean, as options of `tfport.convert`."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfport.compat.conversion import Conversion, note
from tfport.destination import staged
from tfport.errors import UsageError
from tfport.formats import Model
from tfport.frontend.boundary import Boundary
from tfport.frontend.names import choose_signature, name_of, resolve
from tfport.inspection.dot import as_dot
from tfport.targets import listing

FLOAT = "float32"
NO_FLEX = "tfport writes builtin operators only, so the file needs no Flex delegate"
NO_CUSTOM_OPS = "an op that tfport lacks is refused, never left for the device to fail on"
ROUNDING_ONLY = "tfport arranges ranges itself, and only the rounding would differ"
_INTEGER_EDGES = ("uint8", "int8", "int16")


class Settings(NamedTuple):
    """Types are NumPy's names. `stats` has the (mean, std) of inputs."""

    inference_type: str
    input_type: str | None
    output_type: str | None
    stats: Mapping[str, tuple[float, float]]
    default_range: tuple[float, float] | None
    post_training: str | None
    """A mode of `quantize`, for what came after toco: weights only, or with `calibration`."""
    calibration: Any = None
    integer_only: bool = False


def with_quantization(conversion: Conversion, model: Model, settings: Settings) -> Conversion:
    inner = settings.inference_type
    if inner not in (FLOAT, "uint8", "int8"):
        raise UsageError(
            f"the inference type {inner} is not supported; use FLOAT or QUANTIZED_UINT8"
        )
    # An input type such as INT32 only repeats what the graph says.
    fed = settings.input_type or inner
    fed, fetched = fed if fed in _INTEGER_EDGES else FLOAT, settings.output_type or inner
    mode = settings.post_training or (None if inner == FLOAT else inner)
    options: dict[str, Any] = {"quantize": mode, "calibration": settings.calibration}
    if fed != FLOAT and settings.calibration is None:
        options["input_ranges"] = _input_ranges(conversion.boundary(model), settings.stats, fed)
        options["quantize"] = mode = mode or "inputs"
    elif settings.stats:
        why = "calibration finds the inputs' ranges" if fed != FLOAT else "the inputs are float"
        note(f"mean and std do not apply, as {why}; the file does not normalise")
    if settings.default_range and mode in _INTEGER_EDGES and settings.calibration is None:
        options["default_range"] = settings.default_range
    elif settings.default_range:
        note("the default ranges do not apply, as no activation needs one")
    if fetched != FLOAT and _ends_in_detections(model, conversion.boundary(model)):
        fetched = FLOAT
    edges = {"input_type": fed, "output_type": fetched}
    options |= {key: dtype for key, dtype in edges.items() if dtype != FLOAT}
    return conversion.with_options(
        **options, **{"integer_only": True} if settings.integer_only else {}
    )


def _input_ranges(
    boundary: Boundary, stats: Mapping[str, tuple[float, float]], dtype: str
) -> dict[str, tuple[float, float]]:
    """real = (level - mean) / std, with the mean rounded to a level."""
    given, limits = {name.removesuffix(":0"): pair for name, pair in stats.items()}, np.iinfo(dtype)
    if unknown := given.keys() - {x.name for x in boundary.inputs}:
        raise UsageError(
            f"{min(unknown)} has a mean and std, and is not an input; correct the name"
        )
    ranges = {}
    for name in (x.name for x in boundary.inputs if x.dtype.kind == "f"):
        if name not in given:
            note(f"{name} has no mean and std, so it gets 0 and 1: each level stands for itself")
        mean, std = given.get(name, (0, 1))
        if not (limits.min <= mean <= limits.max and 0 < std < math.inf):
            raise UsageError(
                f"{name} needs a mean from {limits.min} to {limits.max} and a std above 0; for "
                "inputs from -1 to 1, give 127.5 and 127.5"
            )
        zero = math.floor(mean + 0.5)
        ranges[name] = (limits.min - zero) / std, (limits.max - zero) / std
    return ranges


def _ends_in_detections(model: Model, boundary: Boundary) -> bool:
    """That op gives floats, whatever goes into it."""
    ops = {model.nodes[name].op for name, _ in boundary.outputs.values()}
    return "TFLite_Detection_PostProcess" in ops


def in_saved_model_order(conversion: Conversion, model: Model) -> Conversion:
    """TensorFlow 1 knows a SavedModel's tensors by the graph's names, and sorts them by those."""
    request = conversion.request
    _, signature = choose_signature(model, request.signature, not request.outputs)
    fed, fetched = (signature.inputs, signature.outputs) if signature else ({}, {})
    shapes = {
        name_of(resolve(model, fed, name)[1]): shape for name, shape in request.inputs.items()
    }
    outputs = [resolve(model, fetched, name)[1] for name in request.outputs] or fetched.values()
    return conversion.with_options(
        inputs=dict(sorted(shapes.items())), outputs=sorted(map(name_of, outputs))
    )


def drawing_of(file: Path) -> bytes:
    return as_dot(listing.read(file, "tflite")).encode()


def write_drawing(file: Path, destination: Path) -> None:
    with staged(destination.expanduser(), file) as path:
        path.write_bytes(drawing_of(file))


def dump_drawing(file: Path, folder: str | Path) -> None:
    write_drawing(file, Path(folder, "toco_AFTER_TRANSFORMATIONS.dot"))


def allows_integers_only(sets: Sequence[str]) -> bool:
    """From the names of OpsSet's members."""
    if "SELECT_TF_OPS" in sets:
        note(f"SELECT_TF_OPS is not needed: {NO_FLEX}")
    return "TFLITE_BUILTINS" not in sets and any("INT8" in name for name in sets)


def is_trained_for_integers(model: Model) -> bool:
    bodies = (model.nodes, *(function.nodes for function in model.functions.values()))
    return any(node.op.startswith("FakeQuant") for nodes in bodies for node in nodes.values())
