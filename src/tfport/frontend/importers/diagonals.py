"""The diagonals and bands of matrices."""

from typing import NamedTuple

from tfport import ops
from tfport.frontend.registry import Source, as_size, imports, int32, known_int, known_ints
from tfport.ir import Dim, Operand, Value, dims


def _versions(name: str) -> list[str]:
    return [f"BatchMatrix{name}", *(f"Matrix{name}{version}" for version in ("", "V2", "V3"))]


def diagonal_numbers(rows: Dim, columns: Dim) -> Value:
    """For each element, how far above the main diagonal it is."""
    return ops.iota(columns) - ops.unsqueeze(ops.iota(rows), 1)


class Band(NamedTuple):
    """Diagonals from `high` down to `low`, packed as rows of one length."""

    low: int
    high: int
    align: str

    def length(self, rows: Dim, columns: Dim) -> Dim:
        return dims.minimum(rows + min(self.high, 0), columns - max(self.low, 0))

    def extents(self, numbers: Value, rows: Dim, columns: Dim) -> tuple[Value, Value]:
        """Where in its packed row each diagonal starts, and how long it is."""
        lengths = ops.minimum(ops.minimum(numbers, 0) + rows, -ops.maximum(numbers, 0) + columns)
        upper, lower = (int(side == "RIGHT") for side in self.align.split("_"))
        return (-lengths + self.length(rows, columns)) * ops.select(
            numbers > 0, upper, lower
        ), lengths

    def unpacked(self, packed: Value, rows: Dim, columns: Dim, elsewhere: Operand) -> Value:
        numbers = diagonal_numbers(rows, columns)
        along = ops.minimum(ops.iota(columns), ops.unsqueeze(ops.iota(rows), 1))
        places = (self.high - numbers) * packed.shape[-1] + along
        places += self.extents(numbers, rows, columns)[0]
        inside = (numbers >= self.low) & (numbers <= self.high)
        flat = packed if self.low == self.high else ops.merge_axes(packed, packed.rank - 2, 2)
        elements = ops.gather(flat, ops.select(inside, places, 0), axis=flat.rank - 1)
        return ops.select(inside, elements, elsewhere)


def _band(node: Source, rest: tuple[Value, ...]) -> Band:
    k = known_ints(rest[0], "diagonals") if rest else (0,)
    return Band(k[0], k[-1], node.attr("align", "RIGHT_LEFT" if "V3" in node.op else "LEFT_LEFT"))


@imports(*_versions("Diag"))
def matrix_diag(node: Source, packed: Value, *rest: Value) -> Value:
    band = _band(node, rest)
    least = [packed.shape[-1] - min(band.high, 0), packed.shape[-1] + max(band.low, 0)]
    is_given = [not x.is_constant or known_int(x, "size") >= 0 for x in rest[1:3]]
    rows = columns = dims.maximum(*least)
    if any(is_given):
        rows, columns = map(dims.maximum, least, map(as_size, rest[1:3]))
        if not all(x.is_constant for x in rest[1:3]):
            is_square = (rest[1] < 0) & (rest[2] < 0)
            rows, columns = ops.select(is_square, dims.maximum(*least), [rows, columns]).dims
    return band.unpacked(packed, rows, columns, rest[3] if rest else packed.dtype.type(0))


@imports(*_versions("SetDiag"))
def matrix_set_diag(node: Source, x: Value, packed: Value, *rest: Value) -> Value:
    return _band(node, rest).unpacked(packed, x.shape[-2], x.shape[-1], x)


@imports(*_versions("DiagPart"))
def matrix_diag_part(node: Source, x: Value, *rest: Value) -> Value:
    band, (rows, columns) = _band(node, rest), x.shape[-2:]
    numbers = band.high - ops.unsqueeze(ops.iota(band.high - band.low + 1), 1)
    numbers = ops.reshape(numbers, []) if band.low == band.high else numbers
    starts, lengths = band.extents(numbers, rows, columns)
    along = ops.iota(band.length(rows, columns)) - starts
    inside = (along >= 0) & (along < lengths)
    places = (along - ops.minimum(numbers, 0)) * columns + along + ops.maximum(numbers, 0)
    flat = ops.merge_axes(x, x.rank - 2, 2)
    elements = ops.gather(flat, ops.select(inside, places, 0), axis=x.rank - 2)
    return elements if band.low == band.high else ops.select(inside, elements, rest[1])


@imports("MatrixBandPart", "BatchMatrixBandPart")
def band_part(_: Source, x: Value, lower: Value, upper: Value) -> Value:
    numbers, lower, upper = diagonal_numbers(*x.shape[-2:]), int32(lower), int32(upper)
    inside = ((lower < 0) | (numbers >= -lower)) & ((upper < 0) | (numbers <= upper))
    return ops.select(inside, x, x.dtype.type(0))


@imports("Diag")
def diag(_: Source, x: Value) -> Value:
    square = ops.select(ops.equal(diagonal_numbers(x.size, x.size), 0), ops.flatten(x), 0)
    return ops.reshape(square, x.shape * 2)


@imports("DiagPart")
def diag_part(_: Source, x: Value) -> Value:
    shape = x.shape[: x.rank // 2]
    count = dims.product(shape)
    return ops.gather(ops.flatten(x), ops.reshape(ops.iota(count) * (count + 1), shape), axis=0)
