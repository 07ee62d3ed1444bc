"""Operations that rearrange elements, or make tensors from sizes. Axes are never negative."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, Shape, ShapeError, Type, Value, dims
from tfport.ops.dtypes import INT32
from tfport.ops.elementwise import common_dtype
from tfport.text import show_shape


def moving(evaluate: Callable[..., Any], data: int | None = 1) -> Callable[..., Any]:
    """A `track` rule for an operation that only moves the elements of its first `data` inputs."""

    def track(*inputs: Value, **attrs: Any) -> Any:
        moved = inputs[:data]
        controls = inputs[len(moved) :]
        if not all(x.is_tracked for x in moved) or not all(x.is_constant for x in controls):
            return None
        try:
            return evaluate(*(x.contents for x in moved), *(x.array for x in controls), **attrs)
        except (IndexError, ValueError):
            return None

    return track


def mover(name: str, infer: Callable[..., Any], evaluate: Callable[..., Any], **rules: Any) -> Op:
    return Op(name, infer, evaluate, track=moving(evaluate), **rules)


def sizes_in(vector: Value, length: int | None = None) -> Shape:
    """The dimensions that a shape operand holds."""
    if not vector.is_static:
        raise ShapeError("the rank of a tensor depends on data")
    if length is not None and vector.size != length:
        raise ShapeError(f"{length} sizes are needed, not {vector.size}")
    return vector.dims


def check_axes(x: Value, *axes: int) -> None:
    if len(set(axes)) < len(axes) or any(not 0 <= axis < x.rank for axis in axes):
        raise ShapeError(f"{x} has no axes {list(axes)}")


def with_dim(shape: Shape, axis: int, *new: Dim) -> Shape:
    return (*shape[:axis], *new, *shape[axis + 1 :])


def _infer_reshape(x: Value, shape: Value) -> Type:
    target = list(sizes_in(shape))
    size = x.size
    # A size computed at run time could turn out to be -1.
    free = [i for i, dim in enumerate(target) if dim == -1] or [
        i for i, dim in enumerate(target) if not isinstance(dim, int) and dims.bounds(dim)[0] < 0
    ]
    free = [i for i in free if target[i] == -1 or target[i] not in x.shape]
    if len(free) == 1:
        rest = dims.product(dim for i, dim in enumerate(target) if i != free[0])
        if rest != 0:
            target[free[0]] = size // rest
        elif target[free[0]] == -1:  # TensorFlow leaves the zeros out on both sides
            known = dims.product(dim for dim in target if dim not in (0, -1))
            target[free[0]] = dims.product(dim for dim in x.shape if dim != 0) // known
    elif target.count(-1) < 2:
        target = [dims.unknown() if i in free else dim for i, dim in enumerate(target)]
    if isinstance(size, int) and isinstance(total := dims.product(target), int) and total != size:
        raise ShapeError(f"{x} cannot be reshaped to {show_shape(shape.dims)}")
    return x.dtype, tuple(target)


def _evaluate_reshape(x: np.ndarray, shape: np.ndarray) -> np.ndarray:
    target = shape.ravel().tolist()
    if -1 in target and 0 in target:
        sizes = [math.prod(n for n in side if n > 0) for side in (x.shape, target)]
        target[target.index(-1)] = sizes[0] // sizes[1]
    return x.reshape(target)


def _infer_expand_dims(x: Value, axes: tuple[int, ...]) -> Type:
    shape = list(x.shape)
    for axis in axes:
        if not 0 <= axis <= len(shape):
            raise ShapeError(f"{x} cannot get an axis at {axis}")
        shape.insert(axis, 1)
    return x.dtype, tuple(shape)


def _infer_squeeze(x: Value, axes: tuple[int, ...]) -> Type:
    check_axes(x, *axes)
    for axis in axes:
        dims.same(x.shape[axis], 1, "the sizes of a squeezed axis")
    return x.dtype, tuple(dim for axis, dim in enumerate(x.shape) if axis not in axes)


def _infer_transpose(x: Value, perm: tuple[int, ...]) -> Type:
    if sorted(perm) != list(range(x.rank)):
        raise ShapeError(f"{list(perm)} does not permute the axes of {x}")
    return x.dtype, tuple(x.shape[axis] for axis in perm)


def _infer_concat(*parts: Value, axis: int) -> Type:
    check_axes(parts[0], axis)
    shape = parts[0].shape
    for part in parts[1:]:
        if part.rank != len(shape):
            raise ShapeError(f"{parts[0]} and {part} cannot be joined")
        shape = tuple(
            a + b if i == axis else dims.same(a, b, "the sizes of joined tensors")
            for i, (a, b) in enumerate(zip(shape, part.shape, strict=True))
        )
    if dims.is_unwieldy(shape[axis]):
        shape = with_dim(shape, axis, dims.unknown())
    return common_dtype(*parts), shape


def _evaluate_concat(*parts: np.ndarray, axis: int) -> np.ndarray:
    return np.concatenate(parts, axis)


def _infer_split(x: Value, axis: int, sizes: tuple[int, ...]) -> list[Type]:
    check_axes(x, axis)
    dims.same(x.shape[axis], sum(sizes), "the sizes of a tensor and its parts")
    return [(x.dtype, with_dim(x.shape, axis, size)) for size in sizes]


def _split(x: Value, axis: int, sizes: tuple[int, ...]) -> list[Value]:
    ends = itertools.accumulate(sizes)
    return [ops.narrow(x, axis, end - size, size) for end, size in zip(ends, sizes, strict=True)]


def _infer_tile(x: Value, multiples: Value) -> Type:
    counts = sizes_in(multiples, x.rank)
    return x.dtype, tuple(dim * count for dim, count in zip(x.shape, counts, strict=True))


def _infer_broadcast_to(x: Value, shape: Value) -> Type:
    target = sizes_in(shape)
    if x.rank > len(target):
        raise ShapeError(f"{x} cannot be broadcast to {show_shape(target)}")
    for own, wanted in zip(reversed(x.shape), reversed(target), strict=False):
        if own != 1:
            dims.same(own, wanted, "the sizes of a broadcast")
    return x.dtype, target


def _infer_range(count: Value) -> Type:
    return INT32, sizes_in(count, 1)


reshape = mover("reshape", _infer_reshape, _evaluate_reshape, kind="view")
expand_dims = mover(
    "expand_dims", _infer_expand_dims, lambda x, axes: np.expand_dims(x, axes), kind="view"
)
"""`axes` are positions in the result, in rising order."""
squeeze = mover("squeeze", _infer_squeeze, lambda x, axes: x.squeeze(axes), kind="view")
transpose = mover("transpose", _infer_transpose, lambda x, perm: x.transpose(perm), kind="view")
tile = mover("tile", _infer_tile, lambda x, multiples: np.tile(x, multiples.tolist()))
broadcast_to = mover(
    "broadcast_to", _infer_broadcast_to, lambda x, shape: np.broadcast_to(x, shape.ravel().tolist())
)
concat = Op("concat", _infer_concat, _evaluate_concat, track=moving(_evaluate_concat, None))
split = Op(
    "split",
    _infer_split,
    lambda x, axis, sizes: np.split(x, list(itertools.accumulate(sizes))[:-1], axis),
    decompose=_split,
    multiple=True,
)
shape = Op("shape", lambda x: (INT32, (x.rank,)), lambda x: x.shape, track=lambda x: list(x.shape))
iota = Op("iota", _infer_range, lambda count: np.arange(count.item()))
"""0, 1, ... up to a scalar count, which is not negative."""
