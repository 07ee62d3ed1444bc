"""Draws what a model found."""

import colorsys
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tfport.running.findings import Detection
from tfport.text import printable

_GOLDEN_TURN = 0.618  # keeps the hues of neighbouring classes apart
_MASK_OPACITY = 140


def _colour(number: int) -> tuple[int, ...]:
    return tuple(
        round(255 * c) for c in colorsys.hsv_to_rgb((0.3 + number * _GOLDEN_TURN) % 1, 0.8, 1)
    )


def with_boxes(
    picture: np.ndarray, found: Sequence[Detection], fed_size: Sequence[int]
) -> Image.Image:
    """Boxes in pixels refer to `fed_size`, the height and width that the model saw."""
    image = Image.fromarray(picture)
    pen, stroke = ImageDraw.Draw(image), max(2, min(image.size) // 200)
    font = ImageFont.load_default(7 * stroke)
    for detection in reversed(found):
        scale = np.divide(picture.shape[:2], 1 if detection.is_in_fractions else fed_size)
        corners = np.sort(np.reshape(detection.box, (2, 2)) * scale, 0).clip(0, picture.shape[:2])
        (top, left), (bottom, right) = corners.tolist()
        colour = _colour(detection.number or 0)
        pen.rectangle((left, top, right, bottom), outline=colour, width=stroke)
        name = printable(detection.label) or ("" if detection.number is None else detection.number)
        text, place = f"{name} {detection.score:.2f}".strip(), (left, max(0, top - 8 * stroke))
        pen.rectangle(pen.textbbox(place, text, font), colour)
        pen.text(place, text, "black", font)
    return image


def with_mask(picture: np.ndarray | None, mask: np.ndarray) -> Image.Image:
    """Class 0 is left clear."""
    numbers, places = np.unique(mask, return_inverse=True)
    palette = np.array([(*_colour(n), _MASK_OPACITY * bool(n)) for n in numbers.tolist()], np.uint8)
    layer = Image.fromarray(palette[places.reshape(mask.shape)])
    image = Image.new("RGB", layer.size) if picture is None else Image.fromarray(picture)
    layer = layer.resize(image.size, Image.Resampling.NEAREST)
    image.paste(layer, mask=layer)
    return image


def as_image(pixels: np.ndarray) -> Image.Image:
    """From 0 to 255, 0 to 1 or -1 to 1, whichever the values suggest."""
    pixels = np.nan_to_num(pixels.astype(np.float32))
    low, high = (0, 255) if pixels.max() > 2 else (-1, 1) if pixels.min() < -0.5 else (0, 1)
    levels = ((pixels - low) * (255 / (high - low))).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(levels[..., 0] if levels.shape[2] == 1 else levels)
