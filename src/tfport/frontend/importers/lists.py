"""TensorArrays, whose flow value stands for the list, and TensorLists."""

import itertools

from tfport import ops
from tfport.frontend.items import Item
from tfport.frontend.registry import Source, imports, int32, scalar
from tfport.frontend.tensor_list import Hint, TensorList
from tfport.ir import Dim, Value, current, dims


def _number(value: Value) -> Dim:
    return int32(scalar(value)).dims[0]


def _versions(name: str) -> list[str]:
    return [f"TensorArray{name}{version}" for version in ("", "V2", "V3")]


def _array(node: Source, handle: TensorList, flow: Item) -> TensorList:
    array = flow if isinstance(flow, TensorList) else handle
    return array.hinted(node.attr("element_shape", None))


def _scattered(target: TensorList, indices: Value, rows: Value) -> TensorList:
    indices = int32(indices)
    if ops.counts_up(indices) and target.layout is None:
        size = dims.maximum(target.size, indices.size) if target.grows else target.size
        return target.filled(rows).resized(size)
    if indices.is_constant and indices.is_tracked:
        for row, index in enumerate(indices.dims):
            target = target.written(index, ops.pick(rows, 0, row))
        return target
    if target.grows:
        last = _number(ops.reduce_max(indices, axes=(0,), keepdims=False))
        target = target.resized(dims.maximum(target.size, last + 1))
    before = target.hinted(rows.shape[1:]).stacked()
    return target.filled(ops.scatter(before, ops.unsqueeze(indices, 1), rows))


def _gathered(source: TensorList, indices: Value) -> Value:
    indices = int32(indices)
    if ops.counts_up(indices):
        return source.resized(indices.size).stacked()
    if indices.is_constant and isinstance(source.store, dict) and indices.size:
        return ops.stack([source.read(index) for index in indices.dims])
    return ops.gather(source.stacked(), indices, axis=0)


def _split(target: TensorList, x: Value, lengths: Value) -> TensorList:
    sizes = int32(lengths).dims
    target = target.resized(len(sizes))
    for index, end in enumerate(itertools.accumulate(sizes)):
        target = target.written(index, ops.narrow(x, 0, end - sizes[index], sizes[index]))
    return target


@imports(*_versions(""))
def tensor_array(node: Source, size: Value) -> list[TensorList]:
    hint, grows = node.attr("element_shape", None), node.attr("dynamic_size", False)
    return [TensorList(node.dtype("dtype"), _number(size), hint, grows)] * 2


@imports(*_versions("Write"), takes="items")
def array_write(node: Source, handle: TensorList, index: Value, x: Value, flow: Item) -> TensorList:
    return _array(node, handle, flow).written(_number(index), x)


@imports(*_versions("Read"), takes="items")
def array_read(node: Source, handle: TensorList, index: Value, flow: Item) -> Value:
    return _array(node, handle, flow).read(_number(index))


@imports(*_versions("Size"), takes="items")
def array_size(node: Source, handle: TensorList, flow: Item) -> Value:
    return current().operand(_array(node, handle, flow).size)


@imports(*_versions("Scatter"), takes="items")
def array_scatter(node: Source, handle: TensorList, indices: Value, x: Value, flow: Item) -> Item:
    return _scattered(_array(node, handle, flow), indices, x)


@imports("TensorArrayUnpack", takes="items")
def array_unpack(node: Source, handle: TensorList, x: Value, flow: Item) -> TensorList:
    return _scattered(_array(node, handle, flow), ops.iota(x.shape[0]), x)


@imports(*_versions("Gather"), takes="items")
def array_gather(node: Source, handle: TensorList, indices: Value, flow: Item) -> Value:
    return _gathered(_array(node, handle, flow), indices)


@imports("TensorArrayPack", takes="items")
def array_pack(node: Source, handle: TensorList, flow: Item) -> Value:
    return _array(node, handle, flow).stacked()


@imports(*_versions("Concat"), takes="items")
def array_concat(node: Source, handle: TensorList, flow: Item) -> tuple[Value, Value]:
    rest = node.attr("element_shape_except0", None)
    return _array(node, handle, flow).hinted(None if rest is None else (0, *rest)).concatenated()


@imports(*_versions("Split"), takes="items")
def array_split(node: Source, handle: TensorList, x: Value, lengths: Value, flow: Item) -> Item:
    return _split(_array(node, handle, flow), x, lengths)


def _hint(shape: Value) -> Hint:
    """A scalar stands for an unknown rank, and -1 for an unknown size."""
    if shape.rank == 0 or not shape.is_static:
        return None
    return tuple(size if dims.at_most(0, size) else None for size in int32(shape).dims)


def _new_list(node: Source, shape: Value, size: Dim = 0) -> TensorList:
    return TensorList(node.dtype("element_dtype"), size, _hint(shape))


def _growing(source: TensorList) -> TensorList:
    result = source.hinted(None)
    result.grows = True
    return result


@imports("TensorListReserve")
def reserve(node: Source, shape: Value, size: Value) -> TensorList:
    return _new_list(node, shape, _number(size))


@imports("EmptyTensorList")
def empty(node: Source, shape: Value, _: Value) -> TensorList:
    return _new_list(node, shape)


@imports("TensorListFromTensor")
def from_tensor(node: Source, x: Value, shape: Value) -> TensorList:
    return _new_list(node, shape).filled(x)


@imports("TensorListSplit")
def list_split(node: Source, x: Value, shape: Value, lengths: Value) -> TensorList:
    return _split(_new_list(node, shape), x, lengths)


@imports("TensorListScatter", "TensorListScatterV2")
def list_scatter(node: Source, x: Value, indices: Value, shape: Value, *size: Value) -> TensorList:
    length = dims.maximum(_number(size[0]), 0) if size else 0
    return _scattered(_growing(_new_list(node, shape, length)), indices, x)


@imports("TensorListScatterIntoExistingList", takes="items")
def list_scatter_into(_: Source, source: TensorList, x: Value, indices: Value) -> TensorList:
    return _scattered(_growing(source), indices, x)


@imports("TensorListSetItem", takes="items")
def set_item(node: Source, source: TensorList, index: Value, x: Value) -> TensorList:
    if node.attr("resize_if_index_out_of_bounds", False):
        source = _growing(source)
    return source.written(_number(index), x)


@imports("TensorListPushBack", takes="items")
def push_back(_: Source, source: TensorList, x: Value) -> TensorList:
    return _growing(source).written(source.size, x)


@imports("TensorListPopBack", takes="items")
def pop_back(_: Source, source: TensorList, *shape: Value) -> list[Item]:
    last = source.hinted(_hint(shape[0]) if shape else None).read(source.size - 1)
    return [source.resized(source.size - 1), last]


@imports("TensorListGetItem", takes="items")
def get_item(_: Source, source: TensorList, index: Value, *shape: Value) -> Value:
    return source.hinted(_hint(shape[0]) if shape else None).read(_number(index))


@imports("TensorListStack", takes="items")
def list_stack(_: Source, source: TensorList, *shape: Value) -> Value:
    return source.hinted(_hint(shape[0]) if shape else None).stacked()


@imports("TensorListGather", takes="items")
def list_gather(_: Source, source: TensorList, indices: Value, *shape: Value) -> Value:
    return _gathered(source.hinted(_hint(shape[0]) if shape else None), indices)


@imports("TensorListConcat", "TensorListConcatV2", takes="items")
def list_concat(node: Source, source: TensorList, *shapes: Value) -> tuple[Value, Value]:
    hint = _hint(shapes[0]) if shapes else node.attr("element_shape", None)
    return source.hinted(hint).concatenated()


@imports("TensorListLength", takes="items")
def list_length(_: Source, source: TensorList) -> Value:
    return current().operand(source.size)


@imports("TensorListResize", takes="items")
def list_resize(_: Source, source: TensorList, size: Value) -> TensorList:
    return source.resized(_number(size))


@imports("TensorListElementShape", takes="items")
def element_shape(node: Source, source: TensorList) -> Value:
    hint = source.hint
    shape = -1 if hint is None else [-1 if size is None else size for size in hint]
    return ops.astype(shape, node.dtype("shape_type"))
