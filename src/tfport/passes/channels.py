"""Rewrites that put an image's channels before its height and width."""

from collections.abc import Collection

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Builder, Graph, Node, Value, dims
from tfport.ops.windows import to_channels_first, to_channels_last
from tfport.options import Request
from tfport.passes.replay import Replay, RuleSet

FIRST = RuleSet()
"""With the rules of `transposes`, the transposes between neighbours cancel."""


@FIRST.on(
    *(ops.conv, ops.conv_transpose, ops.max_pool, ops.average_pool, ops.lrn),
    *(ops.resize_bilinear, ops.resize_nearest, ops.depth_to_space, ops.space_to_depth),
)
def between_transposes(node: Node) -> Value | None:
    if node.attrs.get("channels_first"):
        return None
    x, *rest = node.inputs
    result = node.again(_first(x), *rest, channels_first=True)
    return _last(result)


def _first(x: Value) -> Value:
    return ops.transpose(x, perm=to_channels_first(x.rank))


def _last(x: Value) -> Value:
    return ops.transpose(x, perm=to_channels_last(x.rank))


def _chosen(
    wanted: Collection[str], names: tuple[str, ...], values: tuple[Value, ...], what: str
) -> set[int]:
    """The positions of the inputs or outputs that are to have their channels first."""
    positions = set()
    for name in wanted:
        if name.removesuffix(":0") not in names:
            raise UsageError(f"{name} is not an {what}; choose from {', '.join(names)}")
        position = names.index(name.removesuffix(":0"))
        if values[position].rank < 3:
            raise UsageError(
                f"the {what} {name} is {values[position]}, and NCHW needs a batch axis, "
                "a spatial axis and channels; leave it as it is"
            )
        positions.add(position)
    return positions


def first_at_edges(
    graph: Graph, input_names: tuple[str, ...], output_names: tuple[str, ...], request: Request
) -> Graph:
    """The same model, with the inputs and outputs that the user chose in NCHW."""
    inputs = _chosen(request.nchw_inputs, input_names, graph.inputs, "input")
    outputs = _chosen(request.nchw_outputs, output_names, graph.outputs, "output")
    if not inputs and not outputs:
        return graph
    with Builder() as builder:
        fed = []
        for index, x in enumerate(graph.inputs):
            order = to_channels_first(x.rank) if index in inputs else range(x.rank)
            shape = [x.shape[axis] for axis in order]
            new = builder.input(
                x.dtype, tuple(n if isinstance(n, int) else dims.unknown() for n in shape)
            )
            fed.append(_last(new) if index in inputs else new)
        results = Replay().inline(graph, fed)
        result = builder.finish([_first(x) if i in outputs else x for i, x in enumerate(results)])
    result.forget_sources()
    return result
