"""Rules that move transposes towards the outputs, where they meet others and cancel."""

from collections.abc import Sequence
from typing import Any

from tfport import ops
from tfport.ir import Node, Shape, Value
from tfport.passes.replay import RuleSet, made_by
from tfport.passes.simplify import ELEMENTWISE

RULES = RuleSet()
Perm = tuple[int, ...]


def inverse(perm: Sequence[int]) -> Perm:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def moves_nothing(shape: Shape, perm: Perm) -> bool:
    """Whether a transpose is a mere reshape."""
    moved = [axis for axis in perm if shape[axis] != 1]
    return moved == sorted(moved)


def _perm_of(values: Sequence[Value]) -> Perm | None:
    """The first transpose among operands, if the others can follow it at no cost."""
    perms = [x.node.attrs["perm"] for x in values if x.node and x.node.op is ops.transpose]
    if not perms:
        return None
    perm = perms[0]
    for x in values:
        inner = made_by(x, ops.transpose)
        if x.rank > len(perm):
            return None
        shape = (1,) * (len(perm) - x.rank) + x.shape
        is_free = x.is_constant or (not inner and moves_nothing(shape, inverse(perm)))
        if not (is_free or (inner and inner.attrs["perm"] == perm)):
            return None
    return perm


def _before(x: Value, perm: Perm) -> Value:
    """What gives `x`, or broadcasts like it, when it is transposed by `perm`."""
    if inner := made_by(x, ops.transpose):
        return inner.inputs[0]
    if not x.rank:
        return x
    if x.is_constant:
        full = ops.reshape(x, (1,) * (len(perm) - x.rank) + x.shape)
        return ops.transpose(full, perm=inverse(perm))
    shape = (1,) * (len(perm) - x.rank) + x.shape
    return ops.reshape(x, [shape[axis] for axis in inverse(perm)])


def _reordered(listed: Sequence[Any], perm: Perm) -> list[Any]:
    return [listed[axis] for axis in inverse(perm)]


@RULES.on(ops.transpose)
def merge(node: Node) -> Value | None:
    (x,), perm = node.inputs, node.attrs["perm"]
    if perm == tuple(range(x.rank)):
        return x
    if inner := made_by(x, ops.transpose):
        return ops.transpose(inner.inputs[0], perm=tuple(inner.attrs["perm"][a] for a in perm))
    return None


@RULES.on(*ELEMENTWISE)
def through_elementwise(node: Node) -> Value | None:
    if (perm := _perm_of(node.inputs)) is None:
        return None
    return ops.transpose(node.again(*(_before(x, perm) for x in node.inputs)), perm=perm)


@RULES.on(ops.concat, ops.split, ops.softmax, ops.log_softmax, ops.cumsum, ops.cumprod)
def through_one_axis(node: Node) -> list[Value] | None:
    if (perm := _perm_of(node.inputs)) is None:
        return None
    attrs = node.attrs | {"axis": perm[node.attrs["axis"]]}
    results = node.op.many(*(_before(x, perm) for x in node.inputs), **attrs)
    return [ops.transpose(result, perm=perm) for result in results]


def _without(perm: Perm, axes: Sequence[int]) -> Perm:
    left = [source for axis, source in enumerate(perm) if axis not in axes]
    return inverse(inverse(left))


@RULES.on(*ops.REDUCTIONS, ops.squeeze, ops.argmax, ops.argmin)
def through_reduction(node: Node) -> Value | None:
    if (inner := made_by(node.inputs[0], ops.transpose)) is None:
        return None
    perm, axes = inner.attrs["perm"], node.attrs.get("axes") or (node.attrs["axis"],)
    moved = tuple(sorted(perm[axis] for axis in axes))
    changes = {"axes": moved} if "axes" in node.attrs else {"axis": moved[0]}
    result = node.again(inner.inputs[0], **changes)
    return ops.transpose(result, perm=perm if result.rank == len(perm) else _without(perm, axes))


@RULES.on(ops.pad, ops.mirror_pad, ops.window, ops.slice, ops.tile)
def through_boxes(node: Node) -> Value | None:
    if (inner := made_by(node.inputs[0], ops.transpose)) is None:
        return None
    perm = inner.attrs["perm"]
    rest = [ops.gather(x, inverse(perm), axis=0) if x.rank else x for x in node.inputs[1:]]
    changes = {
        key: tuple(_reordered(node.attrs[key], perm)) for key in node.attrs.keys() & {"strides"}
    }
    return ops.transpose(node.again(inner.inputs[0], *rest, **changes), perm=perm)


@RULES.on(ops.shape)
def shape_of_transposed(node: Node) -> Value | None:
    inner = made_by(node.inputs[0], ops.transpose)
    return ops.gather(ops.shape(inner.inputs[0]), inner.attrs["perm"], axis=0) if inner else None
