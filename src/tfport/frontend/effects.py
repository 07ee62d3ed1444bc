"""Finds the writes to variables that running a graph causes, so that state is never frozen."""

from collections.abc import Mapping

from tfport.formats import Node, Tensor
from tfport.frontend.items import Item, Resource
from tfport.frontend.session import Session
from tfport.frontend.structure import ENTERS, IDENTITIES, MERGES, SWITCHES, Structure

VARIABLES = {"Variable", "VariableV2", "VarHandleOp"}
CALLS = {"StatefulPartitionedCall", "If", "While", "Case"}
_WRITE_PREFIXES = ("Assign", "Apply", "SparseApply", "ResourceApply", "ResourceSparseApply")
_WRITE_PREFIXES += ("ResourceScatter", "ResourceStridedSliceAssign", "StridedSliceAssign")  # type: ignore[assignment]
_SCATTERS = ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max", "NdUpdate", "NdAdd", "NdSub")
_WRITES = {"CountUpTo", "ResourceCountUpTo", *(f"Scatter{kind}" for kind in _SCATTERS)}


def writes(op: str) -> bool:
    return op in _WRITES or op.startswith(_WRITE_PREFIXES)


def side_effects(session: Session, structure: Structure) -> list[Node]:
    """The writes that the roots depend on, and the calls that could hold some."""
    nodes = [structure.nodes[name] for name in structure.position]
    kinds = {op for op in {node.op for node in nodes} if writes(op) or op in CALLS}
    return [node for node in nodes if node.op in kinds] if session.model.variables else []


def written_variable(structure: Structure, write: Node, fed: Mapping[Tensor, Item]) -> str | None:
    """None where freezing has left a write to a constant behind."""
    node = write
    while node is write or node.op in SWITCHES | ENTERS | IDENTITIES | MERGES or writes(node.op):
        if node.inputs and node.inputs[0] in fed:
            handle = fed[node.inputs[0]]
            return handle.node.name if isinstance(handle, Resource) else None
        entering = structure.loop_part(node, ENTERS) if node.op in MERGES else None
        node = entering or structure.producer(node)
    return node.name if node.op in VARIABLES else None
