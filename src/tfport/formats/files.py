"""Files and folders, on disk or in an archive, with their contents mapped into memory."""

import mmap
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from google.protobuf.message import DecodeError

from tfport.errors import FormatError
from tfport.text import printable

Buffer = mmap.mmap | bytes

# Reading one byte of a mapping can bring in this much around it.
_HUGE_PAGE = 2 << 20


class Malformed(Exception):
    """Bytes break their format. `reading` turns this into a FormatError that says whose."""


@dataclass(frozen=True)
class File:
    """`label` is what messages call the file."""

    label: str
    map: Callable[[], Buffer] = field(compare=False)


@dataclass(eq=False, repr=False)
class Folder:
    label: str
    files: dict[str, File] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)


class DiskFolder(Folder):
    """Is listed on first use."""

    def __init__(self, path: Path) -> None:
        self.label = printable(str(path))
        self._path = path

    @cached_property
    def files(self) -> dict[str, File]:  # type: ignore[override]
        return {name: disk_file(self._path / name) for name in self._names(os.DirEntry.is_file)}

    @cached_property
    def folders(self) -> dict[str, Folder]:  # type: ignore[override]
        return {name: DiskFolder(self._path / name) for name in self._names(os.DirEntry.is_dir)}

    def _names(self, wanted: Callable[[os.DirEntry[str]], bool]) -> list[str]:
        with os.scandir(self._path) as entries:
            return sorted(e.name for e in entries if not is_clutter(e.name) and wanted(e))


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def disk_file(path: Path) -> File:
    return File(printable(str(path)), partial(_map, path))


def _map(path: Path) -> Buffer:
    with path.open("rb") as file:
        return map_range(file.fileno(), 0, os.fstat(file.fileno()).st_size)


def map_range(descriptor: int, offset: int, size: int) -> Buffer:
    return mmap.mmap(descriptor, size, access=mmap.ACCESS_READ, offset=offset) if size else b""


def drop_pages(data: Buffer, start: int, end: int) -> None:
    """Takes what has been read of a mapping out of the resident set. It stays readable."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        first = min(start, len(data) - 1) // _HUGE_PAGE * _HUGE_PAGE
        data.madvise(mmap.MADV_DONTNEED, first, end - first + _HUGE_PAGE)


def damaged(label: str, cause: object) -> FormatError:
    return FormatError(f"{label} is truncated or damaged: {cause}. Copy or export it again.")


@contextmanager
def reading(label: str) -> Iterator[None]:
    try:
        yield
    except Malformed as error:
        raise damaged(label, error) from None
    except (DecodeError, UnicodeDecodeError):
        raise damaged(label, "it does not decode as a protocol buffer") from None
