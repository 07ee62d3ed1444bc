"""Reads classes, detections and masks out of a model's outputs, by their shapes and names."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

Arrays = Mapping[str, np.ndarray]
Labels = Mapping[int, str]

_BACKGROUND = ("???", "background", "__background__", "_background_", "unlabeled")
_SMALLEST_PICTURE = 16
_LARGEST_FRACTION = 2.0  # a box may reach past the image


class Class(NamedTuple):
    number: int
    label: str
    score: float


class Detection(NamedTuple):
    """`box` is top, left, bottom and right, as the model gives them: fractions or pixels."""

    number: int | None
    label: str
    score: float
    box: tuple[float, ...]

    @property
    def is_in_fractions(self) -> bool:
        return max(self.box) <= _LARGEST_FRACTION


def top_classes(array: np.ndarray, labels: Labels, count: int) -> list[Class]:
    """Nothing unless the output is one row of scores."""
    if array.dtype.kind != "f" or array.size < 2 or array.size != array.shape[-1]:
        return []
    scores = array.ravel()
    # Some models keep class 0 for the background, and their label files do not.
    shift = int(0 in labels and max(labels) + 2 == len(scores))
    best = np.argsort(-scores, kind="stable")[:count].tolist()
    return [Class(i, labels.get(i - shift, ""), float(scores[i])) for i in best]


def detections(
    outputs: Arrays, labels: Labels, least_score: float, for_apps: bool
) -> list[Detection] | None:
    """None unless the outputs are a detector's. A file for apps counts its classes from 0."""
    found = _plugin_rows(outputs) or _separate_tensors(outputs)
    if found is None:
        return None
    boxes, scores, classes, counts_from_one = found
    has_background = labels.get(0, _BACKGROUND[0]).lower() in _BACKGROUND
    shift = has_background - (counts_from_one and not for_apps)
    rows = []
    for index in np.argsort(-scores, kind="stable"):
        number = None if classes is None else int(np.nan_to_num(classes[index]))
        if scores[index] >= least_score and np.isfinite(boxes[index]).all():
            label = "" if number is None else labels.get(number + shift, "")
            rows.append(
                Detection(number, label, float(scores[index]), tuple(boxes[index].tolist()))
            )
    return rows


_Found = tuple[np.ndarray, np.ndarray, np.ndarray | None, bool]


def _plugin_rows(outputs: Arrays) -> _Found | None:
    """TensorRT's NMS plugin gives rows of image, class, score, left, top, right and bottom."""
    array = outputs.get("NMS")
    if array is None or array.shape[-1:] != (7,):
        return None
    rows = array.reshape(-1, 7)
    rows = rows[rows[:, 1] >= 0]
    return rows[:, [4, 3, 6, 5]], rows[:, 2], rows[:, 1], True


def _separate_tensors(outputs: Arrays) -> _Found | None:
    arrays = {
        name.lower(): x for name, x in outputs.items() if "raw" not in name and "anchor" not in name
    }
    candidates = [
        n
        for n, x in arrays.items()
        if x.shape[-1:] == (4,) and x.shape[:-2] in ((), (1,)) and x.ndim > 1
    ]
    if not candidates:
        return None
    boxes = arrays.pop(max(candidates, key=lambda name: "box" in name))
    columns = {name: x.ravel() for name, x in arrays.items() if x.shape == boxes.shape[:-1]}
    counts = [x for name, x in arrays.items() if x.size == 1 and name not in columns]
    classes = next((n for n in columns if "class" in n or "categor" in n or "label" in n), None)
    scores = next((n for n in columns if "score" in n or "prob" in n or "conf" in n), None)
    # Without names, scores are the fractions; a column of zeros is likelier the classes.
    rest = sorted(
        (n for n in columns if n not in (classes, scores)),
        key=lambda n: bool((columns[n] % 1).any()),
    )
    scores = scores or (rest.pop() if rest else None)
    if scores is None or columns[scores].dtype.kind != "f":
        return None
    classes = classes or (rest[0] if rest else None)
    kept = slice(max(0, int(np.nan_to_num(counts[0].item()))) if counts else None)
    return (
        boxes.reshape(-1, 4)[kept],
        columns[scores][kept],
        columns[classes][kept] if classes else None,
        "detection_classes" in (classes or ""),
    )


def plane(array: np.ndarray) -> np.ndarray | None:
    """An output as [height, width, channels], if it is large enough to be a picture."""
    if array.ndim == 4 or (array.ndim == 3 and len(array) == 1):
        array = array[0] if len(array) == 1 else array
    if array.ndim not in (2, 3):
        return None
    array = np.atleast_3d(array)
    if len(array) < _SMALLEST_PICTURE or array.shape[0] < array.shape[1] == array.shape[2]:
        array = array.transpose(1, 2, 0)
    return array if min(array.shape[:2]) >= _SMALLEST_PICTURE else None


def mask(array: np.ndarray) -> np.ndarray | None:
    """The class of each pixel, unless the output is rather an image."""
    if (pixels := plane(array)) is None:
        return None
    channels, is_real = pixels.shape[2], pixels.dtype.kind == "f"
    if channels == 1:
        if not (pixels % 1).any():
            return pixels[..., 0].astype(np.int64)
        is_probability = pixels.min() >= 0 and pixels.max() <= 1
        is_decided = np.mean(np.abs(pixels - 0.5) > 0.4) > 0.7
        return (pixels[..., 0] > 0.5).astype(np.int64) if is_probability and is_decided else None
    is_image = channels == 3 and not (is_real and np.allclose(pixels.sum(2), 1, atol=0.02))
    return None if is_image else pixels.argmax(2)
