"""Runs a .tflite file on LiteRT."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

Arrays = dict[str, np.ndarray]


def load(path: Path, signature: str | None = None) -> Callable[[Arrays], Arrays]:
    interpreter = Interpreter(model_path=str(path))
    if not interpreter.get_signature_list():
        return lambda feeds: _by_tensor_names(interpreter, feeds)
    runner = interpreter.get_signature_runner(signature)
    return lambda feeds: runner(**feeds)


def _by_tensor_names(interpreter: Interpreter, feeds: Arrays) -> Arrays:
    """For files from before signatures."""
    inputs = [(x["index"], feeds[x["name"]]) for x in interpreter.get_input_details()]
    for index, array in inputs:
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in inputs:
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    return {x["name"]: interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()}
