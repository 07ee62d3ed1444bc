"""Measures how a plugin's detections differ from the model's, on verification's inputs."""

from typing import Any

import numpy as np

from tfport.ir import Graph
from tfport.verify.check import Subject, trials


def _found(anchors: np.ndarray, classes: np.ndarray, count: np.ndarray) -> set[tuple[int, int]]:
    return set(zip(anchors[:count].tolist(), classes[:count].tolist(), strict=True))


def measured_difference(subject: Subject, selections: Graph, data: Any) -> str:
    """For each head, `selections` gives the model's three results and then the plugin's."""
    shared = missed = added = 0
    for trial in trials(subject._replace(reference=selections), data, []):
        for start in range(0, len(trial.outputs), 6):
            own, plugin = (_found(*trial.outputs[at : at + 3]) for at in (start, start + 3))
            shared += len(own & plugin)
            missed += len(own - plugin)
            added += len(plugin - own)
    inputs = "generated inputs" if data is None else "the given data"
    if not shared + missed + added:
        return f"the plugin's difference is unknown: nothing is found in {inputs}"
    return (
        f"on {inputs}, the plugin gives {shared} of the model's {shared + missed} detections, "
        f"and {added} others"
    )
