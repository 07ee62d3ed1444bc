"""A dimension is an integer, or a polynomial over symbols that are only known at run time."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from tfport.text import show_shape

LARGEST = 2**31 - 1
_LONGEST_SUM = 2048  # a detector adds up a count for each class
_MOST_FACTORS = 40
_serials = itertools.count()


class ShapeError(Exception):
    """The operands of an operation do not fit together."""

    origin = ""
    """The TensorFlow node, if a pass found this out."""


class Symbol:
    """An unknown integer between `low` and `high`.

    It is either `kind` applied to `operands`, or read from `origin`, which is a value, whether
    to look at its "shape" or its "contents", and a position there.
    """

    __slots__ = ("derived", "high", "kind", "low", "name", "operands", "origin", "serial")

    def __init__(self, low: float, high: float, name: str = "") -> None:
        self.low, self.high, self.name = low, high, name
        self.serial = next(_serials)
        self.kind = ""
        self.operands: tuple[Dim, ...] = ()
        self.origin: tuple[Any, str, int] | None = None
        self.derived: dict[tuple[str, Dim, Dim], Expr] = {}

    def __lt__(self, other: Symbol) -> bool:
        return self.serial < other.serial

    def __repr__(self) -> str:
        return f"{self.kind}{self.operands}" if self.kind else self.name or f"n{self.serial}"


Terms: TypeAlias = dict[tuple[Symbol, ...], int]


class Expr:
    """A sum of products of symbols. Equal polynomials compare equal; a constant is an int."""

    __slots__ = ("_hash", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._hash = hash(frozenset(terms.items()))

    @property
    def symbol(self) -> Symbol | None:
        """The symbol, if this is nothing more than one."""
        (product, factor), *others = self.terms.items()
        return product[0] if factor == 1 and len(product) == 1 and not others else None

    def symbols(self) -> Iterator[Symbol]:
        return itertools.chain.from_iterable(self.terms)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.terms == other.terms

    def __add__(self, other: Dim) -> Dim:
        if not isinstance(other, int | Expr):
            return NotImplemented
        return _sum(itertools.chain(self.terms.items(), _terms(other).items()))

    def __mul__(self, other: Dim) -> Dim:
        if not isinstance(other, int | Expr):
            return NotImplemented
        pairs = itertools.product(self.terms.items(), _terms(other).items())
        return _sum((tuple(sorted(p + q)), a * b) for (p, a), (q, b) in pairs)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return floor_div(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return floor_div(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - other * (self // other)

    def __rmod__(self, other: Dim) -> Dim:
        return other - self * (other // self)

    def __repr__(self) -> str:
        return "+".join(
            "*".join(map(repr, product if factor == 1 and product else (factor, *product)))
            for product, factor in self.terms.items()
        )


Dim: TypeAlias = int | Expr
Shape: TypeAlias = tuple[Dim, ...]


def _terms(dim: Dim) -> Terms:
    return dim.terms if isinstance(dim, Expr) else {(): dim}


def _sum(terms: Iterable[tuple[tuple[Symbol, ...], int]]) -> Dim:
    total: Terms = {}
    for product, factor in terms:
        total[product] = total.get(product, 0) + factor
    total = {product: factor for product, factor in total.items() if factor}
    return Expr(total) if any(total) else total.get((), 0)


def unknown(low: float = 0, high: float = LARGEST, name: str = "") -> Dim:
    return int(low) if low == high else Expr({(Symbol(low, high, name),): 1})


def next_serial() -> int:
    """Symbols made from now on have a higher serial than this."""
    return next(_serials)


def is_unwieldy(dim: Dim) -> bool:
    """Whether arithmetic has grown a polynomial past any use as a dimension."""
    if not isinstance(dim, Expr):
        return False
    degrees = list(map(len, dim.terms))
    return sum(degrees) > (_LONGEST_SUM if max(degrees) == 1 else _MOST_FACTORS)


def bounds(dim: Dim) -> tuple[float, float]:
    if isinstance(dim, int):
        return dim, dim
    low: float = 0
    high: float = 0
    for product, factor in dim.terms.items():
        ends: list[float] = [factor]
        for symbol in product:
            ends = [a * b if a and b else 0 for a in ends for b in (symbol.low, symbol.high)]
            ends = [min(ends), max(ends)]
        low, high = low + ends[0], high + ends[-1]
    return low, high


def at_most(a: Dim, b: Dim) -> bool:
    """Whether a <= b is certain."""
    if isinstance(a, int) and isinstance(b, int):
        return a <= b
    return bounds(a - b)[1] <= 0 or _picks("min", a, b) or _picks("max", b, a)


def _picks(kind: str, dim: Dim, operand: Dim) -> bool:
    symbol = dim.symbol if isinstance(dim, Expr) else None
    return symbol is not None and symbol.kind == kind and operand in symbol.operands


def _derive(kind: str, a: Dim, b: Dim, low: float, high: float) -> Dim:
    """Equal derivations give one symbol, kept on their youngest operand to die with the graph."""
    if low == high:
        return int(low)
    owner = max(symbol for dim in (a, b) if isinstance(dim, Expr) for symbol in dim.symbols())
    found = owner.derived.get((kind, a, b))
    if found is None:
        symbol = Symbol(low, high)
        symbol.kind, symbol.operands = kind, (a, b)
        found = owner.derived[kind, a, b] = Expr({(symbol,): 1})
        if kind != "floor_div":
            owner.derived[kind, b, a] = found
    return found


def minimum(a: Dim, b: Dim) -> Dim:
    if at_most(a, b):
        return a
    return b if at_most(b, a) else _derive("min", a, b, *map(min, bounds(a), bounds(b)))


def maximum(a: Dim, b: Dim) -> Dim:
    if at_most(a, b):
        return b
    return a if at_most(b, a) else _derive("max", a, b, *map(max, bounds(a), bounds(b)))


def floor_div(a: Dim, b: Dim) -> Dim:
    if b == 0:
        raise ShapeError("a size is divided by zero")
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    if isinstance(b, Expr) or b < 0:
        if (quotient := _exact_quotient(a, b)) is not None:
            return quotient
        low, high = bounds(a)
        positive = low >= 0 and bounds(b)[0] >= 0
        return _derive("floor_div", a, b, *((0, high) if positive else (-math.inf, math.inf)))
    whole = _sum((p, k // b) for p, k in _terms(a).items() if not p or k % b == 0)
    rest = a - whole * b
    if isinstance(rest, int):
        return whole
    offset = rest.terms.get((), 0)
    inner = rest - offset
    symbol = inner.symbol if isinstance(inner, Expr) else None
    if (
        symbol
        and symbol.kind == "floor_div"
        and isinstance(by := symbol.operands[1], int)
        and by > 0
    ):
        return whole + floor_div(symbol.operands[0] + offset * by, b * by)
    low, high = (end // b if math.isfinite(end) else end for end in bounds(rest))
    return whole + _derive("floor_div", rest, b, low, high)


def _exact_quotient(a: Dim, b: Dim) -> Dim | None:
    """a / b, found by dividing a's terms by the one term of b, or by a constant ratio."""
    divisor, by = max(_terms(b).items())
    terms = []
    for product, factor in _terms(a).items():
        left = list(product)
        for symbol in divisor:
            if symbol in left:
                left.remove(symbol)
        if len(left) + len(divisor) == len(product) and factor % by == 0:
            terms.append((tuple(left), factor // by))
    quotient = _sum(terms)
    return quotient if quotient * b == a else None


def ceil_div(a: Dim, b: int) -> Dim:
    return (a + (b - 1)) // b


def product(dims: Iterable[Dim]) -> Dim:
    total: Dim = 1
    for dim in dims:
        total = total * dim
    return total


def same(a: Dim, b: Dim, what: str = "sizes") -> Dim:
    """The better known of two dimensions that have to be equal."""
    if isinstance(a, int) and isinstance(b, int) and a != b:
        raise ShapeError(f"{what} differ: {a} and {b}")
    return b if isinstance(b, int) else a


def broadcast(shapes: Sequence[Shape]) -> Shape:
    result = shapes[0]
    for shape in shapes[1:]:
        if shape != result and shape:
            pairs = itertools.zip_longest(reversed(result), reversed(shape), fillvalue=1)
            try:
                result = tuple(reversed([_broadcast_pair(a, b) for a, b in pairs]))
            except ShapeError:
                raise ShapeError(
                    f"{show_shape(result)} and {show_shape(shape)} do not broadcast"
                ) from None
    return result


def _broadcast_pair(a: Dim, b: Dim) -> Dim:
    if a == b or b == 1 or _picks("broadcast", a, b):
        return a
    if a == 1 or _picks("broadcast", b, a):
        return b
    if isinstance(a, int) or isinstance(b, int):
        return same(a, b)
    return _derive("broadcast", a, b, 0, max(bounds(a)[1], bounds(b)[1]))


def is_static(shape: Iterable[Dim]) -> bool:
    return Expr not in map(type, shape)


def _symbols_behind(dim: Dim) -> set[Symbol]:
    seen: set[Symbol] = set()
    pending = [dim]
    while pending:
        if isinstance(expr := pending.pop(), Expr):
            for symbol in set(expr.symbols()) - seen:
                seen.add(symbol)
                pending += symbol.operands
    return seen


def roots(dim: Dim) -> set[Symbol]:
    """The symbols read from values that `dim` is computed from."""
    return {symbol for symbol in _symbols_behind(dim) if not symbol.kind}


def _at_sizes_of_one(dim: Dim) -> int:
    known: dict[Symbol, int] = {}
    kinds: dict[str, Callable[[int, int], int]]
    kinds = {"min": min, "max": max, "broadcast": max, "floor_div": lambda a, b: b and a // b}

    def value(dim: Dim) -> int:
        return sum(k * math.prod(known[s] for s in product) for product, k in _terms(dim).items())

    for symbol in sorted(_symbols_behind(dim)):  # operands are older
        known[symbol] = kinds[symbol.kind](*map(value, symbol.operands)) if symbol.kind else 1
    return value(dim)


def may_vanish(dim: Dim) -> bool:
    """Whether the data or a slice can make this zero, though no input is empty."""
    if at_most(1, dim):
        return False
    if not all(symbol.name for symbol in roots(dim)):
        return True
    is_cut = any(symbol.kind in ("min", "max") for symbol in _symbols_behind(dim))
    return is_cut and _at_sizes_of_one(dim) < 1
