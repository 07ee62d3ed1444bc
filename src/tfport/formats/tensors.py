"""TensorFlow's types, shapes and tensors as NumPy's."""

import math
from collections.abc import Sequence

import numpy as np

from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import Buffer, Malformed
from tfport.formats.limits import MAX_EXPANDED_TENSOR_BYTES, MAX_RANK
from tfport.formats.model import DataType
from tfport.formats.wire import read_varint

Shape = tuple[int, ...]

# The name, the NumPy type, and the TensorProto field that lists values.
_TYPES: dict[int, tuple[str, str | None, str]] = {
    pb.DT_FLOAT: ("float32", "f4", "float_val"),
    pb.DT_DOUBLE: ("float64", "f8", "double_val"),
    pb.DT_HALF: ("float16", "f2", "half_val"),
    pb.DT_BFLOAT16: ("bfloat16", "f4", "half_val"),
    pb.DT_COMPLEX64: ("complex64", "c8", "scomplex_val"),
    pb.DT_COMPLEX128: ("complex128", "c16", "dcomplex_val"),
    pb.DT_BOOL: ("bool", "?", "bool_val"),
    pb.DT_INT8: ("int8", "i1", "int_val"),
    pb.DT_INT16: ("int16", "i2", "int_val"),
    pb.DT_INT32: ("int32", "i4", "int_val"),
    pb.DT_INT64: ("int64", "i8", "int64_val"),
    pb.DT_UINT8: ("uint8", "u1", "int_val"),
    pb.DT_UINT16: ("uint16", "u2", "int_val"),
    pb.DT_UINT32: ("uint32", "u4", "uint32_val"),
    pb.DT_UINT64: ("uint64", "u8", "uint64_val"),
    pb.DT_QINT8: ("qint8", "i1", "int_val"),
    pb.DT_QINT16: ("qint16", "i2", "int_val"),
    pb.DT_QINT32: ("qint32", "i4", "int_val"),
    pb.DT_QUINT8: ("quint8", "u1", "int_val"),
    pb.DT_QUINT16: ("quint16", "u2", "int_val"),
    pb.DT_STRING: ("string", None, "string_val"),
}
_REFERENCE = pb.DT_FLOAT_REF - pb.DT_FLOAT
_DATA_TYPES = {
    code: DataType(name[3:].lower(), None) for name, code in pb.DataType.items() if code
} | {
    code: DataType(name, np.dtype(numpy) if numpy else None)
    for code, (name, numpy, _) in _TYPES.items()
}
_VALUE_FIELDS = {name: field for name, _, field in _TYPES.values()}


def data_type(code: int) -> DataType:
    found = _DATA_TYPES.get(code - _REFERENCE if code > _REFERENCE else code)
    if found is None:
        raise Malformed(f"{code} is not a data type")
    return found


def partial_shape(proto: pb.TensorShapeProto) -> tuple[int | None, ...] | None:
    if proto.unknown_rank:
        return None
    return tuple([None if (size := dim.size) < 0 else size for dim in proto.dim])


def full_shape(proto: pb.TensorShapeProto) -> Shape:
    shape = tuple([dim.size for dim in proto.dim])
    if len(shape) > MAX_RANK:
        raise Malformed(f"a tensor has {len(shape)} dimensions, and the limit is {MAX_RANK}")
    # NumPy refuses an empty array too if its other dimensions overflow.
    if shape and (min(shape) < 0 or math.prod(filter(None, shape)) >> 56):
        raise Malformed(f"no tensor can have the shape {list(shape)}")
    return shape


def decode_tensor(proto: pb.TensorProto, data: Buffer) -> np.ndarray:
    """`data` is the buffer that `proto` was parsed from."""
    return decode_values(proto, data, data_type(proto.dtype), full_shape(proto.tensor_shape))


def decode_values(proto: pb.TensorProto, data: Buffer, dtype: DataType, shape: Shape) -> np.ndarray:
    if proto.HasField("mapped"):
        start, end = proto.mapped.start, proto.mapped.end
        if proto.mapped.field == pb.TensorProto.TENSOR_CONTENT_FIELD_NUMBER:
            return view(data, start, end, dtype, shape)
        if dtype.name != "float32":
            raise Malformed(f"a tensor of {dtype.name} lists floats")
        return _expand(view(data, start, end, dtype, ((end - start) // 4,)), shape)
    if content := proto.tensor_content:
        return view(content, 0, len(content), dtype, shape)
    return _expand(_listed_values(proto, dtype), shape)


def view(data: Buffer, start: int, end: int, dtype: DataType, shape: Shape) -> np.ndarray:
    """The tensor stored in these bytes, which are not read unless it needs converting."""
    if not 0 <= start <= end <= len(data):
        raise Malformed("a tensor lies past the end of the file")
    if dtype.name == "string":
        lengths, start = string_lengths(data, start, end, shape)
        return strings(data, start, end, lengths, shape)
    stored = _stored_type(dtype)
    if math.prod(shape) * stored.itemsize != end - start:
        raise Malformed(f"{end - start:,} bytes are no {dtype.name} tensor of shape {list(shape)}")
    array = np.ndarray(shape, stored, data, start)
    return _widen(array) if dtype.name == "bfloat16" else array


def string_lengths(data: Buffer, start: int, end: int, shape: Shape) -> tuple[list[int], int]:
    """The lengths that come before a tensor's strings, and the position after them."""
    lengths = []
    for _ in range(math.prod(shape)):
        length, start = read_varint(data, start, end)
        lengths.append(length)
    if sum(lengths) > end - start:
        raise Malformed("a tensor's strings are cut short")
    return lengths, start


def strings(data: Buffer, start: int, end: int, lengths: Sequence[int], shape: Shape) -> np.ndarray:
    if sum(lengths) != end - start:
        raise Malformed("a tensor's strings do not have their stated lengths")
    array = np.empty(len(lengths), object)
    for index, length in enumerate(lengths):
        array[index] = data[start : start + length]
        start += length
    return array.reshape(shape)


def _stored_type(dtype: DataType) -> np.dtype:
    if dtype.numpy is None:
        raise Malformed(f"tfport reads no stored values of type {dtype.name}")
    return np.dtype("u2") if dtype.name == "bfloat16" else dtype.numpy


def _widen(bfloat16_bits: np.ndarray) -> np.ndarray:
    bits = bfloat16_bits.astype(np.uint32)
    bits <<= 16
    return bits.view(np.float32)


def _listed_values(proto: pb.TensorProto, dtype: DataType) -> np.ndarray:
    if dtype.name == "string":
        return np.array(proto.string_val[:], object)
    stored = _stored_type(dtype)
    field = _VALUE_FIELDS[dtype.name]
    values = getattr(proto, field)[:]
    if field == "half_val":
        bits = np.array(values, np.int32).astype(np.uint16)
        return _widen(bits) if dtype.name == "bfloat16" else bits.view(stored)
    if field == "int_val":
        return np.array(values, np.int32).astype(stored, copy=False)
    if stored.kind == "c":
        if len(values) % 2:
            raise Malformed("a complex number lacks its imaginary part")
        return np.array(values, f"f{stored.itemsize // 2}").view(stored)
    return np.array(values, stored)


def _expand(values: np.ndarray, shape: Shape) -> np.ndarray:
    """A short list repeats its last value, and an empty one means zeros."""
    size = math.prod(shape)
    if len(values) >= size:
        # TensorFlow ignores values beyond the shape.
        return values[:size].reshape(shape)
    if size * values.itemsize > MAX_EXPANDED_TENSOR_BYTES:
        raise Malformed(
            f"a tensor of shape {list(shape)} is over the limit of "
            f"{MAX_EXPANDED_TENSOR_BYTES >> 30} GiB"
        )
    if len(values) == 0:
        values = np.full(1, b"" if values.dtype == object else 0, values.dtype)
    if len(values) == 1:
        return np.broadcast_to(values.reshape(()), shape)
    return np.pad(values, (0, size - len(values)), "edge").reshape(shape)
