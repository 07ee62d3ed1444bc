"""Reads a UFF file into the IR, giving each operator TensorFlow's meaning."""

import graphlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from tfport import ops
from tfport.errors import FormatError, UnsupportedError, UsageError
from tfport.ir import Builder, Dim, Graph, ShapeError, Value, constant, current, dims
from tfport.ops.windows import Padding
from tfport.targets.uff import plugins, schema, uff_pb2

_DTYPES = {code: dtype for dtype, code in schema.DTYPES.items()}


class Model(NamedTuple):
    graph: Graph
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


def read(data: bytes, shapes: Mapping[str, Sequence[int]] | None = None) -> Model:
    """`shapes` are needed for inputs that the file gives none."""
    try:
        meta = uff_pb2.MetaGraph.FromString(data)
        (main,) = meta.graphs
    except (DecodeError, ValueError):
        raise FormatError("the file is damaged, or is not UFF") from None
    referenced = {entry.key: entry.value for entry in meta.referenced_data}
    values: dict[str, Value] = {}
    inputs, batch = [], dims.unknown(1, name="batch")
    outputs = [name for n in main.nodes if n.operation == "MarkOutput" for name in n.inputs]
    with Builder() as builder:
        for node in _in_execution_order(main):
            builder.origin = node.id
            try:
                fields = {entry.key: _plain(entry.value, referenced) for entry in node.fields}
                if node.operation == "Input":
                    inputs.append(node.id)
                    values[node.id] = _input(node.id, batch, (shapes or {}).get(node.id), **fields)
                else:
                    values[node.id] = _operator(node, [values[x] for x in node.inputs], fields)
            except (KeyError, TypeError, ValueError, ShapeError) as error:
                raise FormatError(
                    f"cannot read the {node.operation} node {node.id} ({error!r})"
                ) from None
        graph = builder.finish([values[name] for name in outputs])
    return Model(graph, tuple(inputs), tuple(outputs))


def _in_execution_order(graph: uff_pb2.Graph) -> list[uff_pb2.Node]:
    nodes = {node.id: node for node in graph.nodes}
    order = graphlib.TopologicalSorter({node.id: node.inputs for node in graph.nodes})
    if len(nodes) < len(graph.nodes):
        raise FormatError("two nodes of the file have the same id")
    try:
        return [nodes[name] for name in order.static_order()]
    except graphlib.CycleError:
        raise FormatError("the nodes of the file form a cycle") from None
    except KeyError as error:
        raise FormatError(f"the file uses a node {error} that it does not have") from None


def _plain(data: uff_pb2.Data, referenced: Mapping[str, uff_pb2.Data]) -> Any:
    data = referenced[data.ref] if data.HasField("ref") else data
    kind = data.WhichOneof("kind")
    if kind is None:
        raise ValueError("a field is of an unknown kind")
    value = getattr(data, kind)
    if kind == "dtype":
        return _DTYPES[value]
    return tuple(value.val) if kind in ("i_list", "d_list") else value


def _input(
    name: str, batch: Dim, given: Sequence[int] | None, dtype: np.dtype, shape: tuple[int, ...]
) -> Value:
    if given is None and (not shape or -1 in shape[1:]):
        raise UsageError(f"the file does not say what shape {name} has; give it one")
    if given is None:
        return current().input(dtype, (batch if shape[0] == -1 else shape[0], *shape[1:]))
    fits = len(given) == len(shape) and all(
        own in (-1, size) for own, size in zip(shape, given, strict=True)
    )
    if shape and not fits:
        raise UsageError(f"{name} is {list(shape)} in the file, not {list(given)}")
    return current().input(dtype, tuple(given))


def _operator(node: uff_pb2.Node, inputs: list[Value], fields: dict[str, Any]) -> Value:
    if node.operation not in _OPERATORS:
        raise UnsupportedError(f"tfport cannot evaluate the {node.operation} node {node.id}")
    layouts = schema.INPUTS_ORDERS.get(node.operation)
    if layouts and fields.pop("inputs_orders") != schema.orders_message(layouts):
        raise UnsupportedError(f"the inputs of {node.id} are not in TensorFlow's layout")
    if node.operation in schema.FUNCTIONS and fields["func"] not in schema.RELUS:
        fields["func"] = schema.FUNCTIONS[node.operation][fields["func"]]
    return _OPERATORS[node.operation](*inputs, **fields)


def _padding(implicit_padding: str | None = None, padding: Sequence[int] = (0, 0)) -> Padding:
    if implicit_padding not in (None, "same"):
        raise ValueError(f"the padding {implicit_padding} is unknown")
    return "same" if implicit_padding else tuple((size, size) for size in padding)


def _no_bias(channels: Dim) -> Value:
    return ops.full([channels], 0, ops.FLOAT32)


def _conv(
    x: Value,
    kernel: Value,
    strides: tuple[int, ...],
    dilation: tuple[int, ...] = (1, 1),
    number_groups: int = 1,
    **padding: Any,
) -> Value:
    if number_groups > 1:  # TensorFlow's depthwise kernel, [h, w, channels, multiplier]
        kernel = ops.reshape(kernel, [*kernel.shape[:2], 1, -1])
    geometry = {"strides": strides, "dilations": dilation, "padding": _padding(**padding)}
    return ops.conv(x, kernel, _no_bias(kernel.shape[3]), groups=number_groups, **geometry)


def _conv_transpose(
    x: Value, kernel: Value, shape: Value, strides: tuple[int, ...], **padding: Any
) -> Value:
    geometry = {"strides": strides, "dilations": (1, 1), "padding": _padding(**padding)}
    bias = _no_bias(kernel.shape[2])
    return ops.conv_transpose(x, kernel, bias, shape.dims[1:3], groups=1, **geometry)


def _batch_norm(
    x: Value, gamma: Value, beta: Value, mean: Value, variance: Value, epsilon: float
) -> Value:
    return (x - mean) * (gamma * ops.rsqrt(variance + epsilon)) + beta


def _slice_of_shape(
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    begin_mask: int = 0,
    end_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    start, stop, step = (bound.array.item() for bound in (begin, end, strides))
    places = np.arange(len(x.dims), dtype=np.int32)
    span = slice(None if begin_mask else start, None if end_mask else stop, step)
    return ops.gather(x, places[start if shrink_axis_mask else span], axis=0)


_OPERATORS: dict[str, Callable[..., Value]] = {
    **plugins.READERS,
    "Activation": lambda x, func: (
        ops.clip(x, **schema.RELUS[func]) if func in schema.RELUS else func(x)
    ),
    "BatchNorm": _batch_norm,
    "Binary": lambda a, b, func: func(a, b),
    "Concat": lambda *parts, axis: ops.join(parts, axis),
    "Const": lambda dtype, shape, values: constant(np.frombuffer(values, dtype).reshape(shape)),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "Flatten": lambda x: ops.merge_axes(x, 1, x.rank - 1),
    "FullyConnected": lambda x, matrix: x @ matrix,
    "Identity": lambda x: x,
    "LRN": lambda x, window_size, alpha, beta, k: ops.lrn(
        x, radius=window_size, bias=k, alpha=alpha, beta=beta
    ),
    "MarkOutput": lambda x: x,
    "Pad": lambda x, paddings: ops.pad(x, paddings, x.dtype.type(0)),
    "Pool": lambda x, func, kernel, strides, implicit_padding=None: func(
        x, window=kernel, strides=strides, padding=_padding(implicit_padding)
    ),
    "Reduce": lambda x, func, axes, keepdims=False: func(
        x, axes=tuple(ops.axis_of(axis, x.rank) for axis in axes), keepdims=keepdims
    ),
    "Reshape": ops.reshape,
    "Shape": ops.shape,
    "Softmax": lambda x, axis=0: ops.softmax(x, axis=axis + 1),
    "Squeeze": lambda x, axes: ops.squeeze(x, axes=tuple(ops.axis_of(a, x.rank) for a in axes)),
    "Stack": lambda *parts, axis: ops.stack(parts, axis),
    "StridedSlice": _slice_of_shape,
    "Transpose": lambda x, permutation: ops.transpose(x, perm=permutation),
    "Unary": lambda x, func: func(x),
}
