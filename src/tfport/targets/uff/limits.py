"""What a UFF file can hold, and the refusal of everything else.

TensorRT parses UFF into a network with an implicit batch: axis 0 of every tensor is the batch,
no operator touches it, and the other sizes are fixed.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from tfport import ops
from tfport.ir import Dim, Graph, Interface, Node, Value, dims
from tfport.ir.op import OPS
from tfport.ops.windows import no_padding
from tfport.passes.legalize import Kernel
from tfport.passes.replay import replay
from tfport.passes.simplify import uniform
from tfport.targets import NeedsOnnx
from tfport.targets.uff import plugins, schema
from tfport.targets.uff.kernels import EMITTERS

_MOST_LINES = 12
_ANY = Kernel({np.dtype(code) for code in np.typecodes["All"]})

# Their decompositions need slices or indices, so a refusal reads better without them.
_HOPELESS = (ops.argmax, ops.argmin, ops.window, ops.split, ops.mirror_pad, ops.cumsum, ops.cumprod)
_RESIZES = (ops.resize_bilinear, ops.resize_nearest)
_REGROUPS = (ops.space_to_batch, ops.batch_to_space)

KEPT_WHOLE = dict.fromkeys(
    (
        *(op for op in OPS.values() if not op.decompose),
        *EMITTERS,
        *(*_HOPELESS, *_RESIZES, *_REGROUPS, ops.matmul, ops.power),
    ),
    _ANY,
)
"""What is not decomposed. Of these, `check` refuses what has no form in UFF."""


def has_fixed_examples(x: Value) -> bool:
    """Whether every size but the first is known."""
    return x.rank > 0 and all(isinstance(size, int) and size > 0 for size in x.shape[1:])


def tensor_problem(x: Value) -> str | None:
    if x.dtype != ops.FLOAT32:
        return "is not float32"
    if not 2 <= x.rank <= 4:
        return "is not a batch with 1 to 3 further axes"
    return None if has_fixed_examples(x) else "has a free size other than the batch"


def _shared_batch(graph: Graph) -> Graph:
    """The graph with one symbol for the free batches of all inputs."""
    free = dims.unknown(1, name="batch")
    shapes = [[dim if isinstance(dim, int) else free for dim in x.shape] for x in graph.inputs]
    return replay(graph, {}, shapes=shapes)


def check_inputs(graph: Graph) -> None:
    """Refuses inputs that TensorRT could not be given."""
    for place, x in enumerate(graph.inputs, 1):
        if problem := tensor_problem(x):
            raise NeedsOnnx(
                f"UFF cannot take input {place}, {x}, which {problem}.\n"
                "Name a float32 tensor and its sizes with --input NAME=1,H,W,C."
            )
    if len({x.shape[0] if x.is_static else None for x in graph.inputs}) > 1:
        raise NeedsOnnx(
            f"UFF has one batch for all inputs, and they are {', '.join(map(str, graph.inputs))}.\n"
            "Give them the same first size with --input."
        )


def _touches_the_batch(node: Node, batch: Dim) -> bool:
    attrs = node.attrs
    return (
        node.output.shape[:1] != (batch,)
        or attrs.get("axis") == 0
        or attrs.get("perm", (0,))[0] != 0
        or (node.op in ops.REDUCTIONS and 0 in attrs["axes"])
    )


def _conv_transpose_problem(node: Node) -> str | None:
    (x, kernel, *_), attrs = node.inputs, node.attrs
    if attrs["groups"] > 1 or attrs["dilations"] != (1, 1):
        return "has groups or dilations"
    sizes = (x.shape[1:3], kernel.static_shape[:2], attrs["strides"], node.output.shape[1:3])
    for size, span, stride, result in zip(*sizes, strict=True):
        overhang = 0 if attrs["padding"] == "same" else span - stride
        if span < stride or result != size * stride + overhang:
            return "has an output size that does not follow from its strides"
    return None


def _window_problem(node: Node) -> str | None:
    if node.output.rank != 4 or node.attrs.get("channels_first"):
        return "is not over the height and width of NHWC data"
    if node.op is ops.conv:
        is_depthwise = node.inputs[1].shape[2:] == (1, node.attrs["groups"])
        return None if node.attrs["groups"] == 1 or is_depthwise else "has groups of channels"
    if node.attrs["padding"] not in ("same", no_padding(2)):
        return "has padding that is neither SAME nor VALID"
    return _conv_transpose_problem(node) if node.op is ops.conv_transpose else None


def _form_problem(node: Node) -> str | None:
    """Why an operation that UFF has is in a form that it lacks."""
    if all(x.is_constant for x in node.inputs):
        return "makes a large tensor from constants"
    if node.op is ops.concat:
        return "joins a constant" if any(x.is_constant for x in node.inputs) else None
    if node.op in schema.FUNCTIONS["Binary"].values():
        shapes = {x.shape for x in node.inputs if not x.is_constant or x.rank > 1}
        has_plane = any(x.is_constant and x.rank > 1 for x in node.inputs)
        return "broadcasts along the batch" if has_plane or shapes != {node.output.shape} else None
    if node.op not in (ops.reshape, ops.pad) and not all(x.is_constant for x in node.inputs[1:]):
        return "has weights that are computed at run time"
    if node.op is ops.pad and (not node.inputs[1].is_constant or uniform(node.inputs[2]) != 0):
        return "is not a fixed border of zeros"
    return _window_problem(node) if "strides" in node.attrs else None


def _problem(node: Node, batch: Dim) -> str | None:
    if node.op not in EMITTERS:
        return "has no UFF operator"
    if _touches_the_batch(node, batch):
        return "moves, slices, joins or reduces axis 0, which is the batch"
    if problem := tensor_problem(node.output):
        return f"gives a tensor that {problem}"
    return None if node.op in plugins.EMITTERS else _form_problem(node)


def check(graph: Graph) -> None:
    if any(x.is_constant for x in graph.outputs):
        raise NeedsOnnx("UFF cannot have a constant as an output; leave it out with --output.")
    graph = _shared_batch(graph)
    batch = graph.inputs[0].shape[0]
    origins: dict[str, dict[str, None]] = defaultdict(dict)
    unfit: set[Value] = set()
    for node in graph.nodes:
        # What only suffers from an earlier problem is not one of its own.
        if unfit.isdisjoint(node.operands) and (problem := _problem(node, batch)):
            origins[f"{node.op.name} {problem}"][node.origin] = None
        unfit.update(x for x in node.outputs if tensor_problem(x) or x.shape[0] != batch)
    if origins:
        lines = [f"  {problem} ({_some(list(names))})" for problem, names in origins.items()]
        advice = "Leave those nodes out with --output or --input."
        raise NeedsOnnx("\n".join(["UFF cannot hold this model:", *lines[:_MOST_LINES], advice]))


def _some(names: Sequence[str]) -> str:
    return names[0] + f" and {len(names) - 1} more" * (len(names) > 1)


def check_names(graph: Graph, interface: Interface) -> None:
    """Inputs and outputs are known by the ids of their nodes."""
    inputs = dict(zip(interface.inputs, graph.inputs, strict=True))
    for name, x in [*inputs.items(), *zip(interface.outputs, graph.outputs, strict=True)]:
        if ":" in name or name.startswith("MarkOutput_"):
            raise NeedsOnnx(f"{name} cannot be the id of a UFF node; name a tensor next to it.")
        if inputs.get(name, x) is not x:
            raise NeedsOnnx(f"UFF cannot have both an input and an output named {name}.")
