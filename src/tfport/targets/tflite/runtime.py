"""Runs a .tflite file on LiteRT."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

Arrays = dict[str, np.ndarray]


def load(path: Path) -> Callable[[Arrays], Arrays]:
    runner = Interpreter(model_path=str(path)).get_signature_runner()
    return lambda feeds: runner(**feeds)
