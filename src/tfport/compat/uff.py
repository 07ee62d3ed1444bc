"""Stands in for NVIDIA's package uff, and for its command convert-to-uff."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from tfport.compat import live
from tfport.compat.conversion import Conversion, note, scratch_folder
from tfport.compat.flags import Parser
from tfport.destination import staged
from tfport.errors import ConversionError, UsageError, only_conversion_errors
from tfport.formats import Model
from tfport.options import PathLike
from tfport.receipt import Receipt
from tfport.targets.uff.listing import as_text
from tfport.text import printable
from tfport.values import parse_shape, unquoted

UffException = ConversionError

_PLUGIN_OUTPUTS = {"NMS", "NMS_1"}
_NO_GRAPH = "tfport edits no TensorFlow graph; use -t to read the result"


class GraphNode(NamedTuple):
    name: str
    shape: tuple[int | None, ...]


class _Plan(NamedTuple):
    conversion: Conversion
    wants_plugins: bool
    preprocessor: "PathLike | None"


def from_tensorflow(
    graphdef: Any,
    output_nodes: Sequence[str] = (),
    preprocessor: "PathLike | None" = None,
    **options: Any,
) -> Any:
    """As `from_tensorflow_frozen_model`, for a GraphDef in memory."""
    with scratch_folder() as folder:
        path = live.save_graph_def(graphdef, folder)
        return from_tensorflow_frozen_model(path, output_nodes, preprocessor, **options)


def from_tensorflow_frozen_model(
    frozen_file: PathLike,
    output_nodes: Sequence[str] = (),
    preprocessor: "PathLike | None" = None,
    *,
    output_filename: "PathLike | None" = None,
    input_node: Sequence[str] = (),
    text: bool = False,
    list_nodes: bool = False,
    quiet: bool = False,
    debug_mode: bool = False,
    write_preprocessed: bool = False,
    return_graph_info: bool = False,
) -> Any:
    """The bytes of the UFF file and, with `return_graph_info`, its inputs and outputs as well."""
    if write_preprocessed:
        raise UsageError(f"write_preprocessed is not supported: {_NO_GRAPH}")
    conversion = Conversion(Path(frozen_file), "uff", {})
    if list_nodes:
        return _list_nodes(conversion.load())
    plan = _planned(conversion, output_nodes, input_node, preprocessor)
    with scratch_folder() as folder:
        receipt = _write(plan, Path(output_filename or folder / "model.uff"), text)
        data = Path(receipt.path).read_bytes()
    if not quiet:
        for line in (*receipt.decisions, *receipt.usage):
            note(line)
    if not return_graph_info:
        return data
    sides = (receipt.inputs, receipt.outputs)
    return data, *([GraphNode(x.name, x.shape) for x in side] for side in sides)


@only_conversion_errors()
def main(program: str, arguments: Sequence[str]) -> None:
    parser = Parser(program, "Converts to UFF, with the flags of NVIDIA's convert-to-uff.")
    parser.add_argument("input_file", type=unquoted, help="The model.")
    parser.text("-o", "--output", help="The file. By default the model's name, ending in .uff.")
    parser.names("-O", "--output-node", help="An output. Found from the graph if absent.")
    parser.add_argument(
        "-I",
        "--input-node",
        action="append",
        default=[],
        type=unquoted,
        metavar="NAME,NEW,TYPE,SIZE...",
        help="A tensor to feed.",
    )
    parser.text("-p", "--preprocessor", help="Is never run: an SSD's plugins come from its graph.")
    parser.add_argument("-t", "--text", action="store_true", help="Also write a readable .pbtxt.")
    parser.add_argument(
        "-l", "--list-nodes", action="store_true", help="Only list the graph's nodes."
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="Print no receipt.")
    parser.add_argument("-d", "--debug", action="store_true", help=argparse.SUPPRESS)
    parser.refused({"--write_preprocessed": _NO_GRAPH})
    flags = parser.read(arguments)
    conversion = Conversion(Path(flags.input_file), "uff", {})
    if flags.list_nodes:
        return _list_nodes(conversion.load())
    plan = _planned(conversion, flags.output_node, flags.input_node, flags.preprocessor)
    model = conversion.model
    destination = Path(flags.output or model.parent / f"{model.stem or 'model'}.uff")
    if not flags.quiet:
        plan.conversion.announce(destination)
    receipt = _write(plan, destination, flags.text)
    if not flags.quiet:
        click.echo(receipt)


def _list_nodes(model: Model) -> None:
    for number, node in enumerate(model.nodes.values(), 1):
        click.echo(printable(f'{number} {node.op}: "{node.name}"'))


def _planned(
    conversion: Conversion,
    outputs: Sequence[str],
    inputs: Sequence[str],
    preprocessor: "PathLike | None",
) -> _Plan:
    outputs = [outputs] if isinstance(outputs, str) else list(outputs or ())
    # The recipes for an SSD name a node that their Python file adds.
    wants_plugins = (
        bool(outputs) and set(outputs) <= _PLUGIN_OUTPUTS - conversion.load().nodes.keys()
    )
    shapes, rename = {}, dict[str, str]()
    for entry in inputs:
        name, new, dtype, sizes = (*map(str.strip, entry.split(",", 3)), "", "", "")[:4]
        if dtype.rpartition(".")[2] not in ("float", "float32"):
            raise UsageError(
                f"write the input {entry!r} like {name},{name},float32,1,224,224,3; "
                "UFF takes float32 only"
            )
        shapes[name] = parse_shape(sizes, name) or None
        rename |= {name: new} if new not in ("", name) else {}
    options = {"inputs": shapes, "outputs": [] if wants_plugins else outputs, "rename": rename}
    return _Plan(conversion.with_options(**options), wants_plugins, preprocessor)


def _write(plan: _Plan, destination: Path, text: bool) -> Receipt:
    destination = destination.expanduser()
    with staged(destination, plan.conversion.model) as path:
        receipt = plan.conversion.write(path)
        has_plugins = "_NMS_TRT" in receipt.operators
        if plan.preprocessor and not has_plugins:
            raise UsageError(
                f"the preprocessor {plan.preprocessor} is Python, which tfport does not run, and "
                "only an SSD's plugins are made without one. Leave it out, and cut the graph "
                "with -I and -O."
            )
        if plan.wants_plugins and not has_plugins:
            raise UsageError("the model has no node NMS, and is no SSD; leave the output out")
        if text:
            path.with_name(f"{path.name}.pbtxt").write_text(as_text(path), "utf-8")
    if plan.preprocessor:
        note(f"{plan.preprocessor} was not run: the plugins and their settings come from the graph")
    return receipt._replace(path=str(destination))
