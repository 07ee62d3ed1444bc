"""One package for each file format.

A target package has `lower(graph, options, notes)`, which gives a graph that the format can hold,
and `write(graph, interface, path, options)`, which gives a `Written`. Its module `runtime` has
`load(path)`, which gives a function from named arrays to named arrays; that runs in a child process.
"""

import importlib
from collections import Counter
from types import ModuleType
from typing import NamedTuple

TARGETS = ("tflite", "onnx")


class Written(NamedTuple):
    operators: Counter[str]
    runtime: str
    """The oldest runtime that loads the file."""
    notes: tuple[str, ...] = ()


def target(name: str) -> ModuleType:
    return importlib.import_module(f"tfport.targets.{name}")
