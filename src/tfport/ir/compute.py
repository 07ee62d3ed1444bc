"""Turns a symbolic dimension into operations that compute it at run time."""

import functools
import operator

import numpy as np

from tfport.ir.dims import Dim, Expr, Symbol
from tfport.ir.graph import Value
from tfport.ir.op import ACTIVE, OPS

_INT32 = np.dtype(np.int32)


def compute(dim: Dim) -> Value:
    """An int32 scalar in the current builder."""
    if isinstance(dim, int):
        return ACTIVE.get().operand(dim)
    terms = []
    for product, factor in sorted(dim.terms.items(), reverse=True):
        factors = [_compute_symbol(symbol) for symbol in product]
        if factor != 1 or not factors:
            factors.append(compute(factor))
        terms.append(functools.reduce(operator.mul, factors))
    return functools.reduce(operator.add, terms)


def _compute_symbol(symbol: Symbol) -> Value:
    if symbol.origin and not symbol.kind:
        value, part, index = symbol.origin
        element = OPS["shape"](value) if part == "shape" else value
        if element.rank:
            vector = element if element.rank == 1 else OPS["reshape"](element, [-1])
            element = OPS["gather"](vector, index, axis=0)
        return element if element.dtype == _INT32 else OPS["cast"](element, to=_INT32)
    a, b = map(compute, symbol.operands)
    if symbol.kind == "broadcast":
        chosen = OPS["select"](OPS["equal"](a, 1), b, a)
        if chosen.op is OPS["select"]:  # whose own rule cannot tell that this is a size
            chosen.learn(np.array(Expr({(symbol,): 1}), object))
        return chosen
    return OPS[{"min": "minimum", "max": "maximum"}.get(symbol.kind, symbol.kind)](a, b)
