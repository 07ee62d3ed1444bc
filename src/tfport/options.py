"""What the user asked for, checked and in one form."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfport.errors import UsageError
from tfport.profiles import Profile

GivenShape: TypeAlias = tuple[int | None, ...]
"""None is a dynamic dimension."""
Inputs: TypeAlias = "Mapping[str, Sequence[int | None] | None] | Iterable[str] | None"
PathLike: TypeAlias = "str | os.PathLike[str]"


class Request(NamedTuple):
    """Which part of a model to take. Whatever is empty is found from the model."""

    inputs: dict[str, GivenShape | None]
    outputs: tuple[str, ...]
    signature: str | None
    pin: dict[str, Any]
    nchw_inputs: tuple[str, ...] = ()
    nchw_outputs: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    rename: tuple[tuple[str, str], ...] = ()
    drop_fake_quant: bool = False

    def command(
        self, source: PathLike, destination: "PathLike | None", verb: str = "convert"
    ) -> str:
        """The same request, to paste into a shell."""
        words = ["tfport", verb, os.fspath(source)]
        words += ["-o", os.fspath(destination)] if destination else []
        for name, shape in self.inputs.items():
            sizes = ",".join("?" if size is None else str(size) for size in shape or ())
            words += ["--input", name if shape is None else f"{name}={sizes}"]
        for name in self.outputs:
            words += ["--output", name]
        for name, value in self.pin.items():
            words += ["--pin", f"{name}={json.dumps(np.asarray(value).tolist())}"]
        for option, names in {
            "--nchw-input": self.nchw_inputs,
            "--nchw-output": self.nchw_outputs,
            "--tag": self.tags,
            "--rename": map("=".join, self.rename),
        }.items():
            words += (word for name in names for word in (option, name))
        words += ["--drop-fake-quant"] * self.drop_fake_quant
        return shlex.join(words + ["--signature", self.signature or ""] * bool(self.signature))


class Quantization(NamedTuple):
    """The quantising arguments of `tfport.convert`, which describes them."""

    mode: str
    calibration: Any = None
    input_type: str = "float32"
    output_type: str = "float32"
    input_ranges: Mapping[str, tuple[float, float]] = {}
    default_range: tuple[float, float] | None = None
    keep_float: tuple[str, ...] = ()
    integer_only: bool = False

    @property
    def is_integer(self) -> bool:
        """Whether activations are quantised as well as weights."""
        return self.mode not in ("fp16", "dynamic", "inputs")


class App(NamedTuple):
    """The arguments of `tfport.convert` for the profile android."""

    labels: "PathLike | None" = None
    mean: tuple[float, ...] = ()
    std: tuple[float, ...] = ()
    detections: int | None = None


class Options(NamedTuple):
    """How to write the file."""

    opset: int | None = None
    profile: Profile = Profile()
    quantization: Quantization | None = None
    app: App = App()
    custom_operator: bool = False

    @property
    def is_for_speed(self) -> bool:
        """Whether to suit a CPU's float kernels. Quantisers and delegates want plain forms."""
        return not self.quantization and not self.profile.family


def make_request(
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    pin: Mapping[str, Any] | None = None,
    nchw_inputs: Iterable[str] | None = None,
    nchw_outputs: Iterable[str] | None = None,
    tags: Iterable[str] | None = None,
    rename: Mapping[str, str] | None = None,
    drop_fake_quant: bool = False,
) -> Request:
    shapes = inputs if isinstance(inputs, Mapping) else dict.fromkeys(_names(inputs, "inputs"))
    checked = {name: _shape(name, shapes[name]) for name in _names(shapes, "inputs")}
    _names(pin, "pin")
    nchw = _names(nchw_inputs, "nchw_inputs"), _names(nchw_outputs, "nchw_outputs")
    request = Request(checked, _names(outputs, "outputs"), signature, dict(pin or {}), *nchw)
    pairs = zip(_names(rename, "rename"), _names((rename or {}).values(), "rename"), strict=True)
    return request._replace(
        tags=_names(tags, "tags"), rename=tuple(pairs), drop_fake_quant=bool(drop_fake_quant)
    )


def _names(given: Any, what: str) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else tuple(given if given is not None else ())
    if not all(isinstance(name, str) for name in names):
        raise UsageError(f"{what} takes the names of tensors, as strings")
    return names


def _shape(name: str, given: Any) -> GivenShape | None:
    if given is None:
        return None
    try:
        shape = tuple(None if size is None or size == -1 else size.__index__() for size in given)
    except (AttributeError, TypeError):
        raise UsageError(
            f"the shape of {name} must list integers, and None where dynamic"
        ) from None
    if any(size is not None and size < 0 for size in shape):
        raise UsageError(f"the shape of {name} has a negative size; use ? or None where dynamic")
    return shape
