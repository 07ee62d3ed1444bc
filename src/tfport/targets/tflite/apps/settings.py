"""Checks the options that describe a model to apps."""

import math
from typing import Any

from tfport.errors import UsageError
from tfport.options import App, PathLike
from tfport.profiles import Profile

_MOST_DETECTIONS = 100_000


def _numbers(given: Any, option: str) -> tuple[float, ...]:
    if given is None:
        return ()
    try:
        listed: Any = given.split(",") if isinstance(given, str) else given
        numbers = tuple(map(float, listed if hasattr(listed, "__len__") else [listed]))
    except (TypeError, ValueError):
        numbers = ()
    if not numbers or not all(map(math.isfinite, numbers)):
        raise UsageError(f"{option} takes a number, or one for each channel, such as 124,117,104")
    return numbers


def checked_app(
    profile: Profile, labels: "PathLike | None", mean: Any, std: Any, detections: int | None
) -> App:
    if profile.family != "android":
        raise UsageError("--labels, --mean, --std and --detections need --for android; add it")
    app = App(labels, _numbers(mean, "--mean"), _numbers(std, "--std"), detections)
    if min(app.std, default=1) <= 0:
        raise UsageError("pixels are divided by --std, so make it positive")
    if detections is not None and not (
        isinstance(detections, int) and 1 <= detections <= _MOST_DETECTIONS
    ):
        raise UsageError(f"--detections takes a whole number from 1 to {_MOST_DETECTIONS:,}")
    return app
