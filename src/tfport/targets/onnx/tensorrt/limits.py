"""Refuses what no kernel table can state: control flow, and shapes and dtypes of whole graphs."""

from collections.abc import Iterator

import numpy as np

from tfport import ops
from tfport.errors import UnsupportedError
from tfport.ir import Graph, Node, Value
from tfport.targets.onnx.tensorrt.dtypes import edge_cast
from tfport.targets.onnx.tensorrt.tables import DTYPES, HIGHEST_RANK, Version

_MOST_LINES = 12
_INT32 = np.iinfo(np.int32)


def _control_flow_problem(node: Node, version: Version) -> str | None:
    if version < (8, 2):
        return "a branch" if node.op is ops.branch else "a loop that cannot be written out"
    if node.op is ops.loop:
        (body,) = node.regions
        stages = zip(node.inputs[1:], body.inputs, body.outputs[1:], strict=True)
        changes = any(len({x.shape for x in stage}) > 1 for stage in stages)
        return "a loop whose variables change their shape" if changes else None
    sides = zip(*(region.outputs for region in node.regions), strict=True)
    differs = version < (10, 0) and any(a.shape != b.shape for a, b in sides)
    return "a branch whose sides give different shapes" if differs else None


def _tensor_problems(x: Value, version: Version, computed: set[Value]) -> Iterator[str]:
    if x.dtype not in DTYPES:
        yield f"a tensor of {x.dtype}"
    if x.rank > HIGHEST_RANK:
        yield f"a tensor of rank {x.rank}"
    if version < (10, 0) and x.is_constant and x.dtype == ops.INT64 and x.size:
        if x.array.min() < _INT32.min or x.array.max() > _INT32.max:
            yield "an int64 constant that does not fit int32"
    symbols = (symbol for dim in x.shape if not isinstance(dim, int) for symbol in dim.symbols())
    origins = (symbol.origin for symbol in symbols if symbol.origin)
    if version < (8, 6) and any(part == "contents" and of in computed for of, part, _ in origins):
        yield "a shape that depends on data"


def _from_data(graph: Graph) -> set[Value]:
    """The values that depend on more of the inputs than their shapes."""
    values = set(graph.inputs)
    for node in graph.walk():
        if node.op is not ops.shape and not values.isdisjoint(node.operands):
            values.update(node.outputs, *(region.inputs for region in node.regions))
    return values


def check(graph: Graph, name: str, version: Version) -> None:
    computed = _from_data(graph)
    found: dict[str, str] = {}
    for node in graph.walk():
        if node.regions and (problem := _control_flow_problem(node, version)):
            found.setdefault(problem, node.origin)
        for x in (*node.inputs, *node.outputs) if node.op is not edge_cast else ():
            for problem in _tensor_problems(x, version, computed):
                found.setdefault(problem, node.origin)
    for place, x in enumerate((*graph.inputs, *graph.outputs)):
        for problem in _tensor_problems(x, version, computed) if x.dtype != ops.UINT8 else ():
            found.setdefault(problem, "an input" if place < len(graph.inputs) else "an output")
    if found:
        lines = [f"  {problem}, at {origin}" for problem, origin in found.items()]
        advice = "End the model before those nodes with --output, or fix sizes with --input."
        raise UnsupportedError("\n".join([f"{name} cannot take:", *lines[:_MOST_LINES], advice]))
