"""LSTM and GRU layers over a whole sequence, with ONNX's order of gates.

The inputs are x [time, batch, in], weights [in, gates * units], recurrent weights
[units, gates * units], a bias for each of the two, the operands of the kind of cell, the initial
states [batch, units], and optionally lengths [batch] from 0 to `time`. The results are the outputs
[time, batch, units], which are zero past a row's length, and the states at that length.
`time` is at least 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Op, Type, Value
from tfport.ops.elementwise import clip
from tfport.ops.functions import sigmoid, softsign, tanh

ACTIVATIONS: dict[str, tuple[Op, dict[str, float]]] = {
    "sigmoid": (sigmoid, {}),
    "tanh": (tanh, {}),
    "softsign": (softsign, {}),
    "relu": (clip, {"low": 0.0, "high": np.inf}),
    "unit_clip": (clip, {"low": 0.0, "high": 1.0}),
}


# The cells take arrays or values alike, so that each is written once.
def _activate(name: str, x: Any) -> Any:
    op, attrs = ACTIVATIONS[name]
    return op(x, **attrs) if isinstance(x, Value) else op.evaluate(x, **attrs)


def _gates(x: Any, count: int) -> Any:
    if isinstance(x, Value):
        return ops.split.many(x, axis=x.rank - 1, sizes=(x.shape[-1] // count,) * count)
    return np.split(x, count, -1)


def _lstm_cell(
    fed: Any, r: Any, bias: Any, peepholes: Any, h: Any, c: Any, activations: tuple[str, ...]
) -> list[Any]:
    gate, candidate, output = activations
    i, o, f, g = _gates(fed + h @ r + bias, 4)
    peep_i, peep_o, peep_f = _gates(peepholes, 3)
    kept = _activate(gate, f + c * peep_f) * c
    c = kept + _activate(gate, i + c * peep_i) * _activate(candidate, g)
    return [_activate(gate, o + c * peep_o) * _activate(output, c), c]


def _gru_cell(
    fed: Any, r: Any, bias: Any, h: Any, activations: tuple[str, ...], reset_after: bool
) -> list[Any]:
    gate, candidate = activations
    (fed_z, fed_r, fed_n), (own_z, own_r, own_n) = _gates(fed, 3), _gates(h @ r + bias, 3)
    z, reset = _activate(gate, fed_z + own_z), _activate(gate, fed_r + own_r)
    own_n = reset * own_n if reset_after else (reset * h) @ _gates(r, 3)[2] + _gates(bias, 3)[2]
    return [z * h + (1 - z) * _activate(candidate, fed_n + own_n)]


def _layer(name: str, cell: Callable[..., list[Any]], operands: int, states: int) -> Op:
    def parted(rest: tuple[Any, ...]) -> tuple[Any, list[Any], Any]:
        lengths = rest[-1] if len(rest) > operands + states else None
        return rest[:operands], list(rest[operands : operands + states]), lengths

    def infer(x: Value, _: Value, r: Value, *rest: Value, **attrs: Any) -> list[Type]:
        state = parted(rest[2:])[1]
        return [(x.dtype, (x.shape[0], *state[0].shape)), *((x.dtype, s.shape) for s in state)]

    def evaluate(x: Any, w: Any, r: Any, bias: Any, own: Any, *rest: Any, **attrs: Any) -> Any:
        fixed, state, lengths = parted(rest)
        outputs = np.zeros((len(x), *state[0].shape), x.dtype)
        for time, fed in enumerate(x @ w + bias):
            live = True if lengths is None else lengths[:, None] > time
            new = cell(fed, r, own, *fixed, *state, **attrs)
            outputs[time] = np.where(live, new[0], 0)
            state = [np.where(live, *pair) for pair in zip(new, state, strict=True)]
        return [outputs, *state]

    def decompose(x: Any, w: Any, r: Any, bias: Any, own: Any, *rest: Any, **attrs: Any) -> Any:
        fixed, initial, lengths = parted(rest)
        fed = x @ w + bias

        def step(time: Value, outputs: Value, *state: Value) -> tuple[Value, list[Value]]:
            live = True if lengths is None else ops.unsqueeze(lengths, 1) > time
            new = cell(ops.gather(fed, time, axis=0), r, own, *fixed, *state, **attrs)
            row = ops.unsqueeze(ops.select(live, new[0], 0), 0)
            kept = [ops.select(live, *pair) for pair in zip(new, state, strict=True)]
            outputs = ops.update_window(outputs, row, [time, 0, 0])
            return time + 1 < x.shape[0], [time + 1, outputs, *kept]

        zeros = ops.full((x.shape[0], *initial[0].shape), 0, x.dtype)
        start = ops.full((), 0, ops.INT32)
        return ops.repeat_while(start < x.shape[0], [start, zeros, *initial], step)[1:]

    return Op(name, infer, evaluate, decompose=decompose, multiple=True)


lstm = _layer("lstm", _lstm_cell, operands=1, states=2)
"""Gates i, o, f, g. Takes peepholes [3 * units] for i, o and f, and then the states h and c."""
gru = _layer("gru", _gru_cell, operands=0, states=1)
"""Gates z, r, n. With `reset_after`, the reset applies after the recurrent product."""
