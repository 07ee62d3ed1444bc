"""Writes constants a piece at a time, so that no second copy of a model is ever in memory."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np

from tfport.ir import Value
from tfport.ir.weights import Recipe, byte_size, release

_PIECE_BYTES = 1 << 20
_SMALL_BYTES = 1 << 16
_AHEAD_BYTES = 1 << 22
_THREADS_FROM_BYTES = 1 << 24
_CACHED_COLUMNS = 127


class _Piece(NamedTuple):
    """A slice of a constant along `axis`, or without one all of it."""

    value: Value
    size: int
    axis: int | None = None
    span: slice = slice(None)

    def compute(self) -> memoryview:
        array = self.value.array if self.axis is None else _part(self.value, self.axis, self.span)
        return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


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


def _pieces(value: Value) -> Iterator[_Piece]:
    size = byte_size(value)
    if size <= _SMALL_BYTES or not _is_divisible(value):
        yield _Piece(value, size)
        return
    axis, length = next((i, n) for i, n in enumerate(value.static_shape) if n > 1)
    step = _PIECE_BYTES * length // size
    # An odd number of columns keeps the rows of a transposed piece off the same cache lines.
    step = max(min(step, _CACHED_COLUMNS), step // 4) | 1
    for start in range(0, length, step):
        yield _Piece(value, size // length * step, axis, slice(start, start + step))


def _computed_ahead(pieces: list[_Piece]) -> Generator[memoryview, None, None]:
    """NumPy and the file both let go of the interpreter's lock, so they can work side by side."""
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[tuple[int, Future[memoryview]]] = deque()
    ahead = 0
    with ThreadPoolExecutor(2) as pool:
        for piece in pieces:
            while pending and ahead + piece.size > _AHEAD_BYTES:
                size, future = pending.popleft()
                ahead -= size
                yield future.result()
            pending.append((piece.size, pool.submit(piece.compute)))
            ahead += piece.size
        while pending:
            yield pending.popleft()[1].result()


def stream(file: BinaryIO, entries: Sequence[tuple[bytes, Value]]) -> None:
    """Writes each entry's opening bytes, and then its constant in row-major order."""
    divided = [list(_pieces(value)) for _, value in entries]
    large = [piece for pieces in divided for piece in pieces if piece.size > _SMALL_BYTES]
    is_heavy = sum(piece.size for piece in large) >= _THREADS_FROM_BYTES
    computed = _computed_ahead(large) if is_heavy else (piece.compute() for piece in large)
    unreleased = 0
    for (opening, value), pieces in zip(entries, divided, strict=True):
        file.write(opening)
        for piece in pieces:
            file.write(next(computed) if piece.size > _SMALL_BYTES else piece.compute())
            unreleased += piece.size
            # Each slice of a transposed constant reads all of its pages.
            is_done = piece is pieces[-1] or not isinstance(value.constant, Recipe)
            if is_done and unreleased > _AHEAD_BYTES:
                release(value)
                unreleased = 0
    computed.close()
