"""Decides which nodes compute in integers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from fnmatch import fnmatchcase

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Graph, Node, Value
from tfport.passes.integer import IntegerForm
from tfport.quantize import roles

Users = dict[Value, list[Node | None]]
"""None stands for a use as an output of the graph."""


def users_of(graph: Graph) -> Users:
    users: Users = defaultdict(list)
    for node in graph.nodes:
        for x in dict.fromkeys(node.operands):
            users[x].append(node)
    for x in graph.outputs:
        users[x].append(None)
    return users


def kept_float(graph: Graph, patterns: Iterable[str]) -> set[str]:
    """The names that the patterns match. A scope's name matches all that is in it."""
    origins, kept = {node.origin for node in graph.walk()}, set()
    for pattern in patterns:
        found = {o for o in origins if fnmatchcase(o, pattern) or o.startswith(f"{pattern}/")}
        if not found:
            raise UsageError(
                f"no layer is called {pattern}; --keep-float takes the names that the receipt and "
                "--report list, with * for any text"
            )
        kept |= found
    return kept


def is_float(x: Value) -> bool:
    return x.dtype.kind == "f"


def _has_kernel(node: Node, form: IntegerForm) -> bool:
    if node.regions or any(x.dtype != ops.FLOAT32 for x in roles.data(node)):
        return False
    if node.op in roles.LAYERS:
        is_grouped = node.op is ops.conv_transpose and node.attrs["groups"] > 1
        if is_grouped or not all(x.is_constant for x in node.inputs[1:3]):
            return False
    return node.op is ops.trained_range or form.accepts(node)


def integer_nodes(
    graph: Graph, users: Users, form: IntegerForm, is_allowed: Callable[[Node], bool]
) -> set[Node]:
    """The layers, and what lies between and around them.

    What follows the last layers is only taken if it is integer all the way to the outputs: a
    detector's box decoding would gain nothing, and lose its precision.
    """
    able = {node for node in graph.nodes if _has_kernel(node, form) and is_allowed(node)}
    weighted = {node for node in able if node.op in (*roles.LAYERS, ops.trained_range)}
    before_layer: set[Node] = set()
    before_float: set[Node] = set()
    for node in reversed(graph.nodes):
        later = [user for x in node.outputs if is_float(x) for user in users[x] if user]
        if node in weighted or not before_layer.isdisjoint(later):
            before_layer.add(node)
        elif any(user in before_float or not _has_kernel(user, form) for user in later):
            before_float.add(node)
    able -= before_float
    able -= {node for node in able if node.op is ops.clip and _follows_float(node, able)}
    return _connected(weighted, able, users) if weighted else able


def before_layers(graph: Graph, nodes: Collection[Node]) -> set[Value]:
    """The tensors that a layer among `nodes` depends on."""
    layers = [x for node in nodes if node.op in roles.LAYERS for x in node.inputs]
    return {x for node in Graph(graph.inputs, graph.nodes, layers).nodes for x in node.outputs}


def last_tensors(graph: Graph, nodes: Collection[Node]) -> list[Value]:
    """The floats that leave `nodes` for good: no further one of their layers depends on them."""
    inner, users = before_layers(graph, nodes), users_of(graph)
    return [
        x
        for node in graph.nodes
        for x in node.outputs
        if node in nodes and is_float(x) and x not in inner
        if any(
            not user or user not in nodes or user.op in (ops.argmax, ops.argmin)
            for user in users[x]
        )
    ]


def _follows_float(node: Node, able: Collection[Node]) -> bool:
    maker = node.inputs[0].node
    return maker is not None and maker not in able


def _connected(seeds: set[Node], able: set[Node], users: Users) -> set[Node]:
    """An integer island without a layer would only add conversions."""
    found, pending = set(seeds), list(seeds)
    while pending:
        node = pending.pop()
        makers = [x.node for x in roles.data(node)]
        for other in (*makers, *(user for x in node.outputs if is_float(x) for user in users[x])):
            if other and other in able and other not in found:
                found.add(other)
                pending.append(other)
    return found
