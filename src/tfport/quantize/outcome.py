"""A quantised graph, and what it loses against the float one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.ops.quantization import relative_error
from tfport.quantize import roles, selection
from tfport.quantize.calibration import Sample
from tfport.quantize.survey import watch

# What such a reader ignores is cut from the grid on purpose, so errors are measured after it.
_SQUASHING = (ops.clip, ops.trained_range, ops.softmax, ops.sigmoid, ops.tanh, ops.leaky_relu)


@dataclass
class Quantized:
    """`mapped` takes the values of `exact`, the float graph, to those of `graph`."""

    graph: Graph
    exact: Graph
    mapped: Mapping[Value, Value]
    nodes: Collection[Node]
    """Those of `exact` that round their weights or results."""
    gain: Mapping[Value, np.ndarray] = field(default_factory=dict)
    samples: Sequence[Sample] = ()
    """Real inputs to verify on."""
    held_back: bool = False
    """Whether calibration did not see `samples`."""

    def ends(self) -> dict[Value, Value]:
        return {x: self.mapped[x] for x in selection.last_tensors(self.exact, self.nodes)}

    def losses(self, samples: Sequence[Sample]) -> dict[str, float]:
        """For each node that rounds, in order, the relative error that it makes on exact inputs."""
        computing = [
            node
            for node in self.exact.nodes
            if node in self.nodes and not roles.picks(node)
            if node.op not in (*roles.READERS, ops.trained_range)
        ]
        graph = Graph(self.exact.inputs, self.exact.nodes, [node.output for node in computing])
        users = selection.users_of(self.exact)
        last_user = {x: node for node in computing for x in node.inputs}
        squares: dict[str, list[float]] = {}
        arrays: dict[Value, np.ndarray] = {}

        def see(x: Value, array: np.ndarray) -> None:
            array = array * self.gain[x] if x in self.gain else array
            if x in last_user:
                arrays[x] = array
            if x.node and x.node in computing and x is x.node.output:
                twin = self.mapped[x].node
                assert twin
                operands = [
                    rounded(new, new.array if new.is_constant else arrays[old])
                    for old, new in zip(x.node.inputs, twin.inputs, strict=True)
                ]
                dtypes = [y.dtype for y in twin.outputs]
                made = rounded(twin.output, twin.op.run(operands, twin.attrs, dtypes)[0])
                reader, *others = users[x] or [None]
                if reader and not others and reader.op in _SQUASHING:
                    made, array = (
                        reader.op.run([a], reader.attrs, [x.dtype])[0] for a in (made, array)
                    )
                squares.setdefault(x.node.origin, []).append(relative_error([made], [array]) ** 2)
                for old in x.node.inputs:
                    if last_user[old] is x.node:
                        arrays.pop(old, None)

        for sample in samples:
            watch(graph, sample, see)
        return {name: float(np.sqrt(np.mean(errors))) for name, errors in squares.items()}


def rounded(x: Value, array: np.ndarray) -> np.ndarray:
    return x.grid.snap(array) if x.grid else array
