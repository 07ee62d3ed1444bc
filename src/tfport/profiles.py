"""Profiles: narrower statements of what a target takes."""

import re
from typing import NamedTuple

from tfport.errors import UsageError

# For each family: the targets it applies to, and an example version if it needs one.
_FAMILIES = {
    "android": (("tflite",), ""),
    "micro": (("tflite",), ""),
    "tflite": (("tflite",), "2.14"),
    "tensorrt": (("onnx",), "8.2"),
}


class Profile(NamedTuple):
    """No profile has an empty family."""

    family: str = ""
    version: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.family}-{'.'.join(map(str, self.version))}".removesuffix("-")


def parse_profile(text: str | None, target: str) -> Profile:
    if text is None:
        return Profile()
    match = re.fullmatch(r"([a-z]+)[\W_]*(\d{1,4}(?:\.\d{1,4})*)?", str(text).strip().lower())
    if not match or match[1] not in _FAMILIES or bool(match[2]) != bool(_FAMILIES[match[1]][1]):
        known = (f"{name}-{example}".removesuffix("-") for name, (_, example) in _FAMILIES.items())
        raise UsageError(f"{text!r} is not a profile; use one like {', '.join(known)}")
    targets = _FAMILIES[match[1]][0]
    if target not in targets:
        raise UsageError(
            f"the profile {text} is for .{targets[0]} files; change the output's suffix"
        )
    return Profile(match[1], (*map(int, match[2].split(".")), 0)[:2] if match[2] else ())
