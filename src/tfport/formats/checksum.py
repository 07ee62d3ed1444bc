"""The CRC32C that guards a checkpoint's tables and tensors."""

import google_crc32c
import numpy as np

from tfport.formats.files import Buffer, Malformed, drop_pages

_CHUNK = 1 << 20


def verify(data: Buffer, start: int, end: int, expected: int, prefix: bytes = b"") -> None:
    """Checks `prefix` followed by a range of `data`, and leaves none of that range resident."""
    crc = google_crc32c.value(prefix)
    for first in range(start, end, _CHUNK):
        last = min(first + _CHUNK, end)
        crc = google_crc32c.extend(crc, np.frombuffer(data, np.uint8, last - first, first))
        drop_pages(data, first, last)
    # LevelDB's mask, which keeps data that holds checksums from checksumming trivially.
    masked = ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
    if masked != expected:
        raise Malformed("a checksum does not match")
