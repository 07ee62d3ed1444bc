"""Rules that reach the same result by kernels that are faster in onnxruntime."""

import numpy as np

from tfport import ops
from tfport.ir import Node, Value
from tfport.ops.windows import no_padding
from tfport.passes.replay import RuleSet

RULES = RuleSet()


@RULES.on(ops.prelu)
def as_scalings(node: Node) -> Value | None:
    """PRelu is not vectorised, and would end the blocked layout that depthwise layers keep."""
    x, slope = node.inputs
    if x.op is not ops.conv or x.rank != 4 or not slope.is_constant:
        return None
    channels = x.shape[-1]
    if not isinstance(channels, int) or (slope.size, *slope.shape[-1:]) != (channels, channels):
        return None

    def scaled(data: Value, by: Value) -> Value:
        plain = {"strides": (1, 1), "dilations": (1, 1), "padding": no_padding(2)}
        w, bias = ops.reshape(by, [1, 1, 1, -1]), np.zeros(channels, x.dtype)
        return ops.conv(data, w, bias, groups=channels, **plain)

    return scaled(x, slope) + scaled(ops.clip(x, low=0.0, high=np.inf), 1 - slope)
