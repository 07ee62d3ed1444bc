"""Writes an output so that the old file stays whole until the new one is."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tfport.errors import ConversionError, UsageError


@contextlib.contextmanager
def staged(destination: Path, source: Path) -> Iterator[Path]:
    """A path in a scratch folder beside the destination. Its files move there on success."""
    try:
        if destination.exists() and source.exists() and destination.samefile(source):
            raise UsageError(
                f"{destination} is the model itself; choose another name for the output"
            )
        if destination.is_dir():
            raise UsageError(f"{destination} is a folder; name a file in it")
        real = destination.resolve()
        real.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".tfport-", dir=real.parent) as scratch:
            folder = Path(scratch, "out")
            folder.mkdir()
            yield folder / real.name
            # The main file goes last, so that it never refers to data that is not there.
            for file in sorted(folder.iterdir(), key=lambda file: file.name == real.name):
                os.replace(file, real.parent / file.name)
    except OSError as error:
        raise ConversionError(
            f"cannot write {destination}: {error.strerror or error}; choose another place"
        ) from None
