"""The record that defines an operation."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from tfport.ir.dims import Dim, Shape

if TYPE_CHECKING:
    from tfport.ir.builder import Builder
    from tfport.ir.graph import Value

Type: TypeAlias = tuple[np.dtype, Shape]
Operand: TypeAlias = "Value | Dim | float | np.ndarray | np.generic | Sequence[Operand]"

_PRODUCTS_PER_ELEMENT = 32

OPS: dict[str, Op] = {}
ACTIVE: ContextVar[Builder] = ContextVar("builder")


class Op:
    """Calling an operation adds it to the current builder.

    Each rule takes the inputs and then the attributes as keywords:
    - `infer` takes values and gives the result's type, or a list of types if `multiple`;
    - `evaluate` takes and gives arrays;
    - `decompose` builds the result from simpler operations, for targets without this one;
    - `track` takes values and gives the contents of a short integer result as dimensions;
    - `products` takes shapes, and gives about how many multiplications each run takes, where that
      can be far more than the elements of the operands.
    `kind` is "elementwise" (operands broadcast), "view" (NumPy copies nothing) or empty.
    """

    __slots__ = ("decompose", "evaluate", "infer", "kind", "multiple", "name", "products", "track")

    def __init__(
        self,
        name: str,
        infer: Callable[..., Any],
        evaluate: Callable[..., Any],
        *,
        decompose: Callable[..., Any] | None = None,
        track: Callable[..., Any] | None = None,
        products: Callable[..., int] | None = None,
        kind: str = "",
        multiple: bool = False,
    ) -> None:
        self.name, self.infer, self.evaluate = name, infer, evaluate
        self.decompose, self.track, self.kind, self.multiple = decompose, track, kind, multiple
        self.products = products
        OPS[name] = self

    def __call__(self, *inputs: Operand, **attrs: Any) -> Value:
        return ACTIVE.get().emit(self, inputs, attrs)[0]

    def many(self, *inputs: Operand, **attrs: Any) -> tuple[Value, ...]:
        return ACTIVE.get().emit(self, inputs, attrs)

    def run(
        self, arrays: Sequence[np.ndarray], attrs: dict[str, Any], dtypes: Sequence[np.dtype]
    ) -> list[np.ndarray]:
        with np.errstate(all="ignore"):
            results = self.evaluate(*arrays, **attrs)
            if not self.multiple:
                return [np.asarray(results, dtypes[0])]
            return [np.asarray(r, dtype) for r, dtype in zip(results, dtypes, strict=True)]

    def effort(self, shapes: Sequence[tuple[int, ...]], attrs: dict[str, Any]) -> int:
        """About how long `run` takes on operands of these shapes, in elements that it touches."""
        if self.kind == "view":
            return 0
        if self.kind == "elementwise":
            axes = itertools.zip_longest(*(shape[::-1] for shape in shapes), fillvalue=1)
            return math.prod(map(max, axes))
        products = self.products(*shapes, **attrs) if self.products else 0
        return sum(map(math.prod, shapes)) + products // _PRODUCTS_PER_ELEMENT

    def __repr__(self) -> str:
        return self.name
