"""The fused LSTM and GRU cells of tf.contrib.rnn."""

from tfport import ops
from tfport.frontend.registry import Source, as_size, imports
from tfport.ir import Value, dims


def _gates(x: Value, h: Value, weights: Value, bias: Value, count: int) -> list[Value]:
    joined, units = ops.join([x, h], 1) @ weights + bias, bias.shape[0] // count
    if isinstance(units, int):
        return list(ops.split.many(joined, axis=1, sizes=(units,) * count))
    return [ops.narrow(joined, 1, gate * units, units) for gate in range(count)]


@imports("LSTMBlockCell")
def lstm_cell(node: Source, x: Value, cell: Value, h: Value, *parameters: Value) -> list[Value]:
    weights, peep_in, peep_forget, peep_out, bias = parameters
    is_v2, peeps = node.op == "BlockLSTMV2", node.attr("use_peephole", False)
    admit, fresh, forget, emit = _gates(x, h, weights, bias, 4)
    if is_v2:
        fresh, forget = forget, fresh
    else:
        forget += node.attr("forget_bias", 1.0)
    if peeps:
        admit, forget = admit + cell * peep_in, forget + cell * peep_forget
    admit, fresh, forget = ops.sigmoid(admit), ops.tanh(fresh), ops.sigmoid(forget)
    cell = fresh * admit + cell * forget
    if (limit := node.attr("cell_clip", 0.0 if is_v2 else 3.0)) > 0:
        cell = ops.clip(cell, low=-limit, high=limit)
    emit, squashed = ops.sigmoid(emit + cell * peep_out if peeps else emit), ops.tanh(cell)
    return [admit, cell, forget, emit, fresh, squashed, squashed * emit]


@imports("BlockLSTM", "BlockLSTMV2")
def block_lstm(
    node: Source, steps: Value, x: Value, cell: Value, h: Value, *parameters: Value
) -> tuple[Value, ...]:
    def step(time: Value, cell: Value, h: Value, *histories: Value) -> list[Value]:
        results = lstm_cell(node, ops.gather(x, time, axis=0), cell, h, *parameters)
        extended = (
            ops.update_window(history, ops.unsqueeze(result, 0), [time, 0, 0])
            for history, result in zip(histories, results, strict=True)
        )
        return [results[1], results[-1], *extended]

    zeros = ops.full([x.shape[0], *h.shape], 0, x.dtype)
    count = dims.minimum(as_size(steps), x.shape[0])
    return ops.repeat(count, [cell, h, *[zeros] * 7], step)[2:]


@imports("GRUBlockCell")
def gru_cell(_: Source, x: Value, h: Value, *parameters: Value) -> list[Value]:
    gate_weights, weights, gate_bias, bias = parameters
    reset, update = map(ops.sigmoid, _gates(x, h, gate_weights, gate_bias, 2))
    fresh = ops.tanh(ops.join([x, h * reset], 1) @ weights + bias)
    return [reset, update, fresh, update * (h - fresh) + fresh]
