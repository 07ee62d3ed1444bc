"""Builds If and While over items, for TensorFlow 1's and TensorFlow 2's control flow alike."""

from collections.abc import Callable, Iterator, Sequence

from tfport import ops
from tfport.formats import Node
from tfport.frontend.items import DEAD, Blocked, Complex, Item, Unsupported, first_blocked
from tfport.frontend.session import Session
from tfport.frontend.tensor_list import Layout, TensorList, shared_layout
from tfport.ir import Builder, ShapeError, Value, current, dims


def truth(value: Value) -> Value:
    """A scalar is true unless it is zero, and any other tensor unless it is empty."""
    return ops.less(0, value.size) if value.rank else ops.astype(value, ops.BOOL)


def _parts(item: Item) -> list[Value]:
    if isinstance(item, Value | Complex):
        return [item] if isinstance(item, Value) else list(item)
    if isinstance(item, TensorList):
        return item.parts()
    raise Unsupported("chooses between variables or tables at run time")


def _rebuilt(like: Item, values: Iterator[Value]) -> Item:
    if isinstance(like, TensorList):
        return like.with_parts(values)
    return Complex(next(values), next(values)) if isinstance(like, Complex) else next(values)


def _as_list(item: Item, other: Item) -> Item:
    """Until its first write, an old TensorArray's flow is a plain number."""
    is_flow = isinstance(other, TensorList) and not isinstance(item, TensorList)
    return other.as_created() if is_flow else item


def join(node: Node, predicate: Value, sides: list[tuple[Builder, list[Item]]]) -> list[Item]:
    """The results of an If, from the builders and the results of its true and false sides."""
    results: dict[int, Item] = {}
    chosen: dict[int, Item] = {}
    values: tuple[list[Value], list[Value]] = ([], [])
    for index, (a, b) in enumerate(zip(sides[0][1], sides[1][1], strict=True)):
        if a is b or (type(a) is type(b) and isinstance(a, tuple) and a == b):
            results[index] = a
        elif a is DEAD or b is DEAD:
            results[index] = Blocked(node, "has no value on one side of a conditional")
        elif blocked := first_blocked([a, b]):
            results[index] = blocked
        else:
            try:
                pair = _alike([_as_list(a, b), _as_list(b, a)], [side for side, _ in sides])
            except (ShapeError, Unsupported) as error:
                results[index] = Blocked(node, f"cannot be joined: {error}")
            else:
                chosen[index] = pair[0]
                for collected, item in zip(values, pair, strict=True):
                    collected += _parts(item)
    outputs = iter(ops.join_branches(predicate, [(sides[i][0], values[i]) for i in (0, 1)]))
    results |= {index: _rebuilt(like, outputs) for index, like in chosen.items()}
    return [results[index] for index in range(len(results))]


def _alike(pair: list[Item], builders: list[Builder]) -> list[Item]:
    if isinstance(pair[0], TensorList):
        layout = shared_layout([item.layout for item in pair], builders[0].first_symbol)
        for index, builder in enumerate(builders):
            with builder:
                pair[index] = pair[index].arranged(layout)
    if len({tuple((x.dtype, x.rank) for x in _parts(item)) for item in pair}) > 1:
        raise Unsupported(f"one side gives {pair[0]} and the other {pair[1]}")
    return pair


def choose(
    node: Node,
    predicate: Value,
    if_true: Callable[[], list[Item]],
    if_false: Callable[[], list[Item]],
) -> list[Item]:
    if predicate.is_constant:
        return if_true() if predicate.array.item() else if_false()
    sides = []
    for build in (if_true, if_false):
        with current().region() as region:
            sides.append((region, build()))
    current().origin = node.name
    return join(node, predicate, sides)


class _Retry(Exception):
    """The loop's body has shown that a variable needs a more general form."""


class Loop:
    """Starts from the hope that no variable changes, and generalises until the body agrees."""

    def __init__(
        self,
        session: Session,
        node: Node,
        condition: Callable[[Sequence[Item]], Item],
        body: Callable[[Sequence[Item]], list[Item]],
    ) -> None:
        self.session, self.node, self.condition, self.body = session, node, condition, body
        self.state: list[Item] = []
        self.varying: dict[int, Layout] = {}
        self.first_symbol = dims.next_serial()

    def run(self, initial: Sequence[Item]) -> list[Item]:
        self.state = list(initial)
        try:
            with self.session.nested():
                return self._run()
        except (ShapeError, Unsupported) as error:
            return [Blocked(self.node, f"is a loop that cannot be kept: {error}")] * len(initial)

    def _test(self, state: Sequence[Item]) -> Value | Blocked:
        result = self.condition(state)
        if isinstance(result, Value):
            return truth(result)
        return first_blocked([result]) or Blocked(self.node, "has no usable condition")

    def _run(self) -> list[Item]:
        starts = self._test(self.state)
        if isinstance(starts, Blocked):
            return [first_blocked([starts, *self.body(self.state)])] * len(self.state)
        if starts.is_constant and not starts.array:
            return self.state
        with current() if starts.is_constant else current().region():
            after = self.body(self.state)
            goes_on = self._test(after)
        if starts.is_constant and isinstance(goes_on, Value) and _is_false(goes_on):
            self.session.inlined_maps += all(map(_carries_nothing, self.state, after))
            return after
        self._generalise(self.state, after)
        while True:
            try:
                return self._build(starts)
            except _Retry:
                if isinstance(blocked := self._test(self.state), Blocked):
                    return [blocked] * len(self.state)

    def _generalise(self, before: Sequence[Item], after: Sequence[Item]) -> bool:
        changed = False
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            if isinstance(old, Blocked) or (old is new and index not in self.varying):
                continue
            if isinstance(new, Blocked):
                self.state[index], changed = new, True
                self.varying.pop(index, None)
                continue
            start = self.state[index] = _as_list(self.state[index], new)
            layout = None
            if isinstance(new, TensorList):
                known = [start.layout, new.layout, self.varying.get(index)]
                layout = shared_layout(known, self.first_symbol)
            changed |= index not in self.varying or self.varying[index] != layout
            self.varying[index] = layout
        return changed

    def _flat(self, state: Sequence[Item]) -> tuple[dict[int, Item], list[Value]]:
        items = {
            index: state[index] if layout is None else state[index].arranged(layout)
            for index, layout in self.varying.items()
        }
        return items, [value for item in items.values() for value in _parts(item)]

    def _build(self, starts: Value) -> list[Item]:
        forms, initial = self._flat(self.state)

        def state_of(values: Sequence[Value]) -> list[Item]:
            remaining = iter(values)
            rebuilt = {index: _rebuilt(form, remaining) for index, form in forms.items()}
            return [rebuilt.get(index, item) for index, item in enumerate(self.state)]

        def step(*variables: Value) -> tuple[Value, list[Value]]:
            before = state_of(variables)
            after = self.body(before)
            if self._generalise(before, after):
                raise _Retry
            if isinstance(goes_on := self._test(after), Blocked):
                self.state, self.varying = [goes_on] * len(after), {}
                raise _Retry
            return goes_on, self._flat(after)[1]

        if all(isinstance(item, Blocked) for item in self.state):
            return self.state
        current().origin = self.node.name
        return state_of(ops.repeat_while(starts, initial, step))


def _is_false(predicate: Value) -> bool:
    return predicate.is_constant and not predicate.array


def _carries_nothing(before: Item, after: Item) -> bool:
    return before is after or not isinstance(after, Value) or after.is_constant
