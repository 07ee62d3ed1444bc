"""Lays labels out as apps read them: line k names class k."""

from tfport.errors import UsageError
from tfport.labels import read_labels
from tfport.options import PathLike

_FILLER = "???"
_NO_OBJECT = {_FILLER, "background", "__background__"}


def label_lines(path: PathLike, classes: int | None, is_detector: bool) -> tuple[str, ...]:
    """Label maps number from 1. A detector's classes do not count the background."""
    labels = read_labels(path)
    is_from_one = labels.get(0, _FILLER).lower() in _NO_OBJECT
    if is_from_one and (is_detector or max(labels) == classes):
        labels = {number - 1: name for number, name in labels.items() if number}
    named = max(labels, default=-1) + 1
    # A label map may leave out the last classes, as it may any others.
    if classes and (named > classes or (named < classes and not is_from_one)):
        raise UsageError(
            f"{path} lists {named} classes, and the model has {classes}; give the labels that it "
            f"was trained with, and a line {_FILLER} for each class without a name"
        )
    return tuple(labels.get(number, _FILLER) for number in range(classes or named))
