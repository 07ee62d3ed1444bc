"""What a TensorFlow tensor can stand for while it is imported, besides an IR value."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from tfport.formats import Node
from tfport.ir import Value

Item: TypeAlias = Any
"""A Value, a TensorList, or one of the classes here."""


class Unsupported(Exception):
    """A node is valid, but tfport cannot express it. The message follows the op's name."""


class Blocked:
    """A tensor that cannot be computed. It only matters if an output turns out to need it."""

    __slots__ = ("causes", "node", "reason")

    def __init__(
        self, node: Node | None = None, reason: str = "", causes: Iterable["Blocked"] = ()
    ) -> None:
        self.node, self.reason, self.causes = node, reason, tuple(causes)

    def blockers(self) -> list["Blocked"]:
        """This one and those upstream that have a reason of their own, one for each node."""
        seen, pending = {self: None}, [self]
        while pending:
            fresh = [cause for cause in pending.pop().causes if cause not in seen]
            seen.update(dict.fromkeys(fresh))
            pending += fresh
        return list({found.node.name: found for found in reversed(seen) if found.node}.values())


class Noise(Blocked):
    """Random numbers in [low, high). Dropout that keeps everything ends in a constant."""

    __slots__ = ("high", "low", "shape")

    def __init__(self, cause: Blocked, shape: Value, low: float, high: float) -> None:
        super().__init__(causes=[cause])
        self.shape, self.low, self.high = shape, low, high


class Resource(NamedTuple):
    """The handle of a variable or a table, by the node that makes it."""

    node: Node


class Complex(NamedTuple):
    real: Value
    imag: Value


DEAD = object()
"""On the side of a Switch that is not taken."""


def first_blocked(items: Iterable[Item]) -> Blocked | None:
    causes = [item for item in items if isinstance(item, Blocked)]
    return Blocked(causes=causes) if causes else None
