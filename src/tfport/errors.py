"""The exceptions that leave tfport. Each message names the cause and the next step."""

import contextlib
from collections.abc import Iterator


class ConversionError(Exception):
    """tfport cannot do what was asked, and has written nothing."""


class UsageError(ConversionError):
    """An option is malformed or contradicts another."""


class FormatError(ConversionError):
    """A file is missing, damaged or not of a kind that tfport reads."""


class UnsupportedError(ConversionError):
    """The model is valid, but needs something that tfport or the target lacks."""


class VerificationError(ConversionError):
    """The converted file does not compute what the model computes."""


@contextlib.contextmanager
def only_conversion_errors() -> Iterator[None]:
    try:
        yield
    except ConversionError:
        raise
    except MemoryError:
        raise ConversionError("tfport ran out of memory; give smaller input shapes") from None
    except Exception as error:
        raise ConversionError(
            f"tfport failed on this model ({type(error).__name__}: {error}). If the file is not "
            "damaged, this is a fault in tfport: please report it."
        ) from error
