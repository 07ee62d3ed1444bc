"""Imports the tensors of one graph on demand, turning Switch, Merge and frames into regions.

Each node is imported by a generator that yields the tensors it needs, so that a chain of any
length needs no Python recursion.
"""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from typing import Any, TypeAlias

from tfport import ops
from tfport.formats import Node, Tensor
from tfport.frontend import effects, regions
from tfport.frontend.apply import apply
from tfport.frontend.items import DEAD, Blocked, Item, first_blocked
from tfport.frontend.registry import scalar
from tfport.frontend.session import DEEPEST_NESTING, Session
from tfport.frontend.structure import (
    ENTERS,
    EXITS,
    IDENTITIES,
    MERGES,
    NEXTS,
    SWITCHES,
    Condition,
    Structure,
    dangling,
)
from tfport.ir import Builder, Value, current

Task: TypeAlias = Generator[tuple["Scope", Tensor], Item, Any]
_CONTROL = {*SWITCHES, *MERGES, *EXITS}


class Scope:
    """A builder, and the nodes imported into it. With a `parent`, one side of `selector`."""

    def __init__(
        self, builder: Builder, parent: Scope | None = None, selector: Tensor | None = None
    ) -> None:
        self.builder, self.parent, self.selector = builder, parent, selector
        self.assumed: dict[Value, bool] = dict(parent.assumed) if parent else {}
        self.outputs: dict[str, Sequence[Item] | Blocked] = {}
        self.loops: dict[str, dict[str, Item]] = {}


class Walk:
    def __init__(self, session: Session, structure: Structure, fed: Mapping[Tensor, Item]) -> None:
        self.session, self.structure, self.fed = session, structure, fed
        self.root = Scope(current())

    def results(self, tensors: Sequence[Tensor]) -> list[Item]:
        items = [self.item(self.root, tensor) for tensor in tensors]
        for node in effects.side_effects(self.session, self.structure):
            if self._drive(self._may_run(node)):
                self._note_effect(node)
        return items

    def item(self, scope: Scope, tensor: Tensor) -> Item:
        def ask() -> Task:
            return (yield scope, tensor)

        return self._drive(ask())

    def _drive(self, first: Task) -> Any:
        stack: list[tuple[Task, Scope, Tensor]] = [(first, self.root, ("", 0))]
        answer = None
        while True:
            try:
                scope, tensor = stack[-1][0].send(answer)
            except StopIteration as stop:
                _, scope, tensor = stack.pop()
                if not stack:
                    return stop.value
                scope.outputs[tensor[0]] = stop.value
            if tensor in self.fed:
                answer = self.fed[tensor]
                continue
            name, index = tensor
            while scope.parent and not self._belongs(name, scope):
                scope = scope.parent
            outputs = scope.outputs.get(name)
            if outputs is None:
                stack.append((self._node(scope, self.structure.nodes[name]), scope, tensor))
                answer = None
            elif isinstance(outputs, Blocked) or outputs is DEAD:
                answer = outputs
            elif index < len(outputs):
                answer = outputs[index]
            else:
                answer = Blocked(self.structure.nodes[name], f"has no output {index} in tfport")

    def _belongs(self, name: str, scope: Scope) -> bool:
        return any(c.selector == scope.selector for c in self.structure.guards.get(name, ()))

    def _node(self, scope: Scope, node: Node) -> Task:
        self.session.visit(node)
        for tensor in node.inputs:
            if tensor[0] not in self.structure.nodes and tensor not in self.fed:
                raise dangling(node, tensor[0])
        if node.op in _CONTROL:
            step = (
                self._merge
                if node.op in MERGES
                else self._exit
                if node.op in EXITS
                else self._switch
            )
            return (yield from step(scope, node))
        inputs = []
        for tensor in node.inputs:
            inputs.append((yield scope, tensor))
        with scope.builder as builder:
            builder.origin = node.name
            return apply(self.session, node, inputs)

    def _switch(self, scope: Scope, node: Node) -> Task:
        self.structure.producer(node, 1)
        data, sides = (yield scope, node.inputs[0]), node.attrs.get("num_outs", 0)
        if self.structure.producer(node, 1).op == "LoopCond":
            return [data, data]
        outputs = []
        for side in range(min(sides, 4096) or 2):
            holds = yield from self._decide(scope, [Condition(node.inputs[1], side, sides)])
            outputs.append(DEAD if holds is False else data)
        return outputs

    def _decide(self, scope: Scope, conditions: Sequence[Condition]) -> Task:
        """True or False, Blocked, or else the first selector and predicate left to run time."""
        for condition in conditions:
            selector = yield scope, condition.selector
            if selector is DEAD:
                return False
            if not isinstance(selector, Value) or (selector.is_static and selector.size != 1):
                source = self.structure.nodes.get(condition.selector[0])
                return first_blocked([selector]) or Blocked(source, "is not one predicate")
            with scope.builder:
                tests = _tests(scalar(selector), condition)
            for test, wanted in tests:
                holds = bool(test.array) if test.is_constant else scope.assumed.get(test)
                if holds is None:
                    return condition.selector, test
                if holds != wanted:
                    return False
        return True

    def _live_input(self, scope: Scope, merge: Node) -> Task:
        """A Merge's outputs, or else the selector and predicate that they depend on."""
        states = []
        for tensor in merge.inputs:
            conditions = self.structure.own_conditions(merge, tensor)
            states.append((yield from self._decide(scope, conditions)))
        possible = [index for index, state in enumerate(states) if state is not False]
        if len(possible) > 1 and (blocked := first_blocked(states)):
            for index in possible:
                blocked = first_blocked([blocked, (yield scope, merge.inputs[index])])
            return [blocked, blocked]
        for index in possible:
            if states[index] is not True and index != possible[-1]:
                return states[index]
            if (item := (yield scope, merge.inputs[index])) is not DEAD:
                return [item, scope.builder.operand(index)]
        return [DEAD, DEAD]

    def _merge(self, scope: Scope, node: Node) -> Task:
        if self.structure.loop_part(node, NEXTS):
            return Blocked(node, "is inside a loop, where a model cannot be cut")
        if isinstance(outputs := (yield from self._live_input(scope, node)), list):
            return outputs
        siblings = self.structure.siblings(node)
        items = yield from self._branch(scope, siblings, *outputs)
        for index, sibling in enumerate(siblings):
            scope.outputs.setdefault(sibling.name, items[2 * index : 2 * index + 2])
        return scope.outputs[node.name]

    def _branch(self, scope: Scope, merges: list[Node], selector: Tensor, test: Value) -> Task:
        if len(scope.assumed) >= DEEPEST_NESTING * 4:
            return [Blocked(merges[0], "is nested too deeply in conditionals")] * 2 * len(merges)
        sides = []
        for holds in (True, False):
            side = Scope(scope.builder.region(), scope, selector)
            side.assumed[test] = holds
            found = []
            for merge in merges:
                found.append((yield from self._live_input(side, merge)))
            if open_ := next((outputs for outputs in found if isinstance(outputs, tuple)), None):
                items = yield from self._branch(side, merges, *open_)
            else:
                items = [item for outputs in found for item in outputs]
            sides.append((side.builder, items))
        with scope.builder as builder:
            builder.origin = merges[0].name
            return regions.join(merges[0], test, sides)

    def _exit(self, scope: Scope, node: Node) -> Task:
        structure = self.structure
        variable = structure.variable_of(node)
        name = structure.frame_name(variable)
        if name not in scope.loops:
            entering = {}
            for enter in structure.frames[name].enters:
                if enter.name in structure.needed:
                    structure.producer(enter)
                    entering[enter.name] = [(yield scope, enter.inputs[0])]
            switch = structure.upstream(structure.producer(node), IDENTITIES)
            with scope.builder as builder:
                builder.origin = node.name
                scope.loops[name] = self._loop(scope, name, structure.producer(switch, 1), entering)
        return [scope.loops[name][variable.name]]

    def _loop(
        self, outer: Scope, frame: str, loop_cond: Node, entering: dict[str, list[Item]]
    ) -> dict[str, Item]:
        structure = self.structure
        merges = [m for m in structure.frames[frame].merges if m.name in structure.needed]
        starts, ends = ([structure.loop_part(m, kind) for m in merges] for kind in (ENTERS, NEXTS))

        def iteration(state: Sequence[Item], nodes: Sequence[Any]) -> list[Item]:
            scope = Scope(current())
            scope.assumed = outer.assumed
            scope.outputs.update(entering)
            scope.outputs.update({m.name: [item] for m, item in zip(merges, state, strict=True)})
            for node in nodes:
                structure.producer(node)
            return [self.item(scope, node.inputs[0]) for node in nodes]

        initial = [entering[start.name][0] for start in starts if start]
        if any(item is DEAD for item in initial):
            return {merge.name: DEAD for merge in merges}
        results = regions.Loop(
            self.session,
            loop_cond,
            lambda state: iteration(state, [loop_cond])[0],
            lambda state: iteration(state, ends),
        ).run(initial)
        return {merge.name: item for merge, item in zip(merges, results, strict=True)}

    def _may_run(self, node: Node) -> Task:
        if node.name in self.structure.in_loop:
            return True
        guard = self.structure.guards.get(node.name, ())
        return (yield from self._decide(self.root, guard)) is not False

    def _note_effect(self, node: Node) -> None:
        if node.op in effects.CALLS:
            if node.name not in self.structure.in_loop:
                self.item(self.root, (node.name, 0))
        elif variable := effects.written_variable(self.structure, node, self.fed):
            self.session.written.add(variable)


def _tests(selector: Value, condition: Condition) -> list[tuple[Value, bool]]:
    if not condition.sides:
        return [(ops.astype(selector, ops.BOOL), bool(condition.side))]
    tried = range(min(condition.side + 1, condition.sides - 1))
    return [(ops.equal(selector, side), side == condition.side) for side in tried]
