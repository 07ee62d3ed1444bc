"""Resizes with wide kernels, and warps."""

import functools
import math
from collections.abc import Callable

import numpy as np

from tfport import ops
from tfport.frontend.importers.images import coordinates_of
from tfport.frontend.items import Unsupported
from tfport.frontend.registry import Source, as_shape, as_size, imports, int32, scalar
from tfport.ir import Dim, Operand, Value, dims
from tfport.ops.functions import polynomial

Taps = tuple[Value, Value]
"""For each new pixel, the positions of old ones [new, taps], as floats, and their weights."""

_BICUBIC_TABLE = 1024


def _float(x: Operand) -> Value:
    return ops.astype(x, ops.FLOAT32)


def _resampled(x: Value, size: Value, taps_of: Callable[[int, Dim, Dim], Taps]) -> Value:
    x = _float(x)
    for axis, new in enumerate(as_shape(ops.reshape(size, [2])), 1):
        old = x.shape[axis]
        positions, weights = taps_of(axis - 1, old, new)
        lines = ops.reshape(
            x, [dims.product(x.shape[:axis]), old, dims.product(x.shape[axis + 1 :])]
        )
        met = ops.gather(lines, ops.clamp(int32(positions), 0, old - 1), axis=1)
        sums = ops.along(ops.reduce_sum, met * ops.unsqueeze(weights, 2), 2)
        x = ops.reshape(sums, ops.with_dim(x.shape, axis, new))
    return x


def _normalised(weights: Value) -> Value:
    total = ops.along(ops.reduce_sum, weights, 1, keepdims=True)
    return ops.select(ops.absolute(total) >= 1000 * np.finfo(np.float32).tiny, weights / total, 0)


def _piecewise(x: Value, near: list[float], far: list[float]) -> Value:
    return ops.select(x < 1, polynomial(x, near), ops.select(x < 2, polynomial(x, far), 0))


def _cubic(a: float, x: Value) -> Value:
    return _piecewise(x, [1, 0, -a - 3, a + 2], [-4 * a, 8 * a, -5 * a, a])


def _lanczos(radius: int, x: Value) -> Value:
    angle = x * math.pi
    wave = ops.sin(angle) * ops.sin(angle / radius) * radius / (angle * angle)
    return ops.select(x > radius, 0, ops.select(x <= 1e-3, 1, wave))


_KERNELS: dict[str, tuple[float, Callable[[Value], Value]]] = {
    **{f"lanczos{n}": (n, functools.partial(_lanczos, n)) for n in (1, 3, 5)},
    "gaussian": (1.5, lambda x: ops.select(x < 1.5, ops.exp(x * x * -2), 0)),
    "box": (1, lambda x: (_float(x < 0.5) + _float(x <= 0.5)) * 0.5),
    "triangle": (1, lambda x: ops.maximum(1 - x, 0)),
    "keyscubic": (2, functools.partial(_cubic, -0.5)),
    "mitchellcubic": (
        2,
        lambda x: _piecewise(x, [8 / 9, 0, -2, 7 / 6], [16 / 9, -10 / 3, 2, -7 / 18]),
    ),
}


@imports("ResizeBicubic")
def resize_bicubic(node: Source, x: Value, size: Value) -> Value:
    coordinates = coordinates_of(node)
    is_centred = coordinates == "half_pixel"

    def taps_of(_: int, old: Dim, new: Dim) -> Taps:
        at = ops.unsqueeze(ops.resize_sources(old, new, coordinates) - 0.5 * is_centred, 1)
        fraction = ops.round_even((at - ops.floor(at)) * _BICUBIC_TABLE) / _BICUBIC_TABLE
        offsets = [-1, 0, 1, 2]
        positions, distances = ops.floor(at) + offsets, ops.absolute(fraction - offsets)
        if not is_centred:
            return positions, _cubic(-0.75, distances)
        inside = (positions >= 0) & (positions < old)
        return positions, _normalised(ops.select(inside, _cubic(-0.5, distances), 0))

    return _resampled(x, size, taps_of)


@imports("ResizeArea")
def resize_area(node: Source, x: Value, size: Value) -> Value:
    def taps_of(_: int, old: Dim, new: Dim) -> Taps:
        scale = ops.resize_scale(old, new, coordinates_of(node))
        place = ops.unsqueeze(_float(ops.iota(new)), 1)
        start, end = place * scale, (place + 1) * scale
        positions = ops.floor(start) + _float(ops.iota(as_size(ops.ceil(scale)) + 1))
        shared = ops.minimum(positions + 1, end) - ops.maximum(positions, start)
        return positions, ops.maximum(shared, 0) / scale

    return _resampled(x, size, taps_of)


@imports("ScaleAndTranslate")
def scale_and_translate(node: Source, x: Value, size: Value, scales: Value, shifts: Value) -> Value:
    radius, kernel = _KERNELS[node.attr("kernel_type", "lanczos3").lower()]

    def taps_of(axis: int, old: Dim, new: Dim) -> Taps:
        step = 1 / ops.pick(scales, 0, axis)
        stretch = ops.maximum(step, 1) if node.attr("antialias", True) else _float(1)
        place, reach = ops.unsqueeze(_float(ops.iota(new)), 1), stretch * radius
        at = (place + 0.5) * step - step * ops.pick(shifts, 0, axis)
        first = ops.clamp(ops.ceil(at - reach - 0.5), 0, old - 1)
        count = dims.minimum(2 * as_size(ops.ceil(reach)) + 1, old)
        positions = first + _float(ops.iota(count))
        weights = kernel(ops.absolute((positions + 0.5 - at) * (1 / stretch)))
        inside = (positions < old) & (at >= 0) & (at <= old)
        return positions, _normalised(ops.select(inside, weights, 0))

    return _resampled(x, size, taps_of)


def _pixels_at(x: Value, rows: Value, columns: Value, fill: Operand) -> Value:
    """Whole positions [batch, height, width], which may lie outside the image."""
    batch, height, width, _ = x.shape
    inside = ((rows >= 0) & (rows < height)) & ((columns >= 0) & (columns < width))
    rows, columns = (int32(ops.select(inside, at, 0)) for at in (rows, columns))
    places = (ops.append_axes(ops.iota(batch), 2) * height + rows) * width + columns
    pixels = ops.gather(ops.merge_axes(x, 0, 3), places, axis=0)
    return ops.select(ops.unsqueeze(inside, 3), pixels, fill)


def _brought_inside(at: Value, size: Dim, mode: str) -> Value:
    if mode == "CONSTANT":
        return at
    last = _float(size - 1)
    if mode == "REFLECT":
        folded = ops.absolute(at) % (2 * size)
        below = ops.select(folded > size, -folded + 2 * size, folded - 1)
        at = ops.select(at < 0, below, ops.select(folded >= size, -folded + (2 * size - 1), folded))
    elif mode == "WRAP":
        laps = ops.floor(ops.absolute(at) / ops.maximum(last, 1))
        at += ops.select(at < 0, laps + 1, ops.select(at > last, -laps, 0)) * size
    return ops.clamp(at, 0, last)


@imports(*(f"ImageProjectiveTransform{version}" for version in ("", "V2", "V3")))
def projective_transform(node: Source, x: Value, transforms: Value, *rest: Value) -> Value:
    height, width = as_shape(ops.reshape(rest[0], [2])) if rest else x.shape[1:3]
    fill = ops.astype(scalar(rest[1]) if len(rest) > 1 else 0, x.dtype)
    row, column = ops.unsqueeze(_float(ops.iota(height)), 1), _float(ops.iota(width))
    t = ops.unstack(ops.append_axes(transforms, 2), 1, 8)
    depth, mode = t[6] * column + t[7] * row + 1, node.attr("fill_mode", "CONSTANT")
    xs, ys = (
        _brought_inside((t[i] * column + t[i + 1] * row + t[i + 2]) / depth, size, mode)
        for i, size in ((0, x.shape[2]), (3, x.shape[1]))
    )
    xs, ys = (ops.select(ops.equal(depth, 0), -2, at) for at in (xs, ys))
    if node.required("interpolation", str) == "NEAREST":
        return _pixels_at(x, ops.round_away(ys), ops.round_away(xs), fill)

    def between(at: Value, read: Callable[[Value], Value]) -> Value:
        at, low = ops.unsqueeze(at, 3), ops.floor(at)
        base = ops.unsqueeze(low, 3)
        return (base + 1 - at) * read(low) + (at - base) * read(low + 1)

    mixed = between(ys, lambda y: between(xs, lambda at: _float(_pixels_at(x, y, at, fill))))
    return ops.astype(mixed, x.dtype)


@imports("ExtractGlimpse", "ExtractGlimpseV2")
def extract_glimpse(node: Source, x: Value, size: Value, offsets: Value) -> Value:
    is_centred, is_normalised = node.attr("centered", True), node.attr("normalized", True)
    is_old, lines = node.op == "ExtractGlimpse", []
    for axis, length in enumerate(as_shape(ops.reshape(size, [2]))):
        at, whole = ops.narrow(offsets, 1, axis, 1), _float(x.shape[axis + 1])
        at = at * whole if is_normalised else at
        if is_centred:
            at = (at / 2 if is_old or is_normalised else at) + whole / 2
        if is_old or (is_centred and is_normalised):
            at -= _float(length) / 2
        line = int32(at) + ops.iota(length)
        inside = ops.along(ops.reduce_all, (line >= 0) & (line < x.shape[axis + 1]), 0, 1)
        if node.attr("noise", "uniform") != "zero" and not (inside.is_constant and inside.array):
            raise Unsupported(
                "may fill its border with random numbers; export it with noise='zero'"
            )
        lines.append(ops.unsqueeze(line, 2 - axis))
    return _pixels_at(x, lines[0], lines[1], 0)
