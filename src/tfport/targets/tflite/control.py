"""IF and WHILE, in the forms that the runtimes size correctly."""

from tfport import ops
from tfport.ir import Graph, Node, Value, dims
from tfport.targets.tflite.subgraphs import Subgraph


def emit_branch(out: Subgraph, node: Node) -> None:
    """A runtime sizes both sides before it picks one, which fails if a size was the condition.

    Reshaping the inputs by a run-time shape puts that off until a side really runs.
    """
    captures = list(dict.fromkeys(node.operands[1:]))
    first, second = (region.outputs for region in node.regions)
    # IF loses its results if the sides agree in shape at one input size and not at the next.
    may_part = any(
        a.shape != b.shape and not (a.is_static and b.is_static)
        for a, b in zip(first, second, strict=True)
    )
    captures += [node.inputs[0]] * (may_part and node.inputs[0] not in captures)
    dynamic = [x for x in captures if not x.is_static]
    late = dynamic if node.inputs[0] in out.from_shapes else []
    shapes = {x: out.shape_of(x) for x in late}
    sides = []
    for role, region in zip(("then", "else"), node.regions, strict=True):
        given = {x: Value(x.dtype, x.shape) if x in shapes else x for x in captures}
        side = out.child(role).take([*given.values(), *shapes.values()])
        for x in region.captures:
            if x in shapes:
                side.add("RESHAPE", [given[x], shapes[x]], [x])
        sides.append(side.fill(region))
        if may_part:
            side.make_dynamic(node.inputs[0])
    inputs = [node.inputs[0], *captures, *shapes.values()]
    out.add("IF", inputs, node.outputs, then=sides[0], otherwise=sides[1])


def emit_loop(out: Subgraph, node: Node) -> None:
    """The predicate travels as the first variable, and outer values as the last ones."""
    (body,) = node.regions
    variables = [Value(ops.BOOL, ()), *body.inputs, *body.captures]
    condition = out.child("condition").take(variables).fill(Graph(variables, [], variables[:1]))
    inner = out.child("body").take(variables)
    step = inner.fill(body, body.captures)
    starts = zip(node.inputs[1:], body.inputs, strict=True)
    if any(a.shape != b.shape and not dims.at_most(2, a.shape[0]) for a, b in starts):
        # WHILE takes a length that goes from 0 to 1 for a fixed one, unless some tensor is dynamic.
        inner.make_dynamic(inner.outputs[0])
    unused = [Value(x.dtype, x.shape) for x in (variables[0], *body.captures)]
    outputs = [unused[0], *node.outputs, *unused[1:]]
    out.add("WHILE", node.operands, outputs, condition=condition, body=step)
