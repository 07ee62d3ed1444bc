"""The table from TensorFlow's ops to the functions that import them."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from tfport import ops
from tfport.formats import Node
from tfport.frontend.items import Unsupported
from tfport.ir import Dim, Op, Shape, ShapeError, Value, dims

if TYPE_CHECKING:
    from tfport.frontend.session import Session

_REQUIRED: Any = object()
_Scalar = TypeVar("_Scalar", bool, int, float, str)
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Most models only need the first few, so the others are loaded when an op is not found.
_MODULES = ("basics", "arithmetic", "shapes", "slices", "layers")
_RARER_MODULES = (
    *("functional", "lists", "images", "selection", "detection"),
    *("quantization", "eight_bit", "einsum", "recurrent", "resampling", "patches", "colours"),
    *("suppression", "segments", "counting", "diagonals", "complex_numbers", "signals", "sparse"),
    *("ragged", "tables", "solvers", "special", "wrappers"),
)


def _checked(name: str, found: Any, kind: type) -> Any:
    if type(found) is not kind and (type(found), kind) not in ((int, float), (bool, int)):
        raise TypeError(f"the attribute {name} is not {kind.__name__}")
    return found


class Source:
    """The node being imported."""

    __slots__ = ("node", "op", "session")

    def __init__(self, node: Node, session: Session) -> None:
        self.node, self.op, self.session = node, node.op, session

    def attr(self, name: str, default: Any = _REQUIRED) -> Any:
        """Files leave out attributes at their default, so give the default of TensorFlow's op."""
        found = self.node.attrs.get(name, default)
        if found is _REQUIRED:
            raise ShapeError(f"the attribute {name} is missing")
        kind = type(default)
        return _checked(name, found, kind) if kind in (bool, int, float, str) else found

    def required(self, name: str, kind: type[_Scalar]) -> _Scalar:
        return _checked(name, self.attr(name), kind)

    def ints(self, name: str, default: Any = _REQUIRED) -> tuple[int, ...]:
        listed = _checked(name, self.attr(name, default), list)
        return tuple(_checked(name, n, int) for n in listed)

    def dtype(self, name: str, default: np.dtype = _REQUIRED) -> np.dtype:
        found = self.attr(name, default)
        if isinstance(found, np.dtype):
            return found
        if found.numpy is None or found.numpy.kind == "c":
            raise Unsupported(f"works on {found.name}, which no target has")
        return found.numpy


class Importer(NamedTuple):
    """`takes` is "values", "items" (lists, handles, complex too) or "anything" (Blocked too)."""

    function: Callable[..., Any]
    takes: str


_IMPORTERS: dict[str, Importer] = {}
REFUSALS: dict[str, str] = {}


def imports(*names: str, takes: str = "values") -> Callable[[_Function], _Function]:
    """Registers a function from the Source and the inputs to an output or a list of them."""

    def register(function: _Function) -> _Function:
        _IMPORTERS.update(dict.fromkeys(names, Importer(function, takes)))
        return function

    return register


def imports_directly(**table: Op | Callable[..., Value]) -> None:
    """Registers ops that have no attributes to read."""
    for name, function in table.items():
        imports(name)(lambda _, *inputs, function=function: function(*inputs))


def refuses(reason: str, *names: str) -> None:
    """Registers ops that have a better explanation than being unsupported."""
    REFUSALS.update(dict.fromkeys(names, reason))


def find(op: str) -> Importer | None:
    if op not in _IMPORTERS:
        for module in (*_MODULES, *_RARER_MODULES):
            importlib.import_module(f"tfport.frontend.importers.{module}")
            if op in _IMPORTERS or op in REFUSALS:
                break
    return _IMPORTERS.get(op)


def all_ops() -> list[str]:
    find("")
    return sorted(_IMPORTERS)


def known(value: Value, what: str) -> np.ndarray:
    if not value.is_constant:
        raise Unsupported(f"needs its {what} at conversion time, and the model computes it later")
    return value.array


def known_ints(value: Value, what: str) -> tuple[int, ...]:
    return tuple(map(int, known(value, what).ravel().tolist()))


def known_int(value: Value, what: str) -> int:
    return int(known(value, what).item())


def int32(value: Value) -> Value:
    return ops.astype(value, ops.INT32)


def scalar(value: Value) -> Value:
    """Old graphs pass a vector of one where a scalar is meant."""
    return ops.reshape(value, []) if value.rank else value


def as_shape(value: Value) -> Shape:
    """Sizes that TensorFlow requires not to be negative."""
    return tuple(dims.maximum(size, 0) for size in int32(value).dims)


def as_size(value: Value) -> Dim:
    (size,) = as_shape(value)
    return size
