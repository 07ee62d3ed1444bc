"""ONNX files of standard operators, and for TensorRT its NMS plugins."""

import importlib
from pathlib import Path
from types import ModuleType

from tfport import ops, passes
from tfport.errors import UsageError
from tfport.ir import Graph, Interface, Op, Rules
from tfport.options import Options
from tfport.passes import channels, recurrent, rounding, transposes
from tfport.passes.legalize import Kernel, legalize
from tfport.passes.replay import combine
from tfport.targets import Plugged, Target, Written
from tfport.targets.onnx import container, graphs, integer, kernels, rewrites, shortcuts, trained

_USUAL_OPSET, _BITWISE_OPSET = 17, 18
_BITWISE = (ops.bitwise_and, ops.bitwise_or, ops.bitwise_xor)


def _wanted_opset(graph: Graph, options: Options) -> int:
    if options.opset is None:
        is_bitwise = any(node.op in _BITWISE for node in graph.walk())
        return max(_BITWISE_OPSET if is_bitwise else _USUAL_OPSET, integer.first_opset(options))
    if options.opset not in container.VERSIONS:
        raise UsageError(
            f"tfport writes opsets {min(container.VERSIONS)} to {max(container.VERSIONS)}, "
            f"not {options.opset}; choose one of those, or leave the opset out"
        )
    return options.opset


def _opset(graph: Graph, options: Options) -> int:
    opset = _wanted_opset(graph, options)
    return _tensorrt().opset(opset, options) if _is_for_tensorrt(options) else opset


def _is_for_tensorrt(options: Options) -> bool:
    return options.profile.family == "tensorrt"


def _tensorrt() -> ModuleType:
    return importlib.import_module("tfport.targets.onnx.tensorrt")


def with_plugins(
    graph: Graph, reference: Graph, interface: Interface, options: Options
) -> Plugged | None:
    if not _is_for_tensorrt(options):
        return None
    return _tensorrt().with_plugins(graph, reference, interface, options.profile.version)


def _legalize(
    graph: Graph, name: str, table: dict[Op, Kernel], narrowing: Rules, notes: set[str]
) -> Graph:
    rules = combine(transposes.RULES, channels.FIRST, narrowing, rewrites.RULES)
    return legalize(graph, name, table, rules, notes)


def lower(graph: Graph, options: Options, notes: set[str]) -> Graph:
    opset = _opset(graph, options)
    table = kernels.table(opset)
    rules: Rules = {}
    if options.is_for_speed:
        graph = passes.take_shortcuts(graph, shortcuts.RULES)
        if opset >= trained.FIRST_OPSET and trained.suits_integer_kernels(graph):
            table, rules = table | trained.KERNELS, trained.RULES
            notes.add("FakeQuant is written as Q/DQ pairs, which run on integer kernels")
        elif any(node.op is ops.fake_quant for node in graph.walk()):
            graph = passes.take_shortcuts(graph, rounding.RULES)
    graph = passes.unroll_short_loops(recurrent.recognise_layers(graph))
    if _is_for_tensorrt(options):
        return _tensorrt().lower(graph, options.profile.version, opset, _legalize, notes)
    return _legalize(graph, f"ONNX opset {opset}", table, rules, notes)


def write(graph: Graph, interface: Interface, path: Path, options: Options) -> Written:
    opset, for_tensorrt = _opset(graph, options), _is_for_tensorrt(options)
    model = graphs.assemble(graph, interface, kernels.EMITTERS, opset, for_tensorrt)
    written = container.write(model, path)
    if for_tensorrt:
        return _tensorrt().described(written, graph, interface, path, options.profile.version)
    return written


TARGET = Target(lower, write, with_plugins=with_plugins, integer_form=integer.form)
