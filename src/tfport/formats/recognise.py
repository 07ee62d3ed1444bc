"""Tells what a file is from its first and last bytes."""

import json
import re
from enum import Enum, auto
from itertools import islice

from tfport.formats import wire
from tfport.formats.files import Buffer, Malformed

TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")
_HEAD_SIZE = 1 << 16
_MAX_FIELDS_SKIPPED = 10_000


class Content(Enum):
    GRAPH = auto()
    META_GRAPH = auto()
    SAVED_MODEL = auto()
    CHECKPOINT_STATE = auto()
    TABLE = auto()
    ZIP = auto()
    TAR = auto()
    """Or anything else that is compressed as a tar file can be."""


# The field numbers that lead to a message's first node.
_PATH_TO_NODE = {Content.GRAPH: (1,), Content.META_GRAPH: (2, 1), Content.SAVED_MODEL: (2, 2, 1)}
_FIRST_FIELDS = {
    Content.GRAPH: ("node", "library", "versions"),
    Content.META_GRAPH: ("meta_info_def", "graph_def"),
    Content.SAVED_MODEL: ("saved_model_schema_version", "meta_graphs"),
    Content.CHECKPOINT_STATE: ("model_checkpoint_path", "all_model_checkpoint_paths"),
}
_FIRST_FIELD = re.compile(r"(?:\s|#[^\n]*\n)*(\w+)\s*[:{<]")
_TEXT_START = re.compile(r"\s*(#|\w*\s*([:{<]|$))")
_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0")


def recognise(data: Buffer) -> Content | None:
    if data[:4] == b"PK\3\4":
        return Content.ZIP
    if data[:6].startswith(_COMPRESSED) or data[257:265] in (b"ustar\x0000", b"ustar  \0"):
        return Content.TAR
    if data[-len(TABLE_MAGIC) :] == TABLE_MAGIC:
        return Content.TABLE
    return text_content(data) or next(
        (content for content, path in _PATH_TO_NODE.items() if _has_node(data, path)), None
    )


def text_content(data: Buffer) -> Content | None:
    """The message that `data` holds in protobuf's text format, if it does."""
    if not _TEXT_START.match(decode_text(data[:16])):  # binary data is slow to decode
        return None
    match = _FIRST_FIELD.match(decode_text(data[:_HEAD_SIZE]))
    return next((c for c, names in _FIRST_FIELDS.items() if match and match[1] in names), None)


def decode_text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def _has_node(data: Buffer, path: tuple[int, ...]) -> bool:
    start, end = 0, len(data)
    try:
        for number in (*path, 2):
            start, end = _first_field(data, start, end, number)
    except Malformed:
        return False
    # A node's field 2 is its op.
    return end - start < 1024 and re.fullmatch(rb"[A-Za-z_][!-~]*", data[start:end]) is not None


def _first_field(data: Buffer, start: int, end: int, wanted: int) -> tuple[int, int]:
    for field in islice(wire.fields(data, start, end), _MAX_FIELDS_SKIPPED):
        if field[:2] == (wanted, wire.DELIMITED):
            return field[2:]
    raise Malformed
