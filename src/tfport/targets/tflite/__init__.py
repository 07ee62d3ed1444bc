"""TFLite files of builtin operators."""

from collections.abc import Sequence
from pathlib import Path

from tfport import passes
from tfport.ir import Graph, Interface
from tfport.options import Options
from tfport.passes import pooling, rounding
from tfport.passes.legalize import legalize
from tfport.targets import Adapted, Target, Written
from tfport.targets.tflite import container, delegation, integer, kernels, rewrites, subgraphs


def adapt(graph: Graph, inputs: Sequence[str], outputs: Sequence[str], options: Options) -> Adapted:
    if options.custom_operator:
        from tfport.targets.tflite import custom_operator

        graph = custom_operator.kept(graph)
    if options.profile.family != "android":
        return Adapted(graph, tuple(outputs), [])
    from tfport.targets.tflite import apps

    return apps.adapt(graph, inputs, outputs, options)


def lower(graph: Graph, options: Options, notes: set[str]) -> Graph:
    if options.is_for_speed:
        graph = passes.take_shortcuts(graph, pooling.RULES, rounding.RULES)
    graph = delegation.with_float_transposes(passes.unroll_short_loops(graph), options)
    if options.custom_operator:
        from tfport.targets.tflite import custom_operator

        graph = custom_operator.written(graph, notes)
    if options.profile.family == "android":
        from tfport.targets.tflite import gpu

        return legalize(graph, *gpu.table(), notes)
    if options.profile.family == "tflite":
        from tfport.targets.tflite import old_runtimes

        return old_runtimes.lower(graph, options.profile, notes)
    if options.profile.family == "micro":
        from tfport.targets.tflite import micro

        return micro.lower(graph, notes)
    return legalize(graph, "TFLite", kernels.KERNELS, rewrites.RULES, notes)


def write(graph: Graph, interface: Interface, path: Path, options: Options) -> Written:
    assembled = subgraphs.assemble(graph, interface, kernels.EMITTERS)
    if options.profile.family == "android":
        from tfport.targets.tflite.apps import writing

        return writing.write(assembled, interface, path)
    if options.profile.family == "tflite":
        from tfport.targets.tflite import old_runtimes

        old_runtimes.check(assembled, options.profile)
    if options.profile.family == "micro":
        from tfport.targets.tflite import micro

        return micro.write(assembled, interface, path)
    return container.write(assembled, interface, path)


TARGET = Target(
    lower,
    write,
    needs_fixed_shapes=lambda options: options.profile.family == "android",
    adapt=adapt,
    integer_form=integer.form,
)
