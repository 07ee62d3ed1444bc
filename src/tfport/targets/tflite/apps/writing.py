"""Writes a file for apps, and says what the GPU delegate will leave to the CPU."""

from pathlib import Path

import numpy as np

from tfport.errors import UsageError
from tfport.ir import Interface, Value
from tfport.ops import UINT8
from tfport.targets import Written
from tfport.targets.tflite import container, gpu
from tfport.targets.tflite.apps import metadata
from tfport.targets.tflite.subgraphs import Subgraph


def _number_outputs_in_order(main: Subgraph) -> None:
    """The official metadata writer gives outputs their roles by rising tensor index."""
    old = [main.tensors[x] for x in main.outputs]
    new = dict(zip(old, sorted(old), strict=True))
    numbers = {x: new.get(index, index) for x, index in main.tensors.items()}
    main.tensors = dict(sorted(numbers.items(), key=lambda entry: entry[1]))
    main.operators = [
        operator._replace(
            inputs=tuple(new.get(i, i) for i in operator.inputs),
            outputs=tuple(new.get(i, i) for i in operator.outputs),
        )
        for operator in main.operators
    ]


def _check_levels(task: metadata.Task, image: Value) -> None:
    """Apps put a picture's bytes into a quantised input, whatever the metadata says."""
    if not image.grid:
        return
    wanted = (np.array([[0], [255]]) - task.mean) / task.std
    stored = (np.array([[0], [255]]) - image.grid.zero) * image.grid.scale
    if image.grid.dtype != UINT8 or (abs(stored - wanted) > image.grid.scale).any():
        raise UsageError(
            "apps feed floats or a picture's own bytes. Leave out --input-type, or make it uint8 "
            f"and give the input the range {wanted.min():g},{wanted.max():g} with --input-range."
        )


def write(parts: list[Subgraph], interface: Interface, path: Path) -> Written:
    main, task, entries = parts[0], interface.task, {}
    _number_outputs_in_order(main)
    if task:
        _check_levels(task, main.inputs[0])
        entries[metadata.KEY] = metadata.encode(task, main.inputs[0])
    written = container.write(parts, interface, path, entries)
    if task:
        metadata.pack_labels(task, path)
    return written._replace(notes=(*written.notes, gpu.placement(parts)))
