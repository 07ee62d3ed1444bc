"""Encodes a model. Constants are streamed, into the file itself or past 2 GB into one beside it."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from tfport import ops
from tfport.ir import Dim, Value
from tfport.ir.weights import byte_size
from tfport.targets import Written
from tfport.targets.onnx.graphs import LARGEST_LOCAL, Model, Port, Scope, Tensor
from tfport.targets.onnx.onnx_pb2 import (
    AttributeProto,
    GraphProto,
    ModelProto,
    TensorProto,
    ValueInfoProto,
)
from tfport.targets.streaming import stream
from tfport.targets.wire import field_header

VERSIONS = {11: 6, 12: 7, 13: 7, 14: 7, 15: 8, 16: 8, 17: 8, 18: 8, 19: 9, 20: 9, 21: 10}
"""For each opset, the IR version of the ONNX release that brought it."""

_TYPE_NAMES = {ops.FLOAT32: "FLOAT", ops.FLOAT64: "DOUBLE"}
DATA_TYPES = {
    dtype: TensorProto.DataType.Value(_TYPE_NAMES.get(dtype, dtype.name.upper()))
    for dtype in map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split())  # noqa: SIM905
}

LARGEST_MESSAGE = 2**31 - 1
_PAGE = 1 << 16  # runtimes map weights that start on a page, and Windows has the largest pages


class _Encoder:
    def __init__(self, main: Scope) -> None:
        self.names = {port.tensor: port.tensor.name for port in (*main.inputs, *main.outputs)}
        self.taken = Counter(self.names.values())
        self.weights: dict[str, Value] = {}
        self.operators: Counter[str] = Counter()

    def name(self, tensor: Tensor | None) -> str:
        if tensor is None:
            return ""
        if tensor not in self.names:
            name = wish = tensor.name or "tensor"
            while name in self.taken:
                name = f"{wish}__{self.taken[wish]}"
                self.taken[wish] += 1
            self.names[tensor], self.taken[name] = name, 1
        return self.names[tensor]

    def graph(self, proto: GraphProto, scope: Scope, dim_names: Mapping[Dim, str]) -> None:
        proto.name = scope.name
        proto.input.extend(self.port(port, dim_names) for port in scope.inputs)
        proto.output.extend(self.port(port, dim_names) for port in scope.outputs)
        for operator in scope.operators:
            self.operators[operator.type] += 1
            inputs, outputs = map(self.name, operator.inputs), [*map(self.name, operator.outputs)]
            node = proto.node.add(
                op_type=operator.type, name=outputs[0], input=list(inputs), output=outputs
            )
            for name, value in operator.attrs.items():
                self.attribute(node.attribute.add(name=name), value)
        for tensor in dict.fromkeys(x for operator in scope.operators for x in operator.inputs):
            if tensor and (value := tensor.constant):
                if byte_size(value) > LARGEST_LOCAL:
                    self.weights[self.name(tensor)] = value
                else:
                    proto.initializer.append(_described(value, self.name(tensor)))
                    proto.initializer[-1].raw_data = value.array.tobytes()

    def port(self, port: Port, dim_names: Mapping[Dim, str]) -> ValueInfoProto:
        info = ValueInfoProto(name=self.name(port.tensor))
        info.type.tensor_type.elem_type = DATA_TYPES[port.value.stored_dtype]
        shape = info.type.tensor_type.shape
        shape.SetInParent()  # no shape would mean an unknown rank, not a scalar
        for dim in port.value.shape:
            if isinstance(dim, int):
                shape.dim.add(dim_value=dim)
            elif dim in dim_names:
                shape.dim.add(dim_param=re.sub(r"\W", "_", dim_names[dim]))
            else:
                shape.dim.add()
        return info

    def attribute(self, proto: AttributeProto, value: Any) -> None:
        if isinstance(value, Scope):
            proto.type = proto.GRAPH
            self.graph(proto.g, value, {})
        elif isinstance(value, np.ndarray):
            proto.type = proto.TENSOR
            proto.t.CopyFrom(_described(value))
            proto.t.raw_data = value.tobytes()
        elif isinstance(value, np.dtype):
            proto.type, proto.i = proto.INT, DATA_TYPES[value]
        elif isinstance(value, str):
            proto.type, proto.s = proto.STRING, value
        elif isinstance(value, float):
            proto.type, proto.f = proto.FLOAT, value
        elif isinstance(value, int):
            proto.type, proto.i = proto.INT, int(value)
        else:
            kind = {str: "STRINGS", float: "FLOATS", int: "INTS"}[type(value[0])]
            proto.type = getattr(proto, kind)
            getattr(proto, kind.lower()).extend(value)


def _described(x: Value | np.ndarray, name: str | None = None) -> TensorProto:
    shape = x.static_shape if isinstance(x, Value) else x.shape
    return TensorProto(name=name, dims=shape, data_type=DATA_TYPES[x.dtype])


def _initializer_opening(name: str, value: Value) -> bytes:
    """A graph's initializer, up to where its raw bytes start."""
    start = _described(value, name).SerializeToString()
    start += field_header(TensorProto.RAW_DATA_FIELD_NUMBER, byte_size(value))
    return field_header(GraphProto.INITIALIZER_FIELD_NUMBER, len(start) + byte_size(value)) + start


def _written_outside(name: str, value: Value, file: BinaryIO, location: str) -> TensorProto:
    if byte_size(value) >= _PAGE:
        file.write(bytes(-file.tell() % _PAGE))
    tensor = _described(value, name)
    tensor.data_location = TensorProto.EXTERNAL
    where = {"location": location, "offset": file.tell(), "length": byte_size(value)}
    for key, entry in where.items():
        tensor.external_data.add(key=key, value=str(entry))
    stream(file, [(b"", value)])
    return tensor


def write(model: Model, path: Path) -> Written:
    opset, notes = model.main.opset, model.notes
    header = ModelProto(ir_version=VERSIONS[opset], producer_name="tfport")
    header.opset_import.add(domain="", version=opset)
    graph, encoder = GraphProto(), _Encoder(model.main)
    encoder.graph(graph, model.main, model.dim_names)
    inline = {name: (_initializer_opening(name, x), x) for name, x in encoder.weights.items()}

    def graph_size() -> int:
        return graph.ByteSize() + sum(len(start) + byte_size(x) for start, x in inline.values())

    if graph_size() + 1024 > LARGEST_MESSAGE:
        location = f"{path.name}.data"
        notes += (f"the weights are past ONNX's 2 GB, so keep {location} beside the model",)
        with path.with_name(location).open("wb") as file:
            for name, x in encoder.weights.items():
                graph.initializer.append(_written_outside(name, x, file, location))
        inline.clear()
    with path.open("wb") as file:
        file.write(header.SerializeToString())
        file.write(field_header(ModelProto.GRAPH_FIELD_NUMBER, graph_size()))
        file.write(graph.SerializeToString(deterministic=True))
        stream(file, inline.values())
    return Written(encoder.operators, f"ONNX opset {opset}", notes)
