"""Inverses, determinants and factors of matrices, as loops over their columns."""

from tfport import ops
from tfport.frontend.importers.diagonals import diagonal_numbers
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, imports
from tfport.ir import Dim, Value, dims


def _transposed(x: Value) -> Value:
    return ops.move_axis(x, -1, -2)


def _identity(like: Value) -> Value:
    size = like.shape[-1]
    return ops.astype(ops.equal(diagonal_numbers(size, size), 0), like.dtype)


def _batched(x: Value, batch: tuple[Dim, ...]) -> Value:
    spread = ops.broadcast_to(x, [*batch, *x.shape[-2:]])
    return ops.reshape(spread, [dims.product(batch), *x.shape[-2:]])


def _line(x: Value, axis: int, index: Value) -> Value:
    return ops.gather(x, ops.unsqueeze(index, 0), axis=axis)


def _pivoting(table: Value, index: Value) -> tuple[Value, Value]:
    """The row [batch, 1] that is largest in a column, and the order that swaps it into place."""
    row = ops.iota(table.shape[1])
    sizes = ops.select(row >= index, ops.absolute(ops.gather(table, index, axis=2)), -1)
    best = ops.unsqueeze(ops.argmax(sizes, axis=1, to=ops.INT32), 1)
    swapped = ops.select(ops.equal(row, best), index, row)
    return best, ops.select(ops.equal(row, index), best, swapped)


def _eliminated(matrix: Value, right: Value) -> tuple[Value, Value, Value]:
    """Gauss-Jordan with row pivoting: the solution, the determinant's sign and its logarithm."""
    batch, size = dims.broadcast([matrix.shape[:-2], right.shape[:-2]]), matrix.shape[-1]
    row = ops.unsqueeze(ops.iota(size), 1)

    def step(index: Value, table: Value, sign: Value, logarithm: Value) -> list[Value]:
        best, order = _pivoting(table, index)
        table = ops.gather_batched(table, order, 1, 1)
        lead = _line(table, 1, index)
        pivot, best = _line(lead, 2, index), ops.unsqueeze(best, 2)
        lead /= ops.select(ops.equal(pivot, 0), 1, pivot)
        table = ops.select(ops.equal(row, index), lead, table - _line(table, 2, index) * lead)
        sign *= ops.sign(ops.select(ops.equal(best, index), pivot, -pivot))
        return [table, sign, logarithm + ops.log(ops.absolute(pivot))]

    table = ops.join([_batched(matrix, batch), _batched(right, batch)], 2)
    sign, logarithm = (ops.full([table.shape[0], 1, 1], n, table.dtype) for n in (1, 0))
    table, sign, logarithm = ops.repeat(size, [table, sign, logarithm], step)
    solution = ops.narrow(table, 2, size, right.shape[-1])
    return (
        ops.reshape(solution, [*batch, *right.shape[-2:]]),
        ops.reshape(sign, batch),
        ops.reshape(logarithm, batch),
    )


def _oriented(node: Source, matrix: Value) -> Value:
    return _transposed(matrix) if node.attr("adjoint", False) else matrix


@imports("MatrixInverse", "BatchMatrixInverse")
def inverse(node: Source, matrix: Value) -> Value:
    return _eliminated(_oriented(node, matrix), _identity(matrix))[0]


@imports("MatrixSolve", "BatchMatrixSolve")
def solve(node: Source, matrix: Value, right: Value) -> Value:
    return _eliminated(_oriented(node, matrix), right)[0]


@imports("MatrixTriangularSolve", "BatchMatrixTriangularSolve")
def triangular_solve(node: Source, matrix: Value, right: Value) -> Value:
    numbers = diagonal_numbers(*matrix.shape[-2:])
    used = numbers <= 0 if node.attr("lower", True) else numbers >= 0
    return solve(node, ops.select(used, matrix, 0), right)


@imports("MatrixSolveLs", "BatchMatrixSolveLs")
def least_squares(node: Source, matrix: Value, right: Value, damping: Value) -> Value:
    rows, columns = matrix.shape[-2:]
    if not node.attr("fast", True):
        raise Unsupported("needs an orthogonal decomposition; export it with fast=True")
    if not isinstance(rows, int) or not isinstance(columns, int):
        raise Unsupported("needs the size of its matrix at conversion time")
    adjoint = _transposed(matrix)
    gram = adjoint @ matrix if rows >= columns else matrix @ adjoint
    gram += _identity(gram) * ops.astype(damping, gram.dtype)
    if rows >= columns:
        return _eliminated(gram, adjoint @ right)[0]
    return adjoint @ _eliminated(gram, right)[0]


@imports("LogMatrixDeterminant")
def log_determinant(_: Source, matrix: Value) -> tuple[Value, Value]:
    return _eliminated(matrix, ops.full([matrix.shape[-1], 1], 0, matrix.dtype))[1:]


@imports("MatrixDeterminant", "BatchMatrixDeterminant")
def determinant(node: Source, matrix: Value) -> Value:
    sign, logarithm = log_determinant(node, matrix)
    return sign * ops.exp(logarithm)


@imports("Cholesky", "BatchCholesky")
def cholesky(_: Source, matrix: Value) -> Value:
    place = ops.iota(matrix.shape[-1])

    def step(index: Value, rest: Value, factor: Value) -> list[Value]:
        column = _line(rest, 2, index)
        column /= ops.sqrt(_line(column, 1, index))
        column = ops.select(ops.unsqueeze(place, 1) >= index, column, 0)
        rest -= column * _transposed(column)
        return [rest, ops.select(ops.equal(place, index), column, factor)]

    start = _batched(matrix, matrix.shape[:-2])
    zeros = ops.full(start.shape, 0, start.dtype)
    return ops.reshape(ops.repeat(matrix.shape[-1], [start, zeros], step)[1], matrix.shape)


@imports("Lu")
def lu(node: Source, matrix: Value) -> list[Value]:
    place = ops.iota(matrix.shape[-1])

    def step(index: Value, table: Value, rows: Value) -> list[Value]:
        _, order = _pivoting(table, index)
        table, rows = (ops.gather_batched(x, order, 1, 1) for x in (table, rows))
        lead, is_below = _line(table, 1, index), ops.unsqueeze(place, 1) > index
        ratios = _line(table, 2, index) / _line(lead, 2, index)
        reduced = ops.select(ops.equal(place, index), ratios, table - ratios * lead)
        return [ops.select(is_below & (place >= index), reduced, table), rows]

    start = _batched(matrix, matrix.shape[:-2])
    table, rows = ops.repeat(
        start.shape[2], [start, ops.broadcast_to(place, start.shape[:2])], step
    )
    rows = ops.astype(rows, node.dtype("output_idx_type", ops.INT32))
    return [ops.reshape(table, matrix.shape), ops.reshape(rows, matrix.shape[:-1])]


@imports("Qr")
def qr(node: Source, matrix: Value) -> list[Value]:
    """By Householder's reflections, with the signs that Eigen chooses."""
    *batch, rows, columns = matrix.shape
    row, steps = ops.unsqueeze(ops.iota(rows), 1), dims.minimum(rows, columns)

    def step(index: Value, table: Value) -> list[Value]:
        column = _line(table, 2, index)
        head, tail = _line(column, 1, index), ops.select(row > index, column, 0)
        spill = ops.along(ops.reduce_sum, tail * tail, 1, keepdims=True)
        length = ops.sqrt(head * head + spill)
        head += ops.select(head >= 0, length, -length)
        normal = ops.select(ops.equal(row, index), head, tail)
        weight = ops.select(spill > 0, 2 / (head * head + spill), 0)
        return [table - normal * weight * (_transposed(normal) @ table)]

    identity = _identity(_transposed(matrix))
    start = ops.join([_batched(x, tuple(batch)) for x in (matrix, identity)], 2)
    kept = rows if node.attr("full_matrices", False) else steps
    table = ops.narrow(ops.repeat(steps, [start], step)[0], 1, 0, kept)
    upper = ops.select(diagonal_numbers(kept, columns) >= 0, ops.narrow(table, 2, 0, columns), 0)
    basis = _transposed(ops.narrow(table, 2, columns, rows))
    return [ops.reshape(x, [*batch, *x.shape[1:]]) for x in (basis, upper)]
