"""ONNX files of standard operators."""

from pathlib import Path

from tfport import ops, passes
from tfport.errors import UsageError
from tfport.ir import Graph, Interface
from tfport.options import Options
from tfport.passes import channels, recurrent, transposes
from tfport.passes.legalize import legalize
from tfport.passes.replay import combine
from tfport.targets import Written
from tfport.targets.onnx import container, graphs, integer, kernels, rewrites

_USUAL_OPSET, _BITWISE_OPSET = 17, 18
_BITWISE = (ops.bitwise_and, ops.bitwise_or, ops.bitwise_xor)

integer_form = integer.form


def _opset(graph: Graph, options: Options) -> int:
    if options.opset is None:
        is_bitwise = any(node.op in _BITWISE for node in graph.walk())
        return max(_BITWISE_OPSET if is_bitwise else _USUAL_OPSET, integer.first_opset(options))
    if options.opset not in container.VERSIONS:
        raise UsageError(
            f"tfport writes opsets {min(container.VERSIONS)} to {max(container.VERSIONS)}, "
            f"not {options.opset}; choose one of those, or leave the opset out"
        )
    return options.opset


def lower(graph: Graph, options: Options, notes: set[str]) -> Graph:
    opset = _opset(graph, options)
    graph = passes.unroll_short_loops(recurrent.recognise_layers(graph))
    rules = combine(transposes.RULES, channels.FIRST, rewrites.RULES)
    return legalize(graph, f"ONNX opset {opset}", kernels.table(opset), rules, notes)


def write(graph: Graph, interface: Interface, path: Path, options: Options) -> Written:
    model = graphs.assemble(graph, interface, kernels.EMITTERS, _opset(graph, options), options.profile.family == "tensorrt")
    return container.write(model, path)
