"""What each version of TensorRT's ONNX parser takes, as a narrowing of the target's kernels."""

from collections.abc import Callable, Collection
from typing import TypeAlias

import numpy as np

from tfport import ops
from tfport.ir import Node, Op
from tfport.ops import BOOL, FLOAT16, FLOAT32, INT32, INT64
from tfport.passes.legalize import Kernel
from tfport.targets.onnx import resizing
from tfport.targets.onnx.rewrites import truncated_mod, whole_conv_transpose

Version: TypeAlias = tuple[int, ...]

TOP_OPSETS: dict[Version, int] = {(7, 1): 11, (8, 2): 13, (8, 6): 17, (10, 0): 20}
"""The versions that have a table. One in between takes the next lower."""
DTYPES = {BOOL, INT32, INT64, FLOAT16, FLOAT32}
HIGHEST_RANK = 8
NEVER: Version = (10_000,)

_FIRST_VERSIONS: dict[Op, Version] = {
    **dict.fromkeys((ops.gather_nd, ops.scatter, ops.update_window, ops.mirror_pad), (8, 2)),
    **dict.fromkeys((ops.cumsum, ops.round_even, ops.sign, ops.less_equal), (8, 2)),
    **dict.fromkeys((ops.floor_mod, truncated_mod, ops.nonzero, ops.nms), (8, 6)),
    **dict.fromkeys((ops.bitwise_and, ops.bitwise_or, ops.bitwise_xor), NEVER),
    **dict.fromkeys((ops.unique, ops.scatter_add), NEVER),
}

_INTEGERS = {INT32, INT64}
_FIRST_VERSIONS_OF_DTYPES: list[tuple[Collection[Op], set[np.dtype], Version]] = [
    ([ops.broadcast_to], {BOOL}, (8, 2)),
    ([ops.gather], {BOOL}, (8, 6)),
    ([ops.argmax, ops.argmin, ops.top_k, ops.resize_nearest], _INTEGERS, (8, 6)),
    ([ops.top_k, ops.neg, ops.absolute, ops.sign], {INT64}, (10, 0)),
    (ops.REDUCTIONS, _INTEGERS, (10, 0)),
    ([ops.equal], {BOOL}, NEVER),
    ([ops.matmul], _INTEGERS, NEVER),
]


def table_version(version: Version) -> Version:
    return max(known for known in TOP_OPSETS if known <= version)


def _has_constant_weights(node: Node) -> bool:
    return all(x.is_constant for x in node.inputs[1:3])


def _is_plain_enlargement(node: Node) -> bool:
    is_nearest = node.op is ops.resize_nearest
    coordinates = resizing.nearest_coordinates(node) if is_nearest else node.attrs["coordinates"]
    return coordinates == "asymmetric" and resizing.whole_factors(node) is not None


def _takes_few(node: Node) -> bool:
    """The header of these versions gives both 1024 and 3840 as the limit."""
    count = node.inputs[1].dims[0]
    return isinstance(count, int) and count <= 1024


def _takes_not_too_many(node: Node) -> bool:
    count = node.inputs[1].dims[0]
    return not isinstance(count, int) or count <= 3840


_CONDITIONS_BEFORE: list[tuple[Collection[Op], Callable[[Node], bool], Version]] = [
    ([ops.resize_nearest, ops.resize_bilinear], _is_plain_enlargement, (8, 2)),
    ([ops.conv, ops.conv_transpose, whole_conv_transpose], _has_constant_weights, (8, 6)),
    ([ops.top_k], _takes_few, (8, 6)),
    ([ops.top_k], _takes_not_too_many, NEVER),
    ([ops.max_pool, ops.average_pool], lambda node: node.output.rank >= 4, NEVER),
]


def _also(kernel: Kernel, condition: Callable[[Node], bool]) -> Kernel:
    own = kernel.accepts
    return kernel._replace(accepts=lambda node: (not own or own(node)) and condition(node))


def narrowed(kernels: dict[Op, Kernel], version: Version) -> dict[Op, Kernel]:
    table = {
        op: Kernel(DTYPES.intersection(kernel.dtypes), HIGHEST_RANK, kernel.accepts)
        for op, kernel in kernels.items()
        if version >= _FIRST_VERSIONS.get(op, ())
    }
    for operations, dtypes, first in _FIRST_VERSIONS_OF_DTYPES:
        for op in table.keys() & operations if version < first else ():
            table[op] = table[op]._replace(dtypes={*table[op].dtypes} - dtypes)
    for operations, condition, until in _CONDITIONS_BEFORE:
        for op in table.keys() & operations if version < until else ():
            table[op] = _also(table[op], condition)
    return table
