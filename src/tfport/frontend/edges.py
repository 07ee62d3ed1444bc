"""Walks along a graph's data edges, for the guesses that need no import."""

import functools
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping

from tfport.formats import Node, Tensor


class Edges:
    def __init__(self, nodes: Mapping[str, Node]) -> None:
        self.nodes = nodes

    @functools.cached_property
    def users(self) -> dict[str, list[Node]]:
        users = defaultdict(list)
        for node in self.nodes.values():
            for name, _ in node.inputs:
                users[name].append(node)
        return users

    def producers(self, node: Node) -> list[Node]:
        return [self.nodes[name] for name, _ in node.inputs if name in self.nodes]

    def after(
        self, start: Iterable[Node], passes: Callable[[Node], bool] | None = None
    ) -> set[str]:
        """`start` and what follows it, short of the nodes that fail `passes`."""
        return _closure(start, lambda node: self.users.get(node.name, ()), passes)

    def before(
        self, start: Iterable[Node], passes: Callable[[Node], bool] | None = None
    ) -> set[str]:
        return _closure(start, self.producers, passes)

    def feeding(
        self, outputs: Iterable[Tensor], cut: Container[Tensor], is_source: Callable[[Node], bool]
    ) -> list[Tensor]:
        """The tensors of source nodes that the outputs need, short of `cut`, in file order."""
        found: set[Tensor] = set()
        seen: set[str] = set()
        pending = list(outputs)
        while pending:
            tensor = pending.pop()
            if tensor in cut or (node := self.nodes.get(tensor[0])) is None:
                continue
            if is_source(node):
                found.add(tensor)
            elif node.name not in seen:
                seen.add(node.name)
                pending += node.inputs
        place = {name: index for index, name in enumerate(self.nodes)} if len(found) > 1 else {}
        return sorted(found, key=lambda tensor: (place.get(tensor[0]), tensor[1]))


def _closure(
    start: Iterable[Node],
    step: Callable[[Node], Iterable[Node]],
    passes: Callable[[Node], bool] | None,
) -> set[str]:
    pending = list(start)
    found = {node.name for node in pending}
    while pending:
        for node in step(pending.pop()):
            if node.name not in found and (passes is None or passes(node)):
                found.add(node.name)
                pending.append(node)
    return found
