"""One import of a model between its inputs and outputs, at given input shapes."""

from collections.abc import Collection, Sequence

from tfport.errors import UnsupportedError
from tfport.formats import Model, Tensor
from tfport.frontend.boundary import Boundary
from tfport.frontend.items import DEAD, Blocked, Item, first_blocked
from tfport.frontend.session import Session
from tfport.frontend.walk import Walk
from tfport.ir import Builder, Graph, ShapeError, Value, dims
from tfport.options import GivenShape


class Attempt:
    """Has a `graph`, or else says what is `blocked`."""

    def __init__(
        self,
        model: Model,
        boundary: Boundary,
        shapes: Sequence[GivenShape],
        stateful: Collection[str] = (),
    ) -> None:
        self.session = Session(model, stateful)
        with Builder() as builder:
            fed: dict[Tensor, Item] = {t: builder.constant(x) for t, x in boundary.pins.items()}
            for entry, shape in zip(boundary.inputs, shapes, strict=True):
                sizes = (
                    dims.unknown(name=f"{entry.name}_{axis}") if size is None else size
                    for axis, size in enumerate(shape)
                )
                try:
                    fed[entry.tensor] = builder.input(entry.dtype, tuple(sizes))
                except ShapeError as error:
                    raise UnsupportedError(f"{entry.name}: {error}; give a smaller shape") from None
            self._walk = Walk(self.session, boundary.structure, fed)
            tensors = list(boundary.outputs.values())
            items = self._walk.results(tensors)
        results = [_as_output(model, *pair) for pair in zip(tensors, items, strict=True)]
        self.blocked = first_blocked(results)
        self.graph: Graph | None = None if self.blocked else builder.finish(results)

    def values(self) -> dict[Tensor, Value]:
        """The tensors outside loops and run-time branches that could be imported."""
        items = {
            (name, index): item
            for name, outputs in self._walk.root.outputs.items()
            if isinstance(outputs, list | tuple)
            for index, item in enumerate(outputs)
        }
        return {t: x for t, x in (items | dict(self._walk.fed)).items() if isinstance(x, Value)}

    def is_computed(self, tensor: Tensor) -> bool | None:
        outputs = self._walk.root.outputs.get(tensor[0])
        item = (
            outputs[tensor[1]]
            if isinstance(outputs, list | tuple) and tensor[1] < len(outputs)
            else None
        )
        return not item.is_constant and not item.is_tracked if isinstance(item, Value) else None


def attempt(model: Model, boundary: Boundary, shapes: Sequence[GivenShape]) -> Attempt:
    """A variable that the model both reads and writes must not pass as a constant."""
    result = Attempt(model, boundary, shapes)
    stateful = result.session.read & result.session.written
    return Attempt(model, boundary, shapes, stateful) if stateful else result


def _as_output(model: Model, tensor: Tensor, item: Item) -> Item:
    if isinstance(item, Value | Blocked):
        return item
    reason = (
        "is in a branch that never runs"
        if item is DEAD
        else "gives a list, a handle or complex numbers"
    )
    return Blocked(model.nodes[tensor[0]], f"{reason}, so it cannot be an output")
