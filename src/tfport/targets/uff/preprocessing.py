"""Finds where a model's own preprocessing ends and UFF can take over."""

from collections import Counter
from collections.abc import Sequence

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.targets import Cut
from tfport.targets.uff.limits import tensor_problem

_RESIZES = (ops.resize_bilinear, ops.resize_nearest)
_LAYERS = (ops.conv, ops.conv_transpose, ops.matmul, ops.dense, ops.gather, ops.gather_nd)
_MOST_NUMBERS = 16


def later_inputs(graph: Graph, names: Sequence[str]) -> Cut | None:
    """The first tensors that UFF can take, if only preprocessing comes before them."""
    if any(node.op is ops.nms for node in graph.walk()):
        return None  # an SSD loses all its preprocessing, once it is recognised
    resized = {node.inputs[0] for node in graph.nodes if node.op in _RESIZES}

    def is_too_early(x: Value) -> bool:
        return x in resized or tensor_problem(x) is not None

    early = set(filter(is_too_early, graph.inputs))
    steps: list[Node] = []
    results: list[Value] = []
    for node in graph.nodes:
        if not early.isdisjoint(node.operands):
            if not _is_preprocessing(node):
                return None
            steps.append(node)
            early.update(filter(is_too_early, node.outputs))
            results += (x for x in node.outputs if x not in early)
    rest = [node for node in graph.nodes if early.isdisjoint(node.operands)]
    needed = Graph(graph.inputs, rest, graph.outputs).captures
    if not needed or not {*early, *results}.isdisjoint(graph.outputs):
        return None
    # A tensor is only known by name if it is all that a TensorFlow node hands on.
    origins = Counter(x.node.origin for x in needed if x.node)
    if max(origins.values()) > 1 or any(node.origin in origins for node in rest):
        return None
    named = dict(zip(names, graph.inputs, strict=True))
    dropped = {name: x for name, x in named.items() if x in early}
    kept = {name: x for name, x in named.items() if x not in early}
    return Cut(
        kept | {x.node.origin: x for x in needed if x.node},
        f"cut at {', '.join(origins)}, where UFF can begin; {_left_to_the_caller(dropped, steps)}",
    )


def whole_preprocessing(graph: Graph, names: Sequence[str]) -> tuple[Value, str] | None:
    """The image that the first layer sees, if UFF cannot take the graph's own input."""
    x, steps = graph.inputs[0], []
    for node in graph.nodes:
        if not _is_preprocessing(node) or node.op in (ops.pad, ops.concat):
            break
        steps.append(node)
    is_resized = any(node.op in _RESIZES for node in steps)
    if len(names) > 1 or not steps or not (is_resized or tensor_problem(x)):
        return None
    image = steps[-1].output
    if tensor_problem(image) or not image.source:
        return None
    return image, _left_to_the_caller({names[0]: x}, steps)


def _left_to_the_caller(inputs: dict[str, Value], steps: Sequence[Node]) -> str:
    taken = ", ".join(f"{name} ({x})" for name, x in inputs.items())
    return f"the caller now takes {taken} and does this: {'; '.join(map(_in_words, steps))}"


def _is_preprocessing(node: Node) -> bool:
    """A step without weights, which a line of text can describe."""
    sizes = (x.array.size for x in node.inputs if x.is_constant)
    return not node.regions and node.op not in _LAYERS and max(sizes, default=0) <= _MOST_NUMBERS


def _in_words(node: Node) -> str:
    if node.op is ops.cast:
        return f"cast to {node.output.dtype}"
    if node.op is ops.expand_dims and node.attrs["axes"] == (0,):
        return "add a batch axis"
    if node.op in _RESIZES:
        height, width = node.output.shape[1:3]
        method = node.op.name.removeprefix("resize_")
        return f"resize to {height}x{width} ({method}, {node.attrs['coordinates']} coordinates)"
    operands = (str(x.array.tolist()) if x.is_constant else "x" for x in node.inputs)
    settings = (f"{key}={value}" for key, value in node.attrs.items())
    return f"{node.op.name}({', '.join([*operands, *settings])})"
