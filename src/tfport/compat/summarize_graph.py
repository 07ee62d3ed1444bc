"""tfport summarize_graph: the report of TensorFlow's tool of that name, in its layout."""

import graphlib
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from tfport import formats
from tfport.compat.conversion import note
from tfport.compat.flags import Parser
from tfport.errors import FormatError, UsageError, only_conversion_errors
from tfport.formats import Model
from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import disk_file
from tfport.formats.messages import parse_message
from tfport.formats.tensors import partial_shape
from tfport.options import make_request
from tfport.text import printable

_NEVER_OUTPUTS = ("Const", "Assign", "NoOp", "Placeholder")
_VALUES_SHOWN = 3


@only_conversion_errors()
def main(program: str, arguments: Sequence[str]) -> None:
    parser = Parser(program, "Describes a GraphDef as TensorFlow's summarize_graph does.")
    parser.text("--in_graph", required=True, help="The graph, binary or text.")
    parser.switch("--print_structure", help="Also list every node with its inputs.")
    flags = parser.read(arguments)
    path = Path(flags.in_graph).expanduser()
    model, better = formats.load(path), make_request().command(flags.in_graph, None, "inspect")
    if not path.is_file() or model.kind not in ("frozen graph", "graph with variables"):
        raise UsageError(f"summarize_graph reads a GraphDef; for a {model.kind}, use: {better}")
    file = disk_file(path)
    nodes = parse_message(pb.GraphDef, file.map(), file.label).node
    for line in _lines(model, nodes, flags.in_graph, flags.print_structure):
        click.echo(printable(line))
    note(f"for inferred shapes, and whether the graph converts: {better}")


def _lines(model: Model, nodes: Sequence[pb.NodeDef], file: str, structure: bool) -> Iterator[str]:
    sources = {
        name: [*(source for source, _ in node.inputs), *node.control_inputs]
        for name, node in model.nodes.items()
    }
    used = {source for names in sources.values() for source in names}
    inputs = [node for node in nodes if node.op == "Placeholder"]
    variables = [node for node in nodes if node.op in ("Variable", "VariableV2")]
    outputs = [node for node in nodes if node.name not in used and node.op not in _NEVER_OUTPUTS]
    yield _found("possible inputs", "inputs", list(map(_fed, inputs)))
    yield _found("variables", "variables", list(map(_fed, variables)))
    yield _found("possible outputs", "outputs", [f"name={n.name}, op={n.op}" for n in outputs])
    yield (
        f"Found {_parameters([node for node in nodes if node.op == 'Const'])} const parameters, "
        f"{_parameters(variables)} variable parameters, and "
        f"{sum(len(node.control_inputs) for node in model.nodes.values())} control_edges"
    )
    devices = sorted(Counter(node.device for node in nodes if node.device).items())
    placed = "".join(f"{count} nodes assigned to device '{name}'" for name, count in devices)
    if dangling := [
        (s, name) for name, names in sources.items() for s in names if s not in sources
    ]:
        for index, (source, name) in enumerate(dangling):
            yield f"{placed * (not index)}Invalid input {source} for node {name}"
        raise FormatError("the graph uses nodes that it does not have; export it again")
    ops = Counter(node.op for node in nodes)
    ops.update(node.op for function in model.functions.values() for node in function.nodes.values())
    counted = sorted(ops.items(), key=lambda entry: (-entry[1], entry[0]))
    yield f"{placed}Op types used: {', '.join(f'{count} {op}' for op, count in counted)}"
    fed = inputs + variables
    shapes = (
        ",".join(str(size.size) for size in _attribute(node, "shape").shape.dim) for node in fed
    )
    yield "To use with tensorflow/tools/benchmark:benchmark_model try these arguments:"
    yield (
        f"bazel run tensorflow/tools/benchmark:benchmark_model -- --graph={file} --show_flops "
        f"--input_layer={','.join(node.name for node in fed)} "
        f"--input_layer_type={','.join(map(_type_name, fed))} "
        f"--input_layer_shape={':'.join(shapes)} "
        f"--output_layer={','.join(node.name for node in outputs)}"
    )
    if structure:
        yield from _structure(model, nodes, sources)


def _found(what: str, none: str, items: list[str]) -> str:
    listed = "".join(f"({item}) " for item in items)
    return f"Found {len(items)} {what}: {listed}" if items else f"No {none} spotted."


def _attribute(node: pb.NodeDef, name: str) -> pb.AttrValue:
    return node.attr.get(name) or pb.AttrValue()


def _type_name(node: pb.NodeDef) -> str:
    code = _attribute(node, "dtype").type
    return (
        pb.DataType.Name(code)[3:].lower() if code and code in pb.DataType.values() else "INVALID"
    )


def _fed(node: pb.NodeDef) -> str:
    shape = partial_shape(_attribute(node, "shape").shape)
    text = "<unknown>" if shape is None else _sizes(shape)
    kind = f"{_type_name(node)}({_attribute(node, 'dtype').type})"
    return f"name={node.name}, type={kind}, shape={text if 'shape' in node.attr else None}"


def _sizes(shape: Sequence[int | None]) -> str:
    return f"[{','.join('?' if size is None else str(size) for size in shape)}]"


def _parameters(nodes: Sequence[pb.NodeDef]) -> str:
    shapes = (node.attr["value"].tensor.tensor_shape for node in nodes if "value" in node.attr)
    count = sum(math.prod(size.size for size in shape.dim) for shape in shapes)
    power = min(4, (len(str(abs(count))) - 1) // 3)
    return f"{count} ({count / 1000**power:.2f}{' kMBT'[power]})" if power else f"{count} ({count})"


def _structure(
    model: Model, nodes: Sequence[pb.NodeDef], sources: dict[str, list[str]]
) -> Iterator[str]:
    forward = {
        name: [source for source in names if not model.nodes[source].op.endswith("NextIteration")]
        for name, names in sources.items()
    }
    try:
        order = list(graphlib.TopologicalSorter(forward).static_order())
    except graphlib.CycleError:
        raise FormatError("the graph has a cycle that is not a loop; export it again") from None
    by_name = {node.name: node for node in nodes}
    for node in map(by_name.__getitem__, order):
        line = f"{node.name} ({node.op}): [{', '.join(node.input)}]"
        if node.op == "Const" and "value" in node.attr:
            value = model.nodes[node.name].attrs["value"]
            first = value.flat[:_VALUES_SHOWN].tolist()
            shown = " ".join(
                x.decode(errors="replace") if isinstance(x, bytes) else f"{x:.9g}" for x in first
            )
            shown += "..." * (value.size > _VALUES_SHOWN)
            kind = f"type: {_type_name(node)} shape: {_sizes(value.shape)}"
            line += f", value=Tensor<{kind} values: {shown}>"
        yield line
