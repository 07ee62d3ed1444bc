"""What a .tflite, .onnx or .uff file holds, whichever tool wrote it.

Each target has a module `listing` with `read(path, signature)`, which gives a `Listing`.
"""

import importlib
import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfport.errors import FormatError, UsageError
from tfport.ir import Value
from tfport.options import GivenShape, Request, make_request

# A TFLite file has an identifier. The others are protocol buffers that start with a version.
_OPENINGS = {
    "tflite": rb"....TFL3",
    "uff": rb"\x08\x01\x10\x01[\x1a\x22]",
    "onnx": rb"\x08[\x01-\x20](\x12[\x00-\x7f][\x1a -~]|[\x1a\x22\x28\x32\x3a])",
}
_ROUNDED_TYPES = ("float16", "int8", "uint8", "int4")


class Tensor(NamedTuple):
    """`shape` is None where not even the rank is known. `quantization` is (scale, zero point)."""

    name: str
    dtype: str
    shape: GivenShape | None
    quantization: tuple[float, int] | None = None
    stored_as: str | None = None
    """The name inside the file, where a signature gives another."""

    def to_real(self, array: np.ndarray) -> np.ndarray:
        if not self.quantization or array.dtype.kind == "f":
            return array
        scale, zero_point = self.quantization
        return np.asarray((array.astype(np.float32) - zero_point) * np.float32(scale))

    def from_real(self, array: np.ndarray) -> np.ndarray:
        if self.quantization and "int" in self.dtype:
            (scale, zero_point), limits = self.quantization, np.iinfo(self.dtype)
            array = np.clip(np.round(array / scale) + zero_point, limits.min, limits.max)
        return np.array(array, self.dtype, order="C")

    @property
    def type(self) -> str:
        sizes = ",".join("?" if size is None else str(size) for size in self.shape or ())
        text = self.dtype if self.shape is None else f"{self.dtype} [{sizes}]"
        if self.quantization:
            text += ", scale {:.6g}, zero point {}".format(*self.quantization)
        return text

    def __str__(self) -> str:
        return f"{self.name}  {self.type}".rstrip()


class Operator(NamedTuple):
    type: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]


class Listing(NamedTuple):
    """`inputs` and `outputs` have the names under which the target's `runtime` knows them."""

    format: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    operators: tuple[Operator, ...]
    parameters: int
    multiply_adds: int | None
    """For a batch of one. None if it depends on other sizes that the file leaves open."""
    has_rounded_weights: bool = False
    """Whether some are stored in 8 or 16 bits."""
    signatures: tuple[str, ...] = ()
    signature: str | None = None
    has_metadata: bool = False
    """Whether the file describes itself to apps."""
    normalization: tuple[tuple[float, ...], tuple[float, ...]] | None = None
    """The means and standard deviations with which that says to feed pixels."""

    @property
    def choices(self) -> dict[str, str]:
        """What the runtime has to be told, to run the part that is listed."""
        return {"signature": self.signature} if self.signature else {}


def target_of(path: Path) -> str | None:
    """None for anything that may be a TensorFlow model."""
    if not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            head = file.read(16)
    except OSError as error:
        raise FormatError(f"cannot read {path}: {error.strerror}; check the path") from None
    found = (name for name, opening in _OPENINGS.items() if re.match(opening, head, re.DOTALL))
    return next(found, None)


def read(path: Path, target: str, signature: str | None = None) -> Listing:
    """A file without the signature is listed by its default one."""
    return importlib.import_module(f"tfport.targets.{target}.listing").read(path, signature)


def read_whole(path: Path, target: str, request: Request) -> Listing:
    """Refuses the options that only a TensorFlow model can follow."""
    if request._replace(signature=None) != make_request():
        raise UsageError(
            f"{path} is already converted, so it cannot be cut or pinned; leave out those "
            "options, or give the TensorFlow model"
        )
    listing = read(path, target, request.signature)
    if request.signature not in (None, listing.signature):
        present = ", ".join(listing.signatures) or "none, so leave that out"
        raise UsageError(f"{path} has no signature {request.signature!r}; it has {present}")
    return listing


def described(name: str, x: Value) -> Tensor:
    return Tensor(name, x.dtype.name, tuple(n if isinstance(n, int) else None for n in x.shape))


def damaged(path: Path, kind: str) -> FormatError:
    return FormatError(f"{path} is a truncated or damaged {kind} file. Copy or convert it again.")


def size_of_one(tensor: Tensor) -> int | None:
    """The number of elements, with a dynamic batch taken as 1."""
    if tensor.shape is None or None in tensor.shape[1:]:
        return None
    return math.prod(1 if size is None else size for size in tensor.shape)


def products(data: Tensor, weights: Tensor, axis: int) -> int | None:
    """Each element of `data` meets one slice of `weights` along `axis`."""
    count, size = size_of_one(data), size_of_one(weights)
    if count is None or size is None or not weights.shape:
        return None
    return count * size // (weights.shape[axis] or 1)


def any_rounded(weights: Iterable[Tensor]) -> bool:
    return any(x.dtype in _ROUNDED_TYPES and (size_of_one(x) or 0) > 1 for x in weights)


def matrix_products(left: Tensor, result: Tensor) -> int | None:
    count = size_of_one(result)
    if count is None or not left.shape or not result.shape:
        return None
    is_transposed = len(left.shape) > 1 and left.shape[-2:-1] != result.shape[-2:-1]
    inner = left.shape[-2 if is_transposed else -1]
    return None if inner is None else count * inner


def total(counts: Iterable[int | None]) -> int | None:
    listed = list(counts)
    return None if None in listed else sum(filter(None, listed))
