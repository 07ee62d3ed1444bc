"""Gives each variable node its value from a checkpoint."""

from collections.abc import Iterator, Mapping

import numpy as np

from tfport.errors import FormatError
from tfport.formats.checkpoint import Checkpoint
from tfport.formats.model import DataType, Model, Node
from tfport.formats.restore_ops import VARIABLE_OPS, Source, restored_variables


class Variables(Mapping[str, np.ndarray]):
    """Reads and checksums a value on access, so that an optimiser's slots cost nothing."""

    def __init__(self, model: Model, restore_op: str, checkpoint: Checkpoint) -> None:
        self._nodes = model.nodes
        self._checkpoint = checkpoint
        self._sources: dict[str, Source] = {}
        restored = restored_variables(model, restore_op)
        # Nodes with one shared name are one variable, and the saver restores just one of them.
        shared = {_identity(model.nodes[n]): s for n, s in restored.items() if n in model.nodes}
        for node in model.nodes.values():
            if node.op in VARIABLE_OPS:
                source = restored.get(node.name) or shared.get(_identity(node))
                if source is None and node.name in checkpoint:
                    source = Source(node.name)
                if source is not None:
                    self._sources[node.name] = source

    def __contains__(self, name: object) -> bool:
        return name in self._sources

    def __iter__(self) -> Iterator[str]:
        return iter(self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, name: str) -> np.ndarray:
        key, part = self._sources[name]
        if key not in self._checkpoint:
            raise self._mismatch(f"has no {key!r} for variable {name!r}")
        value = self._checkpoint.read(key, part)
        attrs = self._nodes[name].attrs
        shape, dtype = attrs.get("shape"), attrs.get("dtype")
        # In old graphs an empty shape means an unknown one.
        if isinstance(shape, tuple) and shape and not _fits(value.shape, shape):
            raise self._mismatch(
                f"has shape {list(value.shape)} for variable {name!r} of shape {list(shape)}"
            )
        if isinstance(dtype, DataType) and dtype.numpy is not None and dtype.numpy != value.dtype:
            raise self._mismatch(f"has {value.dtype} for variable {name!r} of type {dtype.name}")
        return value

    def _mismatch(self, cause: str) -> FormatError:
        return FormatError(
            f"{self._checkpoint.label} {cause}. Use the checkpoint that was saved with this graph."
        )


def _identity(variable: Node) -> tuple[str, str]:
    name = str(variable.attrs.get("shared_name", ""))
    # TensorFlow's ANONYMOUS_NAME asks for a variable that nothing shares.
    if name in ("", "cd2c89b7-88b7-44c8-ad83-06c2a9158347"):
        name = variable.name
    return str(variable.attrs.get("container", "")), name


def _fits(actual: tuple[int, ...], declared: tuple[int | None, ...]) -> bool:
    return len(actual) == len(declared) and all(
        size in (None, found) for found, size in zip(actual, declared, strict=True)
    )
