"""The table of kernels, and how a row joins it."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Node, Op
from tfport.ops import FLOAT32, FLOAT64, INT32, INT64
from tfport.passes.legalize import Kernel
from tfport.targets.onnx.container import DATA_TYPES
from tfport.targets.onnx.graphs import Emitter, emit_branch, emit_loop

EMITTERS: dict[Op, Emitter] = {ops.branch: emit_branch, ops.loop: emit_loop}
_ROWS: list[tuple[int, Op, Kernel]] = []

FLOAT = {FLOAT32}
FLOATS = {FLOAT32, FLOAT64}
NUMBERS = {*FLOATS, INT32, INT64}
ANY = set(DATA_TYPES)
INTEGERS = {dtype for dtype in ANY if dtype.kind in "iu"}


def table(opset: int) -> dict[Op, Kernel]:
    """A new table for the caller to narrow. What it lacks is widened or decomposed."""
    return {op: kernel for since, op, kernel in _ROWS if since <= opset}


def emits(
    *operations: Op,
    dtypes: Collection[np.dtype] = FLOAT,
    since: int = 11,
    accepts: Callable[[Node], bool] | None = None,
) -> Callable[[Emitter], Emitter]:
    """A later row for an operation replaces the earlier one from its opset on."""

    def register(emitter: Emitter) -> Emitter:
        for op in operations:
            _ROWS.append((since, op, Kernel(dtypes, accepts=accepts)))
            EMITTERS[op] = emitter
        return emitter

    return register


def direct(
    op: Op, name: str, dtypes: Collection[np.dtype] = FLOAT, since: int = 11, **more: Any
) -> None:
    """The operator takes the same inputs and attributes."""
    register = emits(op, dtypes=dtypes, since=since)
    register(lambda out, node: out.add(name, *node.inputs, **node.attrs, **more))
