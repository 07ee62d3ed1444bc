"""Presents a zip or tar archive as a folder.

Members are unpacked one after another into a single nameless temporary file, and mapped from
there. So no name in an archive ever becomes a path, and the system reclaims the space when the
last weight is released, even if the process is killed.
"""

import gzip
import lzma
import mmap
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from tfport.errors import FormatError
from tfport.formats import limits
from tfport.formats.files import File, Folder, damaged, is_clutter, map_range
from tfport.formats.mistakes import refuse_other_frameworks
from tfport.formats.recognise import Content
from tfport.text import printable

Member = tuple[str, int, IO[bytes] | None]
"""A name, a size, and the contents if it is a regular file."""

_CHUNK = 1 << 20
_BROKEN = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    ValueError,
    OverflowError,
    MemoryError,
)


@contextmanager
def unpacked(path: Path, content: Content) -> Iterator[Folder]:
    """Files can be mapped inside the context, and their mappings outlive it."""
    members = _zip_members(path) if content is Content.ZIP else _tar_members(path)
    with tempfile.TemporaryFile() as spool:
        try:
            root = _unpack(members, spool, str(path), path.stat().st_size)
        except _BROKEN as error:
            raise damaged(str(path), printable(str(error)[:200])) from None
        except RuntimeError:
            raise FormatError(
                f"{path} is encrypted or has an unusual compression. Unpack it first."
            ) from None
        yield root


def _zip_members(path: Path) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        refuse_other_frameworks(archive.namelist(), str(path))
        for member in archive.infolist():
            with archive.open(member) as contents:
                is_folder = member.filename.endswith(("/", "\\"))
                yield member.filename, member.file_size, None if is_folder else contents


def _tar_members(path: Path) -> Iterator[Member]:
    if not tarfile.is_tarfile(path):
        raise FormatError(f"{path} is compressed, but is not a whole tar archive. Unpack it first.")
    with tarfile.open(path) as archive:
        for member in archive:
            yield member.name, member.size, archive.extractfile(member) if member.isfile() else None
        # tarfile stops short of the compressed stream's end, where its checksum is.
        assert archive.fileobj
        archive.fileobj.read(_CHUNK)


def _unpack(members: Iterator[Member], spool: IO[bytes], label: str, packed_size: int) -> Folder:
    allowed = max(limits.RATIO_FREE_BYTES, limits.MAX_COMPRESSION_RATIO * packed_size)
    allowed = min(allowed, limits.MAX_ARCHIVE_BYTES)
    root = Folder(label)
    total = 0
    for count, (name, size, contents) in enumerate(members, 1):
        total += max(size, 0)
        if total > allowed or count > limits.MAX_ARCHIVE_MEMBERS:
            raise FormatError(
                f"{label} unpacks to more than {allowed >> 20:,} MiB or "
                f"{limits.MAX_ARCHIVE_MEMBERS:,} files. If you trust it, unpack it first."
            )
        parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".", "..")]
        too_deep = len(parts) > limits.MAX_FOLDER_DEPTH + 2
        if contents is None or not parts or too_deep or any(map(is_clutter, parts)):
            continue
        start = spool.seek(spool.tell() + -spool.tell() % mmap.ALLOCATIONGRANULARITY)
        while chunk := contents.read(_CHUNK):
            spool.write(chunk)
        folder = root
        for part in parts[:-1]:
            folder = folder.folders.setdefault(part, Folder(f"{folder.label}/{printable(part)}"))
        mapper = partial(map_range, spool.fileno(), start, spool.tell() - start)
        folder.files[parts[-1]] = File(f"{folder.label}/{printable(parts[-1])}", mapper)
    spool.flush()
    return root
