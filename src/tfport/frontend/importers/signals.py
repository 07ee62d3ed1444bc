"""Fourier transforms, as matrix products, and the audio features that are built on them."""

import math

import numpy as np

from tfport import ops
from tfport.frontend.importers.complex_numbers import product, squared_magnitude
from tfport.frontend.items import Complex, Unsupported
from tfport.frontend.registry import Source, as_shape, imports, known_ints, scalar
from tfport.ir import Dim, ShapeError, Value, dims

_LONGEST_DIRECT = 512
_FORWARD, _INVERSE = -1, 1


def _roots(rows: Dim, columns: Dim, length: Dim, sign: int, dtype: np.dtype) -> Complex:
    """exp(sign 2 pi i row column / length), in double precision if that folds."""
    exact = ops.FLOAT64 if dims.is_static((rows, columns, length)) else dtype
    turns = ops.unsqueeze(ops.iota(rows), 1) * ops.iota(columns) % length
    angles = ops.astype(turns, exact) * (sign * 2 * math.pi) / length
    # Exact zeros keep the imaginary part of a real bin, and so its angle, free of noise.
    sines = ops.select(ops.equal(turns * 2, length), 0, ops.sin(angles))
    return Complex(ops.astype(ops.cos(angles), dtype), ops.astype(sines, dtype))


def _fitted(x: Value, length: Dim) -> Value:
    """The last axis, cropped or padded with zeros."""
    x = ops.pad_axis(x, x.rank - 1, 0, dims.maximum(length - x.shape[-1], 0))
    return ops.narrow(x, -1, 0, length)


def _transform(parts: tuple[Value, ...], length: Dim, bins: Dim, sign: int) -> Complex:
    """The first `bins` sums along the last axis. A real signal has only one part."""
    batch, given, dtype = parts[0].shape[:-1], parts[0].shape[-1], parts[0].dtype
    if isinstance(length, int) and length > _LONGEST_DIRECT:
        short = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
        if short > 1:
            spectrum = _in_two_stages(parts, short, length // short, sign)
            return Complex(*(ops.narrow(x, -1, 0, bins) for x in spectrum))
    used = dims.minimum(given, length) if isinstance(given, int) else length
    real, *imag = (ops.reshape(_fitted(x, used), [dims.product(batch), used]) for x in parts)
    cos, sin = _roots(used, bins, length, sign, dtype)
    sums = real @ cos, real @ sin
    if imag:
        sums = sums[0] - imag[0] @ sin, sums[1] + imag[0] @ cos
    return Complex(*(ops.reshape(x, [*batch, bins]) for x in sums))


def _in_two_stages(parts: tuple[Value, ...], rows: int, columns: int, sign: int) -> Complex:
    """Cooley and Tukey's split, which needs two small matrices in place of a huge one."""
    batch, length = parts[0].shape[:-1], rows * columns
    grids = (ops.reshape(_fitted(x, length), [dims.product(batch), rows, columns]) for x in parts)
    first = _transform(tuple(ops.move_axis(x, 1, 2) for x in grids), rows, rows, sign)
    turned = product(first, _roots(columns, rows, length, sign, parts[0].dtype))
    second = _transform(tuple(ops.move_axis(x, 1, 2) for x in turned), columns, columns, sign)
    return Complex(*(ops.reshape(ops.move_axis(x, 1, 2), [*batch, length]) for x in second))


def _along(z: Complex, axis: int, length: Dim, sign: int) -> Complex:
    sums = _transform(tuple(ops.move_axis(x, axis, -1) for x in z), length, length, sign)
    return Complex(*(ops.move_axis(x / length if sign == _INVERSE else x, -1, axis) for x in sums))


def _kinds(name: str) -> list[str]:
    return [name + axes for axes in ("", "2D", "3D", "ND")]


def _lengths(node: Source, x: Value, given: tuple[Value, ...]) -> list[tuple[int, Dim]]:
    """The transformed axes, counted from the end, with their lengths."""
    count = {"2D": 2, "3D": 3}.get(node.op[-2:], 1)
    if node.op.endswith("ND"):
        axes = [ops.axis_of(axis, x.rank) for axis in known_ints(given[1], "axes")]
        count = len(axes)
        if axes != list(range(x.rank - count, x.rank)):
            raise Unsupported("transforms axes other than the last ones")
    lengths = as_shape(ops.reshape(given[0], [count])) if given else x.shape[-count:]
    return list(zip(range(-count, 0), lengths, strict=True))


@imports(
    *_kinds("FFT"),
    *_kinds("IFFT"),
    *_kinds("BatchFFT")[:3],
    *_kinds("BatchIFFT")[:3],
    takes="items",
)
def fft(node: Source, z: Complex, *given: Value) -> Complex:
    for axis, length in _lengths(node, z.real, given):
        z = _along(z, axis, length, _INVERSE if "IFFT" in node.op else _FORWARD)
    return z


@imports(*_kinds("RFFT"))
def rfft(node: Source, x: Value, *given: Value) -> Complex:
    *outer, (_, length) = _lengths(node, x, given)
    z = _transform((x,), length, length // 2 + 1, _FORWARD)
    for axis, length in outer:
        z = _along(z, axis, length, _FORWARD)
    return z


@imports(*_kinds("IRFFT"), takes="items")
def irfft(node: Source, z: Complex, *given: Value) -> Value:
    *outer, (_, length) = _lengths(node, z.real, given)
    for axis, size in outer:
        z = _along(z, axis, size, _INVERSE)
    bins = length // 2 + 1
    has_mirror_image = ops.iota(bins) * 2 % length > 0
    weights = (ops.astype(has_mirror_image, z.real.dtype) + 1) / length
    return _transform(tuple(_fitted(x, bins) * weights for x in z), length, length, _INVERSE).real


@imports("AudioSpectrogram")
def audio_spectrogram(node: Source, samples: Value) -> Value:
    window, stride = node.required("window_size", int), node.required("stride", int)
    if window < 2 or stride < 1:
        raise ShapeError(f"a window of {window} cannot move by {stride}")
    count = dims.maximum((samples.shape[0] - window) // stride + 1, 0)
    place = ops.iota(window)
    positions = ops.unsqueeze(ops.iota(count) * stride, 1) + place
    hann = 0.5 - 0.5 * ops.cos(ops.astype(place, ops.FLOAT64) * (2 * math.pi / window))
    frames = ops.gather(ops.move_axis(samples, 0, 1), positions, axis=1)
    length = 1 << (window - 1).bit_length()
    frames *= ops.astype(hann, frames.dtype)
    power = squared_magnitude(_transform((frames,), length, length // 2 + 1, _FORWARD))
    return power if node.attr("magnitude_squared", False) else ops.sqrt(power)


def _mel_filters(node: Source, bins: Dim, rate: Value, channels: int) -> Value:
    """Triangles [bins, channels] of equal width on the mel scale, whose unit cancels out."""
    low, high = node.attr("lower_frequency_limit", 20.0), node.attr("upper_frequency_limit", 4000.0)
    hertz = ops.astype(rate, ops.FLOAT64) * 0.5 / (bins - 1)
    place = ops.unsqueeze(ops.astype(ops.iota(bins), ops.FLOAT64), 1)
    first, last = math.log1p(low / 700), math.log1p(high / 700)
    widths = (ops.log1p(place * hertz / 700) - first) * ((channels + 1) / (last - first))
    peaks = ops.astype(ops.iota(channels) + 1, ops.FLOAT64)
    is_used = (place >= ops.floor(low / hertz + 1.5)) & (place <= high / hertz)
    return ops.select(is_used, ops.maximum(1 - ops.absolute(widths - peaks), 0), 0)


@imports("Mfcc")
def mfcc(node: Source, power: Value, rate: Value) -> Value:
    channels = node.attr("filterbank_channel_count", 40)
    filters = _mel_filters(node, power.shape[2], scalar(rate), channels)
    energies = ops.sqrt(power) @ ops.astype(filters, power.dtype)
    count = node.attr("dct_coefficient_count", 13)
    odd = ops.unsqueeze(ops.iota(channels) * 2 + 1, 1)
    angles = ops.astype(odd * ops.iota(count), ops.FLOAT64) * (math.pi / 2 / channels)
    cosines = ops.astype(ops.cos(angles) * math.sqrt(2 / channels), power.dtype)
    return ops.log(ops.maximum(energies, 1e-12)) @ cosines
