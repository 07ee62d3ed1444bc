"""Finds the model that a path stands for."""

from collections.abc import Sequence
from pathlib import Path

from tfport.errors import FormatError
from tfport.formats.files import DiskFolder, disk_file
from tfport.formats.folders import Survey, read_folder, read_latest_checkpoint, read_prefix
from tfport.formats.mistakes import not_a_model
from tfport.formats.model import Model
from tfport.formats.recognise import Content, recognise
from tfport.formats.sources import (
    checkpoint_prefix,
    is_shard,
    read_checkpoint,
    read_graph_file,
    read_saved_model,
)


def load(path: Path, signature: str | None = None, tags: Sequence[str] | None = None) -> Model:
    """Reads a GraphDef, a checkpoint, a SavedModel, or a folder or an archive that holds one.

    `signature` and `tags` only choose among several graphs. Raises FormatError, as do attributes,
    functions and variables that turn out to be damaged when they are first used.
    """
    try:
        if path.is_dir():
            return read_folder(Survey(DiskFolder(path)), signature, tags)
        if path.is_file():
            return _read_file(path, signature, tags)
        if path.exists():
            raise FormatError(f"{path} is not a regular file. Save the model to one first.")
        folder = DiskFolder(path.parent)
        if path.parent.is_dir() and path.name in map(checkpoint_prefix, folder.files):
            return read_prefix(Survey(folder), path.name)
        raise FormatError(f"{path} does not exist. Check the path.")
    except OSError as error:
        raise FormatError(f"Cannot read {path}: {error}.") from None
    except MemoryError:
        raise FormatError(f"{path} does not fit in memory. Use a machine with more.") from None


def _read_file(path: Path, signature: str | None, tags: Sequence[str] | None) -> Model:
    file, folder = disk_file(path), DiskFolder(path.parent)
    prefix = checkpoint_prefix(path.name)
    if is_shard(path.name):
        return read_prefix(Survey(folder), prefix)
    match content := recognise(file.map()):
        case Content.GRAPH:
            return read_graph_file(file)
        case Content.SAVED_MODEL:
            return read_saved_model(folder, file, signature, tags)
        case Content.META_GRAPH:
            return read_checkpoint(folder, file, prefix)
        case Content.TABLE:
            return read_prefix(Survey(folder), prefix)
        case Content.CHECKPOINT_STATE:
            return read_latest_checkpoint(Survey(folder))
        case Content.ZIP | Content.TAR:
            from tfport.formats.archive import unpacked

            with unpacked(path, content) as root:
                return read_folder(Survey(root), signature, tags)
    raise not_a_model(file.map(), file.label)
