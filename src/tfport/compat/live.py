"""Saves live TensorFlow objects, with the TensorFlow that the caller made them with."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tfport.errors import UsageError


def _tensorflow() -> Any:
    return importlib.import_module("tensorflow")


def tensor_names(tensors: Sequence[Any]) -> list[str]:
    return [getattr(tensor, "name", tensor) for tensor in tensors]


def save_graph_def(graph_def: Any, folder: Path) -> Path:
    """Also takes a Graph, or a graphsurgeon graph."""
    graph_def = graph_def.as_graph_def() if hasattr(graph_def, "as_graph_def") else graph_def
    if not hasattr(graph_def, "SerializeToString"):
        raise UsageError(f"a GraphDef is needed, not a {type(graph_def).__name__}")
    path = folder / "graph.pb"
    path.write_bytes(graph_def.SerializeToString())
    return path


def freeze_session(session: Any, tensors: Sequence[Any]) -> Any:
    nodes = [name.partition(":")[0] for name in tensor_names(tensors)]
    freeze = _tensorflow().compat.v1.graph_util.convert_variables_to_constants
    return freeze(session, session.graph_def, nodes)


def freeze_function(function: Any) -> tuple[Any, list[str], list[str]]:
    """A concrete function's GraphDef, and the names of its inputs and outputs."""
    if not hasattr(function, "graph"):
        raise UsageError("a concrete function is needed; call get_concrete_function on it first")
    freezing = importlib.import_module("tensorflow.python.framework.convert_to_constants")
    frozen = freezing.convert_variables_to_constants_v2(function, lower_control_flow=False)
    return frozen.graph.as_graph_def(), tensor_names(frozen.inputs), tensor_names(frozen.outputs)


def keras_function(model: Any, input_signature: Sequence[Any] | None = None) -> Any:
    """The concrete function of a Keras model's inference."""
    tf = _tensorflow()
    if input_signature is None:
        if not getattr(model, "inputs", None):
            raise UsageError(
                "the Keras model does not say what its inputs are; wrap it in "
                "keras.Model(inputs, model(inputs)), with inputs from keras.Input"
            )
        input_signature = [
            tf.TensorSpec(x.shape, x.dtype, x.name.partition(":")[0]) for x in model.inputs
        ]

    def infer(*arrays: Any) -> Any:
        by_name = isinstance(getattr(model, "input", None), dict)
        packed = tf.nest.pack_sequence_as(model.input, arrays) if by_name else list(arrays)
        return model(arrays[0] if len(arrays) == 1 and not by_name else packed, training=False)

    return tf.function(infer, autograph=False).get_concrete_function(*input_signature)


def output_keys(function: Any) -> list[str] | None:
    """In the order of the function's outputs, if it returns a flat dictionary."""
    results = function.structured_outputs
    return (
        sorted(results)
        if isinstance(results, dict) and len(results) == len(function.outputs)
        else None
    )
