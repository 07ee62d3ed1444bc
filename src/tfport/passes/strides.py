"""Stops layers from computing pixels that strided 1x1 convolutions after them skip.

Each stage of the first ResNet ends that way, so its last block does four times the work needed.
"""

from collections import defaultdict

from tfport import ops
from tfport.ir import Builder, Graph, Node, Value, dims
from tfport.ops.windows import explicit, is_pointwise, no_padding, reach

Steps = tuple[int, ...]


def _is_plain_conv(node: Node) -> bool:
    is_fixed = node.op is ops.conv and dims.is_static(node.inputs[0].shape[1:])
    return is_fixed and node.output.rank == 4 and not node.attrs.get("channels_first")


def _follows(node: Node, x: Value) -> bool:
    """Whether an operand has the node's own pixels, and is not merely broadcast over them."""
    return x.shape[:3] == node.output.shape[:3] and x.rank == 4


def _thinned(graph: Graph) -> dict[Value, Steps]:
    """The values of which every user needs only each n-th pixel, and that can be computed so."""
    needs: dict[Value, set[Steps | None]] = defaultdict(set)
    for x in graph.outputs:
        needs[x].add(None)
    thinned = {}
    for node in reversed(graph.nodes):
        wanted = needs[node.output]
        steps = next(iter(wanted)) if len(wanted) == len(node.outputs) == 1 else None
        passed: dict[Value, Steps | None] = dict.fromkeys(node.operands)
        if _is_plain_conv(node):
            if steps and node.attrs["strides"] == (1, 1):
                thinned[node.output] = steps
            own = thinned.get(node.output, node.attrs["strides"])
            if is_pointwise(node) and own != (1, 1):
                passed[node.inputs[0]] = own
        elif steps and node.op.kind == "elementwise" and node.output.dtype.kind == "f":
            if all(_follows(node, x) or x.rank <= 1 for x in node.inputs):
                if all(x.dtype.kind == "f" for x in node.inputs):
                    thinned[node.output] = steps
                    passed |= {x: steps for x in node.inputs if x.rank > 1}
        for x, need in passed.items():
            needs[x].add(need)
    return thinned


def without_skipped_pixels(graph: Graph) -> Graph | None:
    """None if no convolution would do less. The result is meant to be replayed."""
    convolutions = filter(_is_plain_conv, graph.nodes)
    if not any(is_pointwise(node) and node.attrs["strides"] != (1, 1) for node in convolutions):
        return None
    thinned = _thinned(graph)
    if not any(x.op is ops.conv for x in thinned):
        return None
    nodes: list[Node] = []
    sparse: dict[Value, Value] = {}
    for node in graph.nodes:
        if node.output not in thinned and (
            node.op is not ops.conv or node.inputs[0] not in thinned
        ):
            nodes.append(node)
            continue
        with Builder() as builder:
            builder.origin = node.origin
            result = _on_fewer_pixels(node, thinned.get(node.output), sparse)
        nodes += builder.finish([result]).nodes
        if node.output in thinned:
            sparse[node.output] = result
        else:
            nodes[-1].outputs = node.outputs
    return Graph(graph.inputs, nodes, graph.outputs)


def _on_fewer_pixels(node: Node, steps: Steps | None, sparse: dict[Value, Value]) -> Value:
    if node.op is not ops.conv:
        every_nth = {"window": (1, 1), "strides": steps, "padding": no_padding(2)}
        return node.again(
            *(
                sparse.get(x) or ops.max_pool(x, **every_nth) if x.rank > 1 else x
                for x in node.inputs
            )
        )
    x, w, bias = node.inputs
    if x in sparse:
        return node.again(sparse[x], w, bias, strides=(1, 1))
    spans = reach(w.shape[:2], node.attrs["dilations"])
    padding = explicit(node.attrs["padding"], x.shape[1:3], spans, (1, 1))
    return node.again(x, w, bias, strides=steps, padding=padding)
