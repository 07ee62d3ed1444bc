"""What the writer and the reader both know of UFF: names of functions, orders and dtypes."""

from typing import TypeAlias

import numpy as np

from tfport import ops
from tfport.ir import Op
from tfport.targets.uff import uff_pb2

DTYPES = {ops.FLOAT32: uff_pb2.DT_FLOAT32, ops.INT32: uff_pb2.DT_INT32}

_REST = 0x7FFFFFFF  # the spatial axes after the first
ORDER_KEY = -1
ORDERS = {
    "N+C": (0, 2, _REST, 1),
    "NC+": (0, 1, 2, _REST),
    "+CK": (2, _REST, 1, 0),
    "+KC": (2, _REST, 0, 1),
    "NC": (0, 1),
    "CK": (1, 0),
}
"""For each axis of a layout, its place in NCHW data or in a KCHW kernel."""

INPUTS_ORDERS = {
    "BatchNorm": ("N+C",),
    "Conv": ("N+C", "+CK"),
    "ConvTranspose": ("N+C", "+KC"),
    "FullyConnected": ("NC", "CK"),
    "LRN": ("NC+",),  # even on NHWC data
    "Pool": ("N+C",),
    "Softmax": ("N+C",),
}

_SAME_NAME = (ops.neg, ops.sqrt, ops.rsqrt, ops.square, ops.exp, ops.log, ops.floor, ops.ceil)
_TRIGONOMETRY = (ops.sin, ops.cos, ops.tan, ops.asin, ops.acos, ops.atan)
_HYPERBOLIC = (ops.sinh, ops.cosh, ops.asinh, ops.acosh, ops.atanh)
_ACTIVATIONS = (ops.tanh, ops.sigmoid, ops.elu, ops.selu, ops.softsign, ops.softplus)

Functions: TypeAlias = dict[str, Op]
FUNCTIONS: dict[str, Functions] = {
    "Activation": {op.name: op for op in _ACTIVATIONS},
    "Unary": {op.name: op for op in (*_SAME_NAME, *_TRIGONOMETRY, *_HYPERBOLIC)}
    | {"abs": ops.absolute},
    "Binary": {op.name: op for op in (ops.add, ops.sub, ops.mul, ops.div)}
    | {"min": ops.minimum, "max": ops.maximum},
    "Reduce": {
        "sum": ops.reduce_sum,
        "prod": ops.reduce_prod,
        "mean": ops.reduce_mean,
        "min": ops.reduce_min,
        "max": ops.reduce_max,
    },
    "Pool": {"max": ops.max_pool, "avg": ops.average_pool},
}
"""For each operation with a field `func`, what that field's values mean."""

RELUS = {"relu": {"low": 0.0, "high": np.inf}, "relu6": {"low": 0.0, "high": 6.0}}
"""The activations that are clips."""


def orders_message(layouts: tuple[str, ...]) -> uff_pb2.OrdersList:
    orders = (
        uff_pb2.Order(key=ORDER_KEY, value=uff_pb2.Integers(val=ORDERS[layout]))
        for layout in layouts
    )
    return uff_pb2.OrdersList(val=[uff_pb2.Orders(orders=[order]) for order in orders])
