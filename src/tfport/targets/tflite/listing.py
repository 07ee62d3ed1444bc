"""Lists a .tflite file from any converter."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema

from tfport.targets import listing
from tfport.targets.listing import Listing, Operator, Tensor
from tfport.targets.tflite.apps import metadata, reading

_BUILTINS = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPES = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
_RESULT_AXES = {"CONV_2D": 0, "DEPTHWISE_CONV_2D": 3, "CONV_3D": 4, "FULLY_CONNECTED": 0}


def read(path: Path, signature: str | None) -> Listing:
    try:
        return _listing(schema.Model.GetRootAs(path.read_bytes()), signature)
    except (struct.error, AttributeError, LookupError, TypeError, ValueError):
        raise listing.damaged(path, "TFLite") from None


def _each(table: Any, field: str) -> Iterator[Any]:
    return map(getattr(table, field), range(getattr(table, f"{field}Length")()))


def _text(data: bytes | None) -> str:
    return (data or b"").decode(errors="replace")


def _listing(model: Any, wanted: str | None) -> Listing:
    signatures = {_text(entry.SignatureKey()): entry for entry in _each(model, "SignatureDefs")}
    key = next((k for k in (wanted, "serving_default", *signatures) if k in signatures), None)
    signature = signatures.get(key) if key is not None else None
    index = signature.SubgraphIndex() if signature else 0
    others = {entry.SubgraphIndex() for entry in signatures.values()} - {index}
    codes = [
        _text(code.CustomCode())
        or _BUILTINS.get(max(code.BuiltinCode(), code.DeprecatedBuiltinCode()), "UNKNOWN")
        for code in _each(model, "OperatorCodes")
    ]
    operators, weights = [], {}
    graphs = list(_each(model, "Subgraphs"))
    for graph in (graph for number, graph in enumerate(graphs) if number not in others):
        tensors = [_tensor(tensor) for tensor in _each(graph, "Tensors")]
        for stored, tensor in zip(_each(graph, "Tensors"), tensors, strict=True):
            buffer = model.Buffers(stored.Buffer())
            is_weight = tensor.quantization or "float" in tensor.dtype or tensor.dtype == "int8"
            if is_weight and tensor.shape and (buffer.DataLength() or buffer.Size()):
                weights[stored.Buffer()] = tensor
        operators += [
            Operator(
                codes[operator.OpcodeIndex()],
                tuple(tensors[i] for i in _each(operator, "Inputs") if i >= 0),
                tuple(tensors[i] for i in _each(operator, "Outputs")),
            )
            for operator in _each(graph, "Operators")
        ]
    entries = (entry for entry in _each(model, "Metadata") if _text(entry.Name()) == metadata.KEY)
    described = [model.Buffers(entry.Buffer()).DataAsNumpy().tobytes() for entry in entries]
    return Listing(
        "TFLite",
        _ends(graphs[index], signature, "Inputs"),
        _ends(graphs[index], signature, "Outputs"),
        tuple(operators),
        sum(listing.size_of_one(x) or 0 for x in weights.values()),
        listing.total(map(_multiply_adds, operators)),
        listing.any_rounded(weights.values()),
        tuple(signatures),
        key,
        bool(described),
        reading.normalization(described[0]) if described else None,
    )


def _tensor(tensor: Any) -> Tensor:
    sizes = list(_each(tensor, "ShapeSignature")) or _each(tensor, "Shape")
    table = tensor.Quantization()
    has_scale = table is not None and table.ScaleLength() and table.ZeroPointLength()
    return Tensor(
        _text(tensor.Name()),
        _TYPES.get(tensor.Type(), "unknown"),
        tuple(None if size < 0 else size for size in sizes),
        (table.Scale(0), table.ZeroPoint(0)) if has_scale and table.Scale(0) else None,
    )


def _ends(graph: Any, signature: Any, side: str) -> tuple[Tensor, ...]:
    """In the order in which apps index them, and under the signature's names if there is one."""
    order = list(_each(graph, side))
    if signature is None:
        return tuple(_tensor(graph.Tensors(index)) for index in order)
    entries = sorted(_each(signature, side), key=lambda entry: order.index(entry.TensorIndex()))
    named = (
        (_text(entry.Name()), _tensor(graph.Tensors(entry.TensorIndex()))) for entry in entries
    )
    return tuple(x._replace(name=name, stored_as=x.name) for name, x in named)


def _multiply_adds(operator: Operator) -> int | None:
    kind, inputs, outputs = operator
    if kind in _RESULT_AXES:
        return listing.products(outputs[0], inputs[1], _RESULT_AXES[kind])
    if kind == "TRANSPOSE_CONV":
        return listing.products(inputs[2], inputs[1], 3)
    if kind == "BATCH_MATMUL":
        return listing.matrix_products(inputs[0], outputs[0])
    return None if "LSTM" in kind or "RNN" in kind else 0
