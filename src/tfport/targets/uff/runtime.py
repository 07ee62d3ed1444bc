"""Evaluates a .uff file in NumPy. This is tfport's reading of the file, not TensorRT's."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tfport.ops.evaluation import evaluate
from tfport.targets.uff.reader import read

Arrays = dict[str, np.ndarray]


def load(path: Path) -> Callable[[Arrays], Arrays]:
    data = path.read_bytes()

    def run(feeds: Arrays) -> Arrays:
        model = read(data, {name: array.shape for name, array in feeds.items()})
        results = evaluate(model.graph, [feeds[name] for name in model.inputs])
        return dict(zip(model.outputs, results, strict=True))

    return run
