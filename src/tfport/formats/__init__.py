"""Reads what TensorFlow saved as a graph with lazy weights."""

from tfport.formats.locate import load
from tfport.formats.model import DataType, Function, Model, Node, Signature, Tensor

__all__ = ["DataType", "Function", "Model", "Node", "Signature", "Tensor", "load"]
