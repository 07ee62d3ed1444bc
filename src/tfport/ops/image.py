"""Resizing, normalisation across channels, and moves between space, depth and batch."""

from typing import Any

import numpy as np

from tfport import ops
from tfport.ir import Dim, Op, Shape, ShapeError, Type, Value, dims
from tfport.ops.dtypes import FLOAT32, INT32
from tfport.ops.layout import sizes_in
from tfport.ops.slicing import borders
from tfport.ops.windows import spatial
from tfport.text import show_shape


def _image(x: Shape) -> Shape:
    if len(x) != 4:
        raise ShapeError(f"{show_shape(x)} is not a batch of images")
    return x


def _infer_resize(x: Shape, size: Value, coordinates: str) -> Shape:
    return (_image(x)[0], *sizes_in(size, 2), x[3])


def _sources(old: int, new: int, coordinates: str) -> np.ndarray:
    """Where each new pixel's centre (or corner) falls, in float32 as TensorFlow computes it."""
    if min(old, new) < 1:
        raise ValueError(f"an image of size {old} cannot be resized to {new}")
    corners = coordinates == "align_corners" and new > 1
    scale = np.float32(old - corners) / np.float32(new - corners)
    return (np.arange(new, dtype=np.float32) + np.float32(coordinates == "half_pixel") / 2) * scale


def resize_scale(old: Dim, new: Dim, coordinates: str) -> Value:
    corners = dims.minimum(new - 1, 1) if coordinates == "align_corners" else 0
    return ops.astype(old - corners, FLOAT32) / ops.astype(new - corners, FLOAT32)


def resize_sources(old: Dim, new: Dim, coordinates: str) -> Value:
    """The same positions as operations, for sizes that may be dynamic."""
    scale = resize_scale(old, new, coordinates)
    return (ops.astype(ops.iota(new), FLOAT32) + 0.5 * (coordinates == "half_pixel")) * scale


def _evaluate_nearest(x: np.ndarray, size: np.ndarray, coordinates: str) -> np.ndarray:
    for axis, new in enumerate(size.tolist(), 1):
        at = (
            _sources(x.shape[axis], new, coordinates)
            + np.float64(coordinates == "align_corners") / 2
        )
        x = x.take(np.minimum(at.astype(int), x.shape[axis] - 1), axis)
    return x


def _nearest(x: Value, size: Value, coordinates: str) -> Value:
    for axis, new in enumerate(size.dims, 1):
        at = resize_sources(x.shape[axis], new, coordinates)
        index = ops.astype(at, INT32)
        if coordinates == "align_corners":
            index += ops.astype(at - ops.floor(at) >= 0.5, INT32)
        x = ops.gather(x, ops.minimum(index, x.shape[axis] - 1), axis=axis)
    return x


def _evaluate_bilinear(x: np.ndarray, size: np.ndarray, coordinates: str) -> np.ndarray:
    for axis in (2, 1):
        at = _sources(x.shape[axis], size[axis - 1].item(), coordinates)
        at -= np.float32(coordinates == "half_pixel") / 2
        low, high = (x.take(f(at).astype(int), axis, mode="clip") for f in (np.floor, np.ceil))
        x = low + (high - low) * (at - np.floor(at)).reshape(-1, *(1,) * (3 - axis))
    return x


def _bilinear(x: Value, size: Value, coordinates: str) -> Value:
    for axis in (2, 1):
        at = resize_sources(x.shape[axis], size.dims[axis - 1], coordinates)
        at -= 0.5 * (coordinates == "half_pixel")
        low, high = (
            ops.gather(x, ops.clamp(ops.astype(f(at), INT32), 0, x.shape[axis] - 1), axis=axis)
            for f in (ops.floor, ops.ceil)
        )
        x = low + (high - low) * ops.append_axes(ops.astype(at - ops.floor(at), x.dtype), 3 - axis)
    return x


resize_nearest = spatial("resize_nearest", _infer_resize, _evaluate_nearest, _nearest)
resize_bilinear = spatial("resize_bilinear", _infer_resize, _evaluate_bilinear, _bilinear)
"""`coordinates` is "asymmetric", "align_corners" or "half_pixel"."""


def _evaluate_lrn(x: np.ndarray, radius: int, bias: float, alpha: float, beta: float) -> np.ndarray:
    squares = np.pad(x * x, [(0, 0)] * 3 + [(radius, radius)])
    total = sum(squares[..., i : i + x.shape[3]] for i in range(2 * radius + 1))
    return x / (bias + alpha * total) ** beta


def _lrn(x: Value, radius: int, bias: float, alpha: float, beta: float) -> Value:
    channel = ops.iota(x.shape[3])
    band = ops.astype(ops.absolute(ops.unsqueeze(channel, 1) - channel) <= radius, x.dtype)
    return x * ops.power(ops.square(x) @ band * alpha + bias, -beta)


lrn = spatial("lrn", lambda x, **_: _image(x), _evaluate_lrn, _lrn)


def _regroup(x: Any, split: Shape, perm: tuple[int, ...], merged: Shape) -> Any:
    """Reshape, transpose, reshape: on an array or on a value."""
    if isinstance(x, np.ndarray):
        return x.reshape(split).transpose(perm).reshape(merged)  # type: ignore[arg-type]
    return ops.reshape(ops.transpose(ops.reshape(x, split), perm=perm), merged)


def _whole(size: Dim, block: int) -> Dim:
    if block < 1 or (isinstance(size, int) and size % block):
        raise ShapeError(f"{size} is not a multiple of the block size {block}")
    return size // block


def _infer_depth_to_space(x: Shape, block: int) -> Shape:
    n, h, w, c = _image(x)
    return (n, h * block, w * block, _whole(c, block * block))


def _depth_to_space(x: Any, block: int) -> Any:
    result = _infer_depth_to_space(x.shape, block)
    return _regroup(x, (*x.shape[:3], block, block, result[3]), (0, 1, 3, 2, 4, 5), result)


def _infer_space_to_depth(x: Shape, block: int) -> Shape:
    n, h, w, c = _image(x)
    return (n, _whole(h, block), _whole(w, block), c * block * block)


def _space_to_depth(x: Any, block: int) -> Any:
    n, h, w, _ = result = _infer_space_to_depth(x.shape, block)
    return _regroup(x, (n, h, block, w, block, x.shape[3]), (0, 1, 3, 2, 4, 5), result)


depth_to_space = spatial("depth_to_space", _infer_depth_to_space, _depth_to_space, _depth_to_space)
space_to_depth = spatial("space_to_depth", _infer_space_to_depth, _space_to_depth, _space_to_depth)


def _batched_shape(padded: Shape, blocks: tuple[int, ...]) -> Shape:
    if len(padded) <= len(blocks) or not blocks:
        raise ShapeError(f"{show_shape(padded)} has too few axes for blocks of {list(blocks)}")
    sizes = map(_whole, padded[1:], blocks)
    return (padded[0] * dims.product(blocks), *sizes, *padded[len(blocks) + 1 :])


def _spread_shape(x: Shape, blocks: tuple[int, ...]) -> Shape:
    if len(x) <= len(blocks):
        raise ShapeError(f"{show_shape(x)} has too few axes for blocks of {list(blocks)}")
    sizes = (size * block for size, block in zip(x[1:], blocks, strict=False))
    return (_whole(x[0], int(np.prod(blocks))), *sizes, *x[len(blocks) + 1 :])


def _grown(shape: Shape, pairs: Any, sign: int) -> Shape:
    grown = (size + sign * (a + b) for size, (a, b) in zip(shape[1:], pairs, strict=False))
    return (shape[0], *grown, *shape[len(pairs) + 1 :])


def _to_batch(x: Any, blocks: tuple[int, ...]) -> Any:
    result, axes = _batched_shape(x.shape, blocks), len(blocks)
    split = [n for pair in zip(result[1:], blocks, strict=False) for n in pair]
    perm = (*range(2, 2 * axes + 1, 2), 0, *range(1, 2 * axes, 2), 2 * axes + 1)
    return _regroup(x, (x.shape[0], *split, dims.product(x.shape[axes + 1 :])), perm, result)


def _to_space(x: Any, blocks: tuple[int, ...]) -> Any:
    result, axes = _spread_shape(x.shape, blocks), len(blocks)
    split = (*blocks, result[0], *x.shape[1 : axes + 1], dims.product(x.shape[axes + 1 :]))
    perm = (axes, *(n for i in range(axes) for n in (axes + 1 + i, i)), 2 * axes + 1)
    return _regroup(x, split, perm, result)


def _all_axes(pairs: Any, rank: int) -> list[Any]:
    return [(0, 0), *pairs, *[(0, 0)] * (rank - 1 - len(pairs))]


def _infer_batch_to_space(x: Value, crops: Value, blocks: tuple[int, ...]) -> Type:
    return x.dtype, _grown(_spread_shape(x.shape, blocks), borders(crops), -1)


def _evaluate_batch_to_space(x: np.ndarray, crops: np.ndarray, blocks: tuple[int, ...]) -> Any:
    kept = (slice(a, -b or None) for a, b in _all_axes(crops.tolist(), x.ndim))
    return _to_space(x, blocks)[tuple(kept)]


def _batch_to_space(x: Value, crops: Value, blocks: tuple[int, ...]) -> Value:
    begin = [before for before, _ in _all_axes(borders(crops), x.rank)]
    return ops.window(_to_space(x, blocks), begin, _infer_batch_to_space(x, crops, blocks)[1])


space_to_batch = Op(
    "space_to_batch",
    lambda x, pads, blocks: (x.dtype, _batched_shape(_grown(x.shape, borders(pads), 1), blocks)),
    lambda x, pads, blocks: _to_batch(np.pad(x, _all_axes(pads.tolist(), x.ndim)), blocks),
    decompose=lambda x, pads, blocks: _to_batch(
        ops.pad(x, _all_axes(borders(pads), x.rank), x.dtype.type(0)), blocks
    ),
)
batch_to_space = Op(
    "batch_to_space", _infer_batch_to_space, _evaluate_batch_to_space, decompose=_batch_to_space
)
