"""Parses a binary message without reading or copying the weights in it.

protobuf copies every field that it parses. So the few large messages are walked here first, and
each large tensor's values, and each large function's body, are replaced by their position.
"""

from collections.abc import Iterator
from typing import Any, TypeVar

from google.protobuf.message import Message

from tfport.formats.files import Buffer, Malformed, drop_pages
from tfport.formats.tensorflow_pb2 import FunctionDef, Mapped, TensorProto

M = TypeVar("M", bound=Message)

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_LARGE = 4096
# Packed floats have the same bytes as an array of them.
_MAPPABLE = (TensorProto.TENSOR_CONTENT_FIELD_NUMBER, TensorProto.FLOAT_VAL_FIELD_NUMBER)


def parse(kind: type[M], data: Buffer, start: int = 0, end: int | None = None) -> M:
    end = len(data) if end is None else end
    if not start <= end <= len(data):
        raise Malformed("a message lies past the end of the file")
    message = kind.FromString(_without_weights(kind.DESCRIPTOR, data, start, end))
    drop_pages(data, start, end)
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
        tag, start = data[position], position + 1
        if tag >= 0x80:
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
        yield tag >> 3, wire_type, start, position if position < end else end
    if position > end:
        raise Malformed(f"a field needs {position - end:,} more bytes than there are")


def _without_weights(descriptor: Any, data: Buffer, start: int, end: int) -> bytes:
    if end - start < _LARGE:
        return data[start:end]
    parts = []
    copied = previous = start
    for number, wire_type, first, last in fields(data, start, end):
        if last - first >= _LARGE and wire_type == DELIMITED:
            field = descriptor.fields_by_number.get(number)
            if field and field.message_type:
                # In file order, since going back would bring dropped pages in again.
                parts += [data[copied:previous], _varint(number << 3 | DELIMITED)]
                inner = _reduced(field.message_type, data, first, last)
                parts += [_varint(len(inner)), inner]
                copied = last
        previous = last
    parts.append(data[copied:end])
    return b"".join(parts)


def _reduced(descriptor: Any, data: Buffer, start: int, end: int) -> bytes:
    if descriptor is TensorProto.DESCRIPTOR:
        return _mapped_tensor(data, start, end)
    if descriptor is FunctionDef.DESCRIPTOR:
        return _mapped_function(data, start, end)
    return _without_weights(descriptor, data, start, end)


def _mapped_function(data: Buffer, start: int, end: int) -> bytes:
    stub = FunctionDef(mapped=Mapped(start=start, end=end))
    for number, _, first, last in fields(data, start, end):
        if number == FunctionDef.SIGNATURE_FIELD_NUMBER:
            stub.signature.ParseFromString(data[first:last])
            break
    drop_pages(data, start, end)
    return stub.SerializeToString()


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
    position = TensorProto(mapped=Mapped(field=number, start=first, end=last))
    rest = data[start:tag] + data[last:end] + position.SerializeToString()
    drop_pages(data, start, end)
    return rest


def _varint(value: int) -> bytes:
    encoded = bytearray()
    while value >= 0x80:
        encoded.append(value & 0x7F | 0x80)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)
