"""Stands in for the package tf2onnx."""

from tfport.compat.tf2onnx import convert

__all__ = ["convert"]
