"""ONNX inside what one version of TensorRT's parser takes."""

import contextlib
import shlex
from collections.abc import Callable
from pathlib import Path

from tfport import ops, passes
from tfport.errors import UnsupportedError, UsageError
from tfport.ir import Graph, Interface, Node, Op, Rules
from tfport.options import Options
from tfport.passes import simplify
from tfport.passes.legalize import Kernel
from tfport.passes.replay import combine, replay
from tfport.passes.unroll import trip_count
from tfport.profiles import Profile
from tfport.targets import Written
from tfport.targets.onnx import kernels
from tfport.targets.onnx.tensorrt import dtypes, limits, readout, rewrites, tables
from tfport.targets.onnx.tensorrt.detector import with_plugins
from tfport.targets.onnx.tensorrt.plugins import EFFICIENT_CANDIDATES, PLUGINS
from tfport.targets.plugins import LOAD_PLUGINS

__all__ = ["described", "lower", "opset", "with_plugins"]

Legalize = Callable[[Graph, str, dict[Op, Kernel], Rules, set[str]], Graph]
_MOST_UNROLLED_NODES = 50_000


def _name(version: tables.Version) -> str:
    return f"TensorRT {version[0]}.{version[1]}"


def opset(usual: int, options: Options) -> int:
    version = options.profile.version
    if version < min(tables.TOP_OPSETS):
        raise UsageError(
            f"tfport writes ONNX for {_name(min(tables.TOP_OPSETS))} and later; "
            "for an older one, write a .uff file"
        )
    top = tables.TOP_OPSETS[tables.table_version(version)]
    if options.opset is not None and options.opset > top:
        raise UsageError(f"{options.profile} takes opsets up to {top}; leave the opset out")
    return min(usual, top)


def _all_trips(loop: Node) -> int:
    nodes = sum(1 for _ in loop.regions[0].walk())
    return trip_count(loop, _MOST_UNROLLED_NODES // max(1, nodes)) or 0


def _fitted(
    graph: Graph, version: tables.Version, opset: int, legalize: Legalize, notes: set[str]
) -> Graph:
    name, table = _name(version), tables.table_version(version)
    if table < (8, 2) and any(node.op is ops.loop for node in graph.walk()):
        graph = replay(graph, passes.FUSE, unroll=_all_trips)
    notes |= dtypes.edge_notes(graph, version)
    graph = dtypes.with_edges(graph, version, combine(simplify.RULES, readout.RULES))
    rules = combine(dtypes.RULES, rewrites.rules(table))
    narrowed = tables.narrowed(kernels.table(opset), table) | dtypes.CASTS
    graph = legalize(graph, name, narrowed, rules, notes)
    limits.check(graph, name, table)
    if table < (10, 0) and any(x.dtype == ops.INT64 for n in graph.walk() for x in n.outputs):
        notes.add(f"{name} computes int64 in int32")
    if any(node.op is ops.nms for node in graph.walk()):
        notes.add(
            f"TensorRT's NonMaxSuppression looks at the best {EFFICIENT_CANDIDATES} candidates "
            "(5000 on GPUs after the TX2); verification looks at all"
        )
    return graph


def _later_version(graph: Graph, version: tables.Version, legalize: Legalize) -> str:
    for later, top in tables.TOP_OPSETS.items():
        if later > version:
            with contextlib.suppress(UnsupportedError):
                _fitted(graph, later, top, legalize, set())
                profile = Profile("tensorrt", later)
                return f"{_name(later)} is the oldest that takes it: --for {profile}"
    return "No later TensorRT takes it either."


def lower(
    graph: Graph, version: tables.Version, opset: int, legalize: Legalize, notes: set[str]
) -> Graph:
    """`legalize` is the target's own, which takes a table and further rules."""
    try:
        return _fitted(graph, version, opset, legalize, notes)
    except UnsupportedError as refusal:
        lines = [str(refusal), _later_version(graph, version, legalize)]
    if any(node.op is ops.nms for node in graph.walk()):
        lines.insert(1, "An NMS plugin needs one stage, a batch of 1 and outputs of a fixed size.")
    raise UnsupportedError("\n".join(lines))


def described(
    written: Written, graph: Graph, interface: Interface, path: Path, version: tables.Version
) -> Written:
    flags = [f"--onnx={path.name}"]
    inputs = zip(interface.inputs, graph.inputs, interface.start_shapes, strict=True)
    if free := [
        f"{name}:{'x'.join(map(str, start))}" for name, x, start in inputs if not x.is_static
    ]:
        flags.append(f"--shapes={','.join(free)}")
    has_plugins = not PLUGINS.keys().isdisjoint(written.operators)
    return written._replace(
        runtime=f"{_name(version)} ({written.runtime}); TensorRT has not been run on this file",
        usage=(*[LOAD_PLUGINS] * has_plugins, shlex.join(["trtexec", *flags])),
    )
