"""One package for each file format.

Every target has:
- `lower(graph, options, notes)`, which gives a graph that the format can hold;
- `write(graph, interface, path, options)`, which gives a `Written`;
- `runtime.load(path)`, a function from named arrays to named arrays, for a child process.

It may also have:
- `integer_form(options)`, if it quantises; it then writes the grids of a graph's values;
- `later_inputs(graph, names)`, which may give a `Cut` when the user has named no input;
- `adapt(graph, inputs, outputs, options)`, which gives an `Adapted` imported graph;
- `with_plugins(optimised, imported, interface, options)`, which may give a `Plugged`.
"""

import importlib
from collections import Counter
from types import ModuleType
from typing import Any, NamedTuple

from tfport.errors import UnsupportedError
from tfport.ir import Graph, Interface, Value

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


class Adapted(NamedTuple):
    """The imported graph as a profile lays it out, which the file is then verified against."""

    graph: Graph
    outputs: tuple[str, ...]
    decisions: list[str]
    task: Any = None


class Plugged(NamedTuple):
    """A detector whose head is a plugin, and the `reference` that its file is to agree with."""

    graph: Graph
    reference: Graph
    selections: Graph
    """For each head, the results of `detections` and then those of the plugin."""
    interface: Interface
    notes: list[str]

    @classmethod
    def split(cls, graph: Graph, both: Graph, interface: Interface, notes: list[str]) -> "Plugged":
        """`both` has the reference's outputs, and then the selections."""
        count = len(graph.outputs)
        parts = both.outputs[:count], both.outputs[count:]
        reference, selections = (Graph(both.inputs, both.nodes, part) for part in parts)
        return cls(graph, reference, selections, interface, notes)


class NeedsOnnx(UnsupportedError):
    """A refusal that ONNX has no cause for. The API adds the command that writes ONNX."""


def target(name: str) -> ModuleType:
    return importlib.import_module(f"tfport.targets.{name}")
