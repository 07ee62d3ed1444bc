"""Stands in for tf.lite: one TFLiteConverter with the constructors and attributes of v1 and v2."""

import contextlib
import enum
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from tfport.compat import live, tflite_settings
from tfport.compat.conversion import Conversion, note, scratch_folder
from tfport.compat.tflite_settings import FLOAT, Settings
from tfport.errors import ConversionError, FormatError, UsageError, only_conversion_errors
from tfport.formats import Model
from tfport.options import PathLike

Shapes = Mapping[str, Sequence[int | None] | None]

_BEFORE_DENSE_PER_CHANNEL = "tflite-2.13"

ConverterError = ConversionError
constants = SimpleNamespace(
    FLOAT=np.float32,
    FLOAT16=np.float16,
    INT8=np.int8,
    INT16=np.int16,
    INT32=np.int32,
    INT64=np.int64,
    STRING=np.object_,
    QUANTIZED_UINT8=np.uint8,
    TFLITE=2,
    GRAPHVIZ_DOT=3,
)


class Optimize(enum.Enum):
    DEFAULT = "DEFAULT"
    OPTIMIZE_FOR_SIZE = "OPTIMIZE_FOR_SIZE"
    OPTIMIZE_FOR_LATENCY = "OPTIMIZE_FOR_LATENCY"


class OpsSet(enum.Enum):
    TFLITE_BUILTINS = "TFLITE_BUILTINS"
    SELECT_TF_OPS = "SELECT_TF_OPS"
    TFLITE_BUILTINS_INT8 = "TFLITE_BUILTINS_INT8"
    EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8 = "INT16_ACTIVATIONS"


@dataclass
class TargetSpec:
    supported_ops: Iterable[Any] = field(default_factory=lambda: {OpsSet.TFLITE_BUILTINS})
    supported_types: Iterable[Any] = field(default_factory=list)


@dataclass
class RepresentativeDataset:
    input_gen: Callable[[], Iterable[Any]]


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
class TFLiteConverter:
    """Made by one of the `from_` methods. Set attributes, then call `convert`."""

    _source: Any
    """A path, or a GraphDef."""
    _options: dict[str, Any]
    optimizations: Iterable[Any] = ()
    representative_dataset: Any = None
    target_spec: TargetSpec = field(default_factory=TargetSpec)
    inference_type: Any = np.float32
    inference_input_type: Any = None
    inference_output_type: Any = None
    quantized_input_stats: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    default_ranges_stats: tuple[float, float] | None = None
    output_format: int = constants.TFLITE
    dump_graphviz_dir: str | None = None
    post_training_quantize: bool = False
    target_ops: Iterable[Any] | None = None
    allow_custom_ops: bool = False
    change_concat_input_ranges: bool = False
    reorder_across_fake_quant: bool = False
    _experimental_disable_per_channel: bool = False
    _experimental_disable_per_channel_quantization_for_dense_layers: bool = False
    # These steer the old engines, and mean nothing here.
    drop_control_dependency: bool = True
    dump_graphviz_video: bool = False
    experimental_new_converter: bool = True
    experimental_new_quantizer: bool = True
    experimental_enable_resource_variables: bool = True
    _experimental_lower_tensor_list_ops: bool = True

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

    def _note_what_is_needless(self) -> None:
        for name in sorted(vars(self).keys() - self.__dataclass_fields__.keys()):
            note(f"the converter has no attribute {name}, so setting it has no effect")
        for name, reason in {
            "allow_custom_ops": tflite_settings.NO_CUSTOM_OPS,
            "change_concat_input_ranges": tflite_settings.ROUNDING_ONLY,
            "reorder_across_fake_quant": tflite_settings.ROUNDING_ONLY,
        }.items():
            if getattr(self, name):
                note(f"{name} is not needed: {reason}")

    def _settings(self, model: Model) -> Settings:
        sets = _members(OpsSet, self.target_ops or self.target_spec.supported_ops)
        integer_only = tflite_settings.allows_integers_only(sets)
        mode = self._post_training_mode(model, sets, integer_only)
        inner = _type_name(self.inference_type) or FLOAT
        fed, fetched = map(_type_name, (self.inference_input_type, self.inference_output_type))
        is_integer = mode in ("int8", "int16")
        if mode and inner != FLOAT and not is_integer:
            raise UsageError("optimizations compute in float; leave out those, or inference_type")
        if (
            not is_integer
            and inner == FLOAT
            and fed in ("uint8", "int8")
            and not self.quantized_input_stats
        ):
            raise UsageError(
                f"inference_input_type {fed} needs quantized_input_stats, or optimizations with "
                "a representative_dataset"
            )
        if mode in ("int8", "int16", "dynamic") and self._experimental_disable_per_channel:
            raise UsageError(
                "_experimental_disable_per_channel is not supported; for one scale in each "
                'layer, use tfport.convert with quantize="uint8"'
            )
        data = (
            _samples(self.representative_dataset)
            if is_integer and self.representative_dataset
            else None
        )
        if self.representative_dataset and not is_integer:
            note("representative_dataset has no effect, as activations stay float")
        stats, default = self.quantized_input_stats or {}, self.default_ranges_stats
        return Settings(
            inner,
            fed,
            fetched,
            stats,
            default and (default[0], default[1]),
            mode,
            data,
            integer_only,
        )

    def _post_training_mode(
        self, model: Model, sets: Sequence[str], integer_only: bool
    ) -> str | None:
        types = set(map(_type_name, self.target_spec.supported_types))
        if not (
            _members(Optimize, self.optimizations) or self.post_training_quantize or integer_only
        ):
            if types - {FLOAT}:
                note("supported_types has no effect without optimizations")
            return None
        if "float16" in types and not integer_only:
            return "fp16"
        is_trained = not self.post_training_quantize and tflite_settings.is_trained_for_integers(
            model
        )
        if self.representative_dataset or is_trained:
            return "int16" if any("INT16" in name for name in sets) else "int8"
        if integer_only:
            raise UsageError("integer operators need a representative_dataset; set one")
        return "dynamic"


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


def _members(kind: type[enum.Enum], given: Any) -> list[str]:
    """The names of these members, or of TensorFlow's own."""
    listed = [given] if isinstance(given, enum.Enum | str) else given or ()
    names = [str(getattr(member, "name", member)) for member in listed]
    if unknown := [name for name in names if name not in kind.__members__]:
        raise UsageError(f"{unknown[0]} is not supported; use {', '.join(kind.__members__)}")
    return names


def _type_name(given: Any) -> str | None:
    """From a NumPy or a TensorFlow dtype."""
    try:
        return None if given is None else np.dtype(getattr(given, "as_numpy_dtype", given)).name
    except TypeError:
        raise UsageError(
            f"{given!r} is not a type; use one like constants.FLOAT or np.uint8"
        ) from None


def _samples(dataset: Any) -> Iterator[Any]:
    generate = getattr(dataset, "input_gen", dataset)
    for sample in generate() if callable(generate) else generate:
        has_key = isinstance(sample, tuple) and len(sample) == 2 and isinstance(sample[0], str)
        yield sample[1] if has_key else sample
