"""The interfaces of the tools that tfport replaces, turned into calls of `tfport.convert`.

from tfport.compat import lite, tf2onnx, uff
"""
