"""A node's attributes, decoded when they are asked for."""

from collections.abc import Iterator, Mapping
from typing import Any

from tfport.errors import FormatError
from tfport.formats import tensorflow_pb2 as pb
from tfport.formats.files import Buffer, Malformed
from tfport.formats.tensors import data_type, decode_tensor, partial_shape


class Attributes(Mapping[str, Any]):
    __slots__ = ("_data", "_node")

    def __init__(self, node: pb.NodeDef, data: Buffer) -> None:
        self._node = node
        self._data = data

    def __contains__(self, name: object) -> bool:
        return name in self._node.attr

    def __iter__(self) -> Iterator[str]:
        # protobuf's own order differs from one process to the next.
        return iter(sorted(self._node.attr))

    def __len__(self) -> int:
        return len(self._node.attr)

    def __getitem__(self, name: str) -> Any:
        value = self.get(name, self)
        if value is self:
            raise KeyError(name)
        return value

    def get(self, name: str, default: Any = None) -> Any:
        attrs = self._node.attr
        if name not in attrs:
            return default
        try:
            return self._decode(attrs[name])
        except (Malformed, MemoryError) as error:
            raise FormatError(
                f"Cannot read attribute {name!r} of node {self._node.name!r}: "
                f"{str(error) or 'it does not fit in memory'}. "
                "Export the model again, or cut the graph so that it does not need this node."
            ) from None

    def _decode(self, value: pb.AttrValue) -> Any:
        kind = value.WhichOneof("value")
        if kind is not None and kind != "list":
            return self._decode_item(kind, getattr(value, kind))
        # Old writers leave an empty list unset.
        lists = value.list.ListFields()
        if len(lists) > 1:
            raise Malformed("its list mixes several types")
        return [self._decode_item(field.name, item) for field, items in lists for item in items]

    def _decode_item(self, kind: str, item: Any) -> Any:
        match kind:
            case "type":
                return data_type(item)
            case "tensor":
                return decode_tensor(item, self._data)
            case "s":
                return item.decode("utf-8", "surrogateescape")
            case "shape":
                return partial_shape(item)
            case "func":
                return item.name
            case "placeholder":
                raise Malformed(f"it stands for the template parameter {item!r}")
        return item
