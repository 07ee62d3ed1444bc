"""Collects the nodes of a UFF graph, their ids, and the data that they refer to."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from tfport.ir import Builder, Graph, Interface, Node, Op, Value, constant
from tfport.targets.uff import schema, uff_pb2
from tfport.targets.uff.uff_pb2 import Data, Entry

Field: TypeAlias = Data | str | bool | int | float | np.dtype | Sequence[int] | Sequence[float]
Emitter: TypeAlias = Callable[["Network", Node], str]
"""Adds the UFF nodes for one IR node, and gives the id of the last, which holds its result."""


def with_batch(x: Value) -> list[int]:
    return [dim if isinstance(dim, int) else -1 for dim in x.shape]


def _data(field: Field) -> Data:
    match field:
        case Data():
            return field
        case str():
            return Data(s=field)
        case bool():
            return Data(b=field)
        case int():
            return Data(i=field)
        case float():
            return Data(d=field)
        case np.dtype():
            return Data(dtype=schema.DTYPES[field])
        case [float(), *_]:
            return Data(d_list=uff_pb2.Doubles(val=field))
    return Data(i_list=uff_pb2.Integers(val=map(int, field)))


class Network:
    """`nodes` are in execution order. An operation that starts with _ is a TensorRT plugin."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self.nodes: list[uff_pb2.Node] = []
        self.weights: dict[str, Value] = {}
        self.orders: dict[str, uff_pb2.OrdersList] = {}
        self.ids: dict[Value, str] = {}
        self.origin = ""
        self._taken = set(reserved)
        self._repeats: Counter[str] = Counter()

    def add(self, operation: str, *inputs: Value | str, **fields: Field) -> str:
        """Adds a node, named after the TensorFlow node at hand, and gives its id."""
        sources = [x if isinstance(x, str) else self.id_of(x) for x in inputs]
        if layouts := schema.INPUTS_ORDERS.get(operation):
            key = "_".join(["orders", *layouts])
            self.orders[key] = schema.orders_message(layouts)
            fields["inputs_orders"] = Data(ref=key)
        return self.add_as(self._new_id(operation), operation, *sources, **fields)

    def add_as(self, node_id: str, operation: str, *inputs: str, **fields: Field) -> str:
        entries = [Entry(key=key, value=_data(field)) for key, field in fields.items()]
        self.nodes.append(
            uff_pb2.Node(id=node_id, inputs=inputs, operation=operation, fields=entries)
        )
        return node_id

    def id_of(self, x: Value) -> str:
        if x not in self.ids:
            node_id = self._new_id("Const")
            self.weights[key := f"weights_{node_id}"] = x
            self.ids[x] = self.add_as(
                node_id, "Const", dtype=x.dtype, shape=x.static_shape, values=Data(ref=key)
            )
        return self.ids[x]

    def _new_id(self, operation: str) -> str:
        stem = node_id = f"{self.origin}/{operation}".replace(":", "_")
        while node_id in self._taken:
            self._repeats[stem] += 1
            node_id = f"{stem}_{self._repeats[stem]}"
        self._taken.add(node_id)
        return node_id


def assemble(graph: Graph, interface: Interface, emitters: Mapping[Op, Emitter]) -> Network:
    marks = [f"MarkOutput_{index}" for index in range(len(graph.outputs))]
    network = Network([*interface.inputs, *interface.outputs, *marks])
    names = dict(zip(graph.outputs, interface.outputs, strict=True))
    with Builder():  # emitters rearrange constants
        for name, x in zip(interface.inputs, graph.inputs, strict=True):
            network.ids[x] = network.add_as(name, "Input", dtype=x.dtype, shape=with_batch(x))
        for node in graph.nodes:
            network.origin = node.origin
            network.ids[node.output] = emitters[node.op](network, node)
            if node.output in names:
                network.ids[node.output] = network.nodes[-1].id = names[node.output]
        for mark, name, x in zip(marks, interface.outputs, graph.outputs, strict=True):
            if network.ids[x] != name:  # a tensor has one id, so a second name takes a node
                network.origin = name
                one = network.id_of(constant(1, x.dtype))
                network.add_as(name, "Binary", network.ids[x], one, func="mul")
            network.add_as(mark, "MarkOutput", name)
    return network
