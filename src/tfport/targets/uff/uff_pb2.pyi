from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DataType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DT_INVALID: _ClassVar[DataType]
    DT_INT32: _ClassVar[DataType]
    DT_FLOAT32: _ClassVar[DataType]
DT_INVALID: DataType
DT_INT32: DataType
DT_FLOAT32: DataType

class MetaGraph(_message.Message):
    __slots__ = ("version", "descriptor_core_version", "descriptors", "graphs", "referenced_data")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTOR_CORE_VERSION_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTORS_FIELD_NUMBER: _ClassVar[int]
    GRAPHS_FIELD_NUMBER: _ClassVar[int]
    REFERENCED_DATA_FIELD_NUMBER: _ClassVar[int]
    version: int
    descriptor_core_version: int
    descriptors: _containers.RepeatedCompositeFieldContainer[Descriptor]
    graphs: _containers.RepeatedCompositeFieldContainer[Graph]
    referenced_data: _containers.RepeatedCompositeFieldContainer[Entry]
    def __init__(self, version: _Optional[int] = ..., descriptor_core_version: _Optional[int] = ..., descriptors: _Optional[_Iterable[_Union[Descriptor, _Mapping]]] = ..., graphs: _Optional[_Iterable[_Union[Graph, _Mapping]]] = ..., referenced_data: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ...) -> None: ...

class Descriptor(_message.Message):
    __slots__ = ("id", "version")
    ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    id: str
    version: int
    def __init__(self, id: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class Graph(_message.Message):
    __slots__ = ("id", "nodes")
    ID_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    id: str
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    def __init__(self, id: _Optional[str] = ..., nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("id", "inputs", "operation", "fields")
    ID_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    id: str
    inputs: _containers.RepeatedScalarFieldContainer[str]
    operation: str
    fields: _containers.RepeatedCompositeFieldContainer[Entry]
    def __init__(self, id: _Optional[str] = ..., inputs: _Optional[_Iterable[str]] = ..., operation: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: str
    value: Data
    def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Data, _Mapping]] = ...) -> None: ...

class Data(_message.Message):
    __slots__ = ("s", "d", "d_list", "b", "i", "i_list", "blob", "ref", "dtype", "dim_orders_list")
    S_FIELD_NUMBER: _ClassVar[int]
    D_FIELD_NUMBER: _ClassVar[int]
    D_LIST_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    I_FIELD_NUMBER: _ClassVar[int]
    I_LIST_FIELD_NUMBER: _ClassVar[int]
    BLOB_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    DIM_ORDERS_LIST_FIELD_NUMBER: _ClassVar[int]
    s: str
    d: float
    d_list: Doubles
    b: bool
    i: int
    i_list: Integers
    blob: bytes
    ref: str
    dtype: DataType
    dim_orders_list: OrdersList
    def __init__(self, s: _Optional[str] = ..., d: _Optional[float] = ..., d_list: _Optional[_Union[Doubles, _Mapping]] = ..., b: _Optional[bool] = ..., i: _Optional[int] = ..., i_list: _Optional[_Union[Integers, _Mapping]] = ..., blob: _Optional[bytes] = ..., ref: _Optional[str] = ..., dtype: _Optional[_Union[DataType, str]] = ..., dim_orders_list: _Optional[_Union[OrdersList, _Mapping]] = ...) -> None: ...

class Doubles(_message.Message):
    __slots__ = ("val",)
    VAL_FIELD_NUMBER: _ClassVar[int]
    val: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, val: _Optional[_Iterable[float]] = ...) -> None: ...

class Integers(_message.Message):
    __slots__ = ("val",)
    VAL_FIELD_NUMBER: _ClassVar[int]
    val: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, val: _Optional[_Iterable[int]] = ...) -> None: ...

class OrdersList(_message.Message):
    __slots__ = ("val",)
    VAL_FIELD_NUMBER: _ClassVar[int]
    val: _containers.RepeatedCompositeFieldContainer[Orders]
    def __init__(self, val: _Optional[_Iterable[_Union[Orders, _Mapping]]] = ...) -> None: ...

class Orders(_message.Message):
    __slots__ = ("orders",)
    ORDERS_FIELD_NUMBER: _ClassVar[int]
    orders: _containers.RepeatedCompositeFieldContainer[Order]
    def __init__(self, orders: _Optional[_Iterable[_Union[Order, _Mapping]]] = ...) -> None: ...

class Order(_message.Message):
    __slots__ = ("key", "value")
    KEY_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    key: int
    value: Integers
    def __init__(self, key: _Optional[int] = ..., value: _Optional[_Union[Integers, _Mapping]] = ...) -> None: ...
