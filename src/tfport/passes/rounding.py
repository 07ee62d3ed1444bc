"""Rules that make FakeQuant cheap in a float file."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value
from tfport.passes.fusion import LINEAR
from tfport.passes.replay import RuleSet, made_by, only_made_for

RULES = RuleSet()


@RULES.on(ops.fake_quant)
def rounding_in_a_layer(node: Node) -> Value | None:
    """The scale and the half go into the layer before, and the bounds into its activation."""
    (x, low, high), attrs = node.inputs, node.attrs
    clip = only_made_for(x, ops.clip)
    inner = clip.inputs[0] if clip else x
    if not only_made_for(inner, *LINEAR) or not all(
        v.is_constant and v.size == 1 for v in (low, high)
    ):
        return None
    step = (high.array.item() - low.array.item()) / (2 ** attrs["bits"] - 1 - attrs["narrow"])
    if not step > 0:
        return None
    bounds = np.array(
        [clip.attrs["low"], clip.attrs["high"]] if clip else [-np.inf, np.inf], x.dtype
    )
    ends = np.rint(node.op.run([bounds, low.array, high.array], attrs, [x.dtype])[0].ravel() / step)
    levels = ops.clip(inner * (1 / step) + 0.5, low=float(ends[0]), high=float(ends[1]))
    return ops.floor(levels) * step


@RULES.on(ops.conv)
def of_a_scaled_input(node: Node) -> Value | None:
    x, w, bias = node.inputs
    scaled = made_by(x, ops.mul)
    if not scaled or not w.is_constant or scaled.inputs[0].op is not ops.floor:
        return None
    levels, step = scaled.inputs
    return node.again(levels, w * step, bias) if step.is_constant and not step.rank else None
