"""The functions of tf2onnx.convert. Each gives (an onnx.ModelProto, None)."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

from tfport.compat import live
from tfport.compat.conversion import Conversion, note, scratch_folder
from tfport.compat.tf2onnx import naming
from tfport.errors import ConversionError, UsageError
from tfport.options import PathLike

_NEEDLESS = ("continue_on_error", "extra_opset", "optimizers")
_CUSTOM = ("custom_ops", "custom_op_handlers", "custom_rewriter")


def from_graph_def(
    graph_def: Any,
    name: str | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset: int | None = None,
    *,
    inputs_as_nchw: Sequence[str] | None = None,
    outputs_as_nchw: Sequence[str] | None = None,
    shape_override: Mapping[str, Sequence[int | None]] | None = None,
    tensors_to_rename: Mapping[str, str] | None = None,
    target: str | Sequence[str] | None = None,
    large_model: bool = False,
    output_path: "PathLike | None" = None,
    **others: Any,
) -> tuple[Any, None]:
    """The result is a message of the caller's `onnx` package. `name` becomes the graph's name."""
    _check(others, large_model)
    naming.check_targets(target.split(",") if isinstance(target, str) else target or ())
    if input_names is None or not output_names:
        raise UsageError("from_graph_def needs input_names and output_names")
    try:
        onnx = importlib.import_module("onnx")
    except ImportError:
        raise ConversionError(
            "this function returns an onnx.ModelProto; install onnx, or use tfport.convert"
        ) from None
    inputs, outputs = ([*map(naming.with_index, names)] for names in (input_names, output_names))
    shapes = {naming.with_index(x): shape for x, shape in (shape_override or {}).items()}
    new = {naming.with_index(x): text for x, text in (tensors_to_rename or {}).items()}
    if inner := sorted((shapes.keys() - inputs) | (new.keys() - {*inputs, *outputs})):
        raise UsageError(
            f"{inner[0]} is inside the model; shape_override takes inputs only, and "
            "tensors_to_rename inputs and outputs"
        )
    options = {
        "inputs": {x: shapes.get(x) for x in inputs},
        "outputs": outputs,
        "opset": opset or naming.DEFAULT_OPSET,
        "nchw_inputs": inputs_as_nchw,
        "nchw_outputs": outputs_as_nchw,
    }
    with scratch_folder() as folder:
        conversion = Conversion(live.save_graph_def(graph_def, folder), "onnx", options)
        conversion = naming.renamed(conversion, {x: new.get(x, x) for x in inputs + outputs})
        model = onnx.load(conversion.write(output_path or folder / "model.onnx").path, "protobuf")
    model.graph.name = name or model.graph.name
    return model, None


def from_function(
    function: Any,
    input_signature: Sequence[Any] | None = None,
    opset: int | None = None,
    **options: Any,
) -> tuple[Any, None]:
    if input_signature is None:
        raise UsageError("from_function needs an input_signature")
    concrete = function.get_concrete_function(*input_signature)
    return _from_concrete(concrete, live.output_keys(concrete), opset, options)


def from_keras(
    model: Any,
    input_signature: Sequence[Any] | None = None,
    opset: int | None = None,
    **options: Any,
) -> tuple[Any, None]:
    concrete = live.keras_function(model, input_signature)
    names = live.output_keys(concrete) or getattr(model, "output_names", None)
    return _from_concrete(concrete, names, opset, options)


def from_tflite(*arguments: Any, **options: Any) -> tuple[Any, None]:
    raise UsageError(
        "from_tflite is not supported: convert the TensorFlow model that the file was made from"
    )


def _from_concrete(
    function: Any, output_names: Sequence[str] | None, opset: int | None, options: dict[str, Any]
) -> tuple[Any, None]:
    graph_def, inputs, outputs = live.freeze_function(function)
    names = {x: x.removesuffix(":0") for x in inputs} | dict(
        zip(outputs, output_names or (), strict=False)
    )
    return from_graph_def(
        graph_def, None, inputs, outputs, opset, tensors_to_rename=names, **options
    )


def _check(others: Mapping[str, Any], large_model: bool) -> None:
    if large_model:
        raise UsageError(
            "large_model is not supported here: use tfport.convert, which writes weights "
            "past 2 GB beside the file"
        )
    for key, value in others.items():
        if key not in (*_NEEDLESS, *_CUSTOM):
            raise TypeError(f"unexpected keyword argument {key!r}")
        if value and key in _CUSTOM:
            raise UsageError(f"{key} is not supported: {naming.CUSTOM_OPS}")
        if value:
            note(f"{key} is not needed: tfport writes a whole model of standard operators, or none")
