"""A float graph with the grids and weights that quantise it, and the graph that this gives."""

from collections.abc import Collection, Mapping

import numpy as np

from tfport import ops
from tfport.ir import Builder, Graph, Grid, Node, Value, dims
from tfport.ops.evaluation import evaluate
from tfport.ops.quantization import on_grid
from tfport.passes.integer import IntegerForm
from tfport.passes.replay import Replay
from tfport.passes.simplify import RESHAPES
from tfport.quantize import roles, rounding
from tfport.quantize.equalise import equalised
from tfport.quantize.grids import Layout, constant_span
from tfport.quantize.outcome import rounded
from tfport.quantize.ranges import spanning
from tfport.quantize.selection import is_float


def snapped(array: np.ndarray, grid: Grid | None) -> Value:
    value = Value(array.dtype, array.shape, constant=grid.snap(array) if grid else array)
    value.grid = grid
    return value


class Plan:
    """`gain` multiplies the channels of some tensors, and `grids` are for them after that."""

    def __init__(
        self,
        graph: Graph,
        layout: Layout,
        dtype: np.dtype,
        grids: dict[Value, Grid],
        gain: Mapping[Value, np.ndarray],
    ) -> None:
        self.graph, self.dtype, self.grids, self.gain = graph, dtype, grids, gain
        self.layout, self.users = layout, layout.users
        self.integer: Collection[Node] = layout.integer
        self.form: IntegerForm = layout.form
        self.fitted: dict[Node, tuple[Value, Value]] = {}
        self.offsets: dict[Node, np.ndarray] = {}
        """What is added to the biases of some layers, after they are fitted."""
        self._shared: dict[tuple[Value, int], Value] = {}

    def weight_grid(self, node: Node, w: np.ndarray, bias: np.ndarray) -> Grid:
        least = rounding.least_scales(bias, self.grids[node.inputs[0]])
        if self.dtype == ops.UINT8:
            return rounding.legacy_weight_grid(w, least)
        per_channel = node.op is not ops.dense or self.form.dense_per_channel
        return rounding.weight_grid(w, roles.filter_axis(node) if per_channel else None, least)

    def bias(self, node: Node, bias: np.ndarray, weights: Value) -> Value:
        assert weights.grid
        grid = rounding.bias_grid(self.grids[node.inputs[0]], weights.grid)
        return snapped(bias, grid if self.form.integer_bias else None)

    def constants(self, node: Node) -> tuple[Value, Value]:
        """A layer's weights and bias: fitted, or else rounded to the nearest level."""
        if node in self.fitted:
            return self.fitted[node]
        w, bias = equalised(node, self.gain)
        key = node.inputs[1], roles.filter_axis(node)
        if key not in self._shared:
            self._shared[key] = snapped(w, self.weight_grid(node, w, bias))
        return self._shared[key], self.bias(node, bias, self._shared[key])

    def read_grid(self, node: Node, x: Value) -> Grid | None:
        """The grid on which a node reads one of its operands, or None for as it is."""
        if node not in self.integer or x not in roles.data(node):
            return None
        if roles.joins(node) or (x.is_constant and roles.picks(node)):
            return self.grids[node.output]
        if x.is_constant:
            is_symmetric = self.form.symmetric or node.op is ops.matmul
            return spanning(self.dtype, is_symmetric, *constant_span(x))
        # TensorRT fuses a sum into the layer before it only if that side stays float.
        is_fused = node.op is ops.add and x.op in roles.LAYERS and len(self.users[x]) == 1
        return None if self.form.only_inputs and is_fused else self.grids[x]

    def written_grid(self, x: Value) -> Grid | None:
        is_integer = x.node in self.integer and not self.form.only_inputs
        return self.grids.get(x) if is_integer else None

    def build(
        self, part: Graph, input_type: np.dtype, output_type: np.dtype
    ) -> tuple[Graph, dict[Value, Value]]:
        """The graph or a part of it, quantised, and what each of its values became."""
        new: dict[Value, Value] = {}
        with Builder() as builder:
            for x in part.inputs:
                shape = [n if isinstance(n, int) else dims.unknown(name=repr(n)) for n in x.shape]
                new[x] = builder.input(x.dtype, tuple(shape))
                if x in self.grids and input_type != ops.FLOAT32:
                    new[x].grid = self.grids[x].retyped(input_type)
            for node in part.nodes:
                builder.origin = node.origin
                results = self._emit(node, new)
                new.update(zip(node.outputs, results, strict=True))
            outputs = []
            for x in part.outputs:
                y = new.get(x, x)
                is_integer = output_type != ops.FLOAT32
                grid = y.grid.retyped(output_type) if y.grid and is_integer else None
                outputs.append(_moved(y, grid))
            return builder.finish(outputs), new

    def _emit(self, node: Node, new: Mapping[Value, Value]) -> list[Value]:
        if self.reads_bytes(node):
            for x in self._raw_bytes(node.inputs[0]):
                new[x].grid = Grid(ops.UINT8)
            return [_moved(new[node.inputs[0]], self.grids[node.output])]
        operands = {x: _moved(new.get(x, x), self.read_grid(node, x)) for x in node.operands}
        first = operands[node.inputs[0]]
        if node.op is ops.trained_range:
            return [first if node in self.integer else _clamped(first, **node.attrs)]
        if node.op is ops.clip and first.grid and _clips_by_itself(first.grid, **node.attrs):
            return [first]
        if node.op in roles.LAYERS and node in self.integer:
            w, bias = self.constants(node)
            sizes = [operands[x] for x in node.inputs[3:]]
            results = [node.again(first, w, bias, *sizes)]
        else:
            results = Replay(mapped=operands).inline(Graph((), [node], node.outputs), ())
        for old, result in zip(node.outputs, results, strict=True):
            if grid := self.written_grid(old):
                result.grid = grid
        return results

    def reads_bytes(self, node: Node) -> bool:
        """Whether the node only casts a uint8 input for integer nodes, which can do without."""
        if node.op is not ops.cast or self.form.symmetric or node.output not in self.grids:
            return False
        is_read = all(reader in self.integer for reader in self.users[node.output])
        return is_read and bool(self._raw_bytes(node.inputs[0]))

    def _raw_bytes(self, x: Value) -> list[Value]:
        """A uint8 input and its reshapes up to x, if nothing else reads them."""
        if x.dtype != ops.UINT8 or len(self.users[x]) > 1 or x.op not in (None, *RESHAPES):
            return []
        if not x.node:
            return [x]
        return [*before, x] if (before := self._raw_bytes(x.node.inputs[0])) else []


def _moved(x: Value, grid: Grid | None) -> Value:
    """x on a grid, or as plain floats."""
    if x.grid is grid or (grid and grid.matches(x.grid) and is_float(x)):
        return x
    if grid and x.is_constant:
        return on_grid(x, grid)
    result = ops.requantize(x, grid=grid)
    result.grid = grid
    return result


def _clamped(x: Value, low: float, high: float) -> Value:
    return ops.minimum(ops.maximum(x, low), high)


def _clips_by_itself(grid: Grid, low: float, high: float) -> bool:
    least, most = grid.span
    return bool(max(low - least, most - high) <= grid.scale / 2)


def simulate(graph: Graph, sample: list[np.ndarray]) -> list[np.ndarray]:
    """Runs a quantised graph in NumPy, with each result rounded to its grid."""

    def observe(node: Node, results: list[np.ndarray]) -> list[np.ndarray]:
        return list(map(rounded, node.outputs, results))

    return evaluate(graph, list(map(rounded, graph.inputs, sample)), observe)
