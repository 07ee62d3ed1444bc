"""tfport inspect."""

import json
from typing import Any

import click

import tfport
from tfport.cli.options import part_options


@click.command()
@click.argument("file")
@click.option("--tensors", "lists_all", is_flag=True, help="List every tensor with its shape.")
@click.option("--find", metavar="TEXT", help="List the tensors whose name or op holds TEXT.")
@part_options
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def inspect(file: str, lists_all: bool, find: str | None, as_json: bool, **options: Any) -> None:
    """Describe FILE: a TensorFlow model, or a .tflite, .onnx or .uff file.

    \b
    Examples:
      tfport inspect frozen_inference_graph.pb
      tfport inspect model.pb --find softmax --input image=1,224,224,3
    """
    report = tfport.inspect(file, tensors=find or ("" if lists_all else None), **options)
    click.echo(json.dumps(report.to_dict(), indent=2) if as_json else str(report))
