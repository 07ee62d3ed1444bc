"""Parses a file as a protocol buffer, binary or text."""

from tfport.errors import FormatError
from tfport.formats import wire
from tfport.formats.files import Buffer, reading
from tfport.formats.recognise import decode_text, text_content
from tfport.text import printable


def parse_message(kind: type[wire.M], data: Buffer, label: str) -> wire.M:
    if text_content(data):
        return _parse_text(kind, data, label)
    with reading(label):
        return wire.parse(kind, data)


def _parse_text(kind: type[wire.M], data: Buffer, label: str) -> wire.M:
    from google.protobuf import text_format

    text = decode_text(data[:])
    try:
        return text_format.Parse(text, kind(), allow_unknown_field=True)
    except (text_format.ParseError, ValueError, TypeError, RecursionError) as error:
        # The message quotes a line of the file, which can be megabytes of weights.
        cause = str(error)
        cause = cause if len(cause) < 200 else f"{cause[:100]} ... {cause[-100:]}"
        raise FormatError(
            f"{label} is truncated or is not valid protobuf text: {printable(cause.rstrip('.'))}. "
            "Correct it, or export it again."
        ) from None
