"""Finds a graph's predictions among its savers, summaries, losses and optimisers."""

from collections.abc import Collection

from tfport.errors import UsageError
from tfport.formats import Model, Node, Tensor
from tfport.frontend import declared, effects
from tfport.frontend.edges import Edges
from tfport.frontend.names import flags, name_of
from tfport.frontend.structure import ENTERS, EXITS, IDENTITIES, MERGES, NEXTS, SWITCHES

_LAYERS = ("Conv", "Depthwise", "MatMul", "BatchMatMul", "Einsum", "Quantized", "Gather")
_LAYERS += ("ResourceGather", "BlockLSTM", "LSTMBlock", "GRUBlock")  # type: ignore[assignment]
_LOSSES = {"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits", "CTCLoss"}
_LOSSES |= {"InTopK", "InTopKV2", "L2Loss", "BroadcastGradientArgs", "ConcatOffset", "StackPushV2"}
_CHORES = ("Save", "Restore", "Assert", "NoOp", "QueueEnqueue", "Encode", "Write", "Stage", "Print")
_CHORES += ("MakeIterator", "AsString", "TensorArrayClose", "IsVariableInitialized", "VarIsInit")  # type: ignore[assignment]
_SHAPES = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}
_PLUMBING = {*SWITCHES, *ENTERS, *NEXTS, "LoopCond", "TensorArrayV3", "TensorArraySizeV3"}
_SEVERAL_RESULTS = {"TopK": 2, "TopKV2": 2, "Unique": 2, "CombinedNonMaxSuppression": 4}
_SEVERAL_RESULTS |= {"NonMaxSuppressionV4": 2, "NonMaxSuppressionV5": 3, "UniqueWithCounts": 3}
_MOST_LISTED = 24


def _is_training(node: Node) -> bool:
    op = node.op
    is_gradient = op.endswith(("Grad", "GradV2", "GradV3", "BackpropFilter", "BackpropFilterV2"))
    return is_gradient or op in _LOSSES or (effects.writes(op) and "Apply" in op)


def _is_chore(node: Node) -> bool:
    return node.op.startswith(_CHORES) or "Summary" in node.op or effects.writes(node.op)


def is_data_source(model: Model, node: Node) -> bool:
    if node.op == "PlaceholderWithDefault":
        return node.attrs.get("shape") != () and not _is_plain_default(model, node)
    kind = declared.data_type(model, (node.name, 0)) if node.op in declared.PLACEHOLDERS else None
    return declared.is_feeder(node) or (kind is not None and kind.numpy is not None)


def _is_plain_default(model: Model, node: Node) -> bool:
    default = model.nodes.get(node.inputs[0][0]) if node.inputs else None
    return default is not None and default.op == "Const" and default.attrs["value"].size <= 1


def _targets(edges: Edges, sources: list[Node], alive: set[str]) -> list[Node]:
    """Sources that reach no layer, and whose results are all losses or scalars: the labels."""
    layers = [edges.nodes[n] for n in alive if edges.nodes[n].op.startswith(_LAYERS)]
    feeding = edges.before(layers, lambda node: node.op not in _SHAPES)

    def is_label(source: Node) -> bool:
        reached = edges.after([source], lambda node: node.name in alive)
        ends = (edges.nodes[n] for n in reached if not any(u.name in alive for u in edges.users[n]))
        return all(_is_summed_up(edges, end, reached) or edges.users[end.name] for end in ends)

    return [s for s in sources if layers and s.name not in feeding and is_label(s)]


def _is_summed_up(edges: Edges, end: Node, among: set[str]) -> bool:
    """Whether a node is a sum or mean, or scalar arithmetic on those."""
    arithmetic = {
        *IDENTITIES,
        "Neg",
        "Mul",
        "Add",
        "AddV2",
        "AddN",
        "Sub",
        "RealDiv",
        "Div",
        "Sqrt",
    }
    arithmetic |= {"Log", "Select", "DivNoNan", "Cast"}
    inner = edges.before([end], lambda node: node.name in among and node.op in arithmetic)
    leaves = (
        [end]
        if end.op not in arithmetic
        else [
            node
            for name in inner
            for node in edges.producers(edges.nodes[name])
            if node.name in among and node.name not in inner
        ]
    )
    return bool(leaves) and all(node.op in ("Mean", "Sum") for node in leaves)


def _results(node: Node) -> list[Tensor]:
    count = node.attrs.get("num_split") or _SEVERAL_RESULTS.get(node.op, 1)
    if node.op == "Unpack":
        count = node.attrs.get("num", 1)
    elif node.op.endswith(("PartitionedCall", "If", "Case", "IdentityN")):
        count = len(node.attrs.get("Tout") or node.attrs.get("T") or ())
    return [(node.name, index) for index in range(min(count, 1024))]


def _ends(edges: Edges, alive: set[str]) -> list[Node]:
    """The last nodes of `alive`, without loose ends of control flow and what only checks use."""
    trimmed: set[str] = set()

    def is_end(node: Node) -> bool:
        users = edges.users[node.name]
        return not any(user.name in alive and user.name not in trimmed for user in users)

    def is_loose(node: Node) -> bool:
        users, source = edges.users[node.name], next(iter(edges.producers(node)), node)
        if node.op in _PLUMBING or (node.op in IDENTITIES and source.op in SWITCHES):
            return True
        return bool(users) and all(user.op == "Assert" or user.name in trimmed for user in users)

    pending = [edges.nodes[name] for name in alive]
    while pending:
        node = pending.pop()
        if node.name in alive and node.name not in trimmed and is_end(node) and is_loose(node):
            trimmed.add(node.name)
            pending += edges.producers(node)
    ends = [
        n for n in edges.nodes.values() if n.name in alive and n.name not in trimmed and is_end(n)
    ]
    waited_for = {name for node in edges.nodes.values() for name in node.control_inputs}
    return [n for n in ends if not _is_leftover(edges, n, waited_for)] or ends


def _is_leftover(edges: Edges, end: Node, waited_for: set[str]) -> bool:
    """A loop's unused variable, or a result that is computed only to be waited for."""
    source = next(iter(edges.producers(end)), end)
    if end.op in EXITS or (end.op in IDENTITIES and source.op in EXITS and end.name in waited_for):
        return True
    return end.name in waited_for and end.op in (*MERGES, "CheckNumerics")


def find_outputs(model: Model, edges: Edges, inputs: Collection[Tensor]) -> list[Tensor]:
    nodes = list(model.nodes.values())
    sources = [model.nodes[name] for name, _ in inputs] or [
        node for node in nodes if is_data_source(model, node)
    ]
    sources = sources or [n for n in nodes if n.op in declared.PLACEHOLDERS]
    training = [node for node in nodes if _is_training(node)]
    excluded = edges.after(training, lambda node: not declared.is_feeder(node))
    excluded |= {node.name for node in nodes if _is_chore(node)}

    def carries_data(node: Node) -> bool:
        return node.name not in excluded and node.op not in _SHAPES

    alive = edges.after(sources, carries_data)
    if labels := _targets(edges, sources, alive):
        excluded |= edges.after(labels)
    alive = edges.after([node for node in sources if node.name not in excluded], carries_data)
    after_layers = edges.after(
        [model.nodes[name] for name in alive if model.nodes[name].op.startswith(_LAYERS)]
    )
    ends = [
        node for node in _ends(edges, alive) if node not in sources and _is_numeric(model, node)
    ]
    is_for_training = bool(training or labels or model.variables)
    if is_for_training or any(_is_chore(user) for end in ends for user in edges.users[end.name]):
        ends = [node for node in ends if node.name in after_layers] or ends
    unused = [node for node in ends if not any(map(_is_chore, edges.users[node.name]))]
    found = [
        tensor
        for node in (ends if is_for_training else unused or ends)
        for tensor in _results(node)
    ]
    if found and (len(found) == 1 or not is_for_training):
        return found
    raise _ambiguous(model, edges, found, alive & after_layers)


def _is_numeric(model: Model, node: Node) -> bool:
    kind = declared.data_type(model, (node.name, 0))
    return kind is None or kind.numpy is not None


def _ambiguous(model: Model, edges: Edges, ends: list[Tensor], alive: set[str]) -> UsageError:
    if not ends:
        last = [node.name for node in model.nodes.values() if not edges.users[node.name]]
        return UsageError(
            "no result of the graph depends on an input. Name the tensors with --input and "
            f"--output; the last nodes are {', '.join(last[-8:])}"
        )
    # What a loss or another end is computed from is often the prediction itself.
    scored = [
        (node.name, 0)
        for node in model.nodes.values()
        if node.name in alive
        and any(
            u.op in (*_LOSSES, "ArgMax", "Softmax", "SquaredDifference")
            for u in edges.users[node.name]
        )
    ]
    candidates = list(dict.fromkeys([*ends, *scored]))
    lines = []
    for tensor in candidates[:_MOST_LISTED]:
        fed_by = edges.feeding([tensor], (), lambda node: is_data_source(model, node))
        lines.append(
            f"\n  {flags('--output', [name_of(tensor)])}  ({model.nodes[tensor[0]].op}, "
            f"from {', '.join(map(name_of, fed_by[:6]))})"
        )
    more = f"\n  and {len(candidates) - _MOST_LISTED} more" * (len(candidates) > _MOST_LISTED)
    return UsageError(
        "this is a training graph, and several tensors could be its prediction. "
        f"Add one or more of these to the command:{''.join(lines)}{more}"
    )
