"""Class names, from a text file or from a label map of the Object Detection API."""

import json
import re
from pathlib import Path

from google.protobuf import text_format

from tfport.errors import FormatError
from tfport.labels_pb2 import LabelMap
from tfport.options import PathLike

_LABEL_MAP = re.compile(r"^[ \t]*item\s*:?\s*[{<]", re.MULTILINE)
_LARGEST_ID = 1_000_000


def read_labels(path: PathLike) -> dict[int, str]:
    """By a label map's ids, or by line number from 0. An empty line is a class without a name."""
    try:
        return parse_labels(Path(path).expanduser().read_bytes(), path)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {error.strerror}; check the path") from None


def parse_labels(data: bytes, path: PathLike) -> dict[int, str]:
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        raise FormatError(f"{path} is not Unicode text; save the labels as UTF-8") from None
    if _LABEL_MAP.search(text):
        return _from_label_map(text, path)
    labels = {number: line.strip() for number, line in enumerate(text.splitlines()) if line.strip()}
    if not labels:
        raise FormatError(f"{path} holds no labels; write one name on each line")
    return labels


def _from_label_map(text: str, path: PathLike) -> dict[int, str]:
    try:
        items = text_format.Parse(text, LabelMap(), allow_unknown_field=True).item
    except (text_format.ParseError, RecursionError) as error:
        raise FormatError(f"{path} is not a valid label map: {error!s:.200}; correct it") from None
    labels: dict[int, str] = {}
    for number, item in enumerate(items, 1):
        name = " ".join((item.display_name or item.name).split())
        if not name or not item.HasField("id") or not 0 <= item.id <= _LARGEST_ID:
            raise FormatError(
                f"item {number} of {path} needs a name, and an id from 0 to {_LARGEST_ID:,}"
            )
        labels.setdefault(item.id, name)  # several names may share an id; the first is shown
    if not labels:
        raise FormatError(f"{path} holds no labels; give each class an item with an id and a name")
    return dict(sorted(labels.items()))
