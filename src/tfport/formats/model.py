"""A TensorFlow model in memory, whichever files it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

Tensor = tuple[str, int]
"""A node's name and the index of one of its outputs."""


@dataclass(frozen=True, slots=True)
class DataType:
    """`numpy` is None for strings, resources and variants, and the storage type for quint8."""

    name: str
    numpy: np.dtype | None


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """Attributes are decoded on access, and those left at their default may be absent.

    They are int, float, bool, str, DataType, an array, a shape (a tuple with None for an unknown
    dimension, or None for an unknown rank), a function's name, or a list of one of those.
    """

    name: str
    op: str
    inputs: tuple[Tensor, ...]
    control_inputs: tuple[str, ...]
    attrs: Mapping[str, Any]


@dataclass(eq=False, repr=False)
class Function:
    """In `nodes` and `outputs`, an argument is the tensor (its name, 0)."""

    name: str
    arguments: tuple[str, ...]
    nodes: Mapping[str, Node]
    outputs: tuple[Tensor, ...]
    control_outputs: tuple[str, ...]


class Signature(NamedTuple):
    inputs: dict[str, Tensor]
    outputs: dict[str, Tensor]
    shapes: dict[str, tuple[int | None, ...] | None]


@dataclass(eq=False, repr=False)
class Model:
    """`variables` maps the name of a variable's node to its saved value, read on access."""

    kind: str
    nodes: dict[str, Node]
    functions: Mapping[str, Function] = field(default_factory=dict)
    producer: int = 0
    signatures: dict[str, Signature] = field(default_factory=dict)
    variables: Mapping[str, np.ndarray] = field(default_factory=dict)
