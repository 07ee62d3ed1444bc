"""protobuf's framing, for weights that are streamed and so never part of a message."""

from google.protobuf.internal.encoder import _VarintBytes as varint  # type: ignore[attr-defined]

_DELIMITED = 2


def field_header(number: int, length: int) -> bytes:
    """What comes before the `length` bytes of a message or bytes field."""
    return varint(number << 3 | _DELIMITED) + varint(length)
