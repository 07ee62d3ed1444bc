"""Matrix products."""

import math

import numpy as np

from tfport import ops
from tfport.ir import Op, ShapeError, Type, Value, dims
from tfport.ops.elementwise import common_dtype


def _infer_matmul(a: Value, b: Value) -> Type:
    if a.rank < 2 or b.rank < 2:
        raise ShapeError(f"{a} and {b} are not both matrices")
    dims.same(a.shape[-1], b.shape[-2], "the inner sizes of a matrix product")
    batch = dims.broadcast([a.shape[:-2], b.shape[:-2]])
    return common_dtype(a, b), (*batch, a.shape[-2], b.shape[-1])


def _matmul(a: Value, b: Value) -> Value:
    products = ops.unsqueeze(a, -1) * ops.unsqueeze(b, -3)
    return ops.reduce_sum(products, axes=(products.rank - 2,), keepdims=False)


def _products(a: tuple[int, ...], b: tuple[int, ...], *_: object) -> int:
    return math.prod(np.broadcast_shapes(a[:-2], b[:-2])) * a[-2] * a[-1] * b[-1]


matmul = Op("matmul", _infer_matmul, np.matmul, decompose=_matmul, products=_products)
dense = Op(
    "dense",
    lambda x, weights, bias: _infer_matmul(x, weights),
    lambda x, weights, bias: x @ weights + bias,
    decompose=lambda x, weights, bias: x @ weights + bias,
    products=_products,
)
"""Float x [..., in] times constant weights [in, out], plus a constant bias [out]."""
