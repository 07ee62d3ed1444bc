"""Reads what people feed to models: images, WAV files and NumPy arrays."""

import wave
import zipfile
from pathlib import Path

import numpy as np

from tfport.errors import UsageError

IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff", ".webp")
SOUND_SUFFIXES = (".wav",)
ARRAY_SUFFIXES = (".npy", ".npz")
IMAGE_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
"""The numbers of channels that an image can be read with."""


def read_image(path: Path, channels: int = 3, size: tuple[int, int] | None = None) -> np.ndarray:
    """Upright uint8 [height, width, channels], stretched to `size`, a height and a width."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as stored:
            image = ImageOps.exif_transpose(stored).convert(IMAGE_MODES[channels])
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read {path} as an image: {error}") from None
    if size:
        image = image.resize(size[::-1], Image.Resampling.BILINEAR)
    return np.atleast_3d(np.asarray(image))


def read_sound(path: Path) -> tuple[np.ndarray, int]:
    """float32 [samples, channels] in [-1, 1), as TensorFlow's DecodeWav gives, and the rate."""
    try:
        with wave.open(str(path)) as stored:
            if stored.getsampwidth() != 2:
                raise wave.Error(f"it has {8 * stored.getsampwidth()}-bit samples")
            samples = np.frombuffer(stored.readframes(stored.getnframes()), "<i2")
            scaled = samples.reshape(-1, stored.getnchannels()) / np.float32(32768)
            return scaled, stored.getframerate()
    except (OSError, EOFError, ValueError, wave.Error) as error:
        raise UsageError(f"cannot read {path} ({error}); save it as 16-bit PCM WAV") from None


def read_arrays(path: Path) -> np.ndarray | dict[str, np.ndarray]:
    """The array of a .npy file, mapped, or the named arrays of a .npz file."""
    try:
        loaded = np.load(path, mmap_mode="r")
        if isinstance(loaded, np.ndarray):
            return loaded
        with loaded:
            return dict(loaded)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise UsageError(f"cannot read {path} as .npy or .npz: {error}") from None
