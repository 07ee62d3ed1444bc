"""What `run` gives for one sample, as arrays, as text and as a file."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tfport import media
from tfport.destination import staged
from tfport.errors import UsageError
from tfport.options import PathLike
from tfport.running import findings
from tfport.running.feeds import Sample
from tfport.running.findings import Class, Detection
from tfport.text import printable

if TYPE_CHECKING:
    from PIL.Image import Image

_MOST_SHOWN = 8


class Result(NamedTuple):
    """`outputs` are real numbers even where the file gives quantised ones."""

    sample: Sample
    outputs: dict[str, np.ndarray]
    classes: dict[str, list[Class]]
    detections: list[Detection] | None
    mask: np.ndarray | None
    mask_shares: list[Class]
    """Each class of the mask, with the share of the pixels that it covers."""
    seconds: float | None
    """The median time of a call, if it was timed."""

    def save(self, destination: PathLike) -> None:
        """Writes arrays (.npz, or .npy for a lone output) or a picture, by the suffix."""
        destination = Path(destination).expanduser()
        suffix = _checked_suffix(destination)
        if suffix == ".npy" and len(self.outputs) > 1:
            raise UsageError(
                f"the model has {len(self.outputs)} outputs; write them to a .npz file"
            )
        with staged(destination, Path(self.sample.label)) as path:
            if suffix == ".npz":
                _write_arrays(path, self.outputs)
            elif suffix == ".npy":
                with path.open("wb") as file:
                    np.save(file, next(iter(self.outputs.values())))
            else:
                self.picture().save(path)

    def picture(self) -> "Image":
        """The input with the boxes or the mask drawn on it, or an output that is an image."""
        from tfport.running import pictures

        photo = self.sample.picture
        if self.detections is not None and photo is not None:
            return pictures.with_boxes(photo, self.detections, self.sample.fed_size)
        if self.mask is not None:
            return pictures.with_mask(photo, self.mask)
        for pixels in map(findings.plane, self.outputs.values()):
            if pixels is not None and pixels.shape[2] in (1, 3):
                return pictures.as_image(pixels)
        raise UsageError(
            "a picture needs boxes on an input image, a mask or an output that is an image; "
            "write the outputs to a .npz file instead"
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain data without the arrays, as `--json` prints it."""
        return {
            "input": self.sample.label,
            "outputs": {
                n: {"dtype": x.dtype.name, "shape": x.shape} for n, x in self.outputs.items()
            },
            "classes": {name: [c._asdict() for c in top] for name, top in self.classes.items()},
            "detections": self.detections and [found._asdict() for found in self.detections],
            "mask": [share._asdict() for share in self.mask_shares],
            "seconds": self.seconds,
        }

    def __str__(self) -> str:
        lines = [self.sample.label, *(f"  {note}" for note in self.sample.notes)]
        for name, array in self.outputs.items():
            lines.append(f"  {name}  {array.dtype} {list(array.shape)}  {_values(array)}".rstrip())
            lines += (
                f"    {c.score:9.4f}  {c.number:4}  {c.label}" for c in self.classes.get(name, ())
            )
        if self.detections:
            lines.append(f"  {'score':>6}{'top':>9}{'left':>9}{'bottom':>9}{'right':>9}  class")
            lines += map(_row, self.detections)
        elif self.detections is not None:
            lines.append("  no detection reaches the threshold")
        if self.mask_shares:
            lines.append("  the mask covers")
            lines += (f"    {c.score:9.1%}  {c.number:4}  {c.label}" for c in self.mask_shares)
        if self.seconds is not None:
            lines.append(
                f"  a call takes {self.seconds * 1000:.3g} ms"
                if self.seconds < 1
                else f"  a call takes {self.seconds:.1f} s"
            )
        return "\n".join(printable(line.rstrip()) for line in lines)


def _checked_suffix(destination: Path) -> str:
    suffix = destination.suffix.lower()
    if suffix not in (*media.ARRAY_SUFFIXES, *media.IMAGE_SUFFIXES):
        raise UsageError(
            f"end {destination} in .npz or .npy for arrays, or .png or .jpg for a picture"
        )
    return suffix


def _write_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    """np.savez takes names as keywords, so an output called "file" would break it."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array)


def _values(array: np.ndarray) -> str:
    if array.size <= _MOST_SHOWN:
        return ", ".join(f"{value:.6g}" for value in array.ravel().tolist())
    return f"from {array.min():.4g} to {array.max():.4g}"


def _row(found: Detection) -> str:
    box = "".join(f"{side:9.3f}" if found.is_in_fractions else f"{side:9.1f}" for side in found.box)
    return (
        f"  {found.score:6.3f}{box}  {'' if found.number is None else found.number} {found.label}"
    )
