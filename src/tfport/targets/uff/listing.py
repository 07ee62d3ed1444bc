"""Lists a .uff file from any converter."""

from pathlib import Path

from google.protobuf import text_format
from google.protobuf.message import DecodeError

from tfport.errors import ConversionError
from tfport.passes.cost import multiply_adds
from tfport.passes.replay import replay
from tfport.targets import listing
from tfport.targets.listing import Listing, Operator, Tensor
from tfport.targets.uff import reader, schema, uff_pb2

_DTYPES = {code: dtype.name for dtype, code in schema.DTYPES.items()}


def read(path: Path, signature: str | None) -> Listing:
    data = path.read_bytes()
    nodes = _parse(data, path).graphs[0].nodes
    known = {node.id: _declared(node) for node in nodes if node.operation in ("Input", "Const")}
    weights = [known[node.id] for node in nodes if node.operation == "Const"]
    work = None
    try:
        model = reader.read(data)
    except ConversionError:
        pass  # An unknown plugin or input shape leaves only what the file declares.
    else:
        known = {n.origin: listing.described(n.origin, n.output) for n in model.graph.nodes} | known
        known |= {
            name: listing.described(name, x)
            for name, x in zip(model.outputs, model.graph.outputs, strict=True)
        }
        one = [
            [size if isinstance(size, int) else 1 for size in x.shape] for x in model.graph.inputs
        ]
        work = multiply_adds(replay(model.graph, {}, shapes=one))

    def tensors(names: list[str]) -> tuple[Tensor, ...]:
        return tuple(known.get(name) or Tensor(name, "float32", None) for name in names)

    return Listing(
        "UFF",
        tensors([node.id for node in nodes if node.operation == "Input"]),
        tensors([name for node in nodes if node.operation == "MarkOutput" for name in node.inputs]),
        tuple(
            Operator(node.operation, tensors(node.inputs[:]), tensors([node.id]))
            for node in reversed(nodes)
            if node.operation not in ("Input", "Const", "MarkOutput")
        ),
        sum(listing.size_of_one(x) or 0 for x in weights if x.dtype == "float32"),
        work,
    )


def as_text(path: Path) -> str:
    """The file in protobuf's text format, without the bytes of its weights."""
    meta = _parse(path.read_bytes(), path)
    for entry in meta.referenced_data:
        if entry.value.HasField("blob"):
            entry.value.blob = f"({len(entry.value.blob)} bytes left out)".encode()
    return text_format.MessageToString(meta)


def _parse(data: bytes, path: Path) -> uff_pb2.MetaGraph:
    try:
        meta = uff_pb2.MetaGraph.FromString(data)
    except DecodeError:
        raise listing.damaged(path, "UFF") from None
    if not meta.graphs:
        raise listing.damaged(path, "UFF")
    return meta


def _declared(node: uff_pb2.Node) -> Tensor:
    fields = {entry.key: entry.value for entry in node.fields}
    dtype, sizes = (fields.get(key, uff_pb2.Data()) for key in ("dtype", "shape"))
    shape = tuple(None if size < 0 else size for size in sizes.i_list.val)
    is_unknown = not shape and node.operation == "Input"
    return Tensor(node.id, _DTYPES.get(dtype.dtype, "unknown"), None if is_unknown else shape)
