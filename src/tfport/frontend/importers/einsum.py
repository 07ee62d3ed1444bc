"""Einsum, as diagonals, sums and one matrix product."""

from collections.abc import Sequence
from typing import NamedTuple

from tfport import ops
from tfport.frontend.registry import Source, imports
from tfport.ir import ShapeError, Value, dims

Label = str | int
"""A letter, or the position of an axis from the end of the ellipsis."""


class Term(NamedTuple):
    value: Value
    labels: list[Label]

    def sizes(self, labels: Sequence[Label]) -> list[dims.Dim]:
        return [self.value.shape[self.labels.index(label)] for label in labels]

    def ordered(self, labels: Sequence[Label]) -> Value:
        perm = tuple(map(self.labels.index, labels))
        return self.value if list(perm) == sorted(perm) else ops.transpose(self.value, perm=perm)

    def matrices(self, batch: list[Label], rows: list[Label], columns: list[Label]) -> Value:
        merged = [dims.product(self.sizes(group)) for group in (rows, columns)]
        return ops.reshape(self.ordered(batch + rows + columns), [*self.sizes(batch), *merged])


def _labels(text: str, spare: int) -> list[Label]:
    before, dots, after = text.partition("...")
    return [*before, *range(-spare if dots else 0, 0), *after]


def _term(x: Value, text: str) -> Term:
    """With the diagonal taken for each label that repeats."""
    labels = _labels(text, x.rank - len(text.replace("...", "")))
    if len(labels) != x.rank:
        raise ShapeError(f"{x} does not have the axes {text!r}")
    while twice := [label for label in labels if labels.count(label) > 1]:
        first = labels.index(twice[0])
        second, size = labels.index(twice[0], first + 1), x.shape[first]
        square = ops.merge_axes(ops.move_axis(x, second, first + 1), first, 2)
        x = ops.gather(square, ops.iota(size) * (size + 1), axis=first)
        del labels[second]
    return Term(x, labels)


def _summed(term: Term, needed: list[Label]) -> Term:
    axes = [axis for axis, label in enumerate(term.labels) if label not in needed]
    kept = [label for label in term.labels if label in needed]
    return Term(ops.along(ops.reduce_sum, term.value, *axes), kept)


def _product(a: Term, b: Term, wanted: list[Label]) -> Term:
    a, b = _summed(a, wanted + b.labels), _summed(b, wanted + a.labels)
    batch = [label for label in a.labels if label in b.labels and label in wanted]
    inner = [label for label in a.labels if label not in wanted]
    rows = [label for label in a.labels if label not in b.labels]
    columns = [label for label in b.labels if label not in a.labels]
    left, right = a.matrices(batch, rows, inner), b.matrices(batch, inner, columns)
    result = left @ right if inner else left * right
    shape = [*result.shape[:-2], *a.sizes(rows), *b.sizes(columns)]
    return Term(ops.reshape(result, shape), batch + rows + columns)


def _spread(term: Term, wanted: list[Label]) -> Value:
    """A label that repeats in the result puts its values on a diagonal."""
    x = term.ordered(list(dict.fromkeys(wanted)))
    for axis, label in enumerate(wanted):
        if (first := wanted.index(label)) < axis:
            x = ops.unsqueeze(x, axis)
            own = ops.append_axes(ops.iota(x.shape[first]), x.rank - 1 - axis)
            x = ops.select(ops.equal(ops.positions_along(x, first), own), x, 0)
    return x


@imports("Einsum", "XlaEinsum")
def einsum(node: Source, *inputs: Value) -> Value:
    given, _, result = node.required("equation", str).replace(" ", "").partition("->")
    terms = [_term(x, text) for x, text in zip(inputs, given.split(","), strict=True)]
    wanted = _labels(result, len({n for term in terms for n in term.labels if isinstance(n, int)}))
    if len(terms) == 1:
        return _spread(_summed(terms[0], wanted), wanted)
    a, b = terms
    return _spread(_product(a, b, wanted), wanted)
