"""Colour spaces, adjustments and drawing."""

from tfport import ops
from tfport.frontend.registry import Source, imports, int32, scalar
from tfport.ir import Value, constant

_BOX_COLOURS = [
    *((1, 1, 0, 1), (0, 0, 1, 1), (1, 0, 0, 1), (0, 1, 0, 1), (0.5, 0, 0.5, 1)),
    *((0.5, 0.5, 0, 1), (0.5, 0, 0, 1), (0, 0, 0.5, 1), (0, 1, 1, 1), (1, 0, 1, 1)),
]


def _channels(x: Value) -> tuple[Value, ...]:
    return ops.split.many(x, axis=x.rank - 1, sizes=(1, 1, 1))


def _hue_chroma_value(x: Value) -> tuple[Value, Value, Value]:
    """The hue is in sixths of a turn."""
    red, green, blue = _channels(x)
    value = ops.along(ops.reduce_max, x, -1, keepdims=True)
    chroma = value - ops.along(ops.reduce_min, x, -1, keepdims=True)
    other = ops.select(
        ops.equal(green, value), (blue - red) / chroma + 2, (red - green) / chroma + 4
    )
    hue = ops.select(ops.equal(red, value), (green - blue) / chroma, other)
    return ops.select(chroma > 0, ops.select(hue < 0, hue + 6, hue), 0), chroma, value


def _rgb(hue: Value, chroma: Value, value: Value) -> Value:
    shares = ops.absolute(hue - [3, 2, 4]) * [1, -1, -1] + [-1, 2, 2]
    return value - chroma + chroma * ops.clip(shares, low=0.0, high=1.0)


def _saturation(chroma: Value, value: Value) -> Value:
    return ops.select(value > 0, chroma / value, 0)


@imports("RGBToHSV")
def rgb_to_hsv(_: Source, x: Value) -> Value:
    hue, chroma, value = _hue_chroma_value(x)
    return ops.join([hue / 6, _saturation(chroma, value), value], -1)


@imports("HSVToRGB")
def hsv_to_rgb(_: Source, x: Value) -> Value:
    hue, saturation, value = _channels(x)
    return _rgb(hue * 6, saturation * value, value)


@imports("AdjustHue")
def adjust_hue(_: Source, x: Value, turns: Value) -> Value:
    hue, chroma, value = _hue_chroma_value(x)
    return _rgb((hue + ops.astype(turns, x.dtype) * 6) % 6, chroma, value)


@imports("AdjustSaturation")
def adjust_saturation(_: Source, x: Value, factor: Value) -> Value:
    hue, chroma, value = _hue_chroma_value(x)
    saturation = _saturation(chroma, value) * ops.astype(factor, x.dtype)
    return _rgb(hue, ops.clip(saturation, low=0.0, high=1.0) * value, value)


@imports("AdjustContrast", "AdjustContrastv2")
def adjust_contrast(_: Source, x: Value, factor: Value, *limits: Value) -> Value:
    x = ops.astype(x, ops.FLOAT32) if limits else x
    mean = ops.along(ops.reduce_mean, x, -3, -2, keepdims=True)
    adjusted = (x - mean) * ops.astype(scalar(factor), x.dtype) + mean
    return ops.clamp(adjusted, *limits) if limits else adjusted


@imports("DrawBoundingBoxes", "DrawBoundingBoxesV2")
def draw_boxes(_: Source, x: Value, boxes: Value, *given: Value) -> Value:
    def covers(axis: int) -> tuple[Value, Value]:
        """For [batch, box, row, column]: between a box's two sides, and on one of them."""
        size = x.shape[axis + 1]
        low, high = (
            ops.append_axes(int32(ops.pick(boxes, 2, axis + far) * (size - 1)), 2) for far in (0, 2)
        )
        place = ops.append_axes(ops.iota(size), 1 - axis)
        return (place >= low) & (place <= high), ops.equal(place, low) | ops.equal(place, high)

    (in_rows, on_rows), (in_columns, on_columns) = covers(0), covers(1)
    is_drawn = in_rows & in_columns & (on_rows | on_columns)
    numbers = ops.select(is_drawn, ops.positions_along(is_drawn, 1), -1)
    topmost = ops.along(ops.reduce_max, numbers, 1)
    if given and given[0].size != 0:
        palette = given[0]
    else:
        palette = ops.select(ops.equal(x.shape[3], 1), 1, constant(_BOX_COLOURS, ops.FLOAT32))
    palette = ops.astype(ops.narrow(palette, 1, 0, x.shape[3]), x.dtype)
    colours = ops.gather(palette, topmost % palette.shape[0], axis=0)
    return ops.select(ops.unsqueeze(topmost >= 0, 3), colours, x)
