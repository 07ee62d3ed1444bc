"""Parts of a tensor, as checkpoints store and restore partitioned variables."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import Malformed
from tfport.formats.tensors import Shape

Region = tuple[range, ...]
"""The indices taken along each axis."""

_WHOLE_AXIS = -1


def whole(shape: Shape) -> Region:
    return tuple(map(range, shape))


def shape_of(region: Region) -> Shape:
    return tuple(map(len, region))


def stored_region(proto: pb.TensorSliceProto, shape: Shape) -> Region:
    return _region(_extents(proto), shape)


def requested_region(specification: str, shape: Shape) -> Region:
    """Reads a restore op's "10 4 0,5:-": the whole shape, then "start,length" or "-" per axis."""
    if not specification:
        return whole(shape)
    *dimensions, axes = specification.split(" ")
    if dimensions != [str(size) for size in shape]:
        raise Malformed(f"the graph asks for part {specification!r} of shape {list(shape)}")
    extents = []
    for axis in axes.split(":"):
        if match := re.fullmatch(r"(\d{1,18}),(\d{1,18})", axis):
            extents.append((int(match[1]), int(match[2])))
        elif axis == "-":
            extents.append((0, _WHOLE_AXIS))
        else:
            raise Malformed(f"{specification!r} is not a part of a tensor")
    return _region(extents, shape)


def assemble(
    wanted: Region, stored: Sequence[Region], read: Callable[[int], np.ndarray]
) -> np.ndarray:
    """`read` gives the values of `stored[index]`. Nothing is copied if one of them is enough."""
    if wanted in stored:
        return read(stored.index(wanted))
    pieces = []
    for index, region in enumerate(stored):
        common = tuple(
            range(max(a.start, b.start), min(a.stop, b.stop))
            for a, b in zip(wanted, region, strict=True)
        )
        if all(common):
            pieces.append((common, read(index)[_within(common, region)]))
    if not pieces or sum(values.size for _, values in pieces) != math.prod(shape_of(wanted)):
        raise Malformed("the stored parts of a tensor do not add up to it")
    if len(pieces) == 1:
        return pieces[0][1]
    result = np.zeros(shape_of(wanted), pieces[0][1].dtype)
    for common, values in pieces:
        result[_within(common, wanted)] = values
    return result


def table_key(name: bytes, proto: pb.TensorSliceProto) -> bytes:
    """The key of a part, in TensorFlow's order-preserving encoding (OrderedCode)."""
    escaped = re.sub(b"[\0\xff]", lambda match: b"\0\xff" if match[0] == b"\0" else b"\xff\0", name)
    numbers = [_signed(number) for extent in _extents(proto) for number in extent]
    return b"".join([_unsigned(0), escaped, b"\0\1", _unsigned(len(proto.extent)), *numbers])


def _extents(proto: pb.TensorSliceProto) -> list[tuple[int, int]]:
    return [(e.start, e.length if e.HasField("length") else _WHOLE_AXIS) for e in proto.extent]


def _region(extents: list[tuple[int, int]], shape: Shape) -> Region:
    region = tuple(
        range(size) if length == _WHOLE_AXIS else range(start, start + length)
        for (start, length), size in zip(extents, shape, strict=False)
    )
    inside = all(0 <= r.start <= r.stop <= size for r, size in zip(region, shape, strict=False))
    if len(extents) != len(shape) or not inside:
        raise Malformed(f"a part lies outside its tensor of shape {list(shape)}")
    return region


def _within(part: Region, region: Region) -> tuple[slice, ...]:
    return tuple(
        slice(a.start - b.start, a.stop - b.start) for a, b in zip(part, region, strict=True)
    )


def _unsigned(number: int) -> bytes:
    size = (number.bit_length() + 7) // 8
    return bytes([size]) + number.to_bytes(size, "big")


def _signed(number: int) -> bytes:
    """Two's complement in n bytes, with the first n bits inverted."""
    size = (~number if number < 0 else number).bit_length() // 7 + 1
    header = ((1 << size) - 1) << (7 * size)
    return ((number % (1 << 8 * size)) ^ header).to_bytes(size, "big")
