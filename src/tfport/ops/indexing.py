"""Gathers, scatters, and operations whose result's size depends on the data.

Indices are int32, in range and not negative.
"""

import numpy as np

from tfport import ops
from tfport.ir import Op, ShapeError, Type, Value, dims
from tfport.ops.dtypes import INT32, INT64
from tfport.ops.elementwise import common_dtype
from tfport.ops.layout import check_axes, mover, sizes_in, with_dim
from tfport.text import show_shape


def _checked(indices: np.ndarray) -> np.ndarray:
    if indices.size and indices.min() < 0:
        raise IndexError(f"index {indices.min()} is negative")
    return indices


def _coordinates(indices: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(np.moveaxis(_checked(indices), -1, 0))


def _infer_gather(x: Value, indices: Value, axis: int) -> Type:
    check_axes(x, axis)
    return x.dtype, with_dim(x.shape, axis, *indices.shape)


def _depth(indices: Value, rank: int) -> int:
    depth = indices.shape[-1] if indices.rank else 0
    if not isinstance(depth, int) or not 1 <= depth <= rank:
        raise ShapeError(f"{indices} cannot index a tensor of rank {rank}")
    return depth


def _infer_gather_nd(x: Value, indices: Value) -> Type:
    return x.dtype, indices.shape[:-1] + x.shape[_depth(indices, x.rank) :]


def flat_index(indices: Value, shape: dims.Shape) -> Value:
    """Coordinates on the last axis, as positions in the merged leading axes of `shape`."""
    depth = _depth(indices, len(shape))
    steps = [dims.product(shape[axis + 1 : depth]) for axis in range(depth)]
    return ops.reduce_sum(indices * steps, axes=(indices.rank - 1,), keepdims=False)


def _gather_nd(x: Value, indices: Value) -> Value:
    rows = ops.merge_axes(x, 0, _depth(indices, x.rank))
    return gather(rows, flat_index(indices, x.shape), axis=0)


def _infer_scatter_add(indices: Value, updates: Value, shape: Value) -> Type:
    result = sizes_in(shape)
    if indices.rank != 2 or updates.rank != 1 + len(result) - _depth(indices, len(result)):
        raise ShapeError(f"{updates} cannot be scattered by {indices} into {show_shape(result)}")
    return updates.dtype, result


def _evaluate_scatter_add(
    indices: np.ndarray, updates: np.ndarray, shape: np.ndarray
) -> np.ndarray:
    if len(indices) != len(updates):
        raise ValueError(f"{len(indices)} indices meet {len(updates)} updates")
    result = np.zeros(shape, updates.dtype)
    np.add.at(result, _coordinates(indices), updates)
    return result


def _scatter_add(indices: Value, updates: Value, shape: Value) -> Value:
    count = dims.product(shape.dims[: _depth(indices, len(shape.dims))])
    sums = ops.masked_segments(ops.reduce_sum, updates, flat_index(indices, shape.dims), count, 0)
    return ops.reshape(sums, shape)


def _evaluate_scatter(x: np.ndarray, indices: np.ndarray, updates: np.ndarray) -> np.ndarray:
    result = x.copy()
    result[_coordinates(indices)] = updates
    return result


def _scatter(x: Value, indices: Value, updates: Value) -> Value:
    """Finds the last update of each row by sorting, and gathers from there."""
    count = indices.shape[0]
    rows = ops.merge_axes(x, 0, _depth(indices, x.rank))
    targets, order = ops.top_k.many(flat_index(indices, x.shape), count)
    following = ops.narrow(ops.pad(targets, [[0, 1]], -1), 0, 1, count)
    marks = ops.select(ops.equal(targets, following), 0, order + 1)
    winner = scatter_add(ops.unsqueeze(targets, 1), marks, [rows.shape[0]])
    source = ops.select(winner > 0, winner - 1, ops.iota(rows.shape[0]) + count)
    return ops.reshape(gather(ops.concat(updates, rows, axis=0), source, axis=0), x.shape)


def _infer_nonzero(mask: Value) -> Type:
    return INT64, (dims.unknown(0, min(dims.bounds(mask.size)[1], dims.LARGEST)), mask.rank)


def _infer_unique(x: Value) -> list[Type]:
    if x.rank != 1:
        raise ShapeError(f"{x} is not a vector")
    return [(x.dtype, (dims.unknown(0, dims.bounds(x.size)[1]),)), (INT32, x.shape)]


def _evaluate_unique(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    _, first, inverse = np.unique(x, return_index=True, return_inverse=True, equal_nan=False)
    return x[np.sort(first)], np.argsort(np.argsort(first))[inverse]


def _unique(x: Value) -> tuple[Value, Value]:
    position = ops.iota(x.shape[0])
    twins = ops.equal(ops.unsqueeze(x, 1), x)
    first = ops.reduce_min(
        ops.select(twins, position, ops.unsqueeze(position, 1)), axes=(1,), keepdims=False
    )
    is_first = ops.equal(first, position)
    numbers = ops.cumsum(ops.astype(is_first, INT32), axis=0, exclusive=True, reverse=False)
    return gather(x, ops.true_positions(is_first), axis=0), gather(numbers, first, axis=0)


gather = mover("gather", _infer_gather, lambda x, indices, axis: x.take(_checked(indices), axis))
gather_nd = Op(
    "gather_nd", _infer_gather_nd, lambda x, indices: x[_coordinates(indices)], decompose=_gather_nd
)
scatter_add = Op("scatter_add", _infer_scatter_add, _evaluate_scatter_add, decompose=_scatter_add)
"""Adds rows of updates into zeros, at indices [rows, depth]."""
scatter = Op(
    "scatter",
    lambda x, indices, updates: (common_dtype(x, updates), x.shape),
    _evaluate_scatter,
    decompose=_scatter,
)
"""Replaces parts of a tensor, at indices [rows, depth]. The last update of a place wins."""
nonzero = Op("nonzero", _infer_nonzero, np.argwhere)
unique = Op("unique", _infer_unique, _evaluate_unique, decompose=_unique, multiple=True)
"""The distinct elements in order of appearance, and each element's position among them."""
