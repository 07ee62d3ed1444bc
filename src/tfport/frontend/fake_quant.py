"""Takes the rounding of quantisation-aware training out of a model."""

import dataclasses
from collections.abc import Mapping

from tfport.formats import Model, Node


def without_fake_quant(model: Model) -> Model:
    """Before the import, which would fold the rounding of weights into them."""
    functions = {
        name: dataclasses.replace(function, nodes=_passing(function.nodes))
        for name, function in model.functions.items()
    }
    return dataclasses.replace(model, nodes=_passing(model.nodes), functions=functions)


def _passing(nodes: Mapping[str, Node]) -> dict[str, Node]:
    return {
        name: dataclasses.replace(node, op="Identity", inputs=node.inputs[:1])
        if node.op.startswith("FakeQuant") and not node.op.endswith("Gradient")
        else node
        for name, node in nodes.items()
    }
