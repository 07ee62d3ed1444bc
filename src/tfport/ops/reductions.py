"""Operations along axes: reductions, scans, sorting and softmax."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, ShapeError, Type, Value, dims
from tfport.ops.dtypes import INT32, extremes
from tfport.ops.layout import check_axes, sizes_in, with_dim


def _infer_reduce(x: Value, axes: tuple[int, ...], keepdims: bool) -> Type:
    check_axes(x, *axes)
    kept = (1 if axis in axes else dim for axis, dim in enumerate(x.shape))
    return x.dtype, tuple(dim for axis, dim in enumerate(kept) if keepdims or axis not in axes)


def neutral_extreme(dtype: np.dtype, largest: bool) -> np.generic:
    """What the minimum (if `largest`) or the maximum of no elements is."""
    if dtype.kind == "f":
        return dtype.type(np.inf if largest else -np.inf)
    return extremes(dtype)[largest]


def _reduction(
    name: str,
    evaluate: Callable[..., Any],
    combine: Callable[[Dim, Dim], Dim] | None = None,
    decompose: Callable[..., Value] | None = None,
) -> Op:
    def track(x: Value, axes: tuple[int, ...], keepdims: bool) -> Any:
        if not combine or not x.is_tracked or len(axes) < x.rank or not x.size:
            return None
        total = np.array(functools.reduce(combine, x.dims), object)
        return total.reshape((1,) * x.rank * keepdims)

    def reduce(x: np.ndarray, axes: tuple[int, ...], keepdims: bool) -> Any:
        return evaluate(x, axis=axes, keepdims=keepdims)

    return Op(name, _infer_reduce, reduce, decompose=decompose, track=track)


def _in_double(reduce: Callable[..., Any]) -> Callable[..., Any]:
    """NumPy adds along an outer axis one by one, which loses digits in float32."""
    return lambda x, **where: reduce(x, dtype=float if x.dtype.kind == "f" else x.dtype, **where)


def _evaluate_mean(x: np.ndarray, axis: tuple[int, ...], keepdims: bool) -> np.ndarray:
    return x.sum(axis, float, keepdims=keepdims) / np.prod([x.shape[a] for a in axis], dtype=float)


def _mean(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    return reduce_sum(x, axes=axes, keepdims=keepdims) / dims.product(x.shape[a] for a in axes)


def _any(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    return reduce_sum(ops.astype(x, INT32), axes=axes, keepdims=keepdims) > 0


reduce_sum = _reduction("reduce_sum", _in_double(np.sum), lambda a, b: a + b)
reduce_prod = _reduction("reduce_prod", _in_double(np.prod), lambda a, b: a * b)
reduce_mean = _reduction("reduce_mean", _evaluate_mean, decompose=_mean)
"""Floats only."""
reduce_max = _reduction(
    "reduce_max",
    lambda x, **where: x.max(initial=neutral_extreme(x.dtype, False), **where),
    dims.maximum,
)
reduce_min = _reduction(
    "reduce_min",
    lambda x, **where: x.min(initial=neutral_extreme(x.dtype, True), **where),
    dims.minimum,
)
reduce_any = _reduction("reduce_any", np.any, dims.maximum, _any)
reduce_all = _reduction(
    "reduce_all", np.all, dims.minimum, lambda x, **where: ~reduce_any(~x, **where)
)
REDUCTIONS = (reduce_sum, reduce_prod, reduce_mean, reduce_max, reduce_min, reduce_any, reduce_all)


def _arg_extreme(name: str, evaluate: Callable[..., Any], extreme: Op) -> Op:
    """The first position of the extreme along an axis, as `to`."""

    def decompose(x: Value, axis: int, to: np.dtype) -> Value:
        hits = ops.equal(x, extreme(x, axes=(axis,), keepdims=True))
        positions = ops.select(hits, ops.positions_along(x, axis), dims.LARGEST)
        return ops.astype(reduce_min(positions, axes=(axis,), keepdims=False), to)

    return Op(
        name,
        lambda x, axis, to: (to, _infer_reduce(x, (axis,), False)[1]),
        lambda x, axis, to: evaluate(x, axis),
        decompose=decompose,
    )


argmax = _arg_extreme("argmax", np.argmax, reduce_max)
argmin = _arg_extreme("argmin", np.argmin, reduce_min)


def _infer_along(x: Value, axis: int, **_: bool) -> Type:
    check_axes(x, axis)
    return x.dtype, x.shape


def _scan(name: str, accumulate: np.ufunc, reduce: Op) -> Op:
    def evaluate(x: np.ndarray, axis: int, exclusive: bool, reverse: bool) -> np.ndarray:
        x = np.moveaxis(x, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            x = np.concatenate([np.full_like(x[:1], accumulate.identity), x[:-1]])
        return np.moveaxis(accumulate.accumulate(x)[:: -1 if reverse else 1], 0, axis)

    def decompose(x: Value, axis: int, exclusive: bool, reverse: bool) -> Value:
        terms = ops.unsqueeze(x, axis)
        place = ops.iota(x.shape[axis])
        lead = ops.unsqueeze(place, 1) - place
        included = (-lead if reverse else lead) >= int(exclusive)
        included = ops.append_axes(included, x.rank - axis - 1)
        return reduce(
            ops.select(included, terms, accumulate.identity), axes=(axis + 1,), keepdims=False
        )

    return Op(name, _infer_along, evaluate, decompose=decompose)


cumsum = _scan("cumsum", np.add, reduce_sum)
cumprod = _scan("cumprod", np.multiply, reduce_prod)


def _infer_top_k(x: Value, k: Value) -> list[Type]:
    (count,) = sizes_in(k, 1)
    if not x.rank or (isinstance(spare := x.shape[-1] - count, int) and spare < 0):
        raise ShapeError(f"{x} has no top {count}")
    shape = with_dim(x.shape, x.rank - 1, count)
    return [(x.dtype, shape), (INT32, shape)]


def _evaluate_top_k(x: np.ndarray, k: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not 0 <= k.item() <= x.shape[-1]:
        raise ValueError(f"{x.shape[-1]} elements have no top {k.item()}")
    order = np.argsort(-x if x.dtype.kind == "f" else ~x, kind="stable")[..., : k.item()]
    return np.take_along_axis(x, order, -1), order


top_k = Op("top_k", _infer_top_k, _evaluate_top_k, multiple=True)
"""The largest values on the last axis, falling, with equal ones in order; and their positions."""


def _evaluate_log_softmax(x: np.ndarray, axis: int) -> np.ndarray:
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def _log_softmax(x: Value, axis: int) -> Value:
    shifted = x - reduce_max(x, axes=(axis,), keepdims=True)
    return shifted - ops.log(reduce_sum(ops.exp(shifted), axes=(axis,), keepdims=True))


log_softmax = Op("log_softmax", _infer_along, _evaluate_log_softmax, decompose=_log_softmax)
softmax = Op(
    "softmax",
    _infer_along,
    lambda x, axis: np.exp(_evaluate_log_softmax(x, axis)),
    decompose=lambda x, axis: ops.exp(_log_softmax(x, axis)),
)
