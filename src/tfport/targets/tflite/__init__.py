"""TFLite files of builtin operators."""

from pathlib import Path

from tfport import passes
from tfport.ir import Graph, Interface
from tfport.options import Options
from tfport.passes.legalize import legalize
from tfport.targets import Written
from tfport.targets.tflite import container, kernels, rewrites, subgraphs


def lower(graph: Graph, options: Options, notes: set[str]) -> Graph:
    graph = passes.unroll_short_loops(graph)
    return legalize(graph, "TFLite", kernels.KERNELS, rewrites.RULES, notes)


def write(graph: Graph, interface: Interface, path: Path, options: Options) -> Written:
    return container.write(subgraphs.assemble(graph, interface, kernels.EMITTERS), interface, path)
