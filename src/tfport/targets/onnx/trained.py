"""Writes a deep network that was trained with FakeQuant as Q/DQ pairs, for integer kernels.

onnxruntime then rounds biases as well, which moves a result by one level now and then. That only
goes unnoticed where float sums do so too: among millions of roundings, many layers deep.
"""

import math

import numpy as np

from tfport import ops
from tfport.ir import Graph, Grid, Node, Value
from tfport.ops.quantization import on_grid
from tfport.passes.fusion import LINEAR
from tfport.passes.legalize import Kernel
from tfport.passes.replay import RuleSet
from tfport.passes.simplify import RESHAPES

FIRST_OPSET = 13  # with a scale for each filter
_FEWEST_LAYERS = 16
_FEWEST_ROUNDINGS = 1 << 21


def activation_grid(node: Node) -> Grid | None:
    """That of a FakeQuant with 256 levels and one constant range."""
    (x, *ends), attrs = node.inputs, node.attrs
    if (attrs["bits"], attrs["narrow"], x.dtype) != (8, False, ops.FLOAT32):
        return None
    if not all(end.is_constant and end.size == 1 for end in ends):
        return None
    low, high = (end.array.reshape(()) for end in ends)
    if not low < high:
        return None
    (least,) = node.op.run([np.array(-np.inf, x.dtype), low, high], attrs, [x.dtype])
    scale = (high - low) / np.float32(255)
    return Grid(ops.UINT8, scale, int(np.rint(-least / scale)))


def _weight_grid(w: Value) -> Grid | None:
    """The 8-bit grid that training left the weights on."""
    if not w.is_constant or w.dtype != ops.FLOAT32:
        return None
    array = w.array
    levels = np.unique([0, array.min(), array.max(), *array.flat[:4096]]).astype(float)
    span = levels[-1] - levels[0]
    if not 0 < span < np.inf or (steps := np.rint(span / np.diff(levels).min())) > 255:
        return None
    grid = Grid(ops.UINT8, span / steps, int(np.rint(-levels[0] * steps / span)))
    return grid if np.abs(grid.snap(array) - array).max() < grid.scale / 1000 else None


def suits_integer_kernels(graph: Graph) -> bool:
    """All weights have to be on grids, or the runtime would round those between two pairs."""
    roundings = [node for node in graph.nodes if node.op is ops.fake_quant]
    sizes = ([n for n in node.output.shape if isinstance(n, int)] for node in roundings)
    if len(roundings) < _FEWEST_LAYERS or sum(map(math.prod, sizes)) < _FEWEST_ROUNDINGS:
        return False
    layers = [node for node in graph.walk() if node.op in LINEAR]
    return len(layers) >= _FEWEST_LAYERS and all(
        node.op is not ops.conv_transpose
        and node.inputs[2].is_constant
        and _weight_grid(node.inputs[1])
        for node in layers
    )


KERNELS = {ops.fake_quant: Kernel({ops.FLOAT32}, accepts=lambda node: bool(activation_grid(node)))}
RULES = RuleSet()


def _finer(grid: Grid, w: np.ndarray, bias: np.ndarray, data: Grid) -> Grid:
    """Divides each filter's step by the whole number that lets its bias come closest to a level."""
    steps = grid.levels(w).reshape(-1, len(bias)).astype(int) - grid.zero
    parts = np.arange(1, 256)[:, None]
    fits = (steps.min(0) * parts >= -grid.zero) & (steps.max(0) * parts <= 255 - grid.zero)
    levels = bias.astype(float) / data.scale / grid.scale * parts
    errors = np.where(fits, np.abs(levels - np.rint(levels)) / parts, np.inf)
    return Grid(grid.dtype, grid.scale / (errors.argmin(0) + 1), grid.zero, w.ndim - 1)


@RULES.on(ops.conv, ops.dense)
def with_stored_levels(node: Node) -> Value | None:
    x, w, bias = node.inputs
    if w.grid or not (grid := _weight_grid(w)):
        return None
    while x.node and x.op in (*RESHAPES, ops.transpose, ops.pad, ops.max_pool):
        x = x.node.inputs[0]
    if x.node and x.op is ops.fake_quant and (data := activation_grid(x.node)):
        grid = _finer(grid, w.array, bias.array, data)
    return node.again(node.inputs[0], on_grid(w, grid), bias)
