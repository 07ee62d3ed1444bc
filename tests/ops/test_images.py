"""Resizing, colour, crops and non-maximum suppression."""

import numpy as np
import tensorflow as tf
from table import each_case, floats, given, ints, op, row, sizes

IMAGE = floats(2, 4, 7, 2)
COLOURS = floats(2, 3, 4, 3, low=0, high=1)
SAMPLINGS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
RESIZES = ("ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic")
CROPS = given([[0.1, 0.2, 0.8, 0.9], [0.9, 0.8, 0.2, 0.1], [-0.3, 0.1, 1.4, 1.2]])
CORNERS = [
    [0.0, 0.0, 0.4, 0.4],
    [0.0, 0.05, 0.4, 0.45],
    [0.5, 0.5, 1.2, 0.9],
    [0.9, 0.95, 0.5, 0.5],
    [0.2, 0.2, 0.2, 0.2],
    [0.1, 0.6, 0.3, 0.9],
]
BOXES, SCORES = given(CORNERS), given([0.6, 0.9, 0.7, 0.8, -0.2, 0.3])
SHARED_BOXES = given(np.reshape(CORNERS * 2, (2, 6, 1, 4)))
CLASS_SCORES = floats(2, 6, 3, low=0, high=1)


def kept_boxes(boxes, scores):
    return tf.gather(boxes, tf.image.non_max_suppression(boxes, scores, 4, 0.5, 0.1))


ROWS = [
    *(
        op(name, IMAGE, size, **sampling)
        for name in RESIZES
        for sampling in SAMPLINGS
        for size in ([7, 13], [3, 5], [8, 14], [1, 1])
    ),
    *(op(name, IMAGE, sizes([6, 5]), half_pixel_centers=True) for name in RESIZES),
    *(
        op(name, ints(1, 3, 3, 2, low=0, high=256, dtype=dtype), [5, 4])
        for name in RESIZES[:2]
        for dtype in ("uint8", "int32")
    ),
    op("ResizeBilinear", floats(1, 1, 1, 2), [3, 2], align_corners=True),
    row("resize_to_double", lambda x: tf.image.resize(x, tf.shape(x)[1:3] * 2), IMAGE),
    *(
        op("ResizeArea", IMAGE, size, align_corners=align)
        for size in ([2, 3], [5, 9])
        for align in (False, True)
    ),
    *(
        op("ScaleAndTranslate", IMAGE, [6, 3], [1.5, 0.45], [0.3, -0.2], kernel_type=kernel)
        for kernel in (
            "lanczos1",
            "lanczos3",
            "lanczos5",
            "gaussian",
            "box",
            "triangle",
            "keyscubic",
            "mitchellcubic",
        )
    ),
    op("ScaleAndTranslate", IMAGE, [2, 3], [0.5, 0.45], [0.0, 0.0], antialias=False),
    *(
        op(
            "CropAndResize",
            IMAGE,
            CROPS,
            given([1, 0, 0]),
            size,
            method=method,
            extrapolation_value=-3.0,
        )
        for method in ("bilinear", "nearest")
        for size in ([3, 4], [1, 1])
    ),
    op("CropAndResize", ints(1, 4, 4, 1, low=0, dtype="uint8"), CROPS, given([0, 0, 0]), [2, 2]),
    op("CropAndResize", IMAGE, floats(0, 4), ints(0), [2, 2]),
    *(
        op(
            "ImageProjectiveTransformV3",
            IMAGE,
            given([[0.9, 0.13, 0.21, -0.11, 1.1, 0.33, 0, 0]]),
            [4, 5],
            0.5,
            interpolation=method,
        )
        for method in ("BILINEAR", "NEAREST")
    ),
    op("RGBToHSV", COLOURS),
    op("RGBToHSV", given([[0.0, 0.0, 0.0], [0.5, 0.5, 0.5], [1.0, 1.0, 0.0]])),
    op("HSVToRGB", COLOURS),
    op("AdjustContrast", COLOURS, 1.7, 0.1, 0.9),
    op("AdjustContrastv2", COLOURS, given(1.7)),
    op("AdjustHue", COLOURS, 0.3),
    op("AdjustSaturation", COLOURS, 1.6),
    row("grayscale", tf.image.rgb_to_grayscale, COLOURS),
    row("standardisation", tf.image.per_image_standardization, COLOURS),
    row("crop_or_pad", lambda x: tf.image.resize_with_crop_or_pad(x, 6, 4), IMAGE),
    row(
        "bytes_to_floats",
        lambda x: tf.image.convert_image_dtype(x, tf.float32),
        ints(2, 2, 3, low=0, high=256, dtype="uint8"),
    ),
    op("NonMaxSuppression", BOXES, SCORES, 5, iou_threshold=0.4),
    op("NonMaxSuppressionV2", BOXES, SCORES, 9, 0.5),
    op("NonMaxSuppressionV2", BOXES, SCORES, given(2), given(0.9)),
    *(
        op("NonMaxSuppressionV3", BOXES, SCORES, limit, 0.5, threshold)
        for limit, threshold in [(6, 0.3), (6, 5.0), (0, 0.0), (6, -np.inf)]
    ),
    op("NonMaxSuppressionV3", BOXES, SCORES, 6, 0.0, 0.0),
    op("NonMaxSuppressionV3", BOXES, given([0.5] * 6), 6, 0.5, 0.0),
    op("NonMaxSuppressionV3", floats(0, 4), floats(0), 3, 0.5, 0.0),
    *(
        op("NonMaxSuppressionV4", BOXES, SCORES, 5, 0.5, 0.0, pad_to_max_output_size=pad)
        for pad in (False, True)
    ),
    *(
        op("NonMaxSuppressionV5", BOXES, SCORES, 6, 0.5, 0.1, sigma, pad_to_max_output_size=pad)
        for sigma in (0.0, 0.5)
        for pad in (False, True)
    ),
    op(
        "NonMaxSuppressionWithOverlaps",
        given([[1, 0.8, 0.1], [0.8, 1, 0.2], [0.1, 0.2, 1]]),
        given([0.5, 0.9, 0.4]),
        3,
        0.5,
        0.0,
    ),
    row("kept_boxes", kept_boxes, BOXES, SCORES),
    op("CombinedNonMaxSuppression", SHARED_BOXES, CLASS_SCORES, 2, 5, 0.5, 0.2),
    op(
        "CombinedNonMaxSuppression",
        SHARED_BOXES,
        CLASS_SCORES,
        2,
        9,
        0.5,
        0.6,
        pad_per_class=True,
        clip_boxes=False,
    ),
    op(
        "CombinedNonMaxSuppression",
        given(np.stack([CORNERS, CORNERS[::-1]], 1)[None]),
        floats(1, 6, 2, low=0),
        3,
        8,
        0.5,
        0.1,
        dynamic=False,
    ),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
