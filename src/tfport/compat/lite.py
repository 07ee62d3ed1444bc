"""Stands in for tf.lite: one TFLiteConverter with the constructors and attributes of v1 and v2."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tfport.compat import live, tflite_settings
from tfport.compat.conversion import Conversion, note, scratch_folder
from tfport.compat.lite_attributes import (
    Attributes,
    OpsSet,
    Optimize,
    RepresentativeDataset,
    TargetSpec,
    constants,
)
from tfport.errors import ConversionError, FormatError, UsageError, only_conversion_errors
from tfport.options import PathLike

__all__ = [
    "ConverterError",
    "OpsSet",
    "Optimize",
    "RepresentativeDataset",
    "TFLiteConverter",
    "TargetSpec",
    "TocoConverter",
    "constants",
    "toco_convert",
]

Shapes = Mapping[str, Sequence[int | None] | None]

_BEFORE_DENSE_PER_CHANNEL = "tflite-2.13"

ConverterError = ConversionError


class _BadArgument(UsageError, ValueError):
    """Code written for TensorFlow catches ValueError."""


class _Unreadable(FormatError, OSError):
    """Code written for TensorFlow catches IOError."""


@contextlib.contextmanager
def _tensorflow_errors() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise _BadArgument(error) from None
    except FormatError as error:
        raise _Unreadable(error) from None


@dataclass(eq=False)
class TFLiteConverter(Attributes):
    """Made by one of the `from_` methods. Set attributes, then call `convert`."""

    _source: Any
    """A path, or a GraphDef."""
    _options: dict[str, Any]

    @classmethod
    @_tensorflow_errors()
    def from_frozen_graph(
        cls,
        graph_def_file: PathLike,
        input_arrays: Sequence[str],
        output_arrays: Sequence[str],
        input_shapes: Shapes | None = None,
    ) -> "TFLiteConverter":
        options = {"inputs": _inputs(input_arrays, input_shapes), "outputs": output_arrays}
        converter = cls(Path(graph_def_file), options)
        converter.get_input_arrays()  # so that a wrong path or name fails here, as it used to
        return converter

    @classmethod
    @_tensorflow_errors()
    def from_saved_model(
        cls,
        saved_model_dir: PathLike,
        input_arrays: Sequence[str] | None = None,
        input_shapes: Any = None,
        output_arrays: Sequence[str] | None = None,
        tag_set: Iterable[str] | None = None,
        signature_key: str | None = None,
        *,
        signature_keys: Sequence[str] | None = None,
        tags: Iterable[str] | None = None,
    ) -> "TFLiteConverter":
        """Also takes v2's arguments by position: (saved_model_dir, signature_keys, tags)."""
        if not isinstance(input_shapes or {}, Mapping):
            input_shapes, tags = None, input_shapes
        conversion = Conversion(Path(saved_model_dir), "tflite", {"tags": tags or tag_set})
        model = conversion.load()
        if input_arrays and set(input_arrays) <= model.signatures.keys():
            input_arrays, signature_keys = None, input_arrays
        if len(signature_keys or ()) > 1:
            raise UsageError("signature_keys takes one key; convert each to a file of its own")
        key = signature_keys[0] if signature_keys else signature_key
        if key is None and len(model.signatures) > 1 and "serving_default" in model.signatures:
            note("only serving_default is converted; name another one with signature_keys")
        if key is None and len(model.signatures) == 1:
            (key,) = model.signatures
        inputs = _inputs(input_arrays or list(input_shapes or ()), input_shapes)
        conversion = conversion.with_options(signature=key, inputs=inputs, outputs=output_arrays)
        if inputs or output_arrays or tag_set or signature_key:
            if not input_arrays:
                found = conversion.boundary(model).inputs
                conversion = conversion.with_options(inputs={x.name: x.shape for x in found})
            conversion = tflite_settings.in_saved_model_order(conversion, model)
        return cls(conversion.model, conversion.options)

    @classmethod
    @_tensorflow_errors()
    def from_session(
        cls, sess: Any, input_tensors: Sequence[Any], output_tensors: Sequence[Any]
    ) -> "TFLiteConverter":
        graph_def = live.freeze_session(sess, [*input_tensors, *output_tensors])
        return cls(graph_def, _live_ends(input_tensors, output_tensors))

    @classmethod
    @_tensorflow_errors()
    def from_concrete_functions(
        cls, funcs: Sequence[Any], trackable_obj: Any = None
    ) -> "TFLiteConverter":
        if len(funcs) != 1:
            raise UsageError("funcs takes one function; convert each to a file of its own")
        return cls._from_function(funcs[0], live.output_keys(funcs[0]))

    @classmethod
    @_tensorflow_errors()
    def from_keras_model(cls, model: Any) -> "TFLiteConverter":
        function = live.keras_function(model)
        return cls._from_function(function, live.output_keys(function))

    @classmethod
    def from_keras_model_file(
        cls, model_file: PathLike, *arguments: Any, **options: Any
    ) -> "TFLiteConverter":
        raise _BadArgument(
            "from_keras_model_file is not supported, since loading a Keras file can run code from "
            f"it. If you trust it: from_keras_model(keras.models.load_model({str(model_file)!r}))"
        )

    @classmethod
    def _from_function(cls, function: Any, keys: Sequence[str] | None) -> "TFLiteConverter":
        graph_def, inputs, outputs = live.freeze_function(function)
        names = keys or [f"output_{index}" for index in range(len(outputs))]
        rename = dict(zip(outputs, names, strict=True))
        return cls(graph_def, {"inputs": inputs, "outputs": outputs, "rename": rename})

    @_tensorflow_errors()
    @only_conversion_errors()
    def get_input_arrays(self) -> list[str]:
        with self._conversion() as conversion:
            return [x.name for x in conversion.boundary(conversion.load()).inputs]

    @_tensorflow_errors()
    @only_conversion_errors()
    def convert(self) -> bytes:
        """The bytes of the file, which has been checked against the model."""
        self._note_what_is_needless()
        if self.output_format not in (constants.TFLITE, constants.GRAPHVIZ_DOT):
            raise UsageError("output_format takes constants.TFLITE or constants.GRAPHVIZ_DOT")
        with self._conversion() as plain:
            model = plain.load()
            conversion = tflite_settings.with_quantization(plain, model, self._settings(model))
            if self._experimental_disable_per_channel_quantization_for_dense_layers:
                conversion = conversion.with_options(profile=_BEFORE_DENSE_PER_CHANNEL)
            with conversion.written() as (file, receipt):
                for decision in receipt.decisions:
                    note(decision)
                if receipt.verification.outcome != "matches":
                    note(f"the check says: {receipt.verification}")
                if self.dump_graphviz_dir:
                    tflite_settings.dump_drawing(file, self.dump_graphviz_dir)
                if self.output_format == constants.GRAPHVIZ_DOT:
                    return tflite_settings.drawing_of(file)
                return file.read_bytes()

    @contextlib.contextmanager
    def _conversion(self) -> Iterator[Conversion]:
        with scratch_folder() as folder:
            is_saved = isinstance(self._source, Path)
            path = self._source if is_saved else live.save_graph_def(self._source, folder)
            yield Conversion(path, "tflite", self._options)


TocoConverter = TFLiteConverter


@_tensorflow_errors()
def toco_convert(
    input_data: Any, input_tensors: Sequence[Any], output_tensors: Sequence[Any], **attributes: Any
) -> bytes:
    """Keywords are TFLiteConverter's attributes, with `quantized_input_stats` as a list."""
    converter = TFLiteConverter(input_data, _live_ends(input_tensors, output_tensors))
    if stats := attributes.pop("quantized_input_stats", None):
        converter.quantized_input_stats = dict(
            zip(live.tensor_names(input_tensors), stats, strict=False)
        )
    for name, value in attributes.items():
        setattr(converter, name, value)
    return converter.convert()


def _inputs(names: Sequence[str], shapes: Shapes | None) -> Shapes:
    plain = [
        name.removesuffix(":0") for name in ([names] if isinstance(names, str) else names or ())
    ]
    given = {name.removesuffix(":0"): shape for name, shape in (shapes or {}).items()}
    if unknown := given.keys() - set(plain):
        raise UsageError(f"input_shapes names {min(unknown)}, which is not in input_arrays")
    return {name: given.get(name) for name in plain}


def _live_ends(inputs: Sequence[Any], outputs: Sequence[Any]) -> dict[str, Any]:
    """A shape from set_shape is in the tensor only, not in the GraphDef."""
    shapes = {x.name: None if x.shape.ndims is None else x.shape.as_list() for x in inputs}
    return {"inputs": shapes, "outputs": live.tensor_names(outputs)}
