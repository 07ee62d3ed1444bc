"""When two results count as the same."""

import math

import numpy as np

RELATIVE = 1e-3
OF_LARGEST = 1e-4
ABSOLUTE = 2e-6
_HALF_PRECISION = 20
_LARGEST = np.finfo(np.float32).max


def error_of(actual: np.ndarray, expected: np.ndarray) -> tuple[float, bool]:
    """The largest absolute difference, and whether every element is within tolerance.

    A float may be off by a share of its own size plus a share of the tensor's largest, since
    rounding errors of a sum follow its terms. Integers, infinities and NaNs must be equal.
    """
    if actual.shape != expected.shape:
        return math.inf, False
    if expected.dtype.kind != "f":
        equal = np.array_equal(actual, expected)
        return (0.0 if equal else float(np.abs(actual.astype(float) - expected).max())), equal
    finite = np.isfinite(expected)
    if not finite.all():
        # TFLite's arithmetic saturates at the largest float, where TensorFlow's overflows.
        actual = np.where(
            ~finite & (np.abs(actual) >= _LARGEST), np.copysign(np.inf, actual), actual
        )
        if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
            return math.inf, False
        actual, expected = actual[finite], expected[finite]
    with np.errstate(all="ignore"):
        error, size = np.abs(actual - expected), np.abs(expected)
        allowed = RELATIVE * size + (OF_LARGEST * size.max(initial=0) + ABSOLUTE)
        allowed *= _HALF_PRECISION if expected.dtype == np.float16 else 1
    return float(np.nan_to_num(error.max(initial=0), nan=math.inf)), bool((error <= allowed).all())


def describe(actual: np.ndarray, expected: np.ndarray) -> str:
    if actual.shape != expected.shape:
        return f"has shape {list(actual.shape)} in place of {list(expected.shape)}"
    return f"is off by up to {error_of(actual, expected)[0]:.3g}"
