"""Finds a graph's predictions among its savers, summaries, losses and optimisers."""

from collections.abc import Callable, Collection

from tfport.errors import UsageError
from tfport.formats import Model, Node, Tensor
from tfport.frontend import declared, effects
from tfport.frontend.edges import Edges
from tfport.frontend.names import flags, name_of
from tfport.frontend.structure import ENTERS, EXITS, IDENTITIES, NEXTS, SWITCHES

_LAYERS = (
    *("Conv", "Depthwise", "MatMul", "BatchMatMul", "Einsum", "Quantized", "ResourceGather"),
    *("BlockLSTM", "LSTMBlock", "GRUBlock"),
)
_LOSSES = {"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits", "CTCLoss"}
_LOSSES |= {"InTopK", "InTopKV2", "L2Loss"}
_GRADIENTS = ("Grad", "GradV2", "GradV3", "BackpropFilter", "BackpropFilterV2", "GradientArgs")
_CHORES = (
    *("Save", "Restore", "Assert", "NoOp", "QueueEnqueue", "Encode", "Write", "Stage", "PrintV2"),
    *("MakeIterator", "AsString", "TensorArrayClose", "IsVariableInitialized", "VarIsInit"),
)
_SHAPES = {"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}
_PLUMBING = {*SWITCHES, *ENTERS, *NEXTS, "LoopCond", "TensorArrayV3", "StackPushV2"}
_PLUMBING |= {"TensorListReserve", "EmptyTensorList", "TensorListFromTensor"}
_GLUE = {*IDENTITIES, "Reshape", "Squeeze", "Cast", "StridedSlice", "Mul", "ArgMax", "Softmax"}
_SCALAR_ARITHMETIC = {*IDENTITIES, "Neg", "Mul", "Add", "AddV2", "AddN", "Sub", "RealDiv", "Div"}
_SCALAR_ARITHMETIC |= {"Sqrt", "Log", "Select", "DivNoNan", "Cast"}
_SEVERAL_RESULTS = {"TopK": 2, "TopKV2": 2, "Unique": 2, "CombinedNonMaxSuppression": 4}
_SEVERAL_RESULTS |= {"NonMaxSuppressionV4": 2, "NonMaxSuppressionV5": 3, "UniqueWithCounts": 3}
_SEVERAL_RESULTS |= {"TFLite_Detection_PostProcess": 4}
_MOST_LISTED = 24


def _is_backward(node: Node) -> bool:
    return node.op.endswith(_GRADIENTS) or (effects.writes(node.op) and "Apply" in node.op)


def _is_chore(node: Node) -> bool:
    return node.op.startswith(_CHORES) or "Summary" in node.op or effects.writes(node.op)


class _Search:
    """Narrows the nodes that depend on data down to the forward pass without its losses."""

    def __init__(self, model: Model, edges: Edges, inputs: Collection[Tensor]) -> None:
        self.model, self.edges, self.users = model, edges, edges.users
        nodes = model.nodes.values()
        used = dict.fromkeys(t for node in nodes for t in node.inputs if t[0] in model.nodes)
        found = [t for t in used if self.is_source(model.nodes[t[0]]) and self.is_numeric(t)]
        data = [t for t in found if declared.shape_of(model, t) != ()]
        self.sources = list(inputs) or data or found
        self.backward = edges.after(filter(_is_backward, nodes))
        self.excluded = self.backward | edges.after(n for n in nodes if n.op in _LOSSES)
        self.is_for_training = bool(self.excluded or model.variables)
        self.excluded |= {node.name for node in nodes if _is_chore(node)}
        self.alive = self.forward_from(self.sources)
        if labels := self.labels():
            self.is_for_training = True
            self.excluded |= self.reached_from(labels, None)
            self.sources = [tensor for tensor in self.sources if tensor not in labels]
            self.alive = self.forward_from(self.sources)

    def is_source(self, node: Node) -> bool:
        return node.op in declared.PLACEHOLDERS or declared.is_feeder(node)

    def is_numeric(self, tensor: Tensor) -> bool:
        kind = declared.data_type(self.model, tensor)
        return kind is None or kind.numpy is not None

    def reached_from(
        self, tensors: list[Tensor], passes: Callable[[Node], bool] | None
    ) -> set[str]:
        first = [u for t in tensors for u in self.users[t[0]] if t in u.inputs]
        return self.edges.after(filter(passes, first), passes)

    def forward_from(self, sources: list[Tensor]) -> set[str]:
        """Without loose ends of control flow, and what only checks or gradients use."""
        skipped = _SHAPES if self.is_for_training else ()
        alive = self.reached_from(
            sources, lambda n: n.name not in self.excluded and n.op not in skipped
        )
        trimmed: set[str] = set()
        pending = [self.model.nodes[name] for name in alive]
        while pending:
            node = pending.pop()
            if node.name in alive and self.is_end(node, alive) and self.is_loose(node, trimmed):
                alive.remove(node.name)
                trimmed.add(node.name)
                pending += self.edges.producers(node)
        return alive

    def is_end(self, node: Node, alive: set[str]) -> bool:
        return not any(user.name in alive for user in self.users[node.name])

    def is_loose(self, node: Node, trimmed: set[str]) -> bool:
        users, source = self.users[node.name], next(iter(self.edges.producers(node)), node)
        if node.op in _PLUMBING or (node.op in IDENTITIES and source.op in SWITCHES):
            return True
        return bool(users) and all(
            user.op == "Assert" or user.name in trimmed or self.is_gradient(user) for user in users
        )

    def is_gradient(self, node: Node) -> bool:
        return node.name in self.backward and node.op not in _LOSSES

    def layers(self) -> list[Node]:
        """With saved variables, only what uses one: a metric can hold a fixed convolution."""
        variables = [self.model.nodes[name] for name in self.model.variables]
        weights = self.edges.after(variables, lambda node: node.name not in self.alive)

        def is_layer(node: Node) -> bool:
            if variables and not any(name in weights for name, _ in node.inputs):
                return False
            is_lookup = node.op in ("Gather", "GatherV2") and node.inputs[0][0] not in self.alive
            return is_lookup or node.op.startswith(_LAYERS)

        return list(filter(is_layer, (self.model.nodes[name] for name in self.alive)))

    def labels(self) -> list[Tensor]:
        """Sources that reach no layer. Without an optimiser, they must also end in scalars only."""
        layers = {node.name for node in self.layers()}
        labels = []
        for tensor in self.sources if layers and len(self.sources) <= 64 else ():
            reached = self.reached_from([tensor], lambda node: node.name in self.alive)
            ends = [
                n for n in map(self.model.nodes.__getitem__, reached) if self.is_end(n, self.alive)
            ]
            if not reached & layers:
                if self.backward or all(self.is_summed_up(end, reached) for end in ends):
                    labels.append(tensor)
        return labels

    def is_summed_up(self, end: Node, among: set[str]) -> bool:
        """Whether a node is a sum or a mean, or arithmetic on those."""
        if end.op not in _SCALAR_ARITHMETIC:
            return end.op in ("Mean", "Sum")
        inner = self.edges.before([end], lambda n: n.name in among and n.op in _SCALAR_ARITHMETIC)
        feeding = (n for name in inner for n in self.edges.producers(self.model.nodes[name]))
        leaves = {node.op for node in feeding if node.name in among and node.name not in inner}
        return bool(leaves) and leaves <= {"Mean", "Sum"}

    def loop_before(self, node: Node) -> str | None:
        source = next(iter(self.edges.producers(node)), node)
        return source.name if node.op in IDENTITIES and source.op.endswith("While") else None

    def ends(self) -> list[Node]:
        nodes = self.model.nodes.values()
        ends = [n for n in nodes if n.name in self.alive and self.is_end(n, self.alive)]
        ends = [node for node in ends if self.is_numeric((node.name, 0))]
        waited_for = {name for n in self.alive for name in self.model.nodes[n].control_inputs}
        after_layers = self.edges.after(self.layers())
        # TensorFlow 2 puts an Identity after each variable of a loop, its own counter first.
        spelled_out = {self.loop_before(n) for n in ends if n.inputs and not n.inputs[0][1]} - {
            None
        }
        preferences: list[Callable[[Node], bool]] = [
            lambda node: node.op not in EXITS and self.loop_before(node) not in spelled_out,
            lambda node: node.name not in waited_for,
        ]
        if self.is_for_training or any(map(_is_chore, nodes)):
            preferences.append(lambda node: node.name in after_layers)
        if not self.is_for_training:
            preferences.append(lambda node: not any(map(_is_chore, self.users[node.name])))
        for is_preferred in preferences:
            ends = list(filter(is_preferred, ends)) or ends
        return ends


def _results(node: Node) -> list[Tensor]:
    count = node.attrs.get("num_split") or _SEVERAL_RESULTS.get(node.op, 1)
    if node.op == "Unpack":
        count = node.attrs.get("num", 1)
    elif node.op.endswith(("PartitionedCall", "If", "Case", "IdentityN")):
        count = len(node.attrs.get("Tout") or node.attrs.get("T") or ())
    return [(node.name, index) for index in range(min(count, 1024))]


def likely_outputs(model: Model, edges: Edges, inputs: Collection[Tensor]) -> list[Tensor]:
    """Every result that may be a prediction, even where `find_outputs` would not choose."""
    return [tensor for node in _Search(model, edges, inputs).ends() for tensor in _results(node)]


def find_outputs(model: Model, edges: Edges, inputs: Collection[Tensor]) -> list[Tensor]:
    search = _Search(model, edges, inputs)
    ends = search.ends()
    if len(ends) == 1 or (ends and not search.is_for_training):
        return [tensor for node in ends for tensor in _results(node)]
    if not ends:
        last = [name for name in model.nodes if not edges.users[name]]
        raise UsageError(
            "no result of the graph depends on an input. Name the tensors with --input and "
            f"--output; the last nodes are {', '.join(last[-8:])}"
        )
    # A loss often reshapes or scales the prediction first, so what an end is made from counts too.
    glue = edges.before(
        [n for n in ends if n.op in _GLUE], lambda n: n.op in _GLUE and n.name in search.alive
    )
    behind = {n.name for name in glue for n in edges.producers(model.nodes[name])} & search.alive
    candidates = list(
        dict.fromkeys([*(n.name for n in ends), *(n for n in model.nodes if n in behind)])
    )
    lines = []
    for name in candidates[:_MOST_LISTED]:
        fed_by = edges.feeding([(name, 0)], inputs, search.is_source)
        named = [name_of(tensor) for tensor in fed_by if tensor in search.sources][:6]
        lines.append(
            f"\n  {flags('--output', [name])}  "
            f"({model.nodes[name].op}, from {', '.join(named) or 'the inputs'})"
        )
    if len(candidates) > _MOST_LISTED:
        lines.append(f"\n  and {len(candidates) - _MOST_LISTED} more")
    raise UsageError(
        "this is a training graph, and several tensors could be its prediction. "
        f"Add one or more of these to the command:{''.join(lines)}"
    )
