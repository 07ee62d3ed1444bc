"""Small ops that TensorFlow's own Python functions leave in graphs."""

from typing import NamedTuple

from tfport import ops
from tfport.frontend.importers.basics import read_variable
from tfport.frontend.importers.functional import inline
from tfport.frontend.importers.shapes import shape
from tfport.frontend.items import Blocked, Item
from tfport.frontend.registry import Source, imports, int32
from tfport.ir import ShapeError, Value, constant


class Optional(NamedTuple):
    contents: tuple[Item, ...] | None


@imports("OptionalFromValue", "OptionalNone", takes="anything")
def optional(node: Source, *items: Item) -> Optional:
    return Optional(None if node.op == "OptionalNone" else items)


@imports("OptionalHasValue", takes="items")
def has_value(_: Source, item: Optional) -> Value:
    return constant(item.contents is not None)


@imports("OptionalGetValue", takes="items")
def get_value(_: Source, item: Optional) -> list[Item]:
    if item.contents is None:
        raise ShapeError("the optional is empty")
    return list(item.contents)


@imports("BatchFunction", takes="anything")
def batch_function(node: Source, *arguments: Item) -> list[Item]:
    """TensorFlow Serving's batching of requests, which does not change results."""
    return inline(node, node.attr("f"), arguments)


@imports("VariableShape", takes="items")
def variable_shape(node: Source, handle: Item) -> Item:
    value = read_variable(node, handle)
    return value if isinstance(value, Blocked) else shape(node, value)


def _formats(node: Source) -> tuple[str, str]:
    return node.attr("src_format", "NHWC"), node.attr("dst_format", "NCHW")


@imports("DataFormatDimMap")
def map_axes(node: Source, axes: Value) -> Value:
    source, destination = _formats(node)
    table = constant([destination.index(axis) for axis in source], axes.dtype)
    return ops.gather(table, int32(axes) % len(source), axis=0)


@imports("DataFormatVecPermute")
def permute_sizes(node: Source, sizes: Value) -> Value:
    source, destination = _formats(node)
    if sizes.static_shape[0] < len(source):
        source, destination = (x.replace("N", "").replace("C", "") for x in (source, destination))
    return ops.gather(sizes, [source.index(axis) for axis in destination], axis=0)
