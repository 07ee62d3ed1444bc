"""tfport convert."""

import json
from typing import Any

import click

import tfport
from tfport.cli.progress import progress_bar
from tfport.cli.values import parse_inputs, parse_names, parse_pins


@click.command()
@click.argument("model")
@click.option("-o", "--out", required=True, metavar="FILE", help="Its suffix picks the format.")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="NAME[=SHAPE]",
    help="A tensor to feed, such as image=1,?,?,3. ? is dynamic, and NAME= a scalar.",
)
@click.option("--output", "outputs", multiple=True, metavar="NAME", help="A tensor to compute.")
@click.option("--signature", metavar="KEY", help="The signature of a SavedModel.")
@click.option("--pin", multiple=True, metavar="NAME=VALUE", help="Fix a tensor at a JSON value.")
@click.option(
    "--for", "profile", metavar="PROFILE", help="android, micro, tflite-X.Y or tensorrt-X.Y."
)
@click.option("--opset", type=int, help="The ONNX opset.")
@click.option(
    "--nchw-input", "nchw_inputs", multiple=True, metavar="NAME", help="Take this input as NCHW."
)
@click.option(
    "--nchw-output", "nchw_outputs", multiple=True, metavar="NAME", help="Give this output as NCHW."
)
@click.option("--verify/--no-verify", default=True, help="Run the file and compare it (default).")
@click.option("--data", metavar="FILE", help="Verify on these inputs: .npy, or .npz by input name.")
@click.option("--json", "as_json", is_flag=True, help="Print the receipt as JSON.")
def convert(
    model: str,
    out: str,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    pin: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Convert MODEL: a frozen graph, a checkpoint, a SavedModel or an archive of one.

    Inputs, outputs and training flags are found from the graph unless you name them.

    \b
    Examples:
      tfport convert frozen_inference_graph.pb -o model.tflite
      tfport convert model.pb -o model.tflite --input image=1,300,300,3 --output logits
      tfport convert model.pb -o model.tflite --pin keep_prob=1.0 --data photo.npy
      tfport convert saved_model/ -o model.tflite --signature predict
    """
    with progress_bar() as progress:
        receipt = tfport.convert(
            model,
            out,
            inputs=parse_inputs(inputs),
            outputs=parse_names(outputs),
            pin=parse_pins(pin),
            progress=progress,
            **options,
        )
    click.echo(json.dumps(receipt.to_dict(), indent=2) if as_json else str(receipt))
