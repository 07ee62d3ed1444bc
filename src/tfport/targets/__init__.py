"""One package for each file format.

A target package has `lower(graph, options, notes)`, which gives a graph that the format can hold,
and `write(graph, interface, path, options)`, which gives a `Written`. Its module `runtime` has
`load(path)`, which gives a function from named arrays to named arrays; that runs in a child process.
A target may also have `later_inputs(graph, names)`, which sees the imported graph when the user has
named no input, and may give a `Cut`.
"""

import importlib
from collections import Counter
from types import ModuleType
from typing import NamedTuple

from tfport.errors import UnsupportedError
from tfport.ir import Value

TARGETS = ("tflite", "onnx", "uff")


class Written(NamedTuple):
    operators: Counter[str]
    runtime: str
    """The oldest runtime that loads the file."""
    notes: tuple[str, ...] = ()
    usage: tuple[str, ...] = ()
    """Code and commands that load the file."""


class Cut(NamedTuple):
    """Tensors to start at, by their TensorFlow names, and what that leaves to the caller."""

    inputs: dict[str, Value]
    decision: str


class NeedsOnnx(UnsupportedError):
    """A refusal that ONNX has no cause for. The API adds the command that writes ONNX."""


def target(name: str) -> ModuleType:
    return importlib.import_module(f"tfport.targets.{name}")
