"""What can be read off a graph's edges: its order, its loops, and what each node is guarded by."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from typing import NamedTuple

from tfport.errors import FormatError
from tfport.formats import Node, Tensor

SWITCHES = {"Switch", "RefSwitch", "_SwitchN"}
MERGES = {"Merge", "RefMerge"}
ENTERS = {"Enter", "RefEnter"}
EXITS = {"Exit", "RefExit"}
NEXTS = {"NextIteration", "RefNextIteration"}
IDENTITIES = {"Identity", "RefIdentity", "StopGradient", "Snapshot"}


class Condition(NamedTuple):
    """`selector` picks `side`: a bool if `sides` is 0, or an index with the last as default."""

    selector: Tensor
    side: int
    sides: int


Guard = tuple[Condition, ...]
"""The conditions under which a tensor is computed, outermost first, within one loop's frame."""


class Frame(NamedTuple):
    enters: list[Node]
    merges: list[Node]


class Structure:
    """The part of a graph that `roots` depend on, through data or control, short of `cut`."""

    def __init__(
        self, nodes: Mapping[str, Node], roots: Iterable[str], cut: Container[Tensor] = ()
    ) -> None:
        self.nodes, self.cut = nodes, cut
        self.roots = list(roots)
        self.position: dict[str, int] = {}
        self.guards: dict[str, Guard] = {}
        self.in_loop: set[str] = set()
        self._sort()
        if any(nodes[name].op in SWITCHES for name in self.position):
            self._find_guards()

    def producer(self, node: Node, index: int = 0) -> Node:
        if index >= len(node.inputs) or node.inputs[index][0] not in self.nodes:
            raise dangling(node, node.inputs[index][0] if index < len(node.inputs) else "")
        return self.nodes[node.inputs[index][0]]

    def upstream(self, node: Node, through: Container[str]) -> Node:
        """The first node along first inputs whose op is not one of `through`."""
        for _ in self.nodes:
            if node.op not in through:
                break
            node = self.producer(node)
        return node

    def loop_part(self, merge: Node, kinds: Container[str]) -> Node | None:
        found = (self.nodes.get(name) for name, _ in merge.inputs)
        return next((node for node in found if node and node.op in kinds), None)

    @functools.cached_property
    def frames(self) -> dict[str, Frame]:
        frames: dict[str, Frame] = defaultdict(lambda: Frame([], []))
        for node in self.nodes.values():
            if node.op in ENTERS:
                frames[node.attrs.get("frame_name", "")].enters.append(node)
            elif node.op in MERGES and self.loop_part(node, NEXTS):
                frames[self.frame_name(node)].merges.append(node)
        return frames

    def variable_of(self, exit: Node) -> Node:
        return self.upstream(self.producer(exit), SWITCHES | IDENTITIES)

    def frame_name(self, merge: Node) -> str:
        enter = self.loop_part(merge, ENTERS)
        if merge.op not in MERGES or enter is None:
            raise FormatError(f"the loop at {merge.name!r} is malformed; export the model again")
        return enter.attrs.get("frame_name", "")

    def sources(self, node: Node) -> list[str]:
        """What must come before a node. A loop's Exit follows the whole loop."""
        names = [name for name, index in node.inputs if (name, index) not in self.cut]
        if node.control_inputs:
            names += [name for name in node.control_inputs if (name, 0) not in self.cut]
        if node.op in MERGES:
            return [
                name for name in names if name in self.nodes and self.nodes[name].op not in NEXTS
            ]
        if node.op in EXITS:
            frame = self.frames[self.frame_name(self.variable_of(node))]
            names += [enter.name for enter in frame.enters]
            names += [name for merge in frame.merges for name, _ in merge.inputs]
        return names

    def _sort(self) -> None:
        nodes, position, open_ = self.nodes, self.position, set()
        stack: list[tuple[str | None, Iterator[str]]] = [(None, iter(self.roots))]
        while stack:
            for name in stack[-1][1]:
                if name in position or name not in nodes:
                    continue
                if name in open_:
                    raise FormatError(
                        f"the graph has a cycle through {name!r} that is not a loop; "
                        "export the model again"
                    )
                open_.add(name)
                stack.append((name, iter(self.sources(nodes[name]))))
                break
            else:
                if (done := stack.pop()[0]) is not None:
                    position[done] = len(position)

    def _find_guards(self) -> None:
        outside: dict[str, Guard] = {}
        inner_frames: set[str] = set()
        for name in self.position:
            node = self.nodes[name]
            incoming = [self.guard(tensor) for tensor in node.inputs]
            if node.op in MERGES:
                guard = tuple(c for c in (incoming or [()])[0] if all(c in g for g in incoming))
            else:
                guard = _union(incoming + [self.guards.get(n, ()) for n in node.control_inputs])
            looping = any(source in self.in_loop for source in self.sources(node))
            if node.op in ENTERS:
                frame = node.attrs.get("frame_name", "")
                outside[frame], guard = _union([outside.get(frame, ()), guard]), ()
                inner_frames.update([frame] * looping)
                looping = True
            elif node.op in EXITS:
                frame = self.frame_name(self.variable_of(node))
                guard, looping = outside.get(frame, ()), frame in inner_frames
            if guard:
                self.guards[name] = guard
            if looping:
                self.in_loop.add(name)

    def guard(self, tensor: Tensor) -> Guard:
        name, index = tensor
        node = self.nodes.get(name)
        if node is None or tensor in self.cut:
            return ()
        guard = self.guards.get(name, ())
        if node.op not in SWITCHES or self.producer(node, 1).op == "LoopCond":
            return guard
        selector, source = node.inputs[1], self.producer(node, 1)
        while source.op in IDENTITIES and selector not in self.cut and not source.control_inputs:
            selector, source = source.inputs[0], self.producer(source)
        return _union([guard, (Condition(selector, index, node.attrs.get("num_outs", 0)),)])

    def own_conditions(self, merge: Node, tensor: Tensor) -> list[Condition]:
        """What tells one input of a Merge from the others."""
        common = self.guards.get(merge.name, ())
        return [condition for condition in self.guard(tensor) if condition not in common]

    @functools.cached_property
    def needed(self) -> set[str]:
        """The nodes whose values the roots may use."""
        found, pending = set(), list(self.roots)
        while pending:
            if (name := pending.pop()) not in found and (node := self.nodes.get(name)):
                found.add(name)
                tensors = list(node.inputs)
                if node.op in MERGES:
                    tensors += [
                        c.selector for t in node.inputs for c in self.own_conditions(node, t)
                    ]
                pending += [tensor[0] for tensor in tensors if tensor not in self.cut]
        return found

    @functools.cached_property
    def _merge_families(self) -> dict[object, list[Node]]:
        families = defaultdict(list)
        for name in self.position:
            if (node := self.nodes[name]).op in MERGES and name in self.needed:
                families[self._family(node)].append(node)
        return families

    def _family(self, merge: Node) -> object:
        own = [c.selector for tensor in merge.inputs for c in self.own_conditions(merge, tensor)]
        return (self.guards.get(merge.name), own[0]) if own else merge.name

    @functools.cached_property
    def _siblings(self) -> dict[str, list[Node]]:
        siblings = {}
        for family in self._merge_families.values():
            layers = defaultdict(list)
            for merge, layer in zip(family, self._layers(family), strict=True):
                layers[layer].append(merge)
                siblings[merge.name] = layers[layer]
        return siblings

    def siblings(self, merge: Node) -> list[Node]:
        """The Merges on the same selector that can be the results of one If with this one."""
        return self._siblings.get(merge.name, [merge])

    def _layers(self, family: list[Node]) -> list[int]:
        """For each Merge, how many of the others lie on a path to it."""
        members = {merge.name for merge in family}
        first = self.position[family[0].name]
        between, pending = set(members), list(members)
        while pending:
            for name in self.sources(self.nodes[pending.pop()]):
                if name not in between and self.position.get(name, -1) > first:
                    between.add(name)
                    pending.append(name)
        depth: dict[str, int] = {}
        for name in sorted(between, key=self.position.__getitem__):
            before = (depth.get(source, 0) for source in self.sources(self.nodes[name]))
            depth[name] = max(before, default=0) + (name in members)
        return [depth[merge.name] for merge in family]


def _union(guards: list[Guard]) -> Guard:
    total: Guard = ()
    for guard in guards:
        if guard is not total:
            total = (*total, *(c for c in guard if c not in total)) if total else guard
    return total


def dangling(node: Node, missing: str) -> FormatError:
    what = f"{missing!r}, which is not in the graph" if missing else "an input that it lacks"
    return FormatError(
        f"node {node.name!r} needs {what}; the file was cut or edited, so export it again"
    )
