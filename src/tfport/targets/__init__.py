"""One package for each file format.

Each has a `TARGET`, and a `runtime.load(path)` that gives a function from named arrays to named
arrays, for a child process.
"""

import importlib
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfport.errors import UnsupportedError
from tfport.ir import Graph, Interface, Value
from tfport.options import Options
from tfport.passes.integer import IntegerForm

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


class Target(NamedTuple):
    """What the pipeline asks of a format."""

    lower: Callable[[Graph, Options, set[str]], Graph]
    """Gives a graph that the format can hold, and adds notes for the receipt."""
    write: Callable[[Graph, Interface, Path, Options], Written]
    later_inputs: Callable[[Graph, tuple[str, ...]], Cut | None] = lambda *_: None
    """Asked when the user has named no input."""
    needs_fixed_shapes: Callable[[Options], bool] = lambda _: False
    adapt: Callable[[Graph, Sequence[str], Sequence[str], Options], Adapted | None] = lambda *_: (
        None
    )
    """Takes the imported graph, and the names of its inputs and outputs."""
    with_plugins: Callable[[Graph, Graph, Interface, Options], Plugged | None] = lambda *_: None
    """Takes the optimised graph, and the imported one."""
    integer_form: Callable[[Options], IntegerForm] | None = None
    """With one, `write` stores values on their grids."""


def target(name: str) -> Target:
    return importlib.import_module(f"tfport.targets.{name}").TARGET
