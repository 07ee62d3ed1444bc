"""Writes a network as a MetaGraph, with the weights streamed after it."""

from pathlib import Path

from tfport.ir import weights
from tfport.targets import NeedsOnnx
from tfport.targets.streaming import stream
from tfport.targets.uff.nodes import Network
from tfport.targets.uff.uff_pb2 import Data, Descriptor, Entry, Graph, MetaGraph
from tfport.targets.wire import field_header

_MOST_BYTES = 2**31 - 1


def write(network: Network, path: Path) -> None:
    head = _without_weights(network).SerializeToString()
    headers = {x: _blob_header(key, weights.byte_size(x)) for key, x in network.weights.items()}
    size = len(head) + sum(len(header) + weights.byte_size(x) for x, header in headers.items())
    if size > _MOST_BYTES:
        raise NeedsOnnx(f"a UFF file holds at most 2 GB, and this one needs {size / 2**30:.1f}.")
    with path.open("wb") as file:
        file.write(head)
        stream(file, [(header, x) for x, header in headers.items()])


def _without_weights(network: Network) -> MetaGraph:
    has_plugins = any(node.operation.startswith("_") for node in network.nodes)
    descriptors = ["tensorflow_extension", *["custom"] * has_plugins]
    marks = [node for node in network.nodes if node.operation == "MarkOutput"]
    others = [node for node in network.nodes if node.operation != "MarkOutput"]
    return MetaGraph(
        version=1,
        descriptor_core_version=1,
        descriptors=[Descriptor(id=name, version=1) for name in descriptors],
        # NVIDIA's files start with the output's producer and end with its mark.
        graphs=[Graph(id="main", nodes=[*reversed(others), *marks])],
        referenced_data=[
            Entry(key=key, value=Data(dim_orders_list=orders))
            for key, orders in network.orders.items()
        ],
    )


def _blob_header(key: str, size: int) -> bytes:
    """An entry of `referenced_data`, up to the bytes of its blob."""
    data = field_header(Data.BLOB_FIELD_NUMBER, size)
    value = field_header(Entry.VALUE_FIELD_NUMBER, len(data) + size)
    entry = Entry(key=key).SerializeToString() + value + data
    return field_header(MetaGraph.REFERENCED_DATA_FIELD_NUMBER, len(entry) + size) + entry
