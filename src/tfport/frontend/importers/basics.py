"""Constants, variables, placeholders, random numbers, and ops that pass their input on."""

import numpy as np

from tfport import ops
from tfport.frontend.items import Blocked, Complex, Item, Noise, Resource, Unsupported
from tfport.frontend.registry import Source, imports, int32, refuses
from tfport.ir import Value, constant

_LARGEST_SPREAD = 1 << 24  # a constant of one number that is larger is filled at run time


def tensor_item(array: np.ndarray) -> Item:
    if array.dtype.kind == "c":
        return Complex(constant(array.real), constant(array.imag))
    if array.dtype.kind not in "biuf":
        raise Unsupported("holds strings, which no target has")
    if array.size > _LARGEST_SPREAD and not any(array.strides):
        return ops.broadcast_to(array.flat[0], array.shape)
    return constant(array)


@imports("Const", "HostConst")
def const(node: Source) -> Item:
    return tensor_item(node.attr("value"))


@imports(
    *("Identity", "RefIdentity", "StopGradient", "PreventGradient", "Snapshot", "DeepCopy"),
    *("CheckNumerics", "CheckNumericsV2", "Print", "GuaranteeConst", "EnsureShape", "Copy"),
    *("CopyHost", "DebugIdentity", "DebugIdentityV2", "DebugIdentityV3", "DebugGradientIdentity"),
    *("PlaceholderWithDefault", "OptimizationBarrier"),
    takes="anything",
)
def identity(_: Source, x: Item, *__: Item) -> list[Item]:
    return [x]


@imports("IdentityN", takes="anything")
def identity_n(_: Source, *items: Item) -> list[Item]:
    return list(items)


refuses(
    "is inside a loop, where a model cannot be cut",
    *("Enter", "RefEnter", "NextIteration", "RefNextIteration", "LoopCond"),
)
refuses(
    "has no value; name it with --input, or fix it with --pin NAME=VALUE",
    *("Placeholder", "PlaceholderV2"),
)


def saved_value(node: Source, variable: Resource) -> Item:
    session, name = node.session, variable.node.name
    if name in session.stateful:
        return Blocked(
            variable.node,
            "carries state from call to call; make the tensor read from it an --input, "
            "and its next value an --output",
        )
    if name not in session.model.variables:
        return Blocked(
            variable.node,
            "has no saved value, as the graph was never frozen; "
            "give the checkpoint or the SavedModel instead",
        )
    session.read.add(name)
    return tensor_item(session.model.variables[name])


@imports("Variable", "VariableV2")
def variable(node: Source) -> Item:
    return saved_value(node, Resource(node.node))


@imports("VarHandleOp")
def variable_handle(node: Source) -> Resource:
    return Resource(node.node)


@imports("ReadVariableOp", takes="items")
def read_variable(node: Source, handle: Item) -> Item:
    """Freezing by hand can leave a read of a constant."""
    return saved_value(node, handle) if isinstance(handle, Resource) else handle


@imports("ResourceGather", "ResourceGatherNd", takes="items")
def resource_gather(node: Source, handle: Item, indices: Value) -> Item:
    table, batch_axes = read_variable(node, handle), node.attr("batch_dims", 0)
    if not isinstance(table, Value):
        return table
    if node.op == "ResourceGatherNd":
        return ops.gather_nd(table, int32(indices))
    return ops.gather_batched(table, int32(indices), batch_axes, batch_axes)


@imports("Assign", takes="anything")
def assign(_: Source, __: Item, value: Item) -> list[Item]:
    return [value]


@imports("AssignAdd", "AssignSub")
def assign_changed(node: Source, x: Value, change: Value) -> Value:
    return x + change if node.op == "AssignAdd" else x - change


_RANDOM = (
    "draws random numbers on the path to an output; if it is dropout, --pin its keep "
    "probability to 1 or its rate to 0"
)


@imports("RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2", takes="anything")
def random_uniform(node: Source, shape: Item, *_: Item) -> Item:
    blocked = Blocked(node.node, _RANDOM)
    return Noise(blocked, int32(shape), 0, 1) if isinstance(shape, Value) else blocked


refuses(
    "draws random numbers; make its result an --input, or end the model before it",
    *("RandomStandardNormal", "TruncatedNormal", "RandomUniformInt", "Multinomial"),
    *("RandomShuffle", "RandomGamma", "RandomPoissonV2", "ParameterizedTruncatedNormal"),
)
