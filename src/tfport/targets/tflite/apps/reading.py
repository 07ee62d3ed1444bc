"""Reads from a file's metadata how its image is to be fed."""

from flatbuffers import number_types
from flatbuffers.table import Table

from tfport.targets.tflite.apps.metadata import NORMALIZATION

Normalization = tuple[tuple[float, ...], tuple[float, ...]]

# The slots of subgraph_metadata, input_tensor_metadata and process_units.
_PATH_TO_UNITS = (3, 2, 4)


def normalization(metadata: bytes) -> Normalization | None:
    """The first input's means and standard deviations."""
    root = Table(metadata, 0)
    tables = [Table(metadata, root.Indirect(0))]
    for slot in _PATH_TO_UNITS:
        tables = _tables(tables[0], slot) if tables else []
    for unit in tables:
        if unit.GetSlot(_entry(0), 0, number_types.Uint8Flags) == NORMALIZATION:
            options = Table(metadata, unit.Indirect(unit.Pos + unit.Offset(_entry(1))))
            return _floats(options, 0), _floats(options, 1)
    return None


def _entry(slot: int) -> int:
    return 4 + 2 * slot


def _tables(table: Table, slot: int) -> list[Table]:
    field = table.Offset(_entry(slot))
    count = table.VectorLen(field) if field else 0
    return [Table(table.Bytes, table.Indirect(table.Vector(field) + 4 * i)) for i in range(count)]


def _floats(table: Table, slot: int) -> tuple[float, ...]:
    field = table.Offset(_entry(slot))
    return tuple(table.GetVectorAsNumpy(number_types.Float32Flags, field).tolist())
