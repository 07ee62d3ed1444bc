"""Parses a binary message without reading or copying the weights in it.

protobuf copies every field that it parses. So the few large messages are walked here first, and
each large tensor's values are replaced by their position in the file.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf.message import Message

from tfport.formats.files import Buffer, Malformed, drop_pages
from tfport.formats.tensorflow_pb2 import TensorProto

M = TypeVar("M", bound=Message)

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_LARGE = 4096
# Packed floats have the same bytes as an array of them.
_MAPPABLE = (TensorProto.TENSOR_CONTENT_FIELD_NUMBER, TensorProto.FLOAT_VAL_FIELD_NUMBER)


def parse(kind: type[M], data: Buffer, start: int = 0, end: int | None = None) -> M:
    end = len(data) if end is None else end
    message = kind.FromString(_without_weights(kind.DESCRIPTOR, data, start, end))
    drop_pages(data)
    return message


def read_varint(data: Buffer, position: int, end: int) -> tuple[int, int]:
    """The value, and the position after it."""
    value = shift = 0
    while position < end and shift < 70:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7
    raise Malformed("a number has no end")


def fields(data: Buffer, position: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """Each field's number and wire type, and where its value starts and ends.

    A field that is cut short is yielded before it is reported, so that it can be recognised.
    """
    while position < end:
        tag, start = read_varint(data, position, end)
        wire_type = tag & 7
        if wire_type == DELIMITED:
            size, start = read_varint(data, start, end)
            position = start + size
        elif wire_type == VARINT:
            position = read_varint(data, start, end)[1]
        elif wire_type in (FIXED32, FIXED64):
            position = start + (4 if wire_type == FIXED32 else 8)
        else:
            raise Malformed(f"byte {position:,} starts no field")
        if tag < 8:
            raise Malformed("a field has no number")
        yield tag >> 3, wire_type, start, min(position, end)
    if position > end:
        raise Malformed(f"a field needs {position - end:,} more bytes than there are")


def _without_weights(descriptor: Any, data: Buffer, start: int, end: int) -> bytes:
    if end - start < _LARGE:
        return data[start:end]
    if descriptor is TensorProto.DESCRIPTOR:
        return _mapped_tensor(data, start, end)
    parts = []
    copied = previous = start
    for number, wire_type, first, last in fields(data, start, end):
        if last - first >= _LARGE and wire_type == DELIMITED:
            field = descriptor.fields_by_number.get(number)
            if field and field.message_type:
                inner = _without_weights(field.message_type, data, first, last)
                parts += [data[copied:previous], _varint(number << 3 | DELIMITED)]
                parts += [_varint(len(inner)), inner]
                copied = last
        previous = last
    parts.append(data[copied:end])
    return b"".join(parts)


def _mapped_tensor(data: Buffer, start: int, end: int) -> bytes:
    found = []
    previous = start
    for number, wire_type, first, last in fields(data, start, end):
        if number in _MAPPABLE:
            found.append((previous, number, wire_type, first, last))
            if len(found) > 1:
                break
        previous = last
    if len(found) != 1 or found[0][2] != DELIMITED:
        return data[start:end]
    tag, number, _, first, last = found[0]
    position = TensorProto(mapped=TensorProto.Mapped(field=number, start=first, end=last))
    rest = data[start:tag] + data[last:end] + position.SerializeToString()
    # The kernel maps the pages around each one that is read, and those hold weights.
    drop_pages(data)
    return rest


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
