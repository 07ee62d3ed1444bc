"""tfport toco and tfport tflite_convert: the flags of the C++ tool and of both Python ones."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import click

from tfport.compat import tflite_settings
from tfport.compat.conversion import Conversion, note
from tfport.compat.flags import Parser, name_list, number, number_list
from tfport.compat.lite import OpsSet
from tfport.compat.tflite_settings import FLOAT, NO_CUSTOM_OPS, NO_FLEX, ROUNDING_ONLY, Settings
from tfport.errors import UsageError, only_conversion_errors
from tfport.formats import Model
from tfport.targets.listing import target_of
from tfport.text import printable
from tfport.values import parse_shape, unquoted

_TYPES = {
    "FLOAT": FLOAT,
    "QUANTIZED_UINT8": "uint8",
    "QUANTIZED_INT8": "int8",
    "QUANTIZED_INT16": "int16",
}
_TYPES |= {name.upper(): name for name in (FLOAT, "float16", "float64", "bool", "string")}
_TYPES |= {name.upper(): name for name in ("uint8", "int8", "int16", "int32", "int64")}

_NEEDLESS = {
    "--enable_select_tf_ops --force_select_tf_ops --experimental_select_user_tf_ops": NO_FLEX,
    "--allow_custom_ops --custom_opdefs": NO_CUSTOM_OPS,
    "--change_concat_input_ranges --reorder_across_fake_quant": ROUNDING_ONLY,
    "--drop_control_dependency": "control dependencies are always resolved",
    "--enable_v1_converter --experimental_new_converter": "tfport has one converter",
    "--experimental_new_quantizer": "tfport has one quantiser",
    "--variable_batch --allow_dynamic_tensors": "unknown sizes stay dynamic",
    "--allow_nonexistent_arrays --allow_nonascii_arrays --model_checks": "tfport checks by itself",
    "--dedupe_array_min_size_bytes --split_tflite_lstm_inputs --unfold_batchmatmul "
    "--debug_disable_recurrent_cell_fusion --allow_nudging_weights_to_use_fast_gemm_kernel "
    "--accumulation_type --allow_bfloat16": "it tunes the old converter",
    "--v --logtostderr --dump_graphviz_video --conversion_summary_dir": "the receipt is the log",
}
_REFUSED = {
    "--rnn_states": "name each state in --input_arrays and its next value in --output_arrays",
    "--arrays_extra_info_file": "use tfport convert --quantize uint8 --calibration DATA",
    "--model_flags_file": "give its settings as flags, such as --input_arrays",
    "--default_int16_ranges_min --default_int16_ranges_max --propagate_fake_quant_num_bits": (
        "for 16 bits, use tfport convert --quantize int16"
    ),
}


def _type(text: str) -> str:
    name = unquoted(text).upper()
    if name not in _TYPES:
        raise argparse.ArgumentTypeError(f"{text!r} is not a type like FLOAT or QUANTIZED_UINT8")
    return _TYPES[name]


def _types(text: str) -> list[str]:
    return list(map(_type, name_list(text)))


def _parser(program: str) -> Parser:
    parser = Parser(program, "Converts to TFLite, with the flags of toco and tflite_convert.")
    add = parser.add_argument
    sources = ("--input_file", "--graph_def_file", "--saved_model_dir", "--savedmodel_directory")
    parser.text(*sources, "--keras_model_file", required=True, help="The model, of whichever kind.")
    parser.text("--output_file", required=True, help="The file to write.")
    parser.text("--input_format", help="TENSORFLOW_GRAPHDEF, or TFLITE for drawing a file.")
    parser.text("--output_format", help="TFLITE or GRAPHVIZ_DOT.")
    parser.names("--input_arrays", "--input_array", help="Found from the graph if absent.")
    parser.names("--output_arrays", "--output_array", help="Found from the graph if absent.")
    parser.text("--input_shapes", "--input_shape", help="Such as 1,224,224,3:1,10. -1 is dynamic.")
    add("--batch_size", type=int, metavar="N", help="Fixes unknown first dimensions.")
    add(
        "--input_data_types",
        "--input_data_type",
        type=_types,
        metavar="A,B",
        help="As in the graph.",
    )
    parser.names("--saved_model_tag_set", "--savedmodel_tagset", help="A SavedModel's tags.")
    parser.names("--saved_model_signature_key", help="A SavedModel's signature.")
    add(
        "--inference_type",
        type=_type,
        default=FLOAT,
        metavar="TYPE",
        help="FLOAT, QUANTIZED_UINT8 or INT8.",
    )
    add(
        "--inference_input_type",
        "--input_type",
        "--input_types",
        type=_types,
        default=[],
        metavar="TYPE",
        help="By default the inference type.",
    )
    add(
        "--mean_values", "--mean_value", type=number_list, metavar="A,B", help="One for each input."
    )
    add(
        "--std_values",
        "--std_value",
        "--std_dev_values",
        "--std_dev_value",
        type=number_list,
        metavar="A,B",
        help="real = (level - mean) / std.",
    )
    for end in ("min", "max"):
        add(
            f"--default_ranges_{end}", type=number, metavar="X", help="For tensors without a range."
        )
    parser.switch(
        "--post_training_quantize", "--quantize_weights", help="Store the weights as int8."
    )
    parser.switch("--quantize_to_float16", help="With the flag above: as float16 instead.")
    parser.switch("--drop_fake_quant", help="Leave out FakeQuant nodes.")
    parser.names("--target_ops", help="Members of OpsSet.")
    parser.text(
        "--dump_graphviz", "--dump_graphviz_dir", help="A folder for a drawing of the result."
    )
    parser.needless(_NEEDLESS)
    parser.refused(_REFUSED)
    return parser


@only_conversion_errors()
def main(program: str, arguments: Sequence[str]) -> None:
    flags = _parser(program).read(arguments)
    source, destination = Path(flags.input_file).expanduser(), Path(flags.output_file)
    wanted = (flags.output_format or "TFLITE").upper()
    if wanted not in ("TFLITE", "GRAPHVIZ_DOT"):
        raise UsageError(f"--output_format={wanted} is not supported; use TFLITE or GRAPHVIZ_DOT")
    if (flags.input_format or "TFLITE").upper() not in ("TENSORFLOW_GRAPHDEF", "TFLITE"):
        raise UsageError(f"--input_format={flags.input_format} is unknown; leave it out")
    if wanted == "GRAPHVIZ_DOT" and target_of(source) == "tflite":
        return _draw(source, destination)
    conversion = _conversion(flags, source)
    conversion.announce(destination)
    if wanted == "GRAPHVIZ_DOT":
        with conversion.with_options(verify=False).written() as (file, _):
            return _draw(file, destination)
    receipt = conversion.write(destination)
    if flags.dump_graphviz:
        tflite_settings.dump_drawing(Path(receipt.path), flags.dump_graphviz)
    click.echo(receipt)


def _draw(file: Path, destination: Path) -> None:
    tflite_settings.write_drawing(file, destination)
    click.echo(printable(f"Wrote {destination}, a drawing for Graphviz"))


def _conversion(flags: argparse.Namespace, source: Path) -> Conversion:
    if len(flags.saved_model_signature_key) > 1:
        raise UsageError(
            "--saved_model_signature_key takes one key; convert each to a file of its own"
        )
    options = {
        "inputs": dict.fromkeys(flags.input_arrays),
        "outputs": flags.output_arrays,
        "signature": next(iter(flags.saved_model_signature_key), None),
        "tags": flags.saved_model_tag_set,
        "drop_fake_quant": flags.drop_fake_quant,
    }
    conversion = Conversion(source, "tflite", options)
    model = conversion.load()
    found = conversion.boundary(model).inputs
    names = [x.name for x in found][: len(flags.input_arrays) or None]

    def for_each(flag: str, values: Sequence[object]) -> None:
        if len(values) != len(names):
            raise UsageError(
                f"{flag} has {len(values)} entries; give one for each of {', '.join(names)}"
            )

    shapes: dict[str, list[int | None] | None] = dict.fromkeys(names if flags.input_arrays else ())
    if flags.input_shapes is not None:
        for_each("--input_shapes", texts := flags.input_shapes.split(":"))
        shapes = {name: _shape(text, name) for name, text in zip(names, texts, strict=True)}
    for x in found if flags.batch_size else ():
        if (shape := shapes.get(x.name) or x.shape) and shape[0] is None:
            shapes[x.name] = [flags.batch_size, *shape[1:]]
    if flags.input_data_types:
        for_each("--input_data_types", flags.input_data_types)
        for x, dtype in zip(found, flags.input_data_types, strict=False):
            if x.dtype.name != dtype:
                raise UsageError(
                    f"--input_data_types says {dtype}, and {x.name} is {x.dtype} in the graph. "
                    "Leave it out; --inference_input_type sets the type in the file."
                )
    stats = {}
    if flags.mean_values or flags.std_values:
        for_each("--mean_values", means := flags.mean_values or [0] * len(names))
        for_each("--std_values", deviations := flags.std_values or [1] * len(names))
        stats = dict(zip(names, zip(means, deviations, strict=True), strict=True))
    conversion = conversion.with_options(inputs=shapes)
    if model.signatures and flags.input_arrays and flags.output_arrays:
        conversion = tflite_settings.in_saved_model_order(conversion, model)
    return tflite_settings.with_quantization(conversion, model, _settings(flags, stats, model))


def _shape(text: str, name: str) -> list[int | None]:
    """An empty first size, as in ,224,224,3, is an unknown batch."""
    text = unquoted(text)
    return parse_shape(f"?{text}" if text.startswith(",") else text, name)


def _settings(
    flags: argparse.Namespace, stats: dict[str, tuple[float, float]], model: Model
) -> Settings:
    default = flags.default_ranges_min, flags.default_ranges_max
    if default.count(None) == 1:
        raise UsageError("--default_ranges_min and --default_ranges_max go together; give both")
    if len(set(flags.inference_input_type)) > 1:
        raise UsageError(
            "all float inputs get the same type; give --inference_input_type one value"
        )
    sets = [name.upper() for name in flags.target_ops]
    if unknown := set(sets) - OpsSet.__members__.keys():
        raise UsageError(f"--target_ops has no {min(unknown)}; use TFLITE_BUILTINS")
    inner, weights = flags.inference_type, None
    if flags.post_training_quantize:
        weights = "fp16" if flags.quantize_to_float16 else "dynamic"
        if inner != FLOAT:
            note("--post_training_quantize computes in float, so the inference type is FLOAT")
            inner = FLOAT
    elif flags.quantize_to_float16:
        note("--quantize_to_float16 has no effect without --post_training_quantize")
    if (integer_only := tflite_settings.allows_integers_only(sets)) and inner == FLOAT:
        if not tflite_settings.is_trained_for_integers(model):
            raise UsageError(
                "--target_ops without TFLITE_BUILTINS needs data; use tfport convert with "
                "--quantize int8 --integer-only --calibration DATA"
            )
        weights = "int8" if "TFLITE_BUILTINS_INT8" in sets else "int16"
    fed = next(iter(flags.inference_input_type), None)
    return Settings(
        inner, fed, None, stats, None if None in default else default, weights, None, integer_only
    )
