"""UFF files for TensorRT's UFF parser, in the forms that NVIDIA's own converter writes."""

from collections import Counter
from pathlib import Path

from tfport import ops, passes
from tfport.errors import UnsupportedError
from tfport.ir import Graph, Interface
from tfport.options import Options
from tfport.passes.legalize import legalize
from tfport.targets import NeedsOnnx, Plugged, Target, Written
from tfport.targets.uff import container, kernels, limits, nodes, rewrites, usage
from tfport.targets.uff.preprocessing import later_inputs

_RUNTIME = "TensorRT 8 or older; TensorRT's parser has not been run on this file"


def with_plugins(
    graph: Graph, reference: Graph, interface: Interface, options: Options
) -> Plugged | None:
    if not any(node.op in (ops.detections, ops.nms) for node in graph.walk()):
        return None
    from tfport.targets.uff import detector

    return detector.with_plugins(graph, reference, interface)


def lower(graph: Graph, options: Options, notes: set[str]) -> Graph:
    limits.check_inputs(graph)
    graph = passes.unroll_short_loops(graph)
    try:
        graph = legalize(graph, "UFF", limits.KEPT_WHOLE, rewrites.RULES, notes)
    except UnsupportedError as refusal:
        raise NeedsOnnx(str(refusal)) from None
    limits.check(graph)
    return graph


def write(graph: Graph, interface: Interface, path: Path, options: Options) -> Written:
    limits.check_names(graph, interface)
    network = nodes.assemble(graph, interface, kernels.EMITTERS)
    container.write(network, path)
    operators = Counter(node.operation for node in network.nodes)
    del operators["Const"], operators["Input"], operators["MarkOutput"]
    return Written(operators, _RUNTIME, usage=usage.lines(graph, interface, path.name))


TARGET = Target(lower, write, later_inputs=later_inputs, with_plugins=with_plugins)
