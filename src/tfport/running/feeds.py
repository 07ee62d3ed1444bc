"""Turns images, sounds and arrays into a model's inputs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfport import media
from tfport.errors import UsageError
from tfport.targets.listing import Tensor

PixelRange = tuple[Any, Any]
"""What black and white stand for: numbers, or arrays with one for each channel."""


class Sample(NamedTuple):
    """`picture` is the first image among the inputs, as RGB; it was fed at `fed_size`."""

    label: str
    feeds: dict[str, np.ndarray]
    picture: np.ndarray | None
    fed_size: tuple[int, ...]
    notes: tuple[str, ...]


class Layout(NamedTuple):
    height: int | None
    width: int | None
    channels: int
    is_planar: bool


def image_layout(x: Tensor) -> Layout | None:
    """How an input takes an image, if it can."""
    shape = x.shape or ()
    if len(shape) == 4 and shape[0] in (1, None):
        shape = shape[1:]
    elif len(shape) == 3 and shape[0] in (1, None) and (shape[2] or 0) > 4:
        shape = (1, *shape[1:])  # a batch of grey images has the shape of a planar one
    if len(shape) != 3:
        return None
    if shape[2] not in media.IMAGE_MODES and shape[0] in media.IMAGE_MODES:
        return Layout(shape[1], shape[2], shape[0] or 3, True)
    return (
        Layout(shape[0], shape[1], shape[2] or 3, False)
        if shape[2] in (None, *media.IMAGE_MODES)
        else None
    )


def samples(
    given: Sequence[Any], inputs: Sequence[Tensor], pixels: PixelRange | None
) -> list[Sample]:
    """Each entry is a sample, unless several files in order make one for several inputs."""
    entries = [_opened(entry) for entry in given]
    wanted = [x for x in inputs if not _is_rate(x, entries)]
    is_named = [isinstance(content, Mapping) for _, content in entries]
    if len(wanted) > 1 and not any(is_named) and len(entries) == len(wanted):
        named = {x.name: content for x, (_, content) in zip(wanted, entries, strict=True)}
        entries = [(", ".join(label for label, _ in entries), named)]
    elif len(wanted) != 1 and not all(is_named):
        names = ", ".join(x.name for x in wanted) or "nothing"
        raise UsageError(
            f"the model takes {names}; give one file for each, in that order, "
            "or a .npz with those names"
        )
    return [
        _sample(
            label,
            content if isinstance(content, Mapping) else {wanted[0].name: content},
            inputs,
            pixels,
        )
        for label, content in entries or [("the model", {})]
    ]


def _opened(entry: Any) -> tuple[str, Any]:
    """A label, and the arrays or the path of an image or a sound."""
    if isinstance(entry, Mapping):
        return "the sample", {name: _opened(value)[1] for name, value in entry.items()}
    if not isinstance(entry, str | Path):
        return "the array", np.asarray(entry)
    path = Path(entry).expanduser()
    if path.suffix.lower() in media.ARRAY_SUFFIXES:
        return str(entry), media.read_arrays(path)
    return str(entry), path


def _is_sound(content: Any) -> bool:
    return isinstance(content, Path) and content.suffix.lower() in media.SOUND_SUFFIXES


def _is_rate(x: Tensor, entries: Sequence[tuple[str, Any]]) -> bool:
    """A model that was cut after DecodeWav may also take the sample rate."""
    return x.dtype == "int32" and x.shape in ((), (1,)) and any(_is_sound(c) for _, c in entries)


def _sample(
    label: str, named: Mapping[str, Any], inputs: Sequence[Tensor], pixels: PixelRange | None
) -> Sample:
    contents = {key.removeprefix("in:").removesuffix(":0"): value for key, value in named.items()}
    if len(contents) == len(inputs) == 1:
        contents = {inputs[0].name.removesuffix(":0"): next(iter(contents.values()))}
    feeds, picture, fed_size, notes = {}, None, (1, 1), list[str]()
    for x in inputs:
        content = contents.get(x.name.removesuffix(":0"))
        if content is None and _is_rate(x, list(contents.items())):
            rate = media.read_sound(next(filter(_is_sound, contents.values())))[1]
            array = np.full([1] * len(x.shape or ()), rate)
        elif content is None:
            raise UsageError(
                f"{label} has nothing for the input {x.name}; "
                f"it has {', '.join(named) or 'no arrays'}"
            )
        elif _is_sound(content):
            array = _sound(content, x, notes)
        elif isinstance(content, Path):
            layout, original = _layout_for_image(x), media.read_image(content)
            size = (layout.height or original.shape[0], layout.width or original.shape[1])
            array = _image(
                media.read_image(content, layout.channels, size), x, layout, pixels, notes
            )
            if picture is None:
                picture, fed_size = original, size
        else:
            array = content
        feeds[x.name] = _fitted(array, x, label)
    return Sample(label, feeds, picture, fed_size, tuple(notes))


def _layout_for_image(x: Tensor) -> Layout:
    layout = image_layout(x)
    if layout is None:
        raise UsageError(f"{x.name} is {x.type}, which is no image; give a .npy or .npz file")
    return layout


def _image(
    array: np.ndarray, x: Tensor, layout: Layout, pixels: PixelRange | None, notes: list[str]
) -> np.ndarray:
    if pixels:
        array = pixels[0] + array * ((pixels[1] - pixels[0]) / 255)
    elif x.dtype == "int8":
        array = (array.astype(np.int16) - 128).astype(np.int8)
    elif "float" in x.dtype:
        notes.append("fed the pixels as 0 to 255; use --pixel-range if the model wants others")
    if layout.is_planar:
        array = array.transpose(2, 0, 1)
    return array[None] if len(x.shape or ()) == 4 else array


def _sound(path: Path, x: Tensor, notes: list[str]) -> np.ndarray:
    sound, _ = media.read_sound(path)
    shape = x.shape or (None,)
    if len(shape) == 2 and shape[1] == sound.shape[1] and shape[0] != 1:
        length, sizes = shape[0], [-1, shape[1]]
    else:
        long = [axis for axis, size in enumerate(shape) if size not in (1, None)]
        free = [axis for axis, size in enumerate(shape) if size is None]
        if len(long) > 1 or not long + free:
            raise UsageError(f"{x.name} is {x.type}, which is no sound; give its features as .npy")
        axis = (long or free)[-1]
        sound = sound.mean(1, keepdims=True)
        length, sizes = shape[axis], [-1 if i == axis else 1 for i in range(len(shape))]
    if length is not None and length != len(sound):
        notes.append(f"{'cut' if length < len(sound) else 'padded'} the sound to {length} samples")
        sound = np.pad(sound[:length], [(0, max(0, length - len(sound))), (0, 0)])
    if x.dtype == "int16" and not x.quantization:
        sound = (sound * 32768).astype(np.int16)
    return sound.reshape(sizes)  # type: ignore[arg-type]


def _fitted(array: np.ndarray, x: Tensor, label: str) -> np.ndarray:
    """In the input's type, and with a batch axis if only that is missing."""
    if x.shape and array.ndim == len(x.shape) - 1 and x.shape[0] in (1, None):
        array = array[None]
    fits = x.shape is None or (
        array.ndim == len(x.shape)
        and all(a in (None, b) for a, b in zip(x.shape, array.shape, strict=True))
    )
    takes_reals = "float" in x.dtype or x.quantization
    if not fits or array.dtype.kind not in ("biuf" if takes_reals else "biu"):
        raise UsageError(
            f"{x.name} is {x.type}, and {label} gives {array.dtype} {list(array.shape)}"
        )
    return x.from_real(array) if array.dtype.kind == "f" else np.array(array, x.dtype, order="C")
