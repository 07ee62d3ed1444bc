"""The tensors in a checkpoint's data files, by key."""

import re
import struct
from collections import defaultdict
from typing import Protocol

import numpy as np

from tfport.errors import FormatError
from tfport.formats import checksum, slices, tensors, wire
from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import Buffer, File, Folder, Malformed, reading
from tfport.formats.table import Span, Table


class Checkpoint(Protocol):
    label: str

    def __contains__(self, key: str) -> bool: ...

    def read(self, key: str, part: str) -> np.ndarray:
        """`part` is a restore op's shape_and_slice: empty for the whole tensor."""


def open_checkpoint(folder: Folder, prefix: str) -> Checkpoint | None:
    """None if the folder has no data files with this prefix."""
    if f"{prefix}.index" in folder.files:
        return Bundle(folder, prefix)
    if prefix in folder.files:
        return SliceTables([folder.files[prefix]])
    for name in folder.files:
        if match := re.fullmatch(re.escape(prefix) + r"(\.data)?-\d{5}-of-(\d{5})", name):
            if match[1]:
                raise _missing(folder, f"{prefix}.index")
            return SliceTables(_shards(folder, prefix, int(match[2])))
    return None


class Bundle:
    """Version 2: an index, and shards of raw tensors."""

    def __init__(self, folder: Folder, prefix: str) -> None:
        index = folder.files[f"{prefix}.index"]
        self.label = index.label
        with reading(self.label):
            self._index = Table(index.map())
            header = wire.parse(pb.BundleHeaderProto, *_required(self._index, b""))
        if header.endianness:
            raise FormatError(
                f"{self.label} was saved on a big-endian machine. Save it on a little-endian one."
            )
        shards = _shards(folder, f"{prefix}.data", header.num_shards)
        self._shards = [(shard.label, shard.map()) for shard in shards]

    def __contains__(self, key: str) -> bool:
        with reading(self.label):
            return bool(key) and self._index.get(_encode(key)) is not None

    def read(self, key: str, part: str) -> np.ndarray:
        with reading(self.label):
            entry = self._entry(_encode(key))
            shape = tensors.full_shape(entry.shape)
            entries = [self._entry(slices.table_key(_encode(key), s)) for s in entry.slices]
            stored = [slices.stored_region(s, shape) for s in entry.slices]
            if not entries:
                entries, stored = [entry], [slices.whole(shape)]
            return slices.assemble(
                slices.requested_region(part, shape),
                stored,
                lambda index: self._values(key, entries[index], slices.shape_of(stored[index])),
            )

    def _entry(self, key: bytes) -> pb.BundleEntryProto:
        data, start, end = _required(self._index, key)
        return pb.BundleEntryProto.FromString(data[start:end])

    def _values(self, key: str, entry: pb.BundleEntryProto, shape: tensors.Shape) -> np.ndarray:
        if not 0 <= entry.shard_id < len(self._shards):
            raise Malformed(f"{key!r} is in a shard that does not exist")
        label, data = self._shards[entry.shard_id]
        start, end = entry.offset, entry.offset + entry.size
        with reading(f"{label}, which holds {key!r},"):
            if not 0 <= start <= end <= len(data):
                raise Malformed(f"it has {len(data):,} bytes, and the tensor ends at {end:,}")
            dtype = tensors.data_type(entry.dtype)
            if dtype.name == "string":
                return _bundled_strings(data, start, end, shape, entry.crc32c)
            values = tensors.view(data, start, end, dtype, shape)
            checksum.verify(data, start, end, entry.crc32c)
            return values


class SliceTables:
    """Version 1: each shard is a table, with a TensorProto for each part of a tensor."""

    def __init__(self, files: list[File]) -> None:
        self.label = files[0].label
        self._tensors: dict[str, list[tuple[str, Table, pb.SavedSliceMeta]]] = defaultdict(list)
        for file in files:
            with reading(file.label):
                table = Table(file.map())
                for meta in wire.parse(pb.SavedTensorSlices, *_required(table, b"")).meta.tensor:
                    self._tensors[meta.name].append((file.label, table, meta))

    def __contains__(self, key: str) -> bool:
        return key in self._tensors

    def read(self, key: str, part: str) -> np.ndarray:
        shards = self._tensors[key]
        places = [(label, table, s) for label, table, meta in shards for s in meta.slice]

        def values(index: int) -> np.ndarray:
            label, table, stored_slice = places[index]
            with reading(f"{label}, which holds {key!r},"):
                data, start, end = _required(table, slices.table_key(_encode(key), stored_slice))
                proto = wire.parse(pb.SavedTensorSlices, data, start, end).data.data
                return tensors.decode_values(proto, data, dtype, slices.shape_of(stored[index]))

        with reading(self.label):
            meta = shards[0][2]
            dtype, shape = tensors.data_type(meta.type), tensors.full_shape(meta.shape)
            stored = [slices.stored_region(s, shape) for _, _, s in places]
            return slices.assemble(slices.requested_region(part, shape), stored, values)


def _bundled_strings(
    data: Buffer, start: int, end: int, shape: tensors.Shape, crc: int
) -> np.ndarray:
    """The lengths as varints, their own checksum in 4 bytes, then the strings."""
    lengths, start = tensors.string_lengths(data, start, end, shape)
    # The tensor's checksum covers the lengths at a fixed width.
    fixed = b"".join(struct.pack("<Q" if length >> 32 else "<I", length) for length in lengths)
    checksum.verify(data, start, end, crc, prefix=fixed)
    return tensors.strings(data, start + 4, end, lengths, shape)


def _shards(folder: Folder, stem: str, count: int) -> list[File]:
    files = []
    for shard in range(max(count, 1)):
        name = f"{stem}-{shard:05}-of-{count:05}"
        if name not in folder.files:
            raise _missing(folder, name)
        files.append(folder.files[name])
    return files


def _missing(folder: Folder, name: str) -> FormatError:
    return FormatError(
        f"{folder.label} lacks {name!r}, a part of its checkpoint. Copy that file there too."
    )


def _required(table: Table, key: bytes) -> Span:
    span = table.get(key)
    if span is None:
        raise Malformed("its table lacks an entry")
    return span


def _encode(key: str) -> bytes:
    return key.encode("utf-8", "surrogateescape")
