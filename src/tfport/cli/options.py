"""The options that choose a part of a TensorFlow model, which several commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from tfport.values import parse_inputs, parse_names, parse_pins, parse_range

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda c, option: option(c), options[::-1], command)


def _ranges_by_name(texts: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    pairs = (text.rpartition("=") for text in texts)
    return {name: parse_range(ends) for name, _, ends in pairs}


part_options = _together(
    click.option(
        "--input",
        "inputs",
        multiple=True,
        metavar="NAME[=SHAPE]",
        help="A tensor to feed, such as image=1,?,?,3. ? is dynamic, and NAME= a scalar.",
        callback=lambda context, option, texts: parse_inputs(texts),
    ),
    click.option(
        "--output",
        "outputs",
        multiple=True,
        metavar="NAME",
        help="A tensor to compute.",
        callback=lambda context, option, texts: parse_names(texts),
    ),
    click.option("--signature", metavar="KEY", help="The signature of a SavedModel."),
    click.option(
        "--tag", "tags", multiple=True, metavar="TAG", help="A tag of the SavedModel's graph."
    ),
    click.option(
        "--pin",
        multiple=True,
        metavar="NAME=VALUE",
        help="Fix a tensor at a JSON value.",
        callback=lambda context, option, texts: parse_pins(texts),
    ),
)
form_options = _together(
    click.option("--drop-fake-quant", is_flag=True, help="Leave out FakeQuant nodes."),
    click.option(
        "--nchw-input",
        "nchw_inputs",
        multiple=True,
        metavar="NAME",
        help="An input that the file takes as NCHW.",
    ),
    click.option(
        "--nchw-output",
        "nchw_outputs",
        multiple=True,
        metavar="NAME",
        help="An output that the file gives as NCHW.",
    ),
)
quantizing_options = _together(
    click.option("--quantize", metavar="MODE", help="fp16, dynamic, int8, int16 or uint8."),
    click.option(
        "--calibration",
        metavar="PATH",
        help="Typical inputs: a folder of images or WAV files, .npy or .npz.",
    ),
    click.option(
        "--input-range",
        "input_ranges",
        multiple=True,
        metavar="NAME=LOW,HIGH",
        help="The values that an input runs between, from black to white for an image.",
        callback=lambda context, option, texts: _ranges_by_name(texts) or None,
    ),
    click.option(
        "--default-range",
        metavar="LOW,HIGH",
        help="The range of tensors for which neither training nor data gives one.",
        callback=lambda context, option, text: text and parse_range(text),
    ),
    click.option("--input-type", metavar="TYPE", help="int8, uint8 or int16 in place of float32."),
    click.option("--output-type", metavar="TYPE", help="The same for outputs."),
    click.option(
        "--keep-float",
        multiple=True,
        metavar="NAME",
        help="A layer or scope not to quantise; * stands for any text.",
        callback=lambda context, option, texts: parse_names(texts) or None,
    ),
    click.option("--integer-only", is_flag=True, help="Refuse if anything would stay float."),
)
app_options = _together(
    click.option("--labels", metavar="FILE", help="Class names to pack: text, or a .pbtxt map."),
    click.option("--mean", metavar="M[,M,M]", help="Apps feed (pixel - mean) / std."),
    click.option("--std", metavar="S[,S,S]", help="See --mean."),
    click.option("--detections", type=int, metavar="N", help="The rows of a detector's outputs."),
    click.option(
        "--custom-operator", is_flag=True, help="Keep or write TFLite_Detection_PostProcess."
    ),
)
