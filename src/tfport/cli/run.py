"""tfport run."""

import json
from pathlib import Path
from typing import Any

import click

import tfport
from tfport.cli.options import part_options
from tfport.text import printable
from tfport.values import parse_range


@click.command()
@click.argument("file")
@click.argument("samples", metavar="INPUT...", nargs=-1, required=True)
@click.option(
    "-o", "--out", metavar="FILE", help="Save arrays (.npz, .npy) or a picture (.png, .jpg)."
)
@click.option("--labels", metavar="FILE", help="Class names: a text file or a label map.")
@click.option(
    "--pixel-range",
    metavar="LOW,HIGH",
    help="Feed black and white as these, such as -1,1. By default 0,255.",
    callback=lambda context, option, text: text and parse_range(text),
)
@click.option(
    "--top", type=click.IntRange(1), default=5, show_default=True, help="Classes to list."
)
@click.option(
    "--threshold", default=0.5, show_default=True, help="The lowest score of a detection."
)
@click.option("--time", is_flag=True, help="Time further calls.")
@part_options
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def run(
    file: str, samples: tuple[str, ...], out: str | None, as_json: bool, **options: Any
) -> None:
    """Run FILE on images, WAV, .npy or .npz files, and show what it finds.

    FILE is a TensorFlow model, or a .tflite, .onnx or .uff file. For a model with several inputs,
    give a file for each, in order, or a .npz with their names.

    \b
    Examples:
      tfport run model.tflite photo.jpg --labels labels.txt --pixel-range -1,1
      tfport run frozen_inference_graph.pb photo.jpg -o boxes.png
    """
    results = tfport.run(file, *samples, **options)
    if as_json:
        click.echo(json.dumps([result.to_dict() for result in results], indent=2))
    else:
        click.echo("\n".join(map(str, results)))
    for number, result in enumerate(results if out else (), 1):
        path = Path(out or "")
        path = path.with_name(f"{path.stem}-{number}{path.suffix}") if len(results) > 1 else path
        result.save(path)
        click.echo(printable(f"Wrote {path}"), err=as_json)
