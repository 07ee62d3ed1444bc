"""Which operations each opset has kernels for, and the operators that each one becomes.

The dtypes are those that onnxruntime's CPU kernels compute correctly, which are fewer than the
standard allows. Spatial operations arrive with their channels first.
"""

from tfport.targets.onnx.kernels import elementwise, layers, movement, reductions
from tfport.targets.onnx.kernels.rows import ANY, EMITTERS, direct, emits, table

__all__ = [
    "ANY",
    "EMITTERS",
    "direct",
    "elementwise",
    "emits",
    "layers",
    "movement",
    "reductions",
    "table",
]
