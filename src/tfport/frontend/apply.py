"""Imports one node whose inputs are there. Whatever goes wrong becomes a Blocked output."""

import math
from collections.abc import Sequence

from tfport import ops
from tfport.formats import Node
from tfport.frontend import registry
from tfport.frontend.items import DEAD, Blocked, Complex, Item, Noise, Unsupported, first_blocked
from tfport.frontend.session import Session
from tfport.ir import ShapeError, Value

# What an importer runs into when a node has the wrong number or kind of inputs or attributes.
MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def apply(session: Session, node: Node, inputs: list[Item]) -> Sequence[Item] | Blocked:
    others = [item for item in inputs if type(item) is not Value]
    if others and any(item is DEAD for item in others):
        return DEAD  # type: ignore[return-value]
    importer = registry.find(node.op)
    if importer is None and node.op in session.model.functions:
        importer = registry.find("PartitionedCall")
    if importer is None:
        causes = [item for item in others if isinstance(item, Blocked)]
        return Blocked(node, registry.REFUSALS.get(node.op, "is not supported"), causes)
    try:
        if others and importer.takes != "anything":
            if blocked := first_blocked(others):
                return _through_noise(node, inputs) or blocked
            if importer.takes == "values":
                importer = registry.find(f"{node.op} of complex")
                if not importer or not all(isinstance(item, Complex) for item in others):
                    raise Unsupported("is not supported on complex numbers, lists or handles")
        outputs = importer.function(registry.Source(node, session), *inputs)
    except Unsupported as error:
        return Blocked(node, str(error))
    except ShapeError as error:
        return Blocked(node, f"does not fit its inputs: {error}")
    except MALFORMED as error:
        return Blocked(node, f"is malformed ({type(error).__name__}: {error})")
    return outputs if type(outputs) in (list, tuple) or isinstance(outputs, Blocked) else [outputs]


def _through_noise(node: Node, inputs: list[Item]) -> list[Item] | None:
    """Follows the range of random numbers through the arithmetic of dropout."""
    noises = [item for item in inputs if isinstance(item, Noise)]
    numbers = [
        item.array.item()
        for item in inputs
        if isinstance(item, Value) and item.is_constant and item.rank == 0
    ]
    if len(noises) != 1 or len(numbers) != len(inputs) - 1:
        return None
    (noise,), number = noises, numbers[0] if numbers else 0
    if node.op in ("Add", "AddV2"):
        return [Noise(noise, noise.shape, noise.low + number, noise.high + number)]
    if node.op == "Mul" and number > 0:
        return [Noise(noise, noise.shape, noise.low * number, noise.high * number)]
    if node.op == "Floor" and math.floor(noise.low) + 1 >= noise.high:
        return [ops.broadcast_to(node.attrs["T"].numpy.type(math.floor(noise.low)), noise.shape)]
    if node.op in ("GreaterEqual", "Less") and inputs[0] is noise:
        if not noise.low < number < noise.high:
            return [ops.broadcast_to((number <= noise.low) == (node.op != "Less"), noise.shape)]
    return None
