"""How names and shapes appear in messages. `tfport --help` loads this, so it needs no NumPy."""

from collections.abc import Iterable


def printable(text: str) -> str:
    """Names come from the model, and must not drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def show_shape(shape: Iterable[object]) -> str:
    return "[" + ",".join(str(size) if isinstance(size, int) else "?" for size in shape) + "]"
