"""Writes subgraphs as a .tflite file: a small flatbuffer, then the weights, streamed."""

import functools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np

from tfport.ir import Grid, Interface, Value, weights
from tfport.targets import Written
from tfport.targets.streaming import stream
from tfport.targets.tflite import schema
from tfport.targets.tflite.releases import first_release
from tfport.targets.tflite.subgraphs import Operator, Subgraph

REF = "UOffsetTRelative"
_KINDS = (REF, "Bool", "Int8", "Uint8", "Int32", "Uint32", "Uint64")
_ALIGNMENT = 16
_LARGEST_FLATBUFFER = 2**31 - 2**26  # leaves room for the tables
_FIRST_WITH_OUTSIDE_BUFFERS = (2, 14, 0)


def _aligned(size: int) -> int:
    return -(-size // _ALIGNMENT) * _ALIGNMENT


@functools.cache
def _option_fields(name: str) -> list[tuple[str, str, int]]:
    fields = (field.replace("=", ":").split(":") for field in schema.BUILTINS[name].fields.split())
    return [(key, kind, int(default[0]) if default else 0) for key, kind, *default in fields]


class Tables:
    """The flatbuffer, which is built from its end. Equal vectors and options are written once."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder(1 << 16)
        self._prepend = {kind: getattr(self.builder, f"Prepend{kind}") for kind in _KINDS}
        self._written: dict[Any, int] = {}

    def table(self, *fields: tuple[int, str, Any]) -> int:
        """Fields are (slot, type, value); those that are zero or None take the default."""
        builder = self.builder
        builder.StartObject(fields[-1][0] + 1 if fields else 0)
        for slot, kind, value in fields:
            if value:
                self._prepend[kind](value)
                builder.Slot(slot)
        return builder.EndObject()

    def ints(self, numbers: tuple[int, ...]) -> int:
        if numbers not in self._written:
            self._written[numbers] = self.builder.CreateNumpyVector(np.array(numbers, "<i4"))
        return self._written[numbers]

    def grid(self, grid: Grid | None) -> int:
        if grid is None or grid.dtype.kind == "f":
            return 0
        scales, zeros = grid.scale.ravel(), np.full(grid.scale.size, grid.zero, "<i8")
        vectors = []
        for array in (scales, zeros):
            key = array.dtype, array.tobytes()
            if key not in self._written:
                self._written[key] = self.builder.CreateNumpyVector(array)
            vectors.append(self._written[key])
        return self.table((2, REF, vectors[0]), (3, REF, vectors[1]), (6, "Int32", grid.axis))

    def tables(self, offsets: Sequence[int]) -> int:
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def text(self, text: str) -> int:
        return self.builder.CreateSharedString(text, errors="replace")

    def options(self, operator: Operator) -> int:
        fields = _option_fields(operator.name)
        values = [operator.options.get(key, default) for key, _, default in fields]
        key = (operator.name, *values)
        if fields and key not in self._written:
            values = [self.ints(x) if isinstance(x, tuple) else x for x in values]
            self.builder.StartObject(len(fields))
            for slot, (_, kind, default) in enumerate(fields):
                getattr(self.builder, f"Prepend{kind}Slot")(slot, values[slot], default)
            self._written[key] = self.builder.EndObject()
        return self._written.get(key, 0)

    def custom_options(self, operator: Operator) -> int:
        if schema.BUILTINS[operator.name].code != schema.CUSTOM:
            return 0
        from flatbuffers import flexbuffers

        return self.builder.CreateByteVector(flexbuffers.Dumps(operator.options))


def _tensor(out: Tables, value: Value, name: str, buffer: int, start: Sequence[int] | None) -> int:
    signature = tuple(dim if isinstance(dim, int) else -1 for dim in value.shape)
    return out.table(
        (0, REF, out.ints(tuple(start or map(abs, signature)))),
        (1, "Int8", schema.TENSOR_TYPES[value.stored_dtype]),
        (2, "Uint32", buffer),
        (3, REF, out.text(name)),
        (4, REF, out.grid(value.grid)),
        (7, REF, -1 in signature and out.ints(signature)),
        (8, "Bool", not signature),
    )


def _subgraph(
    out: Tables,
    graph: Subgraph,
    buffers: dict[Value, int],
    codes: dict[tuple[str, int], int],
    starts: dict[Value, tuple[int, ...]],
) -> int:
    tensors = [
        _tensor(out, x, graph.names[x], buffers.get(x, 0), starts.get(x)) for x in graph.tensors
    ]
    operators = [
        out.table(
            (0, "Uint32", codes[operator.name, operator.version]),
            (1, REF, out.ints(operator.inputs)),
            (2, REF, out.ints(operator.outputs)),
            (3, "Uint8", schema.BUILTINS[operator.name].options),
            (4, REF, out.options(operator)),
            (5, REF, out.custom_options(operator)),
        )
        for operator in graph.operators
    ]
    return out.table(
        (0, REF, out.tables(tensors)),
        (1, REF, out.ints(tuple(graph.tensors[x] for x in graph.inputs))),
        (2, REF, out.ints(tuple(graph.tensors[x] for x in graph.outputs))),
        (3, REF, out.tables(operators)),
        (4, REF, out.text(graph.name)),
    )


def _signature(out: Tables, main: Subgraph, interface: Interface) -> int:
    def entries(names: Sequence[str], values: Sequence[Value]) -> int:
        pairs = zip(names, values, strict=True)
        return out.tables(
            [
                out.table((0, REF, out.text(name)), (1, "Uint32", main.tensors[x]))
                for name, x in pairs
            ]
        )

    return out.table(
        (0, REF, entries(interface.inputs, main.inputs)),
        (1, REF, entries(interface.outputs, main.outputs)),
        (2, REF, out.text(interface.signature)),
    )


def _operator_code(out: Tables, name: str, version: int) -> int:
    code = schema.BUILTINS[name].code
    custom = (1, REF, code == schema.CUSTOM and out.text(name))
    return out.table((0, "Int8", min(code, 127)), custom, (2, "Int32", version), (3, "Int32", code))


def _buffer(out: Tables, position: int, size: int, tables_size: int | None) -> int:
    """`position` is where the data starts after the tables. Its length stands just before it."""
    if tables_size is not None:
        return out.table((1, "Uint64", tables_size + position), (2, "Uint64", size))
    builder = out.builder
    builder.StartObject(1)
    builder.Prep(4, 0)
    builder.PrependUint32(builder.Offset() + position)  # a reference past the builder's own end
    builder.Slot(0)
    return builder.EndObject()


def _entry(content: bytes) -> Value:
    data = np.frombuffer(content.ljust(16, b"\0"), np.uint8)
    return Value(data.dtype, data.shape, constant=data)


def _distinct_constants(subgraphs: Sequence[Subgraph]) -> dict[Value, Value]:
    """For each constant with data, the one whose buffer it uses."""
    by_bytes: dict[Any, Value] = {}
    return {
        x: by_bytes.setdefault(x.array.tobytes() if weights.byte_size(x) <= 1024 else x, x)
        for graph in subgraphs
        for x in graph.tensors
        if x.is_constant and weights.byte_size(x)
    }


def write(
    subgraphs: list[Subgraph],
    interface: Interface,
    path: Path,
    entries: dict[str, bytes] | None = None,
) -> Written:
    """`entries` are further metadata."""
    operators = [operator for graph in subgraphs for operator in graph.operators]
    used = dict.fromkeys((operator.name, operator.version) for operator in operators)
    codes = {code: index for index, code in enumerate(used)}
    owners = _distinct_constants(subgraphs)
    stored = list(dict.fromkeys(owners.values()))
    is_large = sum(weights.byte_size(x) + 2 * _ALIGNMENT for x in stored) > _LARGEST_FLATBUFFER
    releases = [first_release(use) for graph in subgraphs for use in graph.uses()]
    release = ".".join(map(str, max((1, 5, 0), *releases, _FIRST_WITH_OUTSIDE_BUFFERS * is_large)))
    metadata = {"min_runtime_version": _entry(release.encode())}
    metadata |= {key: _entry(content) for key, content in (entries or {}).items()}
    if is_large:
        metadata["buffer_location"] = _entry(b"outside flatbuffers")
    stored = [*metadata.values(), *stored]
    numbers = {x: number for number, x in enumerate(stored, 1)}
    buffers = {x: numbers[owner] for x, owner in owners.items()}
    positions, end = [], 0
    for x in stored:
        positions.append(_aligned(end + 4))
        end = positions[-1] + weights.byte_size(x)

    def tables(size: int | None) -> bytes:
        out = Tables()
        out.builder.Prep(_ALIGNMENT, 0)
        data = [
            _buffer(out, position, weights.byte_size(x), None if x in metadata.values() else size)
            for x, position in zip(stored, positions, strict=True)
        ]
        starts = dict(zip(subgraphs[0].inputs, interface.start_shapes, strict=True))
        listed = [
            out.table((0, REF, out.text(key)), (1, "Uint32", numbers[x]))
            for key, x in metadata.items()
        ]
        model = out.table(
            (0, "Uint32", 3),
            (1, REF, out.tables([_operator_code(out, *code) for code in codes])),
            (2, REF, out.tables([_subgraph(out, g, buffers, codes, starts) for g in subgraphs])),
            (3, REF, out.text("tfport")),
            (4, REF, out.tables([out.table(), *data])),
            (6, REF, out.tables(listed)),
            (7, REF, out.tables([_signature(out, subgraphs[0], interface)])),
        )
        out.builder.Finish(model, b"TFL3")
        return out.builder.Output()

    # Offsets from the start of the file need the size of the tables, which they do not change.
    head = tables(len(tables(1)) if is_large else None)
    parts, end = [], 0
    for x, position in zip(stored, positions, strict=True):
        size = weights.byte_size(x)
        parts.append(((size % 2**32).to_bytes(4, "little").rjust(position - end, b"\0"), x))
        end = position + size
    with path.open("wb", buffering=1 << 16) as file:
        file.write(head)
        stream(file, parts)
        file.write(bytes(_ALIGNMENT))  # XNNPACK reads a little past the end of a buffer
    counts = Counter(operator.name for operator in operators)
    return Written(counts, f"TFLite {release.removesuffix('.0')}")
