"""Fits each layer's integer weights to what the float model computes.

The float and the quantised model advance together, node by node, over the kept samples. A layer
thus rounds its weights for the inputs that it will really get, and its bias makes up for the mean
error of all that came before.
"""

import math
from collections.abc import Sequence

import numpy as np

from tfport import ops
from tfport.ir import Graph, Grid, Node, Value
from tfport.ops.evaluation import evaluate
from tfport.ops.windows import patches
from tfport.quantize import copies, roles, rounding
from tfport.quantize.calibration import Sample
from tfport.quantize.equalise import equalised
from tfport.quantize.plan import Plan, snapped
from tfport.quantize.survey import MANY_SAMPLES

Arrays = list[np.ndarray]
"""One tensor, in each sample."""

_WIDEST = 2400  # inputs of one output, beyond which factoring their products takes too long
_ROWS_PER_INPUT, _FEWEST_ROWS = 8, 4096
_ROWS_PER_SAMPLE = 128
_PLENTY = 1 / 16  # of inputs for each row
_DAMPING = 0.3
_LEAST_DAMPING = 1e-3


def fit(plan: Plan, samples: Sequence[Sample]) -> None:
    layers = [node for node in plan.integer if node.op in roles.LAYERS]
    graph = Graph(plan.graph.inputs, plan.graph.nodes, [node.output for node in layers])
    exact = {x: [sample[i] for sample in samples] for i, x in enumerate(graph.inputs)}
    rounded = dict(exact)
    last_user = {x: node for node in graph.nodes for x in node.operands}
    for node in graph.nodes:
        operands = [x for x in dict.fromkeys(node.operands) if not x.is_constant]
        alone = Graph(operands, [node], node.outputs)
        wanted = _run(alone, [exact[x] for x in operands], len(samples))
        read = []
        for x in operands:
            grid = plan.read_grid(node, x)
            is_there = grid is None or grid is plan.written_grid(x)
            read.append(rounded[x] if is_there else list(map(grid.snap, rounded[x])))  # type: ignore[union-attr]
        if node in layers and len(operands) == 1:
            made = [_fit_layer(plan, node, read[0], wanted[0])]
        elif node in layers:  # its output size is computed, so it keeps the nearest weights
            made = [[y * plan.gain.get(node.output, 1) for y in wanted[0]]]
        else:
            made = _run(alone, read, len(samples))
        for y, floats, arrays in zip(node.outputs, wanted, made, strict=True):
            grid = plan.written_grid(y)
            exact[y], rounded[y] = floats, list(map(grid.snap, arrays)) if grid else arrays
        for x in (*operands, *node.outputs):
            if last_user.get(x, node) is node:
                del exact[x], rounded[x]


def _run(graph: Graph, inputs: list[Arrays], count: int) -> list[Arrays]:
    results = [evaluate(graph, [arrays[i] for arrays in inputs]) for i in range(count)]
    return [list(arrays) for arrays in zip(*results, strict=True)]


def _fit_layer(plan: Plan, node: Node, inputs: Arrays, floats: Arrays) -> Arrays:
    """Records the layer's weights and bias in the plan, and gives its results with them."""
    w, bias = equalised(node, plan.gain)
    gain = plan.gain.get(node.output)
    wanted = floats if gain is None else [y * gain for y in floats]
    is_own = len(plan.users[node.inputs[1]]) == 1
    if is_own and node.op is not ops.conv_transpose and w[..., 0].size <= _WIDEST:
        weights, bias = _fitted_weights(plan, node, w, bias, inputs)
    else:
        weights = plan.constants(node)[0]
    rest = [weights.array, bias, *(x.array for x in node.inputs[3:])]
    results = [node.op.run([x, *rest], node.attrs, [ops.FLOAT32])[0] for x in inputs]
    drift = _drift([_rows(node, y - made) for y, made in zip(wanted, results, strict=True)])
    fitted = plan.bias(node, bias + drift + plan.offsets.get(node, 0), weights)
    plan.fitted[node] = weights, fitted
    shift = (fitted.array - bias).reshape(
        -1, *[1] * (node.output.rank - 1 - roles.channel_axis(node))
    )
    return [np.add(result, shift, out=result) for result in results]


def _rows(node: Node, y: np.ndarray) -> np.ndarray:
    axis = roles.channel_axis(node)
    return np.moveaxis(y, axis, -1).reshape(-1, y.shape[axis])


def _drift(errors: Arrays) -> np.ndarray:
    """Each channel's mean error, less the share of it that chance explains."""
    means = np.stack([np.ones(len(rows), np.float32) @ rows / max(1, len(rows)) for rows in errors])
    mean = means.mean(0)
    if len(means) < 2 or not mean.any():
        return np.zeros_like(mean)
    chance = means.var(0, ddof=1).mean() / len(means)
    return mean * np.float32(max(0, 1 - chance / np.square(mean, dtype=float).mean()))


def _windows(node: Node, x: np.ndarray) -> np.ndarray:
    """A view of what each output position reads: [*positions, *kernel, channels]."""
    if node.op is ops.dense:
        return x
    attrs, x = node.attrs, np.moveaxis(x, roles.channel_axis(node), -1)
    kernel = node.inputs[1].static_shape[:-2]
    return patches(x, kernel, attrs["strides"], attrs["dilations"], attrs["padding"])


def _read_rows(node: Node, inputs: Arrays) -> np.ndarray:
    """What some of the output positions read, as [group, row, in]."""
    groups, w = node.attrs.get("groups", 1), node.inputs[1]
    inner, width = w.static_shape[-2], math.prod(w.static_shape[:-1])
    wanted = max(_ROWS_PER_INPUT * width, _FEWEST_ROWS, _ROWS_PER_SAMPLE * len(inputs))
    random, read = np.random.default_rng(0), []
    for x in inputs:
        windows = _windows(node, x)
        positions = windows.shape[: x.ndim - 1]
        chosen = random.permutation(math.prod(positions))[: -(-wanted // len(inputs))]
        read.append(windows[np.unravel_index(chosen, positions)])
    count = sum(map(len, read))
    taps = np.concatenate(read).reshape(count, width // inner, groups, inner)
    return np.ascontiguousarray(taps.transpose(2, 0, 1, 3)).reshape(groups, count, width)


def _fitted_weights(
    plan: Plan, node: Node, w: np.ndarray, bias: np.ndarray, inputs: Arrays
) -> tuple[Value, np.ndarray]:
    """The rounded weights, and the bias that goes with them."""
    rows = _read_rows(node, inputs)
    groups, count, width = rows.shape
    # The fewer rows there are for each input, the less their products can be trusted.
    scarcity = width / max(1, count)
    is_sure = scarcity < _PLENTY and len(inputs) >= MANY_SAMPLES
    means = rows.mean(1, keepdims=True) if is_sure else np.zeros((groups, 1, width), np.float32)
    rows -= means  # the bias makes up for what the means lose
    moments = (rows.transpose(0, 2, 1) @ rows).astype(float)
    power = np.einsum("gii->gi", moments)  # a view of the diagonal
    damping = _DAMPING * min(scarcity**2, scarcity**0.5) + _LEAST_DAMPING
    power += damping * (power + power.mean(1, keepdims=True)) / 2 + 1e-20
    grid, matrix = plan.weight_grid(node, w, bias), w.reshape(width, groups, -1).swapaxes(0, 1)
    scales = grid.scale if grid.axis is None else grid.scale.reshape(groups, 1, -1)
    if is_sure and grid.axis is not None:
        scales = rounding.luckiest_scales(matrix, scales, moments)
        grid = Grid(grid.dtype, scales.ravel(), axis=grid.axis)
    least, most = (-127, 127) if grid.dtype == ops.INT8 else (-grid.zero, 255 - grid.zero)
    steps = matrix / scales
    levels = rounding.compensated(steps, moments, least, most)
    if node in plan.offsets and groups == 1:
        sets = copies.alike(node)
        for done in range(1, max(map(len, sets))):  # each copy makes up for those before it
            places = np.array([channels[: done + 1] for channels in sets if len(channels) > done])
            aims = steps[..., places].sum(-1) - levels[..., places[:, :-1]].sum(-1)
            levels[..., places[:, -1]] = rounding.compensated(aims, moments, least, most)
    made = levels * scales
    lost = (means @ (matrix - made)).ravel()
    return snapped(made.swapaxes(0, 1).reshape(w.shape), grid), bias + lost
