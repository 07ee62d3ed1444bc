"""tfport tf2onnx: the flags of `python -m tf2onnx.convert`."""

import argparse
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path

import click

from tfport import frontend
from tfport.compat.conversion import Conversion
from tfport.compat.flags import Parser
from tfport.compat.tf2onnx import naming
from tfport.destination import staged
from tfport.errors import UsageError, only_conversion_errors
from tfport.formats import Model
from tfport.frontend.names import name_of, resolve
from tfport.values import parse_shape, unquoted

_MODEL_IN_ZIP = "__MODEL_PROTO.onnx"


def _parser(program: str) -> Parser:
    parser = Parser(program, "Converts to ONNX, with the flags and the tensor names of tf2onnx.")
    sources = ("--graphdef", "--input", "--checkpoint", "--saved-model", "--saved_model", "--keras")
    parser.text(*sources, help="The model, of whichever kind.")
    parser.text("--output", help="The file. Without it, the model is converted and not saved.")
    parser.text("--inputs", help="Tensors, each with an optional shape: a:0[1,224,224,3],b:0.")
    parser.names("--outputs", help="Tensors.")
    parser.names("--tag", help="The tags of a SavedModel's graph.")
    parser.text("--signature_def", help="A SavedModel's signature.")
    parser.switch("--use-graph-names", help="Name a SavedModel's tensors as its graph does.")
    parser.names("--rename-inputs", help="Other names, by position.")
    parser.names("--rename-outputs", help="Other names, by position.")
    parser.add_argument(
        "--opset", type=int, default=naming.DEFAULT_OPSET, help="By default %(default)s."
    )
    parser.names("--inputs-as-nchw", help="Inputs that the file takes as NCHW.")
    parser.names("--outputs-as-nchw", help="Outputs that the file gives as NCHW.")
    parser.names("--use_default", help="Placeholders to fix at their default.")
    parser.names("--ignore_default", help="Placeholders with a default that become inputs.")
    parser.switch("--large_model", help="Write a zip of the model and any external weights.")
    parser.names("--target", help=argparse.SUPPRESS)
    parser.add_argument("-v", "--verbose", "--debug", action="count", help=argparse.SUPPRESS)
    parser.needless(
        {
            "--fold_const": "constants are always folded",
            "--continue_on_error": "a refusal lists every blocker, and no broken file is written",
            "--extra_opset": "tfport writes standard operators only",
        }
    )
    parser.refused(
        {
            "--tflite --dequantize --tfjs": "give the TensorFlow model that the file was made from",
            "--concrete_function": "save it as a signature, and name that with --signature_def",
            "--custom-ops --load_op_libraries": naming.CUSTOM_OPS,
            "--output_frozen_graph": "tfport needs no frozen graph and writes none; leave it out",
        }
    )
    return parser


@only_conversion_errors()
def main(program: str, arguments: Sequence[str]) -> None:
    parser = _parser(program)
    flags = parser.read(arguments)
    if not flags.graphdef:
        parser.error("name the model with --graphdef, --checkpoint or --saved-model")
    conversion = _conversion(flags)
    conversion.announce(flags.output or "model")
    if flags.output and not flags.large_model:
        click.echo(conversion.write(flags.output))
        return
    with conversion.written() as (written, receipt):
        if not flags.output:
            click.echo(f"The model converts and {receipt.verification}. Add --output to save it.")
            return
        with (
            staged(Path(flags.output).expanduser(), conversion.model) as path,
            zipfile.ZipFile(path, "w") as archive,
        ):
            for file in written.parent.iterdir():
                archive.write(file, _MODEL_IN_ZIP if file == written else file.name)
        click.echo(receipt._replace(path=flags.output))


def _conversion(flags: argparse.Namespace) -> Conversion:
    naming.check_targets(flags.target)
    conversion = Conversion(
        Path(flags.graphdef), "onnx", {"tags": flags.tag, "signature": flags.signature_def}
    )
    model = conversion.load()
    public = [key for key in model.signatures if not key.startswith("_")]
    if not flags.signature_def and public and "serving_default" not in public:
        conversion = conversion.with_options(signature=public[0])
    key = conversion.request.signature or "serving_default"
    signature = model.signatures.get(key)
    keys = {**signature.inputs, **signature.outputs} if signature else {}
    by_tensor = {tensor: key for key, tensor in keys.items()}

    def usual(name: str) -> str:
        plain, tensor = resolve(model, keys, name)
        return plain if name in keys else by_tensor.get(tensor, plain)

    pin = {usual(name): _default(model, name) for name in flags.use_default}
    inputs = {usual(name): shape for name, shape in _inputs(flags.inputs or "").items()}
    inputs |= {usual(name): inputs.get(usual(name)) for name in flags.ignore_default}
    conversion = conversion.with_options(
        inputs={name: shape for name, shape in inputs.items() if name not in pin},
        outputs=list(map(usual, flags.outputs)),
        pin=pin,
        opset=flags.opset,
        nchw_inputs=list(map(usual, flags.inputs_as_nchw)),
        nchw_outputs=list(map(usual, flags.outputs_as_nchw)),
    )
    imported = frontend.import_model(model, conversion.request)
    names = {}
    for side, found, given in (
        ("inputs", imported.inputs, flags.rename_inputs),
        ("outputs", imported.outputs, flags.rename_outputs),
    ):
        if given and len(given) != len(found):
            raise UsageError(f"--rename-{side} needs one name for each of {', '.join(found)}")
        for index, name in enumerate(found):
            in_graph = naming.with_index(name_of(keys[name]) if name in keys else name)
            names[name] = (
                given[index]
                if given
                else name
                if name in keys and not flags.use_graph_names
                else in_graph
            )
    return naming.renamed(conversion, names)


def _inputs(text: str) -> dict[str, list[int | None] | None]:
    entries = re.findall(r"([^,\[\]]+)(\[[^\]]*\])?", text)
    return {
        unquoted(name): parse_shape(shape, name) if shape else None
        for name, shape in entries
        if unquoted(name)
    }


def _default(model: Model, name: str) -> object:
    node = model.nodes[resolve(model, {}, name)[1][0]]
    source = model.nodes.get(node.inputs[0][0]) if node.inputs else None
    if node.op != "PlaceholderWithDefault" or source is None or source.op != "Const":
        raise UsageError(f"{name} has no constant default; leave it out of --use_default")
    return source.attrs["value"]
