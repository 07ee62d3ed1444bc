"""How each IR operation is spelled in UFF. `limits` says which uses of them may come here."""

from tfport import ops
from tfport.ir import Node, Op, Value, constant
from tfport.ops.windows import Padding, no_padding
from tfport.passes.simplify import uniform
from tfport.targets.uff import plugins, schema
from tfport.targets.uff.nodes import Emitter, Field, Network, with_batch

_FUNCS = {
    op: (operation, func)
    for operation, functions in schema.FUNCTIONS.items()
    for func, op in functions.items()
}


def _elementwise(network: Network, node: Node) -> str:
    operation, func = _FUNCS[node.op]
    return network.add(operation, *node.inputs, func=func)


def _relu(network: Network, node: Node) -> str:
    (func,) = (name for name, bounds in schema.RELUS.items() if bounds == node.attrs)
    return network.add("Activation", *node.inputs, func=func)


def _reduce(network: Network, node: Node) -> str:
    operation, func = _FUNCS[node.op]
    return network.add(operation, *node.inputs, func=func, axes=node.attrs["axes"], keepdims=True)


def _padding(padding: Padding) -> dict[str, Field]:
    if padding == "same":
        return {"implicit_padding": "same"}
    return {} if padding == no_padding(2) else {"padding": [before for before, _ in padding]}


def _with_bias(network: Network, product: str, bias: Value) -> str:
    return product if uniform(bias) == 0 else network.add("Binary", product, bias, func="add")


def _shape_operand(x: Value) -> Value:
    return constant(with_batch(x), ops.INT32)


def _conv(network: Network, node: Node) -> str:
    (x, kernel, bias), attrs = node.inputs, node.attrs
    fields = _padding(attrs["padding"])
    if attrs["groups"] > 1:
        kernel = ops.transpose(kernel, perm=(0, 1, 3, 2))
        fields["number_groups"] = attrs["groups"]
    product = network.add(
        "Conv", x, kernel, strides=attrs["strides"], dilation=attrs["dilations"], **fields
    )
    return _with_bias(network, product, bias)


def _conv_transpose(network: Network, node: Node) -> str:
    (x, kernel, bias, _), attrs = node.inputs, node.attrs
    inputs, fields = (x, kernel, _shape_operand(node.output)), _padding(attrs["padding"])
    product = network.add("ConvTranspose", *inputs, strides=attrs["strides"], **fields)
    return _with_bias(network, product, bias)


def _dense(network: Network, node: Node) -> str:
    x, matrix, bias = node.inputs
    return _with_bias(network, network.add("FullyConnected", x, matrix), bias)


def _pool(network: Network, node: Node) -> str:
    (operation, func), attrs = _FUNCS[node.op], node.attrs
    fields = {"kernel": attrs["window"], "strides": attrs["strides"], **_padding(attrs["padding"])}
    return network.add(operation, *node.inputs, func=func, **fields)


def _lrn(network: Network, node: Node) -> str:
    alpha, beta, bias = (float(node.attrs[name]) for name in ("alpha", "beta", "bias"))
    return network.add(
        "LRN", *node.inputs, window_size=node.attrs["radius"], alpha=alpha, beta=beta, k=bias
    )


def _reshape(network: Network, node: Node) -> str:
    x = node.inputs[0]
    # NVIDIA's files show Flatten on an input, and Reshape after a Conv, where order matters.
    if node.output.rank == 2 and x.node is None:
        return network.add("Flatten", x)
    return network.add("Reshape", x, _shape_operand(node.output))


def _pad(network: Network, node: Node) -> str:
    x, paddings, _ = node.inputs
    return network.add("Pad", x, constant(ops.borders(paddings), ops.INT32))


_BY_OPERATION: dict[str, Emitter] = {"Reduce": _reduce, "Pool": _pool}

EMITTERS: dict[Op, Emitter] = {
    **{op: _BY_OPERATION.get(operation, _elementwise) for op, (operation, _) in _FUNCS.items()},
    **dict.fromkeys((ops.reshape, ops.squeeze, ops.expand_dims), _reshape),
    **plugins.EMITTERS,
    ops.clip: _relu,
    ops.conv: _conv,
    ops.conv_transpose: _conv_transpose,
    ops.dense: _dense,
    ops.lrn: _lrn,
    ops.pad: _pad,
    ops.concat: lambda network, node: network.add("Concat", *node.inputs, axis=node.attrs["axis"]),
    # Softmax alone does not count the batch among its axes.
    ops.softmax: lambda network, node: network.add("Softmax", *node.inputs, axis=0),
    ops.transpose: lambda network, node: network.add(
        "Transpose", *node.inputs, permutation=node.attrs["perm"]
    ),
}
