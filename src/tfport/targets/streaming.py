"""Writes constants a piece at a time, so that no second copy of a model is ever in memory."""

import contextlib
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

import numpy as np

from tfport.ir import Value
from tfport.ir.weights import Recipe, byte_size, release

Bytes = bytes | memoryview

_BATCHES_AHEAD = 3
_PIECE_BYTES = 1 << 20
_SMALL_BYTES = 1 << 16
_RESIDENT_BYTES = 1 << 22
_CACHED_COLUMNS = 127


def _part(value: Value, axis: int, span: slice) -> np.ndarray:
    """A slice of a constant, computed without the rest."""
    recipe = value.constant
    if not isinstance(recipe, Recipe):
        # Compact, so that transposing it stays in the cache.
        return np.ascontiguousarray(value.array[(slice(None),) * axis + (span,)])
    if recipe.op.name == "transpose":
        perm = recipe.attrs["perm"]
        return _part(recipe.inputs[0], perm[axis], span).transpose(perm)
    operands = [
        _part(x, own, span) if own >= 0 and x.shape[own] != 1 else x.array
        for x in recipe.inputs
        for own in [axis - value.rank + x.rank]
    ]
    return recipe.op.run(operands, recipe.attrs, [recipe.dtype])[0]


def _is_divisible(value: Value) -> bool:
    recipe = value.constant
    if not isinstance(recipe, Recipe):
        return True
    divides = recipe.op.name == "transpose" or recipe.op.kind == "elementwise"
    return divides and all(map(_is_divisible, recipe.inputs))


def _pieces(value: Value) -> Iterator[np.ndarray]:
    size = byte_size(value)
    if size <= _SMALL_BYTES or not _is_divisible(value):
        yield value.array
        return
    axis, length = next((i, n) for i, n in enumerate(value.static_shape) if n > 1)
    step = _PIECE_BYTES * length // size
    # An odd number of columns keeps the rows of a transposed piece off the same cache lines.
    step = max(min(step, _CACHED_COLUMNS), step // 4) | 1
    for start in range(0, length, step):
        yield _part(value, axis, slice(start, start + step))


def _buffers(entries: Iterable[tuple[bytes, Value]]) -> Iterator[Bytes]:
    resident = 0
    for opening, value in entries:
        yield opening
        # Each slice of a transposed constant reads all of its pages.
        is_in_order = isinstance(value.constant, np.ndarray) and value.constant.flags.c_contiguous
        for piece in _pieces(value):
            yield np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
            resident += piece.nbytes
            if resident > _RESIDENT_BYTES and is_in_order:
                release(value)
                resident = 0
        if resident > _RESIDENT_BYTES:
            release(value)
            resident = 0


@contextlib.contextmanager
def _writing_aside(file: BinaryIO) -> Iterator[Callable[[list[Bytes]], None]]:
    """A thread writes while the next batch is computed. An executor is too slow to import."""
    batches: queue.Queue[list[Bytes] | None] = queue.Queue(_BATCHES_AHEAD)
    failures: list[Exception] = []

    def write() -> None:
        for batch in iter(batches.get, None):
            try:
                file.writelines(batch)
            except Exception as error:
                failures.append(error)

    def hand_over(batch: list[Bytes]) -> None:
        if failures:
            raise failures[0]
        batches.put(batch)

    writer = threading.Thread(target=write, daemon=True)
    writer.start()
    try:
        yield hand_over
    finally:
        batches.put(None)
        writer.join()
    if failures:
        raise failures[0]


def stream(file: BinaryIO, entries: Iterable[tuple[bytes, Value]]) -> None:
    """Writes each entry's opening bytes, and then its constant in row-major order."""
    # Once glibc has seen a larger block freed, it reuses the pieces' memory without page faults.
    np.empty(8 * _PIECE_BYTES, np.uint8)
    batch: list[Bytes] = []
    size = 0
    with _writing_aside(file) as write:
        for data in _buffers(entries):
            batch.append(data)
            size += len(data)
            if size > _PIECE_BYTES // 2:
                write(batch)
                batch, size = [], 0
        write(batch)
