"""Finds LSTM and GRU cells in a loop's body by their arithmetic, and works out their weights."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Op, Value
from tfport.ops.recurrent import ACTIVATIONS
from tfport.passes.patterns import either_order, is_polynomial
from tfport.passes.replay import made_by


class Affine(NamedTuple):
    """The sum of a bias, and of each source [batch, in] times its matrix."""

    matrices: dict[Value, np.ndarray]
    bias: np.ndarray

    def each(self, change: Any) -> "Affine":
        return Affine({x: change(m) for x, m in self.matrices.items()}, change(self.bias))

    def matrix(self, source: Value) -> np.ndarray:
        zeros = np.zeros((_width(source), len(self.bias)), np.float32)
        return self.matrices.get(source, zeros)

    def plus(self, other: "Affine") -> "Affine":
        sources = self.matrices | other.matrices
        return Affine(
            {x: self.matrix(x) + other.matrix(x) for x in sources}, self.bias + other.bias
        )

    def without(self, source: Value) -> "Affine":
        return Affine({x: m for x, m in self.matrices.items() if x is not source}, self.bias)


class Cell(NamedTuple):
    """`constants` follow x among the operation's inputs, and x is `sources` side by side."""

    op: Op
    states: tuple[Value, ...]
    sources: list[Value]
    constants: list[np.ndarray]
    attrs: dict[str, Any]


def _width(x: Value) -> int:
    width = x.shape[-1] if x.rank == 2 and x.dtype == ops.FLOAT32 else 0
    return width if isinstance(width, int) else 0


def _columns(value: Value) -> tuple[Value, slice] | None:
    """The matrix of which this value is some columns."""
    node = made_by(value, ops.split, ops.window, ops.slice)
    if not node or not _width(value) or not _width(whole := node.inputs[0]):
        return None
    if node.op is ops.split:
        start = sum(node.attrs["sizes"][: node.outputs.index(value)]) * node.attrs["axis"]
    elif node.inputs[1].is_constant and node.attrs.get("strides", (1, 1)) == (1, 1):
        start = slice(node.inputs[1].dims[1], None).indices(_width(whole))[0]
    else:
        return None
    is_every_row = whole.shape[0] == value.shape[0]
    return (whole, slice(start, start + _width(value))) if is_every_row else None


def _row(constant: Value, width: int) -> np.ndarray | None:
    fits = constant.is_constant and constant.size in (1, width) and constant.rank <= 2
    if not fits or constant.shape[:-1] not in ((), (1,)):
        return None
    return np.broadcast_to(constant.array.ravel(), width)


def _affine(value: Value, depth: int = 12) -> Affine | None:
    width, node = _width(value), value.node
    if not width or not node or not depth:
        return None
    if node.op is ops.dense:
        x, w, bias = node.inputs
        joined = made_by(x, ops.concat)
        parts = joined.inputs if joined and joined.attrs["axis"] == 1 else (x,)
        if not all(map(_width, parts)) or len(set(parts)) < len(parts):
            return None
        rows = np.split(w.array, np.cumsum([_width(part) for part in parts])[:-1])
        return Affine(dict(zip(parts, rows, strict=True)), bias.array)
    if cut := _columns(value):
        whole = _affine(cut[0], depth - 1)
        return whole and whole.each(lambda array: array[..., cut[1]])
    for x, other in either_order(value, node.op) if node.op in (ops.add, ops.mul) else ():
        if x.shape == value.shape and (row := _row(other, width)) is not None:
            own = _affine(x, depth - 1)
            if node.op is ops.add:
                return own and own.plus(Affine({}, row))
            own = own or Affine({x: np.eye(width, dtype=np.float32)}, np.zeros(width, np.float32))
            return own.each(row.__mul__)
    if node.op in (ops.add, ops.sub) and all(_width(x) == width for x in node.inputs):
        a, b = (_affine(x, depth - 1) for x in node.inputs)
        return a and b and a.plus(b if node.op is ops.add else b.each(np.negative))
    return None


def _activated(value: Value) -> tuple[str, Value] | None:
    for name, (op, attrs) in ACTIVATIONS.items():
        if (node := made_by(value, op)) and node.attrs == attrs:
            return name, node.inputs[0]
    return None


def _gate(value: Value, units: int) -> tuple[str, Affine] | None:
    if _width(value) != units:
        return None
    whole, columns = _columns(value) or (value, slice(None))
    if (found := _activated(whole)) and (affine := _affine(found[1])):
        return found[0], affine.each(lambda array: array[..., columns])
    return None


def _weights(gates: list[Affine], h: Value) -> tuple[list[Value], list[np.ndarray]]:
    """The sources other than h; their weights, h's weights and the bias."""
    sources = list(dict.fromkeys(x for gate in gates for x in gate.matrices if x is not h))
    *fed, own = (np.hstack([gate.matrix(x) for gate in gates]) for x in (*sources, h))
    return sources, [np.vstack(fed or [own[:0]]), own, np.hstack([gate.bias for gate in gates])]


def _lstm(h: Value, c: Value, updates: Mapping[Value, Value]) -> Iterator[Cell]:
    """c' = f * c + i * g, and h' = o * activation(c')."""
    units = _width(h)
    spellings = (
        ((i, o, f, g), squashed[0])
        for o, other in either_order(updates[h], ops.mul)
        if (squashed := _activated(other)) and squashed[1] is updates[c]
        for kept, added in either_order(updates[c], ops.add)
        for f, old in either_order(kept, ops.mul)
        if old is c
        for i, g in either_order(added, ops.mul)
    )
    for values, output_activation in spellings:
        found = [gate for value in values if (gate := _gate(value, units))]
        if len(found) < 4 or len({name for name, _ in found[:3]}) > 1:
            continue
        gates, peepholes = [affine for _, affine in found], []
        for index, seen in enumerate((c, updates[c], c)):
            matrix = gates[index].matrix(seen)
            peepholes.append(matrix.diagonal())
            if np.count_nonzero(matrix) == np.count_nonzero(peepholes[-1]):
                gates[index] = gates[index].without(seen)
        sources, constants = _weights(gates, h)
        constants += [np.zeros(4 * units, np.float32), np.hstack(peepholes)]
        activations = (found[0][0], found[3][0], output_activation)
        yield Cell(ops.lstm, (h, c), sources, constants, {"activations": activations})


def _blends(h: Value, new: Value) -> Iterator[tuple[Value, Value]]:
    """z and n, where new = z * h + (1 - z) * n, or z * (h - n) + n."""
    for kept, added in either_order(new, ops.add):
        for z, old in either_order(kept, ops.mul):
            if (change := made_by(old, ops.sub)) and change.inputs == (h, added):
                yield z, added
            for rest, n in either_order(added, ops.mul) if old is h else ():
                if is_polynomial(rest, z, 1, -1):
                    yield z, n


def _resets(h: Value, total: Value) -> Iterator[tuple[Value, Affine, np.ndarray | None]]:
    """The reset gate in a candidate's sum, the sum without it, and any bias that it scales."""
    if affine := _affine(total):
        for source, matrix in affine.matrices.items():
            for reset, old in either_order(source, ops.mul):
                if old is h and h not in affine.matrices:
                    yield (
                        reset,
                        Affine(affine.without(source).matrices | {h: matrix}, affine.bias),
                        None,
                    )
    for a, b in either_order(total, ops.add):
        for reset, product in either_order(b, ops.mul):
            fed, own = _affine(a), _affine(product)
            if not fed or not own or len(fed.bias) != len(own.bias):
                continue
            if h not in fed.matrices and list(own.matrices) == [h]:
                yield reset, Affine(fed.matrices | own.matrices, fed.bias), own.bias


def _gru(h: Value, new: Value) -> Iterator[Cell]:
    units = _width(h)
    for z, n in _blends(h, new):
        candidate = _activated(n) if _width(n) == units else None
        for reset, total, scaled_bias in _resets(h, candidate[1]) if candidate else ():
            gates = [gate for value in (z, reset) if (gate := _gate(value, units))]
            if candidate and len(gates) == 2 and gates[0][0] == gates[1][0]:
                sources, constants = _weights([gates[0][1], gates[1][1], total], h)
                own_bias = np.zeros(3 * units, np.float32)
                own_bias[2 * units :] = 0 if scaled_bias is None else scaled_bias
                attrs = {
                    "activations": (gates[0][0], candidate[0]),
                    "reset_after": scaled_bias is not None,
                }
                yield Cell(ops.gru, (h,), sources, [*constants, own_bias], attrs)


def find_cells(updates: Mapping[Value, Value]) -> Iterator[Cell]:
    """`updates` gives the next value of each variable."""
    states = [x for x in updates if _width(x)]
    for h in states:
        spellings = [_gru(h, updates[h]), *(_lstm(h, c, updates) for c in states if c is not h)]
        if cell := next((cell for found in spellings for cell in found if cell.sources), None):
            yield cell
