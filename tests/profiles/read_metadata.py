"""Reads a file's TFLITE_METADATA by the field numbers of metadata_schema.fbs."""

from types import SimpleNamespace

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import number_types
from flatbuffers.table import Table


class Fields:
    def __init__(self, data, position):
        self.table = Table(data, position)

    def offset(self, field):
        return self.table.Offset(4 + 2 * field)

    def number(self, field, kind="Int8"):
        return self.table.GetSlot(4 + 2 * field, 0, getattr(number_types, f"{kind}Flags"))

    def numbers(self, field, kind):
        flags = getattr(number_types, f"{kind}Flags")
        return self.table.GetVectorAsNumpy(flags, self.offset(field)).tolist()

    def places(self, field):
        at = self.offset(field)
        return [self.table.Vector(at) + 4 * i for i in range(at and self.table.VectorLen(at))]

    def text(self, field):
        return self.table.String(self.table.Pos + self.offset(field)).decode()

    def texts(self, field):
        return [self.table.String(place).decode() for place in self.places(field)]

    def child(self, field):
        at = self.offset(field)
        return Fields(self.table.Bytes, self.table.Indirect(self.table.Pos + at)) if at else None

    def children(self, field):
        return [Fields(self.table.Bytes, self.table.Indirect(at)) for at in self.places(field)]


def _output(tensor):
    """The name, the kind of content, its range of axes, and the label file with its type."""
    content = tensor.child(3)
    axes = (span := content.child(2)) and (span.number(0, "Int32"), span.number(1, "Int32"))
    files = ((file.text(0), file.number(2)) for file in tensor.children(6))
    return tensor.text(0), content.number(0), axes, next(files, None)


def read_metadata(path):
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    (entry,) = (entry for entry in model.metadata if entry.name == b"TFLITE_METADATA")
    data = model.buffers[entry.buffer].data.tobytes()
    assert data[4:8] == b"M001"
    (graph,) = Fields(data, int(np.frombuffer(data[:4], "<u4")[0])).children(3)
    (image,), outputs = graph.children(2), graph.children(3)
    (unit,) = image.children(4)
    assert (image.child(3).number(0), unit.number(0)) == (2, 1)  # an image, normalised
    boxes = outputs[0].child(3).child(1) if len(outputs) == 4 else None
    return SimpleNamespace(
        image={
            "colours": image.child(3).child(1).number(0),
            "mean": unit.child(1).numbers(0, "Float32"),
            "std": unit.child(1).numbers(1, "Float32"),
        },
        outputs=list(map(_output, outputs)),
        corners=boxes and (boxes.numbers(0, "Uint32"), boxes.number(1), boxes.number(2)),
        groups={group.text(0): group.texts(1) for group in graph.children(8)},
    )
