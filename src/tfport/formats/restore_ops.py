"""Which checkpoint key each variable is restored from, according to the graph's own saver.

Names do not tell: a saver can rename variables or restore their moving averages, and TensorFlow 2
keys them by their path in the object graph.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from tfport.formats.model import Function, Model, Node, Tensor

VARIABLE_OPS = frozenset({"Variable", "VariableV2", "VarHandleOp"})
_CALLS = ("PartitionedCall", "StatefulPartitionedCall")
_MAX_CALL_DEPTH = 8
_MAX_CALLS = 10_000


class Source(NamedTuple):
    key: str
    part: str = ""
    """The restore op's shape_and_slice: empty for the whole tensor."""


def restored_variables(model: Model, restore_op: str) -> dict[str, Source]:
    """By variable node, for the variables that running `restore_op` assigns."""
    sources: dict[str, Source] = {}
    top = _Scope(model.nodes, {})
    pending = [(top, list(_ancestors(model.nodes, restore_op)), 0)]
    for _ in range(_MAX_CALLS):
        if not pending:
            break
        scope, nodes, depth = pending.pop()
        for node in nodes:
            if node.op in ("Assign", "AssignVariableOp") and len(node.inputs) == 2:
                variable, source = (scope.meaning(tensor) for tensor in node.inputs)
                if isinstance(variable, Node) and isinstance(source, Source):
                    sources[variable.name] = source
            elif depth < _MAX_CALL_DEPTH and (function := _callee(node, model.functions)):
                arguments = zip(function.arguments, map(scope.meaning, node.inputs), strict=False)
                inner = _Scope(function.nodes, dict(arguments))
                pending.append((inner, list(function.nodes.values()), depth + 1))
    return sources


class _Scope:
    """The graph or one call of a function."""

    def __init__(
        self, nodes: Mapping[str, Node], arguments: dict[str, Node | Source | None]
    ) -> None:
        self._nodes = nodes
        self._arguments = arguments
        self._texts: dict[str, np.ndarray] = {}

    def meaning(self, tensor: Tensor) -> Node | Source | None:
        """The variable that a tensor is the handle of, or the key that it is read from."""
        name, index = self._origin(tensor)
        node = self._nodes.get(name)
        if node is None:
            return self._arguments.get(name)
        if node.op in VARIABLE_OPS:
            return node
        if node.op in ("Restore", "RestoreSlice", "RestoreV2") and len(node.inputs) in (2, 3):
            texts = [self._text(tensor, index) for tensor in node.inputs[1:]]
            if None not in texts:
                return Source(*map(str, texts))
        return None

    def _origin(self, tensor: Tensor) -> Tensor:
        seen = set()
        while (node := self._nodes.get(tensor[0])) and node.op == "Identity" and node.inputs:
            if node.name in seen:
                break
            seen.add(node.name)
            tensor = node.inputs[0]
        return tensor

    def _text(self, tensor: Tensor, index: int) -> str | None:
        name, _ = self._origin(tensor)
        if name not in self._texts:
            node = self._nodes.get(name)
            value = node.attrs.get("value") if node and node.op == "Const" else None
            if not isinstance(value, np.ndarray) or value.dtype != object:
                return None
            self._texts[name] = value
        texts = self._texts[name]
        return texts.flat[index].decode("utf-8", "surrogateescape") if index < texts.size else None


def _callee(node: Node, functions: Mapping[str, Function]) -> Function | None:
    name = node.attrs.get("f") if node.op in _CALLS else node.op
    return functions[name] if isinstance(name, str) and name in functions else None


def _ancestors(nodes: Mapping[str, Node], root: str) -> Iterator[Node]:
    seen = set()
    pending = [root]
    while pending:
        name = pending.pop()
        if name in nodes and name not in seen:
            seen.add(name)
            node = nodes[name]
            yield node
            pending += [name for name, _ in node.inputs]
            pending += node.control_inputs
