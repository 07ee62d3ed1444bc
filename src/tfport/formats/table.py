"""LevelDB's sorted table: the whole of a V1 checkpoint, and the index of a V2 one."""

from bisect import bisect_left
from collections.abc import Iterator

from tfport.formats import checksum
from tfport.formats.files import Buffer, Malformed
from tfport.formats.recognise import TABLE_MAGIC
from tfport.formats.wire import read_varint

Span = tuple[Buffer, int, int]

_FOOTER_SIZE = 48
_TRAILER_SIZE = 5
_PLAIN, _SNAPPY = 0, 1
# Snappy's densest element makes 64 bytes out of 3.
_MAX_SNAPPY_RATIO = 22
_MAX_KEY_SIZE = 4096


class Table:
    """Reads a block when one of its keys is first asked for."""

    def __init__(self, data: Buffer) -> None:
        if len(data) < _FOOTER_SIZE or data[-len(TABLE_MAGIC) :] != TABLE_MAGIC:
            raise Malformed("it does not end as a checkpoint does")
        self._data = data
        self._blocks: dict[int, dict[bytes, Span]] = {}
        position = len(data) - _FOOTER_SIZE
        # The footer starts with the offset and size of a metaindex, which is empty.
        for _ in range(2):
            position = read_varint(data, position, len(data))[1]
        index = dict(_entries(*self._block(data, position, len(data))))
        self._last_keys = list(index)
        self._handles = list(index.values())

    def get(self, key: bytes) -> Span | None:
        number = bisect_left(self._last_keys, key)
        if number == len(self._handles):
            return None
        if number not in self._blocks:
            self._blocks[number] = dict(_entries(*self._block(*self._handles[number])))
        return self._blocks[number].get(key)

    def _block(self, handle: Buffer, position: int, handle_end: int) -> Span:
        start, position = read_varint(handle, position, handle_end)
        end = start + read_varint(handle, position, handle_end)[0]
        data = self._data
        if end + _TRAILER_SIZE > len(data):
            raise Malformed("a block lies past the end of the file")
        checksum.verify(data, start, end + 1, _uint32(data, end + 1))
        if data[end] == _PLAIN:
            return data, start, end
        if data[end] != _SNAPPY:
            raise Malformed("a block has an unknown compression")
        block = _decompress(data[start:end])
        return block, 0, len(block)


def _decompress(block: bytes) -> bytes:
    import cramjam

    if read_varint(block, 0, len(block))[0] > _MAX_SNAPPY_RATIO * len(block):
        raise Malformed("a compressed block overstates its size")
    try:
        return bytes(cramjam.snappy.decompress_raw(block))
    except cramjam.DecompressionError:
        raise Malformed("a block does not decompress") from None


def _entries(data: Buffer, position: int, end: int) -> Iterator[tuple[bytes, Span]]:
    # A block ends with its restart points and their count, which only a binary search needs.
    if end - position < 4 or (end := end - 4 - 4 * _uint32(data, end - 4)) < position:
        raise Malformed("a block is too short")
    key = b""
    while position < end:
        shared, position = read_varint(data, position, end)
        unshared, position = read_varint(data, position, end)
        size, position = read_varint(data, position, end)
        start = position + unshared
        if shared > len(key) or shared + unshared > _MAX_KEY_SIZE or start + size > end:
            raise Malformed("an entry does not fit its block")
        key = key[:shared] + data[position:start]
        position = start + size
        yield key, (data, start, position)


def _uint32(data: Buffer, position: int) -> int:
    return int.from_bytes(data[position : position + 4], "little")
