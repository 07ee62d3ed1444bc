"""Moves a max pool ahead of rising functions, which then work on fewer elements."""

from tfport import ops
from tfport.ir import Node, Value
from tfport.passes.replay import RuleSet, only_made_for

RULES = RuleSet()
_RISING = (ops.elu, ops.sigmoid, ops.tanh, ops.add, ops.sub)
_RISING_IF_POSITIVE = (ops.leaky_relu, ops.prelu, ops.mul, ops.div)


@RULES.on(ops.max_pool)
def before_a_rising_function(node: Node) -> Value | None:
    """A ReLU stays, since the layer before it does its work."""
    inner = only_made_for(node.inputs[0], *_RISING, *_RISING_IF_POSITIVE)
    if not inner or max(node.attrs["strides"]) == 1 or node.output.dtype != ops.FLOAT32:
        return None
    x, *rest = inner.inputs
    by_channel = all(c.is_constant and c.size in (1, *c.shape[-1:]) for c in rest)
    if not by_channel or x.shape != inner.output.shape or node.attrs.get("channels_first"):
        return None
    if inner.op in _RISING_IF_POSITIVE:
        if not (rest[0].array.min() if rest else inner.attrs["alpha"]) > 0:
            return None
    return inner.again(node.again(x), *rest)
