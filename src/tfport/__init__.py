"""Converts TensorFlow models without TensorFlow, and checks the result by running it."""

import importlib
from typing import TYPE_CHECKING, Any

from tfport.errors import (
    ConversionError,
    FormatError,
    UnsupportedError,
    UsageError,
    VerificationError,
)

if TYPE_CHECKING:
    from tfport.api import convert
    from tfport.comparison import verify_file
    from tfport.inspection import inspect
    from tfport.receipt import Receipt
    from tfport.running.run import run

__version__ = "0.1.0"
__all__ = [
    "ConversionError",
    "FormatError",
    "Receipt",
    "UnsupportedError",
    "UsageError",
    "VerificationError",
    "convert",
    "inspect",
    "run",
    "verify_file",
]

# Loaded on first use, so that `tfport --help` does not wait for NumPy.
_HOMES = {
    "convert": "api",
    "inspect": "inspection",
    "run": "running.run",
    "verify_file": "comparison",
    "Receipt": "receipt",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tfport' has no attribute {name!r}")
    return getattr(importlib.import_module(f"tfport.{_HOMES[name]}"), name)
