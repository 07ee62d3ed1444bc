"""Lookups in hash tables that are filled once, with constant numbers."""

from collections.abc import Iterator, Mapping

import numpy as np

from tfport import ops
from tfport.formats import Node, Tensor
from tfport.frontend.importers.counting import insertion_points
from tfport.frontend.items import Item, Resource, Unsupported
from tfport.frontend.registry import Source, imports
from tfport.frontend.session import Session
from tfport.frontend.structure import Structure
from tfport.frontend.walk import Walk
from tfport.ir import Builder, Value, constant

_FILLS = {"InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2"}


def _callee(session: Session, node: Node) -> str | None:
    name = node.attrs.get("f") if node.op.endswith("PartitionedCall") else node.op
    return name if name in session.model.functions else None


def _fills_a_table(session: Session, node: Node) -> bool:
    pending, seen = [node], set()
    while pending:
        node = pending.pop()
        if node.op in _FILLS:
            return True
        if (name := _callee(session, node)) and name not in seen:
            seen.add(name)
            pending += session.model.functions[name].nodes.values()
    return False


def _fillings(
    session: Session, nodes: Mapping[str, Node], fed: Mapping[Tensor, Item]
) -> Iterator[list[Item]]:
    """The handle, keys and values of each node that fills a table, here or in a call."""
    fillers = [node for node in nodes.values() if _fills_a_table(session, node)]
    roots = [name for node in fillers for name, _ in node.inputs]
    walk = Walk(session, Structure(nodes, roots, set(fed)), fed)
    for node in fillers:
        session.visit(node)
        items = [walk.item(walk.root, tensor) for tensor in node.inputs]
        if name := _callee(session, node):
            function = session.model.functions[name]
            arguments = [(argument, 0) for argument in function.arguments]
            given = dict(zip(arguments, items, strict=True))
            with session.nested():
                yield from _fillings(session, function.nodes, given)
        else:
            yield items


def _identity(table: Resource) -> tuple[str, str]:
    attrs = table.node.attrs
    return attrs.get("container", ""), attrs.get("shared_name", "") or table.node.name


def _contents(node: Source, table: Resource) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys, rising, and their values."""
    model = node.session.model
    with Builder():
        found = [
            parts
            for handle, *parts in _fillings(Session(model), model.nodes, {})
            if isinstance(handle, Resource) and _identity(handle) == _identity(table)
        ]
    if not found:
        raise Unsupported("reads a table that is filled from a file, or by no node of the graph")
    if not all(isinstance(x, Value) and x.is_constant for parts in found for x in parts):
        raise Unsupported("reads a table that does not hold constant numbers")
    keys, values = (
        np.concatenate([x.array.ravel() for x in xs]) for xs in zip(*found, strict=True)
    )
    distinct, first, owners = np.unique(keys, return_index=True, return_inverse=True)
    if not np.array_equal(values[first][owners], values, equal_nan=True):
        raise Unsupported("reads a table that is given different values for one key")
    return distinct, values[first]


@imports("HashTable", "HashTableV2")
def hash_table(node: Source) -> Resource:
    return Resource(node.node)


@imports("LookupTableFind", "LookupTableFindV2", takes="items")
def find(node: Source, table: Resource, wanted: Value, default: Value) -> Value:
    keys, values = _contents(node, table)
    if not len(keys):
        return ops.broadcast_to(default, wanted.shape)
    row = ops.reshape(wanted, [1, wanted.size])
    places = ops.minimum(insertion_points(constant([keys]), row, False), len(keys) - 1)
    places = ops.reshape(places, wanted.shape)
    is_found = ops.equal(ops.gather(keys, places, axis=0), wanted)
    return ops.select(is_found, ops.gather(values, places, axis=0), default)


@imports("LookupTableSize", "LookupTableSizeV2", takes="items")
def size(node: Source, table: Resource) -> Value:
    return constant(len(_contents(node, table)[0]), ops.INT64)
