"""tfport verify."""

import json
from typing import Any

import click

import tfport
from tfport.cli.options import form_options, part_options
from tfport.text import printable


@click.command()
@click.argument("model")
@click.argument("file")
@click.option(
    "--data", multiple=True, metavar="PATH", help="Compare on these inputs: a file or a folder."
)
@part_options
@form_options
@click.option("--for", "profile", metavar="PROFILE", help="The profile that FILE was written for.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
def verify(model: str, file: str, data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Check FILE, from any converter, against the TensorFlow MODEL. Exits with 1 if it differs.

    The cut and the shapes come from FILE. Where its names are not the model's, name the model's
    tensors in FILE's order.

    \b
    Examples:
      tfport verify model.pb model.tflite
      tfport verify model.pb model.onnx --data sample.npz --pin keep_prob=1.0
    """
    outcome = tfport.verify_file(model, file, data=data or None, **options)
    click.echo(
        json.dumps(outcome.to_dict(), indent=2) if as_json else printable(f"{file} {outcome}")
    )
