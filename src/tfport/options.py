"""What the user asked for, checked and in one form."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from tfport.errors import UsageError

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


class Options(NamedTuple):
    """How to write the file."""

    opset: int | None = None


def make_request(
    inputs: Inputs = None,
    outputs: Iterable[str] | None = None,
    signature: str | None = None,
    pin: Mapping[str, Any] | None = None,
) -> Request:
    shapes = inputs if isinstance(inputs, Mapping) else dict.fromkeys(_names(inputs, "inputs"))
    checked = {name: _shape(name, shapes[name]) for name in _names(shapes, "inputs")}
    _names(pin, "pin")
    return Request(checked, _names(outputs, "outputs"), signature, dict(pin or {}))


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
