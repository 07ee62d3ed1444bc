"""tfport convert."""

import json
from typing import Any

import click

import tfport
from tfport.cli.options import app_options, form_options, part_options, quantizing_options
from tfport.cli.progress import progress_bar


@click.command()
@click.argument("model")
@click.option("-o", "--out", required=True, metavar="FILE", help="Its suffix picks the format.")
@part_options
@quantizing_options
@click.option(
    "--for", "profile", metavar="PROFILE", help="android, micro, tflite-X.Y or tensorrt-X.Y."
)
@app_options
@click.option("--opset", type=int, help="The ONNX opset.")
@form_options
@click.option(
    "--rename",
    multiple=True,
    metavar="NAME=NEW",
    help="Call an input or an output otherwise in the file.",
    callback=lambda context, option, texts: dict(text.partition("=")[::2] for text in texts),
)
@click.option("--verify/--no-verify", default=True, help="Run the file and compare it (default).")
@click.option("--data", metavar="FILE", help="Verify on these inputs: .npy, or .npz by input name.")
@click.option("--report", metavar="FILE.html", help="Also write a page about the conversion.")
@click.option("--json", "as_json", is_flag=True, help="Print the receipt as JSON.")
@click.option("--python", is_flag=True, help="Also print Python that runs the file.")
def convert(model: str, out: str, as_json: bool, python: bool, **options: Any) -> None:
    """Convert MODEL: a frozen graph, a checkpoint, a SavedModel or an archive of one.

    Inputs, outputs and training flags are found from the graph unless you name them.

    \b
    Examples:
      tfport convert frozen_inference_graph.pb -o model.tflite
      tfport convert model.pb -o model.tflite --input image=1,300,300,3 --output logits
      tfport convert model.pb -o model.tflite --pin keep_prob=1.0 --data photo.npy
      tfport convert model.pb -o model.tflite --quantize int8 --calibration photos/
      tfport convert saved_model/ -o model.tflite --signature predict
    """
    if python and out.lower().endswith(".uff"):
        raise tfport.UsageError("a .uff file's receipt has its own lines; leave out --python")
    with progress_bar() as progress:
        receipt = tfport.convert(model, out, progress=progress, **options)
    code = {"python": receipt.python()} if python else {}
    if as_json:
        click.echo(json.dumps(receipt.to_dict() | code, indent=2))
    else:
        click.echo("\n\n".join([str(receipt), *code.values()]).rstrip())
