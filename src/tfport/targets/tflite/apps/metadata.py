"""The metadata that the Task Library and MediaPipe read, and the label file that it names."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfport.ir import Value
from tfport.targets.tflite.container import REF, Tables

KEY = "TFLITE_METADATA"
DETECTOR_OUTPUTS = ("location", "category", "score", "number of detections")
_LABEL_FILE = "labels.txt"
# Numbers of the metadata schema's unions and enums.
_FEATURES, _IMAGE, _BOXES = 1, 2, 3
_RGB, _GREY = 1, 2
_AXIS_LABELS, _VALUE_LABELS = 2, 3
NORMALIZATION, _BOUNDARIES = 1, 1
_FIRST_PARSER, _FIRST_WITH_GROUPS = "1.0.0", "1.2.0"


class Task(NamedTuple):
    """`kind` is "detector", "classifier" or "segmenter". The app feeds (pixel - mean) / std."""

    kind: str
    mean: tuple[float, ...]
    std: tuple[float, ...]
    labels: tuple[str, ...]


def _content(out: Tables, kind: int, properties: int, axes: tuple[int, int] | None = None) -> int:
    span = axes and out.table((0, "Int32", axes[0]), (1, "Int32", axes[1]))
    return out.table((0, "Uint8", kind), (1, REF, properties), (2, REF, span))


def _tensor(out: Tables, name: str, content: int, units: int = 0, files: int = 0) -> int:
    return out.table((0, REF, out.text(name)), (3, REF, content), (4, REF, units), (6, REF, files))


def _input(out: Tables, task: Task, image: Value) -> int:
    mean, std = (out.builder.CreateNumpyVector(np.array(x, "<f4")) for x in (task.mean, task.std))
    options = out.table((0, REF, mean), (1, REF, std))
    units = out.tables([out.table((0, "Uint8", NORMALIZATION), (1, REF, options))])
    colours = out.table((0, "Int8", _RGB if image.shape[3] == 3 else _GREY))
    return _tensor(out, "image", _content(out, _IMAGE, colours), units)


def _outputs(out: Tables, task: Task) -> list[int]:
    files = 0
    if task.labels:
        kind = _VALUE_LABELS if task.kind == "detector" else _AXIS_LABELS
        files = out.tables([out.table((0, REF, out.text(_LABEL_FILE)), (2, "Int8", kind))])
    plain = _content(out, _FEATURES, out.table())
    if task.kind == "classifier":
        return [_tensor(out, "probability", plain, files=files)]
    if task.kind == "segmenter":
        masks = _content(out, _IMAGE, out.table((0, "Int8", _GREY)), (1, 2))
        return [_tensor(out, "segmentation_masks", masks, files=files)]
    corners = out.table((0, REF, out.ints((1, 0, 3, 2))), (1, "Int8", _BOUNDARIES))
    for_each_box = _content(out, _FEATURES, out.table(), (2, 2))
    boxes, classes, scores, count = DETECTOR_OUTPUTS
    return [
        _tensor(out, boxes, _content(out, _BOXES, corners, (2, 2))),
        _tensor(out, classes, for_each_box, files=files),
        _tensor(out, scores, for_each_box),
        _tensor(out, count, plain),
    ]


def encode(task: Task, image: Value) -> bytes:
    out, groups = Tables(), 0
    if task.kind == "detector":
        names = out.tables([out.text(name) for name in DETECTOR_OUTPUTS[:3]])
        groups = out.tables([out.table((0, REF, out.text("detection_result")), (1, REF, names))])
    graph = out.table(
        (2, REF, out.tables([_input(out, task, image)])),
        (3, REF, out.tables(_outputs(out, task))),
        (8, REF, groups),
    )
    model = out.table(
        (0, REF, out.text(task.kind)),
        (3, REF, out.tables([graph])),
        (7, REF, out.text(_FIRST_WITH_GROUPS if groups else _FIRST_PARSER)),
    )
    out.builder.Finish(model, b"M001")
    return bytes(out.builder.Output())


def pack_labels(task: Task, path: Path) -> None:
    """Uncompressed, as readers map the file. A ZipInfo's fixed date keeps the bytes equal."""
    if task.labels:
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr(zipfile.ZipInfo(_LABEL_FILE), "".join(f"{x}\n" for x in task.labels))
