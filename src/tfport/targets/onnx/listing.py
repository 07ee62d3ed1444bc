"""Lists an .onnx file from any converter. onnxruntime infers the shapes inside it."""

import math
from collections.abc import Iterator
from pathlib import Path

from google.protobuf.message import DecodeError

from tfport.targets import listing
from tfport.targets.listing import Listing, Operator, Tensor
from tfport.targets.onnx.container import DATA_TYPES
from tfport.targets.onnx.graphs import LARGEST_LOCAL
from tfport.targets.onnx.onnx_pb2 import GraphProto, ModelProto, TensorProto, ValueInfoProto

_DTYPES = {code: dtype.name for dtype, code in DATA_TYPES.items()}
_RUNTIME_TYPES = {"float": "float32", "double": "float64"}
_WEIGHT_TYPES = ("float", "int8", "uint8")


def read(path: Path, signature: str | None) -> Listing:
    try:
        model = ModelProto.FromString(path.read_bytes())
    except DecodeError:
        raise listing.damaged(path, "ONNX") from None
    if not model.graph.output:
        raise listing.damaged(path, "ONNX")
    graphs = list(_graphs(model.graph))
    stored = {
        x.name: Tensor(x.name, _DTYPES.get(x.data_type, "unknown"), tuple(x.dims))
        for graph in graphs
        for x in graph.initializer
    }
    inputs = tuple(_declared(x) for x in model.graph.input if x.name not in stored)
    outputs = tuple(map(_declared, model.graph.output))
    known = _inferred(model) | stored | {x.name: x for x in inputs}

    def tensors(names: list[str]) -> tuple[Tensor, ...]:
        return tuple(known.get(name) or Tensor(name, "", None) for name in names if name)

    operators = [
        Operator(node.op_type, tensors(node.input[:]), tensors(node.output[:]))
        for graph in graphs
        for node in graph.node
    ]
    opset = next((x.version for x in model.opset_import if x.domain in ("", "ai.onnx")), "unknown")
    return Listing(
        f"ONNX opset {opset}",
        inputs,
        outputs,
        tuple(operators),
        sum(
            listing.size_of_one(x) or 0
            for x in stored.values()
            if x.shape and x.dtype.startswith(_WEIGHT_TYPES)
        ),
        listing.total(map(_multiply_adds, operators)),
        listing.any_rounded(stored.values()),
    )


def _graphs(graph: GraphProto) -> Iterator[GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)


def _declared(info: ValueInfoProto) -> Tensor:
    kind = info.type.tensor_type
    sizes = (
        d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None
        for d in kind.shape.dim
    )
    shape = tuple(sizes) if kind.HasField("shape") else None
    return Tensor(info.name, _DTYPES.get(kind.elem_type, "unknown"), shape)


def _inferred(model: ModelProto) -> dict[str, Tensor]:
    """Changes `model`: every tensor becomes an output, and the weights inputs, to load nothing."""
    from tfport.targets.onnx.runtime import onnxruntime

    graph = model.graph
    inputs, outputs = {x.name for x in graph.input}, {x.name for x in graph.output}
    for index, x in reversed(list(enumerate(graph.initializer))):
        if math.prod(x.dims) > LARGEST_LOCAL or x.data_location == TensorProto.EXTERNAL:
            if x.name not in inputs:
                kind = graph.input.add(name=x.name).type.tensor_type
                kind.elem_type = x.data_type
                for size in x.dims:
                    kind.shape.dim.add(dim_value=size)
            del graph.initializer[index]
    made = (name for node in graph.node for name in node.output)
    graph.output.extend(ValueInfoProto(name=name) for name in made if name and name not in outputs)
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
    except Exception:  # Its errors share no base class. A file that it rejects is still listed.
        return {}
    found = {}
    for x in session.get_outputs():
        dtype = x.type.removeprefix("tensor(").removesuffix(")")
        # The runtime shows an unknown rank as it shows a scalar.
        shape = tuple(size if isinstance(size, int) else None for size in x.shape) or None
        found[x.name] = Tensor(x.name, _RUNTIME_TYPES.get(dtype, dtype), shape)
    return found


def _multiply_adds(operator: Operator) -> int | None:
    kind, inputs, outputs = operator
    if len(inputs) < 2 or not outputs:
        return 0
    if kind in ("Conv", "ConvTranspose"):
        return listing.products((outputs if kind == "Conv" else inputs)[0], inputs[1], 0)
    if kind in ("MatMul", "Gemm"):
        return listing.matrix_products(inputs[0], outputs[0])
    return None if kind in ("LSTM", "GRU", "RNN", "Einsum") or kind.startswith("QLinear") else 0
