"""TFLiteConverter's attributes, their types, and the quantisation that they come to."""

import enum
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np

from tfport.compat import tflite_settings
from tfport.compat.conversion import note
from tfport.compat.tflite_settings import FLOAT, Settings
from tfport.errors import UsageError
from tfport.formats import Model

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


@dataclass(eq=False, kw_only=True)
class Attributes:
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
