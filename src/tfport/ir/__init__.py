"""Values, dimensions, graphs and the builder: everything but the meaning of operations."""

from tfport.ir.builder import Builder, Rule, Rules, constant, current
from tfport.ir.dims import Dim, Expr, Shape, ShapeError
from tfport.ir.graph import Graph, Interface, Node, Value
from tfport.ir.grid import Grid
from tfport.ir.op import Op, Operand, Type

__all__ = [
    "Builder",
    "Dim",
    "Expr",
    "Graph",
    "Grid",
    "Interface",
    "Node",
    "Op",
    "Operand",
    "Rule",
    "Rules",
    "Shape",
    "ShapeError",
    "Type",
    "Value",
    "constant",
    "current",
]
