"""Resizing and cropping images."""

from tfport import ops
from tfport.frontend.registry import Source, imports, int32
from tfport.ir import Dim, Value, dims


def coordinates_of(node: Source) -> str:
    if node.attr("half_pixel_centers", False):
        return "half_pixel"
    return "align_corners" if node.attr("align_corners", False) else "asymmetric"


@imports("ResizeBilinear")
def resize_bilinear(node: Source, x: Value, size: Value) -> Value:
    return ops.resize_bilinear(ops.astype(x, ops.FLOAT32), size, coordinates=coordinates_of(node))


@imports("ResizeNearestNeighbor")
def resize_nearest(node: Source, x: Value, size: Value) -> Value:
    return ops.resize_nearest(x, size, coordinates=coordinates_of(node))


def _sample_points(low: Value, high: Value, size: Dim, count: Dim) -> Value:
    """[boxes, count] positions in pixels, rounded as TensorFlow's kernel rounds them."""
    step = (high - low) * (size - 1) / dims.maximum(count - 1, 1)
    spread = low * (size - 1) + ops.astype(ops.iota(count), ops.FLOAT32) * step
    return ops.select(ops.less(1, count), spread, (low + high) * 0.5 * (size - 1))


@imports("CropAndResize")
def crop_and_resize(node: Source, x: Value, boxes: Value, owners: Value, size: Value) -> Value:
    _, height, width, _ = x.shape
    boxes = ops.reshape(boxes, [-1, 4])  # TensorFlow takes no boxes as [0, 0] too
    top, left, bottom, right = ops.split.many(boxes, axis=1, sizes=(1, 1, 1, 1))
    ys = ops.unsqueeze(_sample_points(top, bottom, height, size.dims[0]), 2)
    xs = ops.unsqueeze(_sample_points(left, right, width, size.dims[1]), 1)
    inside = (ys >= 0) & (ys <= height - 1) & ((xs >= 0) & (xs <= width - 1))
    ys, xs = ops.clamp(ys, 0, height - 1), ops.clamp(xs, 0, width - 1)
    pixels = ops.merge_axes(ops.astype(x, ops.FLOAT32), 0, 3)
    first_row = ops.append_axes(int32(owners), 2) * height

    def at(row: Value, column: Value) -> Value:
        return ops.gather(pixels, (first_row + int32(row)) * width + int32(column), axis=0)

    def between(a: Value, b: Value, position: Value) -> Value:
        return a + (b - a) * ops.unsqueeze(position - ops.floor(position), 3)

    if node.attr("method", "bilinear") == "nearest":
        crops = at(ops.floor(ys + 0.5), ops.floor(xs + 0.5))
    else:
        upper, lower = (
            between(at(row, ops.floor(xs)), at(row, ops.ceil(xs)), xs)
            for row in (ops.floor(ys), ops.ceil(ys))
        )
        crops = between(upper, lower, ys)
    return ops.select(ops.unsqueeze(inside, 3), crops, node.attr("extrapolation_value", 0.0))
